"""Plans how to take a run back, for `committing` to carry out. A track that was edited since is left alone."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from beets.library import Library
from beets.util import syspath

from ..library.fields import JOINER
from ..library.sql import atomic
from . import journal
from .changes import BATCH, FILE_BATCH
from .committing import EDITED, Commit, Outcome, is_edited, read_entry_rows, sole_writer
from .files import FileProblem, TagFile, is_in_files, read_values, same_values
from .journal import Entry, State
from .rows import Identity, TrackRow, identities, values_in

NOT_UNDONE = (State.CHANGING, State.DONE, State.UNDOING, State.LEFT)


def undo(
    lib: Library, run: int, outcome: Outcome, track: Callable[[list[Entry]], Iterable[Entry]] = iter, after: int = 0
) -> list[Entry]:
    """Restore every track of `run` that has not been edited since, and forget the run's merges.

    `track` may show the progress. With `after`, only the entries that follow that one are undone. Gives the entries.
    """
    with sole_writer(lib):
        journal.drop_merges_of(lib, run, after)
        entries, started = journal.entries_in(lib, NOT_UNDONE, run, after), journal.start_times(lib)[run]
        journal.locate(lib, entries)
        blocked: dict[int, State] = {}
        size = FILE_BATCH if any(entry.file for entry in entries) else BATCH
        for batch in _undo_batches(track(entries), size):
            _undo_batch(lib, batch, started, blocked, outcome)
    return entries


def _undo_batch(
    lib: Library, entries: Sequence[Entry], started: float, blocked: dict[int, State], outcome: Outcome
) -> None:
    """`blocked` holds the skipped tracks, whose earlier changes must stand as well."""
    with atomic(lib, write=False) as tx:
        rows = read_entry_rows(tx, entries)
        tracks = dict(identities(lib, rows))
    for entry in entries:
        if (id_ := entry.item_id) in blocked:
            continue
        try:
            if id_ not in rows:
                outcome.skip(id_, entry.identity.name, "it is no longer in the library")
                blocked[id_] = State.LEFT
            elif reason := _plan_undo(lib, entry, rows[id_], tracks[id_], started):
                outcome.skip(id_, tracks[id_].name, reason)
                blocked[id_] = State.LEFT
        except FileProblem as problem:
            outcome.skip(id_, tracks[id_].file(lib), problem)
            blocked[id_] = State.DONE
    ready = [entry for entry in entries if entry.item_id not in blocked]
    if left := [entry for entry in entries if blocked.get(entry.item_id) == State.LEFT]:
        with atomic(lib) as tx:
            journal.update(tx, left, State.LEFT)
    known = len(outcome.skipped)
    Commit(lib, outcome, forward=False).carry_out(ready)
    blocked |= {skip.id: State.DONE for skip in outcome.skipped[known:]}


def _plan_undo(lib: Library, entry: Entry, row: TrackRow, track: Identity, started: float) -> str | None:
    """The reason to leave the track as it is, if any. Otherwise the entry is made ready for its file."""
    if is_edited(entry, row):
        return f"{EDITED}; {_difference(entry, {field: row.values(field) for field in entry.tags})}"
    path = track.file(lib)
    if entry.file:
        before, after = (side["values"] for side in entry.file)
        values = TagFile(path, before).values
        # `beet write` may have put the database's old values there, which can differ from the file's own.
        stored = {field: values_in(entry.before[field]) for field in before}
        if not any(same_values(values, side) for side in (before, after, stored)):
            return f"the tags in its file have been edited since; {_difference(entry, values)}"
    elif (fields := list(filter(is_in_files, entry.tags))) and _last_written(path, row, track) > started:
        # The run did not write this file, but a later command, such as `beet write`, may have put its tags there.
        values = read_values(path, fields)
        if written := [field for field in fields if same_values({field: values_in(entry.after[field])}, values)]:
            file = TagFile(path, written)
            file.set({field: values_in(entry.before[field]) for field in written})
            now, restored = file.states()
            entry.file = (restored, now) if restored["slots"] else None
    return None


def _difference(entry: Entry, now: Mapping[str, Sequence[str]]) -> str:
    return ", ".join(
        f"{field} stays {JOINER.join(values) or '(none)'},"
        f" and was {JOINER.join(values_in(entry.before[field])) or '(none)'}"
        for field, values in now.items()
    )


def _last_written(path: Path, row: TrackRow, track: Identity) -> float:
    try:
        found = os.stat(syspath(path))
    except OSError:
        return row.mtime
    # The importadded plugin can set the mtime back to `added` after each write.
    return found.st_ctime if abs(found.st_mtime - (track.added or 0)) < 1 else found.st_mtime


def _undo_batches(entries: Iterable[Entry], size: int) -> Iterator[list[Entry]]:
    """In order, and with no track twice in one: a later change must be undone before an earlier."""
    batch: dict[int, Entry] = {}
    for entry in entries:
        if entry.item_id in batch or len(batch) == size:
            yield list(batch.values())
            batch = {}
        batch[entry.item_id] = entry
    if batch:
        yield list(batch.values())
