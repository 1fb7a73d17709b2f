"""Carries out journal entries, forwards or back, in an order that no crash can spoil.

An entry is stored first. Then its file is replaced in one step. Then one transaction stores the track,
its album and the entry's new state. After a crash, the file tells whether that is still owed.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field

from beets import logging
from beets.library import Album, Item, Library

from ..library.cache import cache_folder
from ..library.fields import split_stored
from ..library.sql import atomic
from . import journal
from .album_tags import follow_tracks, restored_albums
from .events import announce_stored, announce_write, announce_written, load_items
from .file_swap import discard_copy
from .files import FileProblem, FileState, TagFile, read_values
from .journal import MARKS, Entry, State
from .locating import locate
from .rows import Texts, TrackRow, read_rows, write_texts

# A batch is one transaction. Files are slow, and other programs should not wait long for the database.
BATCH, FILE_BATCH = 2000, 50
UNFINISHED = (State.CHANGING, State.UNDOING)
EDITED = "its tags have been edited since"
log = logging.getLogger("beets")


@dataclass(frozen=True)
class Skip:
    """A track that was left as it is."""

    id: int
    name: str
    """The file's path if the file is to blame, else the track."""
    reason: str

    def __str__(self) -> str:
        return f"skipped {self.name}: {self.reason}"


@dataclass
class Outcome:
    """What has been done so far, by item id."""

    changed: set[int] = field(default_factory=set)
    """Their tags changed."""
    marked: set[int] = field(default_factory=set)
    """Their marks changed."""
    written: set[int] = field(default_factory=set)
    skipped: list[Skip] = field(default_factory=list)
    on_skip: Callable[[Skip], None] = lambda skip: None

    def skip(self, id_: int, name: object, reason: object) -> None:
        self.skipped.append(Skip(id_, str(name), str(reason)))
        self.on_skip(self.skipped[-1])


@contextmanager
def sole_writer(lib: Library) -> Iterator[None]:
    """Wait for any other process or thread that is changing tags, and finish what a dead one began."""
    folder = cache_folder(lib)
    folder.mkdir(exist_ok=True)
    # SQLite's lock works on every system, and ends with the process that held it.
    with closing(sqlite3.connect(folder / "changes.lock", timeout=1)) as lock:
        if not _acquire(lock):
            log.warning("tagverify: waiting for another command to finish changing tags")
            while not _acquire(lock):
                pass
        _settle(lib, Outcome())
        yield


def finish_interrupted(lib: Library) -> None:
    """Complete what a killed command left half done, so that the next one starts from the truth."""
    with atomic(lib, write=False) as tx:
        unfinished = journal.entries_in(tx, UNFINISHED)
    if unfinished:
        with sole_writer(lib):
            pass


def carry_out(lib: Library, entries: Sequence[Entry], rows: Mapping[int, TrackRow], outcome: Outcome) -> None:
    """Complete stored entries that are changing or undoing, no two of them for one track."""
    ready, failed, mtimes = [], [], {}
    items = {item.id: item for item in load_items(lib, [entry.item_id for entry in entries if entry.file])}
    try:
        for entry in entries:
            row = rows[entry.item_id]
            try:
                if entry.file and row.id in items:
                    mtimes[row.id] = _write_file(lib, entry, row, items[row.id])
                ready.append(entry)
            except FileProblem as problem:
                outcome.skip(row.id, row.file(lib), problem)
                failed.append(entry)
    except BaseException:
        _settle(lib, outcome, mtimes)
        raise
    _finish(lib, ready, failed, outcome, mtimes)


def read_entry_rows(lib: Library, entries: Iterable[Entry]) -> dict[int, TrackRow]:
    ids, fields = set(), set[str]()
    for entry in entries:
        ids.add(entry.item_id)
        fields.update(entry.after)
    with atomic(lib, write=False) as tx:
        return read_rows(tx, ids, fields)


def is_edited(entry: Entry, row: TrackRow) -> bool:
    """Whether the track's tags are neither what the entry found nor what it left."""
    return not any(
        all(
            row.texts[name] == side[name] or split_stored(row.texts[name] or "") == split_stored(side[name] or "")
            for name in entry.tag_fields
        )
        for side in (entry.before, entry.after)
    )


