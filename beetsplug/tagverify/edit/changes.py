"""The one way in which this plugin changes tags. It plans what `committing` carries out."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

from beets import config, ui
from beets.dbcore.db import Transaction
from beets.library import Item, Library

from ..catalog import Catalog
from ..errors import UserError
from ..library.fields import EXPERT, KEPT, PREDICTED, REVIEWED, is_yes, join_stored
from ..library.marks import holding, stamp, stamped
from ..library.sql import atomic, numbers
from ..tags import GENRES, MOOD
from ..tags.values import keys_of, split_value
from ..text import fold
from . import journal
from .committing import Commit, Outcome, Skip, sole_writer
from .files import FileProblem, FileState, TagFile, is_in_files, read_values
from .journal import DECLINED, MARKS, Entry, State, merges_by_field
from .moving import affects_paths
from .rows import Identity, Texts, TrackRow, current_tags, holds_text, identities, read_rows, values_in

Tags = Mapping[str, Sequence[str]]
# Tracks in a batch. The first keeps a transaction to a fraction of a second; the second limits what a kill leaves open.
BATCH, FILE_BATCH = 2000, 50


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
    """By field, the labels of offers that are not to be made again."""
    rewrite: bool = False
    """A file that was just imported gets the values of `new`, which the database has already."""


class TagEditor:
    """Makes changes that `beet tagundo` takes back as one run. Any thread may use it."""

    def __init__(
        self,
        lib: Library,
        command: str,
        write: bool,
        on_skip: Callable[[Skip], None] = lambda skip: None,
        move: bool | None = None,
    ) -> None:
        """Unless `move` says, beets' import settings decide whether files move, as they do for `beet modify`."""
        self.lib, self.command, self.write, self.move = lib, command, write, ui.should_move(move)
        self.outcome = Outcome(on_skip)
        self.run: int | None = None
        """The run's number, once there is something to undo."""

    def apply(self, changes: Iterable[Change]) -> None:
        """Save these changes, at most one a track. They are read in batches, so they can drive a progress bar."""
        with sole_writer(self.lib):
            for batch in self._batches(changes):
                self._apply_batch(batch)

    def _batches(self, changes: Iterable[Change]) -> Iterator[list[Change]]:
        """A batch grows past its size to finish an album, so that a kill leaves no album partly journalled."""
        batch: list[Change] = []
        size = FILE_BATCH if self.write else BATCH
        for change in changes:
            if len(batch) >= size and (len(batch) >= size + BATCH or not self._share_album(batch[-1], change)):
                yield batch
                batch = []
            batch.append(change)
        if batch:
            yield batch

    def _share_album(self, one: Change, other: Change) -> bool:
        query = "SELECT 1 FROM items a JOIN items b USING (album_id) WHERE a.id = ? AND b.id = ?"
        with self.lib.transaction() as tx:
            return bool(tx.query(query, [one.id, other.id]))

    def _apply_batch(self, changes: Sequence[Change]) -> None:
        for field in {field for change in changes for field in change.new if not holds_text(field)}:
            raise UserError(f"{field} holds no text, so only `beet modify` can change it")
        fields = {field for change in changes for field in change.old}
        with atomic(self.lib, write=False) as tx:
            rows = read_rows(tx, [change.id for change in changes], [*fields, *MARKS])
            tracks = dict(identities(self.lib, rows))
        entries = []
        for change in changes:
            if change.id not in rows:
                self.outcome.skip(change.id, f"track {change.id}", "it has left the library")
            elif entry := self._plan(change, rows[change.id], tracks[change.id]):
                entries.append(entry)
        if self.move and affects_paths(self.lib, {name for entry in entries for name in entry.after}):
            for entry in entries:
                entry.path = entry.identity.path if entry.tags else None
        if entries:
            Commit(self.lib, self.outcome).carry_out(entries, self._start_run)

    def _start_run(self, tx: Transaction) -> int:
        if not self.run or self.run not in journal.start_times(self.lib):  # its first transaction may have failed
            self.run = journal.start_run(tx, self.command)
        return self.run

    def _plan(self, change: Change, row: TrackRow, track: Identity) -> Entry | None:
        if any(row.values(field) != tuple(values) for field, values in change.old.items()):
            self.outcome.skip(row.id, track.name, "its tags have changed meanwhile")
            return None
        new: Tags = {f: values for f, values in change.new.items() if change.rewrite or tuple(values) != row.values(f)}
        file = None
        if self.write and any(map(is_in_files, new)):
            path = track.file(self.lib)
            try:
                new, file = self._plan_file(path, row, new, 0 if change.rewrite else _last_read(row, track))
            except FileProblem as problem:
                self.outcome.skip(row.id, path, problem)
                return None
        after = {field: _stored_text(row, field, values) for field, values in new.items()}
        after |= {name: text for name, text in _marks(change, row, new).items() if text != row.texts[name]}
        before = {name: row.texts[name] for name in after}
        return Entry(0, State.CHANGING, row.id, track, before, after, file) if file or after != before else None

    def _plan_file(
        self, path: Path, row: TrackRow, new: Tags, last_read: float
    ) -> tuple[Tags, tuple[FileState, FileState] | None]:
        """The tags to store, and the file before and after, if it has to change."""
        file = TagFile(path, filter(is_in_files, new))
        if MOOD in new:  # beets does not read moods, so the file may hold some that the database never saw
            moods = [*row.values(MOOD), *new[MOOD]]
            known = keys_of([*moods, *(part for mood in moods for part in mood.split("/"))], MOOD)
            unseen = [name for value in file.values[MOOD] for name in split_value(value, False)]
            new = {**new, MOOD: [*(name for name in unseen if fold(name) not in known), *new[MOOD]]}
        for field, values in file.values.items():
            if 0 < last_read < file.mtime and field != MOOD:
                found = _comparable(values, field)
                expected = chain([row.values(field), new[field]], self._earlier_values(row.id, field))
                if all(found != _comparable(own, field) for own in expected):
                    raise FileProblem(
                        f"its {field} tag was edited outside beets, or in the library alone;"
                        " settle that with `beet update` or `beet write`"
                    )
        file.set({field: new[field] for field in file.values})
        before, after = file.states()
        for field, values in after["values"].items():
            if _comparable(values, field) != _comparable(new[field], field):
                raise FileProblem(f"its format would turn {'; '.join(new[field])} into {'; '.join(values)}")
        return new, (before, after) if after["slots"] else None

    def _earlier_values(self, id_: int, field: str) -> Iterator[Sequence[str]]:
        """What the track had before runs that wrote no file. A file that still has that has not been edited."""
        yield from (values_in(texts[field]) for texts in self._unwritten[id_] if field in texts)

    @cached_property
    def _unwritten(self) -> Mapping[int, list[Texts]]:
        by_item: dict[int, list[Texts]] = defaultdict(list)
        for entry in journal.entries_in(self.lib, [State.DONE]):
            if not entry.file:
                by_item[entry.item_id].append(entry.before)
        return by_item


