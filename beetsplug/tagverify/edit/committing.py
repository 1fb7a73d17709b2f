"""Carries out journal entries, forwards or back, in an order that is safe to interrupt.

One transaction stores a batch of entries with their tracks and albums. Then the files are written and moved, and a
second transaction closes the entries. A track whose file was not written gets its former tags again.
The database comes first so that `beet update`, after a kill, finds nothing new in the files that were written:
it would copy that to the whole album.
"""

import os
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from beets import logging, plugins, ui
from beets.dbcore.db import Transaction
from beets.library import Album, FileOperationError, Item, Library
from beets.util import syspath

from ..errors import UserError
from ..library.cache import cache_folder
from ..library.fields import join_stored
from ..library.sql import atomic
from . import journal
from .files import FileProblem, TagFile, read_values, recover, same_values
from .journal import MARKS, Entry, State
from .moving import Mover, finish_move, move_note
from .rows import (
    Texts,
    TrackRow,
    album_changes,
    announce_stored,
    identities,
    load_items,
    read_rows,
    values_in,
    write_texts,
)

UNFINISHED = (State.CHANGING, State.UNDOING)
EDITED = "its tags have been edited since"


class Busy(Exception):
    """Another command is changing tags."""


@dataclass(frozen=True)
class Skip:
    """A track that was left as it is."""

    id: int
    name: str
    """The file's path if the problem is with the file, else the track."""
    reason: str

    def __str__(self) -> str:
        return f"skipped {self.name}: {self.reason}"


@dataclass
class Outcome:
    """The ids of the items whose tags and marks have changed so far, and whose files were written and moved."""

    on_skip: Callable[[Skip], None] = lambda skip: None
    changed: set[int] = field(default_factory=set)
    marked: set[int] = field(default_factory=set)
    written: set[int] = field(default_factory=set)
    moved: set[int] = field(default_factory=set)
    skipped: list[Skip] = field(default_factory=list)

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
        Commit(lib, Outcome()).finish_open_entries()
        yield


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
            logging.getLogger("beets").warning("tagverify: waiting for another command to finish changing tags")
        has_waited = True


def finish_interrupted(lib: Library, wait: bool = True) -> None:
    """Make the database agree with the files after a kill. Without `wait`, a running command is left alone."""
    if journal.entries_in(lib, UNFINISHED) or move_note(lib).exists():
        with suppress(Busy), sole_writer(lib, wait):
            pass


