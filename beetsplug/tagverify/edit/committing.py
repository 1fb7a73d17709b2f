"""Carries out journal entries, forwards or back, in an order that is safe to interrupt.

One transaction stores a batch of entries with their tracks and albums. Then the files are written and moved, and a
second transaction closes the entries. A track whose file was not written gets its former tags again.
The database comes first so that `beet update`, after a kill, finds nothing new in the files that were written:
it would copy that to the whole album.
"""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from beets import logging, ui
from beets.library import Album, Item, Library
from beets.util import syspath

from ..errors import UserError
from ..library.cache import cache_folder
from ..library.fields import split_stored
from ..library.sql import atomic
from . import journal
from .album_tags import follow_tracks, restored_albums
from .events import announce_stored, announce_write, announce_written, load_items
from .files import FileProblem, FileState, TagFile, read_values, recover, same_values
from .journal import MARKS, Entry, State, locate
from .moving import Mover, finish_move, is_move_unfinished
from .rows import Texts, TrackRow, full_path, read_rows, write_texts

if TYPE_CHECKING:
    from beets.dbcore.db import Transaction

# Tracks in a batch. The first keeps a transaction to a fraction of a second; the second limits what a kill leaves open.
BATCH, FILE_BATCH = 2000, 50
UNFINISHED = (State.CHANGING, State.UNDOING)
EDITED = "its tags have been edited since"
log = logging.getLogger("beets")


class Busy(Exception):
    """Another command is changing tags."""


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
    moved: set[int] = field(default_factory=set)
    skipped: list[Skip] = field(default_factory=list)
    on_skip: Callable[[Skip], None] = lambda skip: None

    @classmethod
    def total(cls, outcomes: Iterable[Outcome]) -> Outcome:
        total = cls()
        for outcome in outcomes:
            total.changed |= outcome.changed
            total.marked |= outcome.marked
            total.written |= outcome.written
            total.moved |= outcome.moved
            total.skipped += outcome.skipped
        return total

    def skip(self, id_: int, name: object, reason: object) -> None:
        self.skipped.append(Skip(id_, str(name), str(reason)))
        self.on_skip(self.skipped[-1])


@contextmanager
def sole_writer(lib: Library, wait: bool = True) -> Iterator[None]:
    """Wait for any other process or thread that is changing tags, and finish what a killed one began."""
    path = Path(syspath(cache_folder(lib) / "changes.lock"))
    try:
        path.parent.mkdir(exist_ok=True)
        try:
            lock = _lock(path, wait)
        except sqlite3.Error:  # damaged, or another user's; it holds no data
            if os.access(path, os.W_OK):
                os.truncate(path, 0)
            else:
                path.unlink()
            lock = _lock(path, wait)
    except (OSError, sqlite3.Error) as error:
        raise UserError(f"cannot use the lock file {path}: {getattr(error, 'strerror', error)}") from None
    with closing(lock):
        _finish_open_entries(lib, Outcome())
        yield


def finish_interrupted(lib: Library, wait: bool = True) -> None:
    """Make the database agree with the files after a kill. Without `wait`, a live one is left alone."""
    with lib.transaction() as tx:
        unfinished = journal.entries_in(tx, UNFINISHED)
    if unfinished or is_move_unfinished(lib):
        with suppress(Busy), sole_writer(lib, wait):
            pass


