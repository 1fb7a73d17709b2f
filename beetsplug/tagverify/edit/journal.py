"""The record of every change, in three tables of the library's own database, and how its tracks are found again."""

from __future__ import annotations

import json
import time
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from ..errors import UserError
from ..library.fields import MARK_FIELDS
from ..library.sql import IN_LIST, as_list, has_table
from . import journal
from .rows import IDENTITY_COLUMNS, Identity, Texts

if TYPE_CHECKING:
    from beets.dbcore.db import Transaction

    from .files import FileState

SPELLED = "tagverify_spelled"
"""Holds the offers that the user declined for a track."""
MARKS = (*MARK_FIELDS, SPELLED)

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


class State(StrEnum):
    CHANGING = "changing"
    """The file may not have been written or moved yet."""
    DONE = "done"
    UNDOING = "undoing"
    """The file may not have been restored or moved back yet."""
    UNDONE = "undone"
    LEFT = "left"
    """Undo found the track edited or gone. Only an undo that names the run tries again."""


@dataclass(slots=True)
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
    def tag_fields(self) -> list[str]:
        return [name for name in self.after if name not in MARKS]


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


def exists(tx: Transaction) -> bool:
    """Whether the library has a journal. One in another format is refused, never rewritten."""
    if not has_table(tx, "tagverify_format"):
        return False
    [(version,)] = tx.query("SELECT max(version) FROM tagverify_format")
    if version != VERSION:
        raise UserError(f"this library's journal has format {version}, not {VERSION}; upgrade beets-tagverify")
    return True


def start_run(tx: Transaction, command: str) -> int:
    if not exists(tx):
        for statement in TABLES:
            tx.mutate(statement)
    text = command.encode(errors="backslashreplace").decode()
    number = tx.mutate("INSERT INTO tagverify_runs (started, command) VALUES (?, ?)", [time.time(), text])
    assert number
    return number


def add(tx: Transaction, entries: Sequence[Entry]) -> None:
    """Store new entries, and number them."""
    for number, entry in enumerate(entries, last_entry(tx) + 1):
        entry.id = number
    tx.mutate_many(
        "INSERT INTO tagverify_entries (id, run, item_id, identity, before, state, after, file, album)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [(e.id, e.run, e.item_id, json.dumps(e.identity), _text(e.before), *_progress(e)) for e in entries],
    )


def update(tx: Transaction, entries: Sequence[Entry], state: State | None = None) -> None:
    """Store what has been learned since of each entry's file, album and path, and perhaps a new state."""
    for entry in entries:
        entry.state = state or entry.state
    tx.mutate_many(
        "UPDATE tagverify_entries SET state = ?, after = ?, file = ?, album = ? WHERE id = ?",
        [(*_progress(entry), entry.id) for entry in entries],
    )


def drop(tx: Transaction, entries: Iterable[Entry]) -> None:
    """Forget changes that never took place."""
    tx.mutate_many("DELETE FROM tagverify_entries WHERE id = ?", [(entry.id,) for entry in entries])


def entries_in(tx: Transaction, states: Sequence[State], run: int | None = None, after: int = 0) -> list[Entry]:
    """Of all runs, or of one run from the entry that follows `after`. The latest first."""
    if not exists(tx):
        return []
    entries: list[Entry] = []
    following = "run = ? AND id > ?" if run else "(run, id) > (?, ?)"
    for state in states:
        last = (0, after)
        while rows := tx.query(
            "SELECT run, id, item_id, identity, before, after, file, album FROM tagverify_entries"
            f" WHERE state = ? AND {following} ORDER BY run, id LIMIT {PAGE}",
            [state, run or last[0], last[1]],
        ):
            entries += (_entry(state, *row) for row in rows)
            last = rows[-1][:2]
    return sorted(entries, key=lambda entry: -entry.id)


def last_entry(tx: Transaction) -> int:
    """The number of the latest entry; 0 if there is none."""
    return int(tx.query("SELECT ifnull(max(id), 0) FROM tagverify_entries")[0][0]) if exists(tx) else 0


def start_times(tx: Transaction) -> dict[int, float]:
    """By run."""
    return {row[0]: row[1] for row in tx.query("SELECT id, started FROM tagverify_runs")} if exists(tx) else {}


