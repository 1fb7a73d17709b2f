"""Applies the merges and spellings that the journal remembers."""

from collections.abc import Callable, Iterable, Sequence

from beets.library import Library

from ..tags import GENRES
from ..tags.values import Merges
from . import journal
from .changes import Change, TagEditor
from .committing import Skip
from .rows import current_tags, holds_text


def merges_by_field(lib: Library, fields: Iterable[str]) -> dict[str, Merges]:
    merges = journal.read_merges(lib).values()
    return {f: Merges([(old, new) for field, old, new in merges if field == f], f == GENRES) for f in fields}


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