def carry_out(
    lib: Library, entries: Sequence[Entry], outcome: Outcome, start_run: Callable[[Transaction], int] | None = None
) -> None:
    """Apply new entries in the run that `start_run` gives; without it, undo stored ones. At most one a track."""
    state = State.CHANGING if start_run else State.UNDOING
    with atomic(lib) as tx:
        stored, albums = _store(tx, entries, forward=bool(start_run))
        if start_run and stored:
            run = start_run(tx)
            for entry in stored:
                entry.run = run
        # With no file to write or move, this transaction is the whole change.
        is_whole = not any(entry.file or entry.path for entry in stored)
        for entry in stored:
            entry.state = _closed(state) if is_whole else state
        if stored:
            (journal.add if start_run else journal.update)(tx, stored)
    kept = {entry.item_id for entry in stored}
    for entry in entries:
        if entry.item_id not in kept:
            outcome.skip(entry.item_id, entry.identity.name, EDITED)
    if is_whole:
        _move_and_report(lib, stored, [], albums, outcome, state)
        return

    ready, failed, mtimes = [], [], {}
    try:
        items = {item.id: item for item in load_items(lib, [entry.item_id for entry in stored if entry.file])}
        for entry in stored:
            try:
                if entry.file and entry.item_id in items:
                    mtimes[entry.item_id] = _write_file(entry, items[entry.item_id])
                ready.append(entry)
            except FileProblem as problem:
                outcome.skip(entry.item_id, items[entry.item_id].filepath, problem)
                if not _is_written(entry, items[entry.item_id].filepath):
                    failed.append(entry)
                else:  # the disk failed in the last step of the write
                    ready.append(entry)
    except BaseException:
        _finish_open_entries(lib, outcome, mtimes)
        raise
    _close(lib, ready, failed, albums, outcome, mtimes, state)


def read_entry_rows(tx: Transaction, entries: Iterable[Entry]) -> dict[int, TrackRow]:
    ids, fields = set(), set[str]()
    for entry in entries:
        ids.add(entry.item_id)
        fields.update(entry.after)
    return read_rows(tx, ids, fields)


def is_edited(entry: Entry, row: TrackRow) -> bool:
    """Whether the track's tags are neither what the entry found nor what it left."""
    return not (_holds(row, entry, entry.before) or _holds(row, entry, entry.after))


def _holds(row: TrackRow, entry: Entry, side: Texts) -> bool:
    return all(
        row.texts[name] == side[name] or split_stored(row.texts[name] or "") == split_stored(side[name] or "")
        for name in entry.tag_fields
    )


def _lock(path: Path, wait: bool) -> sqlite3.Connection:
    """SQLite's lock works on every system, and ends with the process that held it."""
    lock, has_waited = sqlite3.connect(path, timeout=int(wait)), False
    while True:
        try:
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
            return lock
        except sqlite3.Error as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                lock.close()
                raise
        if not wait:
            lock.close()
            raise Busy
        if not has_waited:
            log.warning("tagverify: waiting for another command to finish changing tags")
        has_waited = True


def _closed(state: State) -> State:
    return State.UNDONE if state == State.UNDOING else State.DONE


def _store(tx: Transaction, entries: Sequence[Entry], forward: bool) -> tuple[list[Entry], set[int]]:
    """Give the tracks their new texts, or their old. Gives the entries not edited since, and the changed albums."""
    rows = read_entry_rows(tx, entries)
    stored = [(entry, row) for entry in entries if (row := rows.get(entry.item_id)) and not is_edited(entry, row)]
    write_texts(tx, Item, {row.id: _target(entry, row, forward) for entry, row in stored})
    albums = follow_tracks(tx, stored) if forward else restored_albums(stored)
    write_texts(tx, Album, albums)
    return [entry for entry, _ in stored], set(albums)


def _target(entry: Entry, row: TrackRow, forward: bool) -> Texts:
    source, target = (entry.before, entry.after) if forward else (entry.after, entry.before)
    # Marks change together or not at all: one that was set by hand since is a later edit.
    remarked = any(row.texts[name] != text for name, text in source.items() if name in MARKS)
    return {name: target[name] for name in entry.tag_fields} if remarked else target


def _file_sides(entry: Entry) -> tuple[FileState, FileState]:
    assert entry.file
    before, after = entry.file
    return (after, before) if entry.state == State.UNDOING else (before, after)