class Commit:
    """Carries out one batch of entries, with at most one for each track. Use it inside `sole_writer`."""

    def __init__(self, lib: Library, outcome: Outcome, forward: bool = True) -> None:
        self.lib, self.outcome, self.forward = lib, outcome, forward
        self.albums: set[int] = set()
        """Those whose own tags have changed."""
        self.mtimes: dict[int, float] = {}
        """By item, to be stored."""

    def carry_out(self, entries: Sequence[Entry], start_run: Callable[[Transaction], int] | None = None) -> None:
        """New entries need `start_run`, which gives the number of their run."""
        with atomic(self.lib) as tx:
            stored = self._store(tx, entries, self.forward)
            # With no file to write or move, this transaction is the whole change.
            has_files = any(entry.file or entry.path for entry in stored)
            state = (State.CHANGING if self.forward else State.UNDOING) if has_files else self._final_state
            if not start_run:
                journal.update(tx, stored, state)
            elif stored:
                run = start_run(tx)
                for entry in stored:
                    entry.run, entry.state = run, state
                journal.add(tx, stored)
        stored_ids = {entry.item_id for entry in stored}
        for entry in entries:
            if entry.item_id not in stored_ids:
                self.outcome.skip(entry.item_id, entry.identity.name, EDITED)
        if not has_files:
            self._move_and_report(stored, [])
            return
        try:
            items = {item.id: item for item in load_items(self.lib, [entry.item_id for entry in stored if entry.file])}
            failed = [e for e in stored if e.item_id in items and not self._try_write(e, items[e.item_id])]
        except BaseException:
            self.finish_open_entries()
            raise
        self._close([entry for entry in stored if entry not in failed], failed)

    def finish_open_entries(self) -> None:
        """Keep the interrupted changes that reached their files, and take back the others."""
        lib = self.lib
        finish_move(lib)
        if not (entries := journal.entries_in(lib, UNFINISHED)):
            return
        journal.locate(lib, entries)
        self.forward = entries[0].state == State.CHANGING
        with atomic(lib, write=False) as tx:
            rows = read_entry_rows(tx, entries)
            tracks = dict(identities(lib, rows))
        ready, failed, unknown = list[Entry](), list[Entry](), list[Entry]()
        for entry in entries:
            row, is_done = rows.get(entry.item_id), None
            if row and entry.file:
                with suppress(FileProblem):
                    recover(path := tracks[row.id].file(lib), entry.identity.file(lib))
                    is_done = self._is_written(entry, path)
            elif row:
                is_done = _holds(row, entry, entry.after if self.forward else entry.before)
            (unknown if is_done is None else ready if is_done else failed).append(entry)
        with atomic(lib) as tx:
            journal.update(tx, unknown, State.DONE)  # they stay open to undo, which copes with either state of the file
            # `beet update` may have changed the tracks since, and version 0.1 stored them last.
            self._store(tx, ready, self.forward)
        self._close(ready, failed)

    @property
    def _final_state(self) -> State:
        return State.DONE if self.forward else State.UNDONE

    def _store(self, tx: Transaction, entries: Sequence[Entry], forward: bool) -> list[Entry]:
        """Give the tracks and their albums the new texts, or the old. Gives the entries not edited since."""
        rows = read_entry_rows(tx, entries)
        stored = [(entry, row) for entry in entries if (row := rows.get(entry.item_id)) and not is_edited(entry, row)]
        write_texts(tx, Item, {row.id: _target(entry, row, forward) for entry, row in stored})
        albums = _followed_albums(tx, stored) if forward else _restored_albums(stored)
        write_texts(tx, Album, albums)
        self.albums.update(albums)
        return [entry for entry, _ in stored]

    def _try_write(self, entry: Entry, item: Item) -> bool:
        """False if the file does not get its tags."""
        try:
            self.mtimes[entry.item_id] = self._write(entry, item)
            return True
        except FileProblem as problem:
            self.outcome.skip(entry.item_id, item.filepath, problem)
        with suppress(FileProblem):  # the disk may have failed only in the last step of the write
            return self._is_written(entry, item.filepath)
        return False

    def _write(self, entry: Entry, item: Item) -> float:
        """Gives the track's new mtime."""
        assert entry.file
        source, target = entry.file if self.forward else reversed(entry.file)
        last_read = item.mtime
        if not _plugins_allow(item, target["values"]) and self.forward:
            entry.file = None
            return last_read
        file = TagFile(item.filepath, target["values"])
        # It holds the target already if it is a hard link to another track's file.
        if self.forward and file.values not in (source["values"], target["values"]):
            raise FileProblem("another program is changing it")
        file.restore(target)
        file.save(target["values"])
        plugins.send("after_write", item=item, path=item.path)
        # `beet update` reads only files newer than their track, so an edit it has yet to see must stay newer.
        now = item.current_mtime()
        return now if file.mtime <= last_read else min(last_read, now - 1)

    def _is_written(self, entry: Entry, path: Path) -> bool:
        assert entry.file
        values = entry.file[1 if self.forward else 0]["values"]
        return same_values(values, read_values(path, values))

    def _close(self, ready: Sequence[Entry], failed: Sequence[Entry]) -> None:
        """Take back the `failed` entries, move the files, and give the `ready` entries their final state."""
        with atomic(self.lib) as tx:
            tx.mutate_many("UPDATE items SET mtime = ?2 WHERE id = ?1", list(self.mtimes.items()))
            if not self.forward:
                self._store(tx, failed, forward=True)
                journal.update(tx, failed, State.DONE)
            elif failed:  # the albums must follow only the tracks that do change
                self._store(tx, [*ready, *failed], forward=False)
                for entry in ready:
                    entry.album = {}
                self._store(tx, ready, forward=True)
                journal.drop(tx, failed)
            journal.update(tx, ready)
        self._move_and_report(ready, failed)
        with atomic(self.lib) as tx:
            journal.update(tx, ready, self._final_state)

    def _move_and_report(self, ready: Sequence[Entry], failed: Sequence[Entry]) -> None:
        outcome, mover = self.outcome, Mover(self.lib, self.outcome.skip)
        outcome.changed.update(entry.item_id for entry in ready if entry.tags)
        outcome.marked.update(entry.item_id for entry in ready if not entry.after.keys().isdisjoint(MARKS))
        outcome.written.update(entry.item_id for entry in ready if entry.file)
        with self.lib.music_dir_context():
            mover.back(failed if self.forward else ready, by_formats=ui.should_move())
            if self.forward:
                mover.forward(ready)
        outcome.moved |= mover.moved
        announce_stored(self.lib, {entry.item_id for entry in (*ready, *failed)} | mover.moved, self.albums)


