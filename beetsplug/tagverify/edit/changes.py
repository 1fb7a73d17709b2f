"""The one way in which this plugin changes tags: journalled first, then in the file, then in the database."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from beets.library import Item, Library

from ..errors import UserError
from ..folding import fold
from ..library.fields import EXPERT, KEPT, PREDICTED, REVIEWED, join_stored
from ..library.marks import holding, stamp, stamped
from ..library.queries import is_yes
from ..library.sql import atomic
from ..tags import GENRES, MOOD
from ..tags.splitting import split_value
from ..tags.vocabulary import keys_of
from . import journal
from .committing import BATCH, FILE_BATCH, Outcome, Skip, carry_out, sole_writer
from .files import FileProblem, FileState, TagFile, is_in_files
from .journal import MARKS, SPELLED, Entry, State
from .rows import Texts, TrackRow, holds_text, read_rows

Tags = Mapping[str, Sequence[str]]


@dataclass(frozen=True, slots=True)
class Change:
    """New tags, or a mark, for one track."""

    id: int
    old: Tags
    """The stored values on which the change was decided. A track that no longer has them is skipped."""
    new: Tags
    """Some of the fields of `old`, with all the values that they are to have."""
    mark: str = ""
    """PREDICTED stamps the fields of `new`. REVIEWED, which makes an expert, and KEPT stamp all of `old`."""
    declined: Tags | None = None
    """By field, respellings that are not to be offered again."""


class TagEditor:
    """Makes changes that `beet tagundo` takes back as one run. Any thread may use it."""

    def __init__(
        self, lib: Library, command: str, write: bool, on_skip: Callable[[Skip], None] = lambda skip: None
    ) -> None:
        self.lib = lib
        self.command = command
        self.write = write
        self.outcome = Outcome(on_skip=on_skip)
        self.run: int | None = None
        """The run's number, once there is something to undo."""

    def apply(self, changes: Iterable[Change]) -> None:
        """Save these changes, at most one a track. They are drawn in batches, so a progress bar fits."""
        remaining = iter(changes)
        with sole_writer(self.lib):
            while batch := list(islice(remaining, FILE_BATCH if self.write else BATCH)):
                self._apply_batch(batch)

    def _apply_batch(self, changes: Sequence[Change]) -> None:
        for field in {field for change in changes for field in change.new if not holds_text(field)}:
            raise UserError(f"{field} holds no text, so only `beet modify` can change it")
        fields = {field for change in changes for field in change.old}
        with atomic(self.lib, write=False) as tx:
            rows = read_rows(tx, [change.id for change in changes], [*fields, *MARKS])
        entries = [entry for change in changes if (entry := self._plan(change, rows.get(change.id)))]
        if not entries:
            return
        with atomic(self.lib) as tx:
            run = self.run or journal.start_run(tx, self.command)
            for entry in entries:
                entry.run = run
            journal.add(tx, entries)
        self.run = run
        carry_out(self.lib, entries, rows, self.outcome)

    def _plan(self, change: Change, row: TrackRow | None) -> Entry | None:
        if row is None:
            self.outcome.skip(change.id, f"track {change.id}", "it has left the library")
            return None
        if any(row.values(field) != tuple(values) for field, values in change.old.items()):
            self.outcome.skip(row.id, row.identity.name, "its tags have changed meanwhile")
            return None
        new: Tags = {f: values for f, values in change.new.items() if tuple(values) != row.values(f)}
        file = None
        if self.write and any(map(is_in_files, new)):
            try:
                new, file = self._plan_file(row, new)
            except FileProblem as problem:
                self.outcome.skip(row.id, row.file(self.lib), problem)
                return None
        after = {field: _stored_text(row, field, values) for field, values in new.items()}
        after |= {name: text for name, text in _marks(change, row, new).items() if text != row.texts[name]}
        before = {name: row.texts[name] for name in after}
        return Entry(0, State.CHANGING, row.id, row.identity, before, after, file) if after else None

    def _plan_file(self, row: TrackRow, new: Tags) -> tuple[Tags, tuple[FileState, FileState] | None]:
        """The tags to store, and the file before and after, if it has to change."""
        file = TagFile(row.file(self.lib), filter(is_in_files, new))
        if MOOD in new:  # beets does not read moods, so the file may hold some that the database never saw
            known = keys_of([*row.values(MOOD), *new[MOOD]], MOOD)
            unseen = [name for value in file.values[MOOD] for name in split_value(value, False)]
            new = {**new, MOOD: [*(name for name in unseen if fold(name) not in known), *new[MOOD]]}
        # A track's mtime is 0 after any change that beets did not write; then only its import is known.
        last_read = row.mtime or (row.identity.added and row.identity.added + 1)
        is_newer = 0 < (last_read or 0) < file.mtime
        for field, values in file.values.items():
            expected = (_gist(row.values(field), field), _gist(new[field], field))
            if is_newer and field != MOOD and _gist(values, field) not in expected:
                raise FileProblem(
                    f"its {field} tag was edited outside beets; settle that with `beet update` or `beet write`"
                )
        file.set({field: new[field] for field in file.values})
        before, after = file.states()
        for field, values in after["values"].items():
            if _gist(values, field) != _gist(new[field], field):
                raise FileProblem(f"its format would turn {'; '.join(new[field])} into {'; '.join(values)}")
        return new, (before, after) if after["slots"] else None


def declined_respellings(lib: Library) -> Mapping[str, set[str]]:
    """By field, all that `Change.declined` has stored on any track."""
    declined: dict[str, set[str]] = defaultdict(set)
    with lib.transaction() as tx:
        for (text,) in tx.query("SELECT DISTINCT value FROM item_attributes WHERE key = ?", [SPELLED]):
            for field, labels in stamped(text).items():
                declined[field].update(labels)
    return declined


def _gist(values: Sequence[str], field: str) -> str:
    """Equal for the same tags however they are joined, as with the slashes of ID3v2.3."""
    names = (name for value in values for name in split_value(value, field == GENRES))
    return "".join(dict.fromkeys(map(fold, names)))


def _stored_text(row: TrackRow, field: str, values: Sequence[str]) -> str | None:
    """An emptied flexible field is unset, unless the album's value would then show through."""
    return join_stored(field, values) if values or field in Item._fields or row.album_texts.get(field) else None


def _marks(change: Change, row: TrackRow, new: Tags) -> Texts:
    if change.declined:
        earlier = row.texts[SPELLED] or ""
        known = stamped(earlier)
        return {SPELLED: stamp({f: sorted({*known.get(f, ()), *more}) for f, more in change.declined.items()}, earlier)}
    predicted = row.texts[PREDICTED] or ""
    if change.mark == PREDICTED:
        return {PREDICTED: stamp(new, predicted)} if new else {}
    if not change.mark:  # a predicted tag under another name is still a prediction
        renamed = holding(predicted, change.old) & new.keys() if predicted else ()
        return {PREDICTED: stamp({field: new[field] for field in renamed}, predicted)} if renamed else {}
    # A field that was empty all along is left out, so that filling it later does not undo the review.
    seen = stamp({**{field: values for field, values in change.old.items() if values}, **new})
    by_hand = None if row.texts[REVIEWED] else row.texts[EXPERT]
    if change.mark == KEPT or (by_hand and not is_yes(by_hand)):
        return {KEPT: seen, PREDICTED: None}
    # An expert mark that was set by hand never lapses, so it gets no stamp.
    return {KEPT: None, PREDICTED: None, **({} if by_hand else {EXPERT: "1", REVIEWED: seen})}