def declined_offers(lib: Library) -> Mapping[str, Mapping[str, set[int]]]:
    """By field and label, the tracks on which `Change.declined` has stored it."""
    declined: dict[str, dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
    with lib.transaction() as tx:
        rows = tx.query(
            "SELECT value, group_concat(entity_id) FROM item_attributes WHERE key = ? GROUP BY 1", [DECLINED]
        )
    for text, ids in rows:
        for field, labels in stamped(text).items():
            for label in labels:
                declined[field][label].update(numbers(ids).tolist())
    return declined


def _last_read(row: TrackRow, track: Identity) -> float:
    """When beets last knew the file's tags, or 0 if that is unknown.

    A change that beets did not write sets the mtime to 0. The time of the import then serves, except that the
    importadded plugin replaces it with an older one.
    """
    if row.mtime or not track.added or "importadded" in config["plugins"].as_str_seq():
        return row.mtime
    return track.added + 1


def _comparable(values: Sequence[str], field: str) -> str:
    """Equal for the same tags however they are spelled or joined, as with the slashes of ID3v2.3."""
    names = (name for value in values for name in split_value(value, field == GENRES))
    return "".join(dict.fromkeys(map(fold, names)))


def _stored_text(row: TrackRow, field: str, values: Sequence[str]) -> str | None:
    """An emptied flexible field is unset, unless the album's value would then show through."""
    return join_stored(field, values) if values or field in Item._fields or row.album_texts.get(field) else None


def _marks(change: Change, row: TrackRow, new: Tags) -> Texts:
    if change.declined:
        earlier = row.texts[DECLINED] or ""
        labels = {f: sorted({*stamped(earlier).get(f, ()), *more}) for f, more in change.declined.items()}
        return {DECLINED: stamp(labels, earlier)}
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


class PredictedChanges:
    def __init__(self, lib: Library, catalog: Catalog) -> None:
        self.lib, self.catalog = lib, catalog
        self.moods_in_files = 0
        """Tracks that got no mood because their files have one, which beets does not read."""

    def changes(self, proposals: Iterable[tuple[int, Mapping[str, Iterable[str]]]]) -> Iterable[Change]:
        """From each row's new tags by field. A field that is no longer empty by then is not changed."""
        for row, fields in proposals:
            id_ = int(self.catalog.ids[row])
            new = {field: list(tags) for field, tags in fields.items()}
            if MOOD in new and self.keeps_file_mood(id_):
                del new[MOOD]
            if new:
                yield Change(id_, {field: self.catalog.tags[field][row] for field in new}, new, PREDICTED)

    def keeps_file_mood(self, id_: int) -> bool:
        """Whether the item's file has a mood. If so, it is counted in `moods_in_files`."""
        for _, track in identities(self.lib, [id_]):
            with suppress(FileProblem):  # if the file is to be written, that will name the problem
                if read_values(track.file(self.lib), [MOOD])[MOOD]:
                    self.moods_in_files += 1
                    return True
        return False


class ImportTidier:
    """The database changes before the files are placed, so that `paths` sees the new tags. The files follow after."""

    def __init__(self, lib: Library, fields: Iterable[str], write: bool, on_skip: Callable[[Skip], None]) -> None:
        self.lib, self.merges = lib, merges_by_field(lib, filter(holds_text, fields))
        self.editor = TagEditor(lib, "import", write=False, on_skip=on_skip, move=False)
        self.writer = TagEditor(lib, "import", write=True, on_skip=on_skip, move=False) if write else None
        self.unwritten: dict[int, list[str]] = {}
        """By item, the fields that have changed."""

    def changes(self, ids: Sequence[int]) -> list[Change]:
        fields = [field for field, merges in self.merges.items() if merges.renames]
        found = []
        for id_, old in current_tags(self.lib, ids if fields else [], fields):
            new = {field: now for field, values in old.items() if (now := self.merges[field].merged(values)) != values}
            found += [Change(id_, old, new)] if new else []
        return found

    def store(self, changes: Sequence[Change]) -> None:
        if changes:
            self.editor.apply(changes)
            self.unwritten.update((change.id, list(change.new)) for change in changes)

    def write(self, ids: Sequence[int]) -> bool:
        """beets itself does not write the files of an import as is. False if there was nothing to write."""
        fields = {id_: own for id_ in ids if (own := self.unwritten.pop(id_, None))}
        if not (self.writer and fields):
            return False
        tracks = current_tags(self.lib, list(fields), list(self.merges))
        self.writer.run = self.editor.run
        self.writer.apply([Change(id_, now, {f: now[f] for f in fields[id_]}, rewrite=True) for id_, now in tracks])
        return True
