"""The record of every change, in three tables of the library's own database, and how its tracks are found again.

A fourth table has the merges and spellings that the user has applied.
"""

import json
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import lru_cache
from typing import Any, NamedTuple

from beets.dbcore.db import Database, Transaction
from beets.library import Library

from ..errors import UserError
from ..library.fields import MARK_FIELDS
from ..library.sql import IN_LIST, as_list, atomic, has_table
from ..tags import GENRES
from ..tags.values import Merges, Values
from . import journal
from .files import FileState
from .rows import Identity, Texts, identities

DECLINED = "tagverify_spelled"
"""The field that holds the offers that the user declined for a track."""
MARKS = (*MARK_FIELDS, DECLINED)

VERSION = 1
PAGE = 20_000
"""Rows read by one statement, which keeps writers waiting while it runs."""
TABLES = (
    "CREATE TABLE tagverify_format (version INTEGER NOT NULL)",
    f"INSERT INTO tagverify_format VALUES ({VERSION})",
    """CREATE TABLE tagverify_runs (
        id INTEGER PRIMARY KEY AUTOINCREMENT, started REAL NOT NULL, command TEXT NOT NULL)""",
    """CREATE TABLE tagverify_entries (
        id INTEGER PRIMARY KEY, run INTEGER NOT NULL, state TEXT NOT NULL, item_id INTEGER NOT NULL,
        identity TEXT NOT NULL, before TEXT NOT NULL, after TEXT NOT NULL, file TEXT, album TEXT)""",
    "CREATE INDEX tagverify_entries_by_state ON tagverify_entries (state, run)",
)
MERGES_VERSION = 1
MERGES_TABLE = """CREATE TABLE IF NOT EXISTS tagverify_merges (
    id INTEGER PRIMARY KEY, version INTEGER NOT NULL, run INTEGER NOT NULL, entry INTEGER NOT NULL,
    field TEXT NOT NULL, old TEXT NOT NULL, new TEXT NOT NULL)"""


class State(StrEnum):
    CHANGING = "changing"
    """The file may not have been written or moved yet."""
    DONE = "done"
    UNDOING = "undoing"
    """The file may not have been restored or moved back yet."""
    UNDONE = "undone"
    LEFT = "left"
    """Undo found the track edited or gone. Only an undo that names the run tries again."""


@dataclass(slots=True, eq=False)
class Entry:
    """One change to one track."""

    run: int
    state: State
    item_id: int
    identity: Identity
    before: Texts
    after: Texts
    file: tuple[FileState, FileState] | None = None
    """Before and after, if the file was to be written."""
    album: Mapping[str, Sequence[str | None]] = field(default_factory=dict)
    """Before and after, for each field of the album that followed."""
    id: int = 0
    path: str | None = None
    """Where the run left the file, if it was to move files."""

    @property
    def tags(self) -> Texts:
        """`after` without the marks."""
        return {name: text for name, text in self.after.items() if name not in MARKS}


@dataclass(frozen=True)
class Run:
    """One call of a command."""

    number: int
    started: float
    command: str
    tracks: int
    files: int
    standing: int
    """Tracks not yet restored."""
    left: int
    """Those of them that an undo has passed over."""


class Merge(NamedTuple):
    field: str
    old: Values
    new: Values


def _exists(tx: Transaction) -> bool:
    """Whether the library has a journal. One in another format is refused, never rewritten."""
    if not has_table(tx, "tagverify_format"):
        return False
    [(version,)] = tx.query("SELECT max(version) FROM tagverify_format")
    if version != VERSION:
        raise UserError(f"this library's journal has format {version}, not {VERSION}; upgrade beets-tagverify")
    return True


def _query(lib: Database, statement: str, *values: str | int) -> list[Any]:
    """Gives no rows if there is no journal yet."""
    with lib.transaction() as tx:
        return tx.query(statement, values) if _exists(tx) else []


def start_run(tx: Transaction, command: str) -> int:
    if not _exists(tx):
        for statement in TABLES:
            tx.mutate(statement)
    text = command.encode(errors="backslashreplace").decode()
    return tx.mutate("INSERT INTO tagverify_runs (started, command) VALUES (?, ?)", [time.time(), text]) or 0


