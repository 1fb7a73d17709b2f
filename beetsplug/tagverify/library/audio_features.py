"""The feature cache: one SQLite file. Reading it needs numpy alone, and opens no audio file.

Features are filed under a digest of the decoded excerpts, so they outlive any change to a file's name or
tags. A link says which digest a library item's file had when it was last read.
"""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import NamedTuple
from uuid import uuid4

import numpy as np
from beets.library import Library

from ..arrays import Floats, Ints
from ..audio import NETWORK, SPEECH, Recipe
from ..config import AudioSettings
from ..errors import UserError
from .cache import cache_folder
from .sql import IN_LIST, read_in_pieces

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
SECONDS_TO_WAIT = 60
VECTOR = np.dtype("<f4")
# These say that the file cannot be reached just now. Any other error says that its content is wrong.
ACCESS_ERRORS = ("BUSY", "LOCKED", "CANTOPEN", "READONLY", "FULL", "IOERR", "PERM", "NOMEM")
# Rewriting an MP3's tags can move the length that beets estimates for it, by less than this.
SECONDS_OF_SLACK = 0.5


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
    def __init__(self, lib: Library) -> None:
        self.path = cache_folder(lib) / FILE_NAME

    def exists(self) -> bool:
        """False too while another process is creating it."""
        if not self.path.exists():
            return False
        with self.open() as db:
            return bool(db.execute("SELECT 1 FROM sqlite_master").fetchall())

    def create(self) -> None:
        if not self.exists():
            self.path.parent.mkdir(exist_ok=True)
            with self.open() as db:
                db.executescript(SCHEMA)

    def links(self, tracks: Sequence[Track]) -> list[Link | None]:
        """Each track's latest link: by its item, which survives a move, else by its path, as on re-import."""
        by_path = "SELECT * FROM links WHERE path = ? ORDER BY rowid DESC LIMIT 1"
        with self.open() as db:
            db.execute("BEGIN")
            items = json.dumps([track.item for track in tracks])
            by_item = {row[:2]: row for row in db.execute(f"SELECT * FROM links WHERE item {IN_LIST}", [items])}
            rows = (by_item.get(t[:2]) or db.execute(by_path, [t.path]).fetchone() for t in tracks)
            return [row and Link._make(row) for row in rows]

    def described(self, recipe: Recipe, digests: Sequence[str | None]) -> set[str]:
        """Those of the digests that have features."""
        query = f"SELECT digest FROM features WHERE recipe = ? AND digest {IN_LIST}"
        with self.open() as db:
            return {digest for (digest,) in db.execute(query, [recipe.key, json.dumps(digests)])}

    def features(self, recipe: Recipe, digests: Sequence[str | None]) -> tuple[Ints, Floats]:
        """The places in `digests` of those that have features, and a row for each."""
        query = (
            "SELECT wanted.key, vector FROM json_each(?) AS wanted"
            " CROSS JOIN features ON recipe = ? AND digest = wanted.value"
        )
        places, joined = [], bytearray()
        with self.open() as db:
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
        with self.open() as db, db:
            db.executemany("INSERT OR REPLACE INTO links VALUES (?, ?, ?, ?, ?, ?, ?)", links)
            db.executemany("INSERT OR REPLACE INTO features VALUES (?, ?, ?)", rows)
            db.execute("INSERT OR REPLACE INTO state VALUES (1, ?)", [uuid4().hex])

    @contextmanager
    def open(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=SECONDS_TO_WAIT)) as db:
                yield db
        except (sqlite3.DatabaseError, ValueError, TypeError) as error:
            if any(name in getattr(error, "sqlite_errorname", "") for name in ACCESS_ERRORS):
                raise UserError(f"cannot use the feature cache {self.path}: {error}") from None
            self.path.unlink(missing_ok=True)
            raise DamagedCache("the feature cache was damaged and has been emptied; run this again") from None


def recipe_of(audio: AudioSettings) -> Recipe:
    return Recipe(audio.features, audio.frame_size)


def usable_recipes(audio: AudioSettings) -> list[Recipe]:
    """Whatever is cached of these is used, although this machine may be unable to compute it."""
    return [recipe_of(audio), SPEECH, *[NETWORK] * (audio.model is not None)]


def cache_token(lib: Library, recipes: Sequence[Recipe]) -> str:
    """Changes with every write. Empty while none of the recipes has features."""
    store, keys = Store(lib), json.dumps([recipe.key for recipe in recipes])
    query = f"SELECT token FROM state WHERE EXISTS (SELECT * FROM features WHERE recipe {IN_LIST})"
    with suppress(DamagedCache):
        if store.exists():
            with store.open() as db:
                return next((f"{keys}/{token}" for (token,) in db.execute(query, [keys])), "")
    return ""


def cached_features(lib: Library, recipes: Sequence[Recipe], ids: Ints) -> tuple[Ints, dict[str, Floats]]:
    """Those of the items that have features, in order of id, and their rows of each set: NaN where one lacks it."""
    store = Store(lib)
    with suppress(DamagedCache):
        if store.exists():
            found, digests = linked_digests(lib, store, ids)
            stored = {recipe.features: store.features(recipe, digests) for recipe in recipes}
            having = np.unique(np.concatenate([own for name, (own, _) in stored.items() if name != SPEECH.features]))
            return found[having], {name: aligned(*own, having) for name, own in stored.items() if len(own[0])}
    return np.zeros(0, np.int64), {}


def aligned(places: Ints, features: Floats, wanted: Ints) -> Floats:
    if np.array_equal(places, wanted):
        return features
    table = np.full((len(wanted), features.shape[1]), np.nan, np.float32)
    table[np.isin(wanted, places)] = features[np.isin(places, wanted)]
    return table


def cached_ids(lib: Library, recipes: Sequence[Recipe], ids: Ints) -> Ints:
    """Those of the items that have the features of any of these recipes, without the cost of loading them."""
    store = Store(lib)
    with suppress(DamagedCache):
        if store.exists():
            found, digests = linked_digests(lib, store, ids)
            stored = set().union(*(store.described(recipe, digests) for recipe in recipes))
            return found[[digest in stored for digest in digests]]
    return np.zeros(0, np.int64)


def linked_digests(lib: Library, store: Store, ids: Ints) -> tuple[Ints, list[str | None]]:
    tracks = read_tracks(lib, ids)
    links = zip(tracks, store.links(tracks), strict=True)
    digests = [link.digest if link and same_length(track, link) else None for track, link in links]
    return np.array([track.item for track in tracks], np.int64), digests


def same_length(track: Track, link: Link) -> bool:
    """If not, the item has been given other audio since it was analysed."""
    return abs(track.length - link.length) < SECONDS_OF_SLACK


def read_tracks(lib: Library, ids: Ints) -> list[Track]:
    """Paths are as stored, so that moving the whole music folder changes none."""
    statement = (
        "SELECT id, CAST(ifnull(added, 0) AS REAL), CAST(ifnull(path, '') AS BLOB), CAST(ifnull(length, 0) AS REAL)"
        " FROM items WHERE id"
    )
    return sorted(map(Track._make, read_in_pieces(lib, statement, ids=ids)))
