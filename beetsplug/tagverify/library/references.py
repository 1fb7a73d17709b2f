"""The tables of artists that the settings name, and the votes from MusicBrainz.

Each file is parsed once, and cached until it changes.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING
from zlib import crc32

from ..knowledge.artists import Artists, Reference, shipped_references
from ..knowledge.lookups import Lookups
from ..knowledge.references import read_reference
from .cache import cache_folder, configured_path, load_arrays, save_arrays
from .lookups import lookups_file

if TYPE_CHECKING:
    from beets.library import Library

    from ..config import Settings

VERSION = 2


def known_artists(lib: Library, settings: Settings) -> Artists:
    own = [load_reference(lib, configured_path(name), read_file) for name in settings.references]
    if lookups_file(lib).exists():
        own.append(load_reference(lib, lookups_file(lib), lambda path: Lookups(path).reference()))
    return Artists([*own, *(shipped_references() if settings.builtin else ())])


def signature(lib: Library, settings: Settings) -> str:
    """Changes with the settings that verdicts depend on, and with any of the files."""
    paths = [*map(configured_path, settings.references), lookups_file(lib)]
    return repr((settings.signature, list(map(file_state, paths))))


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
    return Reference(path.name, read_reference(path))