def runs(tx: Transaction) -> list[Run]:
    """Every run that changed something, the latest first."""
    if not exists(tx):
        return []
    tracks_where = "count(DISTINCT CASE WHEN {} THEN item_id END)".format
    conditions = ("1", "file IS NOT NULL", f"state != '{State.UNDONE}'", f"state = '{State.LEFT}'")
    rows = tx.query(
        f"SELECT run, started, command, {', '.join(map(tracks_where, conditions))}"
        " FROM tagverify_entries JOIN tagverify_runs ON tagverify_runs.id = run"
        " GROUP BY run ORDER BY run DESC"
    )
    return [Run(*row) for row in rows]


def _entry(
    state: State, run: int, id_: int, item_id: int, identity: str, before: str, after: str, file: str, album: str
) -> Entry:
    try:
        texts = _loaded(after)
        return Entry(
            run,
            state,
            item_id,
            Identity(*json.loads(identity)),
            _loaded(before),
            {name: text for name, text in texts.items() if name != "path"} if "path" in texts else texts,
            _loaded(file or "null"),
            _loaded(album or "{}"),
            id_,
            texts.get("path"),
        )
    except (ValueError, TypeError, AttributeError) as error:
        raise UserError(f"the journal in the table tagverify_entries is damaged: {error}") from None


def _progress(entry: Entry) -> tuple[str | None, ...]:
    after = {**entry.after, "path": entry.path} if entry.path else entry.after
    return entry.state, _text(after), _dumped(entry.file), _dumped(entry.album)


def _dumped(value: object) -> str | None:
    return json.dumps(value) if value else None


def _text(texts: Texts) -> str:
    return _pairs_text(tuple(texts.items()))


# Thousands of entries say the same, so each text is made, and read, once.
@lru_cache(maxsize=1 << 12)
def _pairs_text(pairs: tuple[tuple[str, str | None], ...]) -> str:
    return json.dumps(dict(pairs))


@lru_cache(maxsize=1 << 12)
def _loaded(text: str) -> Any:
    return json.loads(text)


def locate(tx: Transaction, entries: Sequence[Entry]) -> dict[int, int]:
    """Each entry's id to its track's present id, unless the track is gone or cannot be told from another."""
    found: dict[int, int] = {}
    for start in range(0, len(entries), PAGE):
        page = entries[start : start + PAGE]
        rows = tx.query(
            f"SELECT id, {IDENTITY_COLUMNS} FROM items WHERE id {IN_LIST}", [as_list(e.item_id for e in page)]
        )
        now = {id_: Identity.of(about) for id_, *about in rows}
        for entry in page:
            track = now.get(entry.item_id)
            if track == entry.identity or (entry.path and track == entry.identity._replace(path=entry.path)):
                found[entry.id] = entry.item_id
    lost = [entry for entry in entries if entry.id not in found]
    return found | (_search(tx, lost) if lost else {})


def _search(tx: Transaction, entries: Sequence[Entry]) -> dict[int, int]:
    wanted = {key for entry in entries for key in _keys(entry.identity)}
    tracks_with: dict[Hashable, list[int]] = defaultdict(list)
    added = {}
    for id_, identity in _all_tracks(tx):
        for key in wanted.intersection(_keys(identity)):
            tracks_with[key].append(id_)
            added[id_] = identity.added or 0
    started = journal.start_times(tx)

    found = {}
    for entry in entries:
        path, description, *imported = _keys(entry.identity)
        votes: Counter[int] = Counter()
        for key in (path, *imported):
            votes.update(tracks_with[key])
        # A duplicate that was there all along has the same description, yet is another track.
        votes.update(
            id_
            for id_ in tracks_with[description]
            if id_ in votes or id_ == entry.item_id or added[id_] > started[entry.run]
        )
        ranked = sorted(((count, id_ == entry.item_id, id_) for id_, count in votes.items()), reverse=True)
        if ranked and (len(ranked) == 1 or ranked[0][:2] > ranked[1][:2]):
            found[entry.id] = ranked[0][2]
    return found


def _keys(track: Identity) -> list[Hashable]:
    """A move changes the path, retagging the description, and only removal the moment of its first import."""
    description = (track.artist, track.album, track.title, track.disc, track.track, round(track.length or 0))
    imported = [(track.added, round(track.length or 0, 1))] if track.added else []
    return [track.path, description, *imported]


def _all_tracks(tx: Transaction) -> Iterator[tuple[int, Identity]]:
    last = -1
    while rows := tx.query(f"SELECT id, {IDENTITY_COLUMNS} FROM items WHERE id > ? ORDER BY id LIMIT {PAGE}", [last]):
        for last, *about in rows:
            yield last, Identity.of(about)
