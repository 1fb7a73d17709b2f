"""Takes back a run: its tags, marks and albums in the database, its tags in the files, and its moves."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from beets.library import Library
from beets.util import syspath

from ..library.fields import JOINER, split_stored
from ..library.sql import atomic
from . import journal, remembered
from .committing import BATCH, EDITED, FILE_BATCH, Outcome, carry_out, is_edited, read_entry_rows, sole_writer
from .files import FileProblem, TagFile, is_in_files, read_values, same_values
from .journal import Entry, State, locate
from .rows import TrackRow

STANDING = (State.CHANGING, State.DONE, State.UNDOING, State.LEFT)


def undo(
    lib: Library, run: int, outcome: Outcome, track: Callable[[list[Entry]], Iterable[Entry]] = iter, after: int = 0
) -> list[Entry]:
    """Restore every track of `run` that has not been edited since, and forget the run's merges.

    `track` may show the progress. With `after`, only the entries that follow that one are undone. Gives the entries.
    """
    with sole_writer(lib):
        with atomic(lib) as tx:
            remembered.forget_run(tx, run, after)
        with lib.transaction() as tx:
            entries = journal.entries_in(tx, STANDING, run, after)
            ids = locate(tx, entries)
            started = journal.start_times(tx)[run]
        for entry in entries:
            # A lost track keeps a number of its own, which no item has.
            entry.item_id = ids.get(entry.id, -entry.item_id)
        blocked: dict[int, State] = {}
        size = FILE_BATCH if any(entry.file for entry in entries) else BATCH
        for batch in _batches(track(entries), size):
            _undo_batch(lib, batch, started, blocked, outcome)
    return entries


def _undo_batch(
    lib: Library, entries: Sequence[Entry], started: float, blocked: dict[int, State], outcome: Outcome
) -> None:
    """`blocked` holds the skipped tracks, whose earlier changes must stand as well."""
    with atomic(lib, write=False) as tx:
        rows = read_entry_rows(tx, entries)
    for entry in entries:
        id_, row = entry.item_id, rows.get(entry.item_id)
        if id_ in blocked:
            continue
        try:
            if reason := _check(lib, entry, row, started):
                outcome.skip(id_, (row or entry).identity.name, reason)
                blocked[id_] = State.LEFT
        except FileProblem as problem:
            outcome.skip(id_, rows[id_].file(lib), problem)
            blocked[id_] = State.DONE
    ready = [entry for entry in entries if entry.item_id not in blocked]
    if left := [entry for entry in entries if blocked.get(entry.item_id) == State.LEFT]:
        with atomic(lib) as tx:
            journal.update(tx, left, State.LEFT)
    known = len(outcome.skipped)
    carry_out(lib, ready, outcome)
    blocked |= {skip.id: State.DONE for skip in outcome.skipped[known:]}


def _check(lib: Library, entry: Entry, row: TrackRow | None, started: float) -> str | None:
    """The reason to leave the track as it is, if any. Otherwise the entry is made ready for its file."""
    if row is None:
        return "it is no longer in the library"
    if is_edited(entry, row):
        return f"{EDITED}; {_difference(entry, {field: row.values(field) for field in entry.tag_fields})}"
    if entry.file:
        before, after = (side["values"] for side in entry.file)
        values = TagFile(row.file(lib), before).values
        # `beet write` may have put the database's old values there, which can differ from the file's own.
        stored = {field: split_stored(entry.before[field] or "") for field in before}
        if not any(same_values(values, side) for side in (before, after, stored)):
            return f"the tags in its file have been edited since; {_difference(entry, values)}"
    elif (fields := list(filter(is_in_files, entry.tag_fields))) and _is_written_since(lib, row, started):
        _plan_file(lib, entry, row, fields)
    return None


def _difference(entry: Entry, now: Mapping[str, Sequence[str]]) -> str:
    def shown(values: Sequence[str]) -> str:
        return JOINER.join(values) or "(none)"

    return ", ".join(
        f"{field} stays {shown(values)}, and was {shown(split_stored(entry.before[field] or ''))}"
        for field, values in now.items()
    )


def _is_written_since(lib: Library, row: TrackRow, started: float) -> bool:
    try:
        found = os.stat(syspath(row.file(lib)))
    except OSError:
        return row.mtime > started
    # The importadded plugin can set the mtime back to `added` after each write.
    is_reset = abs(found.st_mtime - (row.identity.added or 0)) < 1
    return (found.st_ctime if is_reset else found.st_mtime) > started


def _plan_file(lib: Library, entry: Entry, row: TrackRow, fields: Sequence[str]) -> None:
    """The run did not write this file, but a later command, such as `beet write`, may have put its tags there."""
    values = read_values(row.file(lib), fields)
    old = {
        field: split_stored(entry.before[field] or "")
        for field in fields
        if same_values({field: split_stored(entry.after[field] or "")}, values)
    }
    if old:
        file = TagFile(row.file(lib), old)
        file.set(old)
        now, restored = file.states()
        entry.file = (restored, now) if restored["slots"] else None


def _batches(entries: Iterable[Entry], size: int) -> Iterator[list[Entry]]:
    """In order, and with no track twice in one: a later change must be undone before an earlier."""
    batch: dict[int, Entry] = {}
    for entry in entries:
        if entry.item_id in batch or len(batch) == size:
            yield list(batch.values())
            batch = {}
        batch[entry.item_id] = entry
    if batch:
        yield list(batch.values())