def add(tx: Transaction, entries: Sequence[Entry]) -> None:
    """Store new entries, and number them."""
    for number, entry in enumerate(entries, last_entry(tx.db) + 1):
        entry.id = number
    tx.mutate_many(
        "INSERT INTO tagverify_entries (id, run, item_id, identity, before, state, after, file, album)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [(e.id, e.run, e.item_id, json.dumps(e.identity), _dumped(*e.before.items()), *_progress(e)) for e in entries],
    )


def update(tx: Transaction, entries: Sequence[Entry], state: State | None = None) -> None:
    """Store each entry's present file, album and path, and perhaps give it a new state."""
    for entry in entries:
        entry.state = state or entry.state
    tx.mutate_many(
        "UPDATE tagverify_entries SET state = ?, after = ?, file = ?, album = ? WHERE id = ?",
        [(*_progress(entry), entry.id) for entry in entries],
    )


def drop(tx: Transaction, entries: Iterable[Entry]) -> None:
    tx.mutate_many("DELETE FROM tagverify_entries WHERE id = ?", [(entry.id,) for entry in entries])


def entries_in(lib: Library, states: Sequence[State], run: int | None = None, after: int = 0) -> list[Entry]:
    """Of all runs, or of one run from the entry that follows `after`. The latest first."""
    statement = (
        "SELECT run, id, item_id, identity, before, after, file, album FROM tagverify_entries"
        f" WHERE state = ? AND {'run = ? AND id > ?' if run else '(run, id) > (?, ?)'} ORDER BY run, id LIMIT {PAGE}"
    )
    entries: list[Entry] = []
    for state in states:
        last = (run or 0, after)
        while rows := _query(lib, statement, state, *last):
            entries += (_entry(state, *row) for row in rows)
            last = rows[-1][:2]
    return sorted(entries, key=lambda entry: -entry.id)


def last_entry(lib: Database) -> int:
    """The number of the latest entry; 0 if there is none."""
    rows = _query(lib, "SELECT id FROM tagverify_entries ORDER BY id DESC LIMIT 1")
    return int(rows[0][0]) if rows else 0


def start_times(lib: Library) -> dict[int, float]:
    """By run."""
    return dict(_query(lib, "SELECT id, started FROM tagverify_runs"))


def runs(lib: Library) -> list[Run]:
    """Every run that changed something, the latest first."""
    statement = """SELECT run, started, command, count(DISTINCT item_id),
        count(DISTINCT CASE WHEN file IS NOT NULL THEN item_id END),
        count(DISTINCT CASE WHEN state != ? THEN item_id END), count(DISTINCT CASE WHEN state = ? THEN item_id END)
        FROM tagverify_entries JOIN tagverify_runs ON tagverify_runs.id = run GROUP BY run ORDER BY run DESC"""
    return [Run(*row) for row in _query(lib, statement, State.UNDONE, State.LEFT)]


def add_merges(lib: Library, run: int, merges: Iterable[Merge]) -> None:
    """Call it after the change itself, whose last entry marks the place in the run."""
    with atomic(lib) as tx:
        tx.mutate(MERGES_TABLE)
        entry = last_entry(lib)
        tx.mutate_many(
            "INSERT INTO tagverify_merges (version, run, entry, field, old, new) VALUES (?, ?, ?, ?, ?, ?)",
            [(MERGES_VERSION, run, entry, name, json.dumps(old), json.dumps(new)) for name, old, new in merges],
        )


def read_merges(lib: Library) -> dict[int, Merge]:
    """By row, in the order in which they were applied."""
    with lib.transaction() as tx:
        statement = "SELECT id, version, field, old, new FROM tagverify_merges ORDER BY id"
        rows = tx.query(statement) if has_table(tx, "tagverify_merges") else []
    merges = {}
    for id_, version, name, *texts in rows:
        if version != MERGES_VERSION:
            raise UserError(
                f"this library's merges have format {version}, not {MERGES_VERSION}; upgrade beets-tagverify"
            )
        try:
            merges[id_] = Merge(name, *(tuple(map(str, json.loads(text))) for text in texts))
        except (ValueError, TypeError) as error:
            raise UserError(f"row {id_} of the table tagverify_merges is damaged: {error}") from None
    return merges


