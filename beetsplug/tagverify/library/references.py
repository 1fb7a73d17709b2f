"""The tables of artists that the settings name, and the votes from MusicBrainz. Each is cached until it changes."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from zlib import crc32

from beets.library import Library

from ..config import Settings
from ..knowledge.artists import Artists, Reference, read_reference, shipped_references
from ..knowledge.lookups import RUN, Lookups
from .cache import GROWTH_BEFORE_RELEARNING, cache_folder, configured_path, load_cache, save_cache
from .sql import count_items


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
    cached, state = cache_folder(lib) / f"reference-{crc32(bytes(path)):08x}.msgpack", file_state(path)
    if not (reference := load_cache(cached, state, Reference)):
        save_cache(cached, state, reference := read(path))
    return reference


def read_file(path: Path) -> Reference:
    return Reference(path.name, read_reference(path))


def lookups_file(lib: Library) -> Path:
    # The format's version is in the name, so that two releases of the plugin never misread each other.
    return cache_folder(lib) / "lookups-1.db"


def lookup_is_due(lib: Library) -> bool:
    """The whole library has never been looked up, or has grown much since."""
    looked_up = Lookups(lookups_file(lib), RUN).answers[RUN].get("tracks", 0)
    return bool(count_items(lib) > GROWTH_BEFORE_RELEARNING * looked_up)
