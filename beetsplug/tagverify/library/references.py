"""The tables of artists that the settings name, and the votes from MusicBrainz.

Each file is parsed once, and cached until it changes.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING
from zlib import crc32

from ..knowledge.artists import MUSICBRAINZ, Artists, Reference, shipped_references
from ..knowledge.genres import SEPARATOR
from .cache import cache_folder, configured_path, load_arrays, save_arrays
from .lookups import Lookups, lookups_file

if TYPE_CHECKING:
    from beets.library import Library

    from ..config import Settings

VERSION = 2


def known_artists(lib: Library, settings: Settings) -> Artists:
    own = [load_reference(lib, path, read_file) for path in reference_paths(settings)]
    if lookups_file(lib).exists():
        own.append(load_reference(lib, lookups_file(lib), read_lookups))
    return Artists([*own, *(shipped_references() if settings.builtin else ())])


def signature(lib: Library, settings: Settings) -> str:
    """Changes with the settings that verdicts depend on, and with any of the files."""
    return repr((settings.signature, list(map(file_state, [*reference_paths(settings), lookups_file(lib)]))))


def reference_paths(settings: Settings) -> list[Path]:
    return list(map(configured_path, settings.references))


def file_state(path: Path) -> str:
    with suppress(OSError):  # reading it will name the cause
        stat = path.stat()
        return repr((path, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
    return ""


def load_reference(lib: Library, path: Path, read: Callable[[Path], Reference]) -> Reference:
    cached, state = cache_folder(lib) / f"reference-{crc32(bytes(path)):08x}.npz", file_state(path)
    if loaded := load_arrays(cached, version=VERSION, state=state):
        return Reference(*loaded[0]["reference"])
    reference = read(path)
    save_arrays(cached, {"version": VERSION, "state": state, "reference": reference}, {})
    return reference


def read_file(path: Path) -> Reference:
    from ..knowledge.references import read_reference

    return Reference(path.name, read_reference(path))


def read_lookups(path: Path) -> Reference:
    votes = Lookups(path).votes()
    genres = {key: SEPARATOR.join(own) for key, own in votes.items() if own}
    return Reference(MUSICBRAINZ, genres, {key: sum(own.values()) for key, own in votes.items()})