def drop_merges(lib: Library, rows: Collection[int]) -> None:
    with atomic(lib) as tx:
        tx.mutate(f"DELETE FROM tagverify_merges WHERE id {IN_LIST}", [as_list(rows)])


def drop_merges_of(lib: Library, run: int, after: int) -> None:
    """Those that the run made after that entry."""
    with atomic(lib) as tx:
        if has_table(tx, "tagverify_merges"):
            tx.mutate("DELETE FROM tagverify_merges WHERE run = ? AND entry > ?", [run, after])


def _entry(state: State, run: int, id_: int, item_id: int, identity: str, *columns: str | None) -> Entry:
    try:
        before, after, file, album = map(_loaded, columns)
        if path := after.get("path"):
            after = {name: text for name, text in after.items() if name != "path"}
        return Entry(run, state, item_id, Identity(*json.loads(identity)), before, after, file, album or {}, id_, path)
    except (ValueError, TypeError, AttributeError) as error:
        raise UserError(f"the journal in the table tagverify_entries is damaged: {error}") from None


def _progress(entry: Entry) -> tuple[str | None, ...]:
    after = {**entry.after, "path": entry.path} if entry.path else entry.after
    file, album = (json.dumps(value) if value else None for value in (entry.file, entry.album))
    return entry.state, _dumped(*after.items()), file, album


# Thousands of entries say the same, so each text is made, and read, once.
@lru_cache(maxsize=1 << 12)
def _dumped(*texts: tuple[str, str | None]) -> str:
    return json.dumps(dict(texts))


@lru_cache(maxsize=1 << 12)
def _loaded(text: str | None) -> Any:
    return None if text is None else json.loads(text)


def locate(lib: Library, entries: Sequence[Entry]) -> None:
    """Give each entry its track's present id: a negative one if the track is gone or cannot be told from another."""
    lost = []
    for start in range(0, len(entries), PAGE):
        page = entries[start : start + PAGE]
        now = dict(identities(lib, (entry.item_id for entry in page)))
        for entry in page:
            track = now.get(entry.item_id)
            if track != entry.identity and not (entry.path and track == entry.identity._replace(path=entry.path)):
                lost.append(entry)
    if lost:
        _search(lib, lost)


def _search(lib: Library, entries: Sequence[Entry]) -> None:
    wanted = {key for entry in entries for key in _keys(entry.identity)}
    tracks_with: dict[Hashable, list[int]] = defaultdict(list)
    added, started = {}, start_times(lib)
    for id_, identity in identities(lib):
        for key in wanted.intersection(_keys(identity)):
            tracks_with[key].append(id_)
            added[id_] = identity.added or 0
    for entry in entries:
        description, *others = _keys(entry.identity)
        votes = Counter(id_ for key in others for id_ in tracks_with[key])
        # A duplicate that was there all along has the same description, yet is another track.
        votes.update(
            id_
            for id_ in tracks_with[description]
            if id_ in votes or id_ == entry.item_id or added[id_] > started[entry.run]
        )
        ranked = sorted(((count, id_ == entry.item_id, id_) for id_, count in votes.items()), reverse=True)
        is_clear = ranked and (len(ranked) == 1 or ranked[0][:2] > ranked[1][:2])
        entry.item_id = ranked[0][2] if is_clear else -entry.item_id


def _keys(track: Identity) -> list[Hashable]:
    """Retagging changes the description, a move the path, and only removal the time of its first import."""
    description = (track.artist, track.album, track.title, track.disc, track.track, round(track.length or 0))
    imported = [(track.added, round(track.length or 0, 1))] if track.added else []
    return [description, track.path, *imported]


def merges_by_field(lib: Library, fields: Iterable[str]) -> dict[str, Merges]:
    merges = journal.read_merges(lib).values()
    return {f: Merges([(old, new) for field, old, new in merges if field == f], f == GENRES) for f in fields}
