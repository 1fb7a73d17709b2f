"""Takes back a run: its tags, marks and albums in the database, and its tags in the files that it wrote."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from beets.library import Library

from ..library.sql import atomic
from . import journal
from .committing import BATCH, EDITED, FILE_BATCH, Outcome, carry_out, is_edited, read_entry_rows, sole_writer
from .files import FileProblem, read_values
from .journal import Entry, State
from .locating import locate
from .rows import TrackRow

STANDING = (State.CHANGING, State.DONE, State.UNDOING, State.LEFT)


def undo(lib: Library, run: int, outcome: Outcome, track: Callable[[list[Entry]], Iterable[Entry]] = iter) -> None:
    """Restore every track of `run` that has not been edited since. `track` may show the progress."""
    with sole_writer(lib):
        with atomic(lib, write=False) as tx:
            entries = journal.entries_in(tx, STANDING, run)
            ids = locate(tx, entries)
        for entry in entries:
            # A lost track keeps a number of its own, which no item has.
            entry.item_id = ids.get(entry.id, -entry.item_id)
        blocked: dict[int, State] = {}
        size = FILE_BATCH if any(entry.file for entry in entries) else BATCH
        for batch in _batches(track(entries), size):
            _undo_batch(lib, batch, blocked, outcome)


def _undo_batch(lib: Library, entries: Sequence[Entry], blocked: dict[int, State], outcome: Outcome) -> None:
    """`blocked` holds the skipped tracks, whose earlier changes must stand as well."""
    rows = read_entry_rows(lib, entries)
    for entry in entries:
        id_, row = entry.item_id, rows.get(entry.item_id)
        if id_ in blocked:
            continue
        try:
            if reason := _reason_to_leave(lib, entry, row):
                outcome.skip(id_, (row or entry).identity.name, reason)
                blocked[id_] = State.LEFT
        except FileProblem as problem:
            outcome.skip(id_, rows[id_].file(lib), problem)
            blocked[id_] = State.DONE
    ready = [entry for entry in entries if entry.item_id not in blocked]
    with atomic(lib) as tx:
        journal.set_state(tx, [entry for entry in entries if blocked.get(entry.item_id) == State.LEFT], State.LEFT)
        journal.set_state(tx, ready, State.UNDOING)
    for entry in ready:
        entry.state = State.UNDOING
    known = len(outcome.skipped)
    carry_out(lib, ready, rows, outcome)
    blocked |= {skip.id: State.DONE for skip in outcome.skipped[known:]}


def _reason_to_leave(lib: Library, entry: Entry, row: TrackRow | None) -> str | None:
    if row is None:
        return "it is no longer in the library"
    if is_edited(entry, row):
        return EDITED
    if entry.file:
        sides = [side["values"] for side in entry.file]
        if _slashed(read_values(row.file(lib), sides[0])) not in map(_slashed, sides):
            return "the tags in its file have been edited since"
    return None


def _slashed(values: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """beets joins lists so when it writes ID3v2.3, which is no edit."""
    return {field: "/".join(own) for field, own in values.items()}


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