def _acquire(lock: sqlite3.Connection) -> bool:
    try:
        lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        return False
    return True


def _file_sides(entry: Entry) -> tuple[FileState, FileState]:
    assert entry.file
    before, after = entry.file
    return (after, before) if entry.state == State.UNDOING else (before, after)


def _write_file(lib: Library, entry: Entry, row: TrackRow, item: Item) -> float:
    """Gives the track's new mtime."""
    source, target = _file_sides(entry)
    if not announce_write(item, target["values"]) and entry.state == State.CHANGING:
        entry.file = None
        return row.mtime
    file = TagFile(row.file(lib), target["values"])
    if entry.state == State.CHANGING and file.values != source["values"]:
        raise FileProblem("another program is changing it")
    file.restore(target)
    file.save(target["values"])
    announce_written(item)
    # `beet update` reads only files newer than their track, so an edit it has yet to see must stay newer.
    now = item.current_mtime()
    return now if file.mtime <= row.mtime else min(row.mtime, now - 1)


def _settle(lib: Library, outcome: Outcome, mtimes: Mapping[int, float] | None = None) -> None:
    """Finish the interrupted entries whose files were written, and take back the others."""
    with atomic(lib, write=False) as tx:
        entries = journal.entries_in(tx, UNFINISHED)
        ids = locate(tx, entries)
    for entry in entries:
        entry.item_id = ids.get(entry.id, 0)
    rows = read_entry_rows(lib, entries)
    ready, failed, unknown = list[Entry](), list[Entry](), list[Entry]()
    for entry in entries:
        if not entry.file:
            failed.append(entry)
        elif entry.item_id not in rows:
            unknown.append(entry)
        else:
            path, values = rows[entry.item_id].file(lib), _file_sides(entry)[1]["values"]
            discard_copy(path)
            try:
                (ready if read_values(path, values) == values else failed).append(entry)
            except FileProblem:
                unknown.append(entry)
    if unknown:  # as done, they stay open to undo, which copes with either state of the file
        with atomic(lib) as tx:
            journal.set_state(tx, unknown, State.DONE)
    _finish(lib, ready, failed, outcome, mtimes or {})


def _finish(
    lib: Library, ready: Sequence[Entry], failed: Sequence[Entry], outcome: Outcome, mtimes: Mapping[int, float]
) -> None:
    if not ready and not failed:
        return
    undoing = [*ready, *failed][0].state == State.UNDOING
    with atomic(lib) as tx:
        rows = read_entry_rows(lib, ready)
        stored, overtaken = [], []
        for entry in ready:
            row = rows.get(entry.item_id)
            if row and not is_edited(entry, row):
                stored.append((entry, row))
            else:
                overtaken.append(entry)
        write_texts(tx, Item, {row.id: _target(entry, row) for entry, row in stored})
        albums = restored_albums(stored) if undoing else follow_tracks(tx, stored)
        write_texts(tx, Album, albums)
        ids = [row.id for _, row in stored]
        tx.mutate_many("UPDATE items SET mtime = ? WHERE id = ?", [(mtimes[i], i) for i in ids if i in mtimes])
        journal.set_state(tx, [entry for entry, _ in stored], State.UNDONE if undoing else State.DONE)
        if undoing:
            journal.set_state(tx, [*failed, *overtaken], State.DONE)
        else:
            journal.set_state(tx, overtaken, State.DONE)
            journal.drop(tx, [*failed, *(entry for entry in overtaken if not entry.file)])
    for entry in overtaken:
        outcome.skip(entry.item_id, entry.identity.name, EDITED)
    outcome.changed.update(row.id for entry, row in stored if entry.tag_fields)
    outcome.marked.update(row.id for entry, row in stored if len(entry.tag_fields) < len(entry.after))
    outcome.written.update(row.id for entry, row in stored if entry.file)
    announce_stored(lib, ids, albums)


def _target(entry: Entry, row: TrackRow) -> Texts:
    if entry.state == State.CHANGING:
        return entry.after
    # Marks go back together or not at all: one that was set by hand since is a later edit.
    remarked = any(row.texts[name] != text for name, text in entry.after.items() if name in MARKS)
    return {name: entry.before[name] for name in entry.tag_fields} if remarked else entry.before
