"""What MusicBrainz has answered: one SQLite file, which is read as one more reference."""

from __future__ import annotations

import json
import sqlite3
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from ..errors import UserError
from .cache import GROWTH_BEFORE_RELEARNING, cache_folder
from .sql import count_items

if TYPE_CHECKING:
    from beets.library import Library

T = TypeVar("T")
# The format's version is in the name, so that two releases of the plugin never misread each other.
FILE_NAME = "lookups-1.db"
SCHEMA = "CREATE TABLE IF NOT EXISTS answers (kind TEXT, key TEXT, answer TEXT, time REAL, PRIMARY KEY (kind, key))"
SECONDS_TO_WAIT = 60
LEAST_SHARE = 0.1
"""A genre with less than this share of the leading genre's votes is taken for a stray vote."""

# The kinds of rows. Votes are counts by genre.
ARTISTS, GROUPS = "artist", "release-group"
"""By id: its current `id` and its `votes`, or None if there is no such id."""
NAMES = "name"
"""By `name_key`: the ids of the artists of that name, or None if the search has too many results."""
TITLES = "title"
"""By `title_question`: the album's votes, by the id of each artist of that name who has such an album."""
ALBUMS = "album"
"""By `album_key`: the kind and the key of each answer about that album."""
RUNS = "run"
"""`refresh`: when an unfinished one began. `tracks`: how many the library had when all of it was last looked up."""


def lookups_file(lib: Library) -> Path:
    return cache_folder(lib) / FILE_NAME


def transact(path: Path, work: Callable[[sqlite3.Connection], T]) -> T | None:
    """A damaged file gives None, and is removed so that it will be fetched again."""
    try:
        with closing(sqlite3.connect(path, timeout=SECONDS_TO_WAIT)) as db, db:
            db.execute(SCHEMA)
            return work(db)
    except (sqlite3.DatabaseError, ValueError, TypeError) as error:
        if not getattr(error, "sqlite_errorname", "SQLITE_CORRUPT").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            raise UserError(f"cannot use the lookups in {path}: {error}") from None
        path.unlink(missing_ok=True)
        return None


def lookup_is_due(lib: Library) -> bool:
    """The whole library has never been looked up, or has grown much since."""
    looked_up = Lookups(lookups_file(lib), RUNS).answers[RUNS].get("tracks", 0)
    return bool(count_items(lib) > GROWTH_BEFORE_RELEARNING * looked_up)


class Lookups:
    """All answers, by kind and then by key."""

    def __init__(self, path: Path, kinds: str = "*") -> None:
        """`kinds` is a pattern for those to read."""

        def read(db: sqlite3.Connection) -> list[tuple[str, str, Any, float]]:
            stored = db.execute("SELECT * FROM answers WHERE kind GLOB ?", [kinds])
            return [(kind, key, json.loads(answer), float(when)) for kind, key, answer, when in stored]

        self.path = path
        self.answers: dict[str, dict[str, Any]] = defaultdict(dict)
        self.times: dict[tuple[str, str], float] = {}
        for kind, key, answer, when in (transact(path, read) if path.exists() else None) or []:
            self.answers[kind][key], self.times[kind, key] = answer, when

    def save(self, kind: str, answers: Mapping[str, Any]) -> None:
        if not answers:
            return
        now = time.time()
        self.path.parent.mkdir(exist_ok=True)
        rows = [(kind, key, json.dumps(answer), now) for key, answer in answers.items()]
        transact(self.path, lambda db: db.executemany("INSERT OR REPLACE INTO answers VALUES (?, ?, ?, ?)", rows))
        self.answers[kind].update(answers)
        self.times.update({(kind, key): now for key in answers})

    def save_changed(self, kind: str, answers: Mapping[str, Any]) -> None:
        """Any write makes the model stale, so a run that learns nothing must write nothing."""
        self.save(kind, {key: answer for key, answer in answers.items() if self.answers[kind].get(key) != answer})

    def matches(self) -> dict[str, str]:
        """By `name_key`, the id of the only artist that its albums confirm, else of the only one so named."""
        confirmed = defaultdict(set)
        for key, artists in self.answers[TITLES].items():
            if len(artists) == 1 and (artist := key.partition("/")[0]) not in self.answers[ARTISTS]:
                confirmed[artist].update(artists)
        candidates = self.answers[NAMES] | confirmed
        return {key: min(ids) for key, ids in candidates.items() if ids and len(ids) == 1}

    def votes_of(self, kind: str, key: str) -> dict[str, int]:
        answer = self.answers[kind].get(key)
        if kind == TITLES:
            return next(iter(answer.values())) if answer and len(answer) == 1 else {}
        return answer["votes"] if answer else {}

    def votes(self) -> dict[str, dict[str, int]]:
        """By the keys of a `Reference`: the votes that count, the leading genre's first."""
        found = {key: self.votes_of(ARTISTS, key) for key, answer in self.answers[ARTISTS].items() if answer}
        found |= {key: self.votes_of(ARTISTS, own) for key, own in self.matches().items()}
        for key, sources in self.answers[ALBUMS].items():
            found[key] = dict(sum((Counter(self.votes_of(*source)) for source in sources), Counter()).most_common())
        return {
            key: {genre: count for genre, count in votes.items() if count >= least}
            for key, votes in found.items()
            for least in [LEAST_SHARE * max(votes.values(), default=0)]
        }
