"""The tables of artists that the settings name. Each file is parsed once, and cached until it changes."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING
from zlib import crc32

from beets import config
from beets.util import normpath, syspath

from ..knowledge.artists import Artists, Reference, shipped_references
from .cache import cache_folder, load_arrays, save_arrays

if TYPE_CHECKING:
    from beets.library import Library

    from ..settings import Settings

VERSION = 1


def known_artists(lib: Library, settings: Settings) -> Artists:
    own = [load_reference(lib, path) for path in reference_paths(settings)]
    return Artists([*own, *(shipped_references() if settings.builtin else ())])


def signature(settings: Settings) -> str:
    """Changes with the settings that verdicts depend on, and with any of the files."""
    return repr((settings.signature, list(map(file_state, reference_paths(settings)))))


def reference_paths(settings: Settings) -> list[Path]:
    """As for beets' own settings, a relative path starts at the configuration's folder."""
    return [Path(syspath(normpath(Path(config.config_dir(), Path(name).expanduser())))) for name in settings.references]


def file_state(path: Path) -> str:
    with suppress(OSError):  # reading it will name the cause
        stat = path.stat()
        return repr((path, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
    return ""


def load_reference(lib: Library, path: Path) -> Reference:
    cached, state = cache_folder(lib) / f"reference-{crc32(bytes(path)):08x}.npz", file_state(path)
    if loaded := load_arrays(cached, version=VERSION, state=state):
        return Reference(path.name, loaded[0]["genres"])
    from ..knowledge.references import read_reference

    genres = read_reference(path)
    save_arrays(cached, {"version": VERSION, "state": state, "genres": genres}, {})
    return Reference(path.name, genres)
