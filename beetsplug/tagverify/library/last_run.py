"""Remembers the last judgement, so that a rerun on an unchanged library need not read it."""

from pathlib import Path
from zlib import crc32

from beets.library import Library

from ..arrays import Ints
from ..config import Settings
from ..judgement import Judgement
from .audio_features import cache_token, usable_recipes
from .cache import cache_folder, database_file, load_cache, model_file, save_cache
from .references import signature

FILE_NAME = "last_run.msgpack"
# Where SQLite counts the commits to a database file, whichever program made them.
CHANGE_COUNTER = slice(24, 28)


def outside_state(lib: Library, settings: Settings, chosen: Ints | None) -> str:
    """What a judgement depends on besides the database's content.

    `chosen` are the items that `expert_query` matches, which may name a relative date.
    """
    experts = 0 if chosen is None else crc32(chosen.tobytes())
    return repr((signature(lib, settings), cache_token(lib, usable_recipes(settings.audio)), experts))


def files_state(lib: Library) -> str:
    """Changes with every commit, and when the stored model is replaced, damaged or removed.

    Call it outside transactions: on POSIX, closing a database file gives up the process's locks on it.
    """
    database, counter = database_file(lib), str(lib.revision).encode()
    if database.exists():  # it does not if the library is in memory
        with database.open("rb") as file:
            counter = file.read(CHANGE_COUNTER.stop)[CHANGE_COUNTER]
    stats = [path.stat() for path in (database, Path(f"{database}-wal"), model_file(lib)) if path.exists()]
    return repr((counter, [(stat.st_size, stat.st_mtime_ns) for stat in stats]))


def remember(lib: Library, judgement: Judgement, state: str) -> None:
    save_cache(cache_folder(lib) / FILE_NAME, state, judgement)


def recall(lib: Library, state: str) -> Judgement | None:
    return load_cache(cache_folder(lib) / FILE_NAME, state, Judgement)