def _write_file(entry: Entry, item: Item) -> float:
    """Gives the track's new mtime."""
    source, target = _file_sides(entry)
    last_read = item.mtime
    if not announce_write(item, target["values"]) and entry.state == State.CHANGING:
        entry.file = None
        return last_read
    file = TagFile(item.filepath, target["values"])
    # It holds the target already if it is a hard link to another track's file.
    if entry.state == State.CHANGING and file.values not in (source["values"], target["values"]):
        raise FileProblem("another program is changing it")
    file.restore(target)
    file.save(target["values"])
    announce_written(item)
    # `beet update` reads only files newer than their track, so an edit it has yet to see must stay newer.
    now = item.current_mtime()
    return now if file.mtime <= last_read else min(last_read, now - 1)


def _is_written(entry: Entry, path: Path) -> bool | None:
    """None if the file cannot be read."""
    values = _file_sides(entry)[1]["values"]
    try:
        return same_values(values, read_values(path, values))
    except FileProblem:
        return None


def _finish_open_entries(lib: Library, outcome: Outcome, mtimes: Mapping[int, float] | None = None) -> None:
    """Keep the interrupted changes that reached their files, and take back the others."""
    finish_move(lib)
    with lib.transaction() as tx:
        if not (entries := journal.entries_in(tx, UNFINISHED)):
            return
        ids = locate(tx, entries)
        for entry in entries:
            entry.item_id = ids.get(entry.id, -entry.item_id)
        rows = read_entry_rows(tx, entries)
    state = entries[0].state
    ready, failed, unknown = list[Entry](), list[Entry](), list[Entry]()
    for entry in entries:
        row, is_done = rows.get(entry.item_id), None
        if row and entry.file:
            with suppress(FileProblem):
                recover(row.file(lib), full_path(lib, entry.identity.path))
                is_done = _is_written(entry, row.file(lib))
        elif row:
            is_done = _holds(row, entry, entry.before if state == State.UNDOING else entry.after)
        (unknown if is_done is None else ready if is_done else failed).append(entry)
    with atomic(lib) as tx:
        journal.update(tx, unknown, State.DONE)  # they stay open to undo, which copes with either state of the file
        # `beet update` may have changed the tracks since, and version 0.1 stored them last.
        _, albums = _store(tx, ready, forward=state == State.CHANGING)
    _close(lib, ready, failed, albums, outcome, mtimes or {}, state)


def _close(
    lib: Library,
    ready: Sequence[Entry],
    failed: Sequence[Entry],
    albums: set[int],
    outcome: Outcome,
    mtimes: Mapping[int, float],
    state: State,
) -> None:
    """Take back the `failed` entries, move the files, and give the `ready` entries their final state."""
    with atomic(lib) as tx:
        tx.mutate_many("UPDATE items SET mtime = ? WHERE id = ?", [(mtime, id_) for id_, mtime in mtimes.items()])
        if state == State.UNDOING:
            albums |= _store(tx, failed, forward=True)[1]
            journal.update(tx, failed, State.DONE)
        elif failed:  # the albums must follow only the tracks that do change
            albums |= _store(tx, [*ready, *failed], forward=False)[1]
            for entry in ready:
                entry.album = {}
            albums |= _store(tx, ready, forward=True)[1]
            journal.drop(tx, failed)
        journal.update(tx, ready)
    _move_and_report(lib, ready, failed, albums, outcome, state)
    with atomic(lib) as tx:
        journal.update(tx, ready, _closed(state))


def _move_and_report(
    lib: Library, ready: Sequence[Entry], failed: Sequence[Entry], albums: set[int], outcome: Outcome, state: State
) -> None:
    for entry in ready:
        if tag_fields := entry.tag_fields:
            outcome.changed.add(entry.item_id)
        if len(tag_fields) < len(entry.after):
            outcome.marked.add(entry.item_id)
        if entry.file:
            outcome.written.add(entry.item_id)
    mover = Mover(lib, lambda item, reason: outcome.skip(item.id or 0, item.filepath, reason))
    with lib.music_dir_context():
        mover.back(ready if state == State.UNDOING else failed, by_formats=ui.should_move())
        if state == State.CHANGING:
            mover.forward(ready)
    outcome.moved |= mover.moved
    announce_stored(lib, {entry.item_id for entry in (*ready, *failed)} | mover.moved, albums)
