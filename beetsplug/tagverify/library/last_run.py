"""Remembers the last judgement, so that a rerun on an unchanged library need not read it."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING
from zlib import crc32

from ..judgement import BY_TRACK, Doubt, Flag, Judgement, Rule
from .audio_features import features_version
from .cache import cache_folder, database_file, load_arrays, model_file, save_arrays
from .references import signature

if TYPE_CHECKING:
    from beets.library import Library

    from ..arrays import Ints
    from ..config import Settings

VERSION = 6
# Where SQLite counts the commits to a database file, whichever program made them.
CHANGE_COUNTER = slice(24, 28)


def outside_state(lib: Library, settings: Settings, chosen: Ints | None) -> str:
    """What a judgement depends on besides the database's content.

    `chosen` are the items that `expert_query` matches, which may name a relative date.
    """
    experts = 0 if chosen is None else crc32(chosen.tobytes())
    return repr((signature(lib, settings), features_version(lib, settings.audio), experts))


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
    header = {
        "version": VERSION,
        "state": state,
        "method": judgement.method,
        "basis": judgement.basis,
        "doubts": [vars(doubt) for doubt in judgement.doubts],
        "rules": [vars(rule) for rule in judgement.rules],
    }
    arrays = {name: getattr(judgement, name) for name in BY_TRACK}
    arrays |= {f"field {field}": flags for field, flags in judgement.field_flags.items()}
    save_arrays(cache_folder(lib) / "last_run.npz", header, arrays)


def recall(lib: Library, state: str) -> Judgement | None:
    loaded = load_arrays(cache_folder(lib) / "last_run.npz", version=VERSION, state=state)
    if loaded is None:
        return None
    header, arrays = loaded
    return Judgement(
        method=header["method"],
        **{name: arrays[name] for name in BY_TRACK},
        field_flags={name.removeprefix("field "): flags for name, flags in arrays.items() if name not in BY_TRACK},
        doubts=[
            Doubt(**doubt | {"flag": Flag(doubt["flag"]), "choices": tuple(doubt["choices"])})
            for doubt in header["doubts"]
        ],
        basis=header["basis"],
        rules=[
            Rule(**rule | {side: tuple(rule[side]) for side in ("antecedent", "consequent")})
            for rule in header["rules"]
        ],
    )