def read_entry_rows(tx: Transaction, entries: Sequence[Entry]) -> dict[int, TrackRow]:
    return read_rows(tx, [entry.item_id for entry in entries], {name for entry in entries for name in entry.after})


def is_edited(entry: Entry, row: TrackRow) -> bool:
    """Whether the track's tags are neither what the entry found nor what it left."""
    return not (_holds(row, entry, entry.before) or _holds(row, entry, entry.after))


def _holds(row: TrackRow, entry: Entry, side: Texts) -> bool:
    return all(values_in(row.texts[name]) == values_in(side[name]) for name in entry.tags)


def _target(entry: Entry, row: TrackRow, forward: bool) -> Texts:
    source, target = (entry.before, entry.after) if forward else (entry.after, entry.before)
    # Marks change together or not at all: one that was set by hand since is a later edit.
    remarked = any(row.texts[name] != text for name, text in source.items() if name in MARKS)
    return {name: target[name] for name in entry.tags} if remarked else target


def _followed_albums(tx: Transaction, stored: Sequence[tuple[Entry, TrackRow]]) -> dict[int, Texts]:
    """The albums' new texts, which are also noted in the entries."""
    albums = album_changes(tx, ((row, entry.tags) for entry, row in stored))
    for entry, row in stored:
        for name, text in albums.get(row.album_id, {}).items():
            if name in entry.after:
                entry.album = {**entry.album, name: (row.album_texts[name], text)}
    return albums


def _restored_albums(undone: Sequence[tuple[Entry, TrackRow]]) -> dict[int, Texts]:
    """The albums' old texts, where they have not been edited since. The latest entry comes first."""
    albums: dict[int, Texts] = defaultdict(dict)
    for entry, row in undone:
        for name, (before, after) in entry.album.items():
            if row.album_texts and albums.get(row.album_id, {}).get(name, row.album_texts[name]) == after:
                albums[row.album_id][name] = before
    return albums


def _plugins_allow(item: Item, values: dict[str, list[str]]) -> bool:
    """Give `item` the values, and send beets' `write` event. False if a plugin, such as zero, keeps one out."""
    for name, own in values.items():
        item[name] = Item._type(name).parse(join_stored(name, own))
    tags = {name: item[name] for name in values}
    allowed = dict(tags)
    try:
        plugins.send("write", item=item, path=item.path, tags=allowed)
    except FileOperationError as error:
        raise FileProblem(str(error.reason)) from error
    return all(allowed.get(name) == value for name, value in tags.items())
