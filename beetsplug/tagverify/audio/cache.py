"""The feature cache: one SQLite file.

Features are filed under a digest of the decoded excerpts, so they outlive any change to a file's name or
tags. A link says which digest a library item's file had when it was last read.
"""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

import numpy as np

from ..arrays import Floats, Ints
from ..errors import UserError

# Raise it with any change to decoding or to a feature set, so that cached features are not mixed with new.
FEATURES_VERSION = 2
# The format's version is in the name, so that two releases of the plugin never misread each other.
FILE_NAME = "features-2.db"
SCHEMA = """
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS links (
    item INTEGER, added REAL, path BLOB, length REAL, size INTEGER, mtime INTEGER, digest TEXT,
    UNIQUE (item, added));
CREATE INDEX IF NOT EXISTS links_by_path ON links (path);
CREATE TABLE IF NOT EXISTS features (recipe TEXT, digest TEXT, vector BLOB, UNIQUE (recipe, digest));
CREATE TABLE IF NOT EXISTS state (only INTEGER PRIMARY KEY, token TEXT);
COMMIT;
"""
AMONG = "IN (SELECT value FROM json_each(?))"
SECONDS_TO_WAIT = 60
VECTOR = np.dtype("<f4")
# These say that the file cannot be reached just now. Any other error says that its content is wrong.
PASSING_ERRORS = ("BUSY", "LOCKED", "CANTOPEN", "READONLY", "FULL", "IOERR", "PERM", "NOMEM")


class Recipe(NamedTuple):
    """A set of features, and the frame size that it is computed with."""

    features: str
    frame_size: int

    @property
    def key(self) -> str:
        return f"{self.features}/{self.frame_size}/{FEATURES_VERSION}"


NETWORK = Recipe("musicnn", 512)
SPEECH = Recipe("speech", 2048)
"""The four `rich` features that tell speech and noise from music, for where `rich` is not computed."""


class Track(NamedTuple):
    """What the library says of an item. beets reuses ids, so only an id with its date names one."""

    item: int
    added: float
    path: bytes
    length: float


class Link(NamedTuple):
    item: int
    added: float
    path: bytes
    length: float
    size: int
    mtime: int
    digest: str | None
    """None once the file has become unusable."""


class DamagedCache(UserError):
    """The file has been removed, so trying again starts from nothing."""


class Store:
    def __init__(self, folder: Path) -> None:
        self.path = folder / FILE_NAME

    def exists(self) -> bool:
        """False too while another process is creating it."""
        if not self.path.exists():
            return False
        with self._open() as db:
            return bool(db.execute("SELECT 1 FROM sqlite_master").fetchall())

    def create(self) -> None:
        if not self.exists():
            self.path.parent.mkdir(exist_ok=True)
            with self._open() as db:
                db.executescript(SCHEMA)

    def token(self, recipes: Sequence[Recipe]) -> str:
        """Changes with every write. Empty while none of the recipes has features."""
        query = f"SELECT token FROM state WHERE EXISTS (SELECT * FROM features WHERE recipe {AMONG})"
        keys = json.dumps([recipe.key for recipe in recipes])
        with self._open() as db:
            return next((f"{keys}/{token}" for (token,) in db.execute(query, [keys])), "")

    def links(self, tracks: Sequence[Track]) -> list[Link | None]:
        """Each track's latest link: by its item, which survives a move, else by its path, as on re-import."""
        by_path = "SELECT * FROM links WHERE path = ? ORDER BY rowid DESC LIMIT 1"
        with self._open() as db:
            db.execute("BEGIN")
            items = json.dumps([track.item for track in tracks])
            by_item = {row[:2]: row for row in db.execute(f"SELECT * FROM links WHERE item {AMONG}", [items])}
            rows = (by_item.get(t[:2]) or db.execute(by_path, [t.path]).fetchone() for t in tracks)
            return [row and Link._make(row) for row in rows]

    def described(self, recipe: Recipe, digests: Sequence[str | None]) -> set[str]:
        """Those of the digests that have features."""
        query = f"SELECT digest FROM features WHERE recipe = ? AND digest {AMONG}"
        with self._open() as db:
            return {digest for (digest,) in db.execute(query, [recipe.key, json.dumps(digests)])}

    def features(self, recipe: Recipe, digests: Sequence[str | None]) -> tuple[Ints, Floats]:
        """The places in `digests` of those that have features, and a row for each."""
        query = (
            "SELECT wanted.key, vector FROM json_each(?) AS wanted"
            " CROSS JOIN features ON recipe = ? AND digest = wanted.value"
        )
        places, joined = [], bytearray()
        with self._open() as db:
            for place, vector in db.execute(query, [json.dumps(digests), recipe.key]):
                places.append(place)
                joined += vector
            width = len(vector) // VECTOR.itemsize if places else 0
            table = np.frombuffer(joined, VECTOR).reshape(len(places), width)
            if not np.isfinite(table.sum()):
                raise ValueError("features that are not numbers")
        return np.array(places, np.int64), table

    def write(self, links: Iterable[Link], features: Iterable[tuple[Recipe, str, Floats]]) -> None:
        rows = [(recipe.key, digest, vector.astype(VECTOR).tobytes()) for recipe, digest, vector in features]
        with self._open() as db, db:
            db.executemany("INSERT OR REPLACE INTO links VALUES (?, ?, ?, ?, ?, ?, ?)", links)
            db.executemany("INSERT OR REPLACE INTO features VALUES (?, ?, ?)", rows)
            db.execute("INSERT OR REPLACE INTO state VALUES (1, ?)", [uuid4().hex])

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=SECONDS_TO_WAIT)) as db:
                yield db
        except (sqlite3.DatabaseError, ValueError, TypeError) as error:
            if any(name in getattr(error, "sqlite_errorname", "") for name in PASSING_ERRORS):
                raise UserError(f"cannot use the feature cache {self.path}: {error}") from None
            self.path.unlink(missing_ok=True)
            raise DamagedCache("the feature cache was damaged and has been emptied; run this again") from None
