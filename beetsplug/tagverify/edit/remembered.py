"""The merges and spellings that the user has applied: their table in the database, and their use at import."""

import json
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

from beets.library import Library

from ..errors import UserError
from ..library.sql import IN_LIST, as_list, atomic, has_table
from ..tags import GENRES
from ..tags.values import Merges, Values
from . import journal
from .changes import Change, TagEditor
from .committing import Skip
from .rows import current_tags, holds_text

VERSION = 1
TABLE = "tagverify_merges"
CREATE = f"""CREATE TABLE IF NOT EXISTS {TABLE} (
    id INTEGER PRIMARY KEY, version INTEGER NOT NULL, run INTEGER NOT NULL, entry INTEGER NOT NULL,
    field TEXT NOT NULL, old TEXT NOT NULL, new TEXT NOT NULL)"""


class Rename(NamedTuple):
    field: str
    old: Values
    new: Values


def add(lib: Library, run: int, renames: Iterable[Rename]) -> None:
    """Call it after the change itself, whose last journal entry marks the place in the run."""
    with atomic(lib) as tx:
        tx.mutate(CREATE)
        entry = journal.last_entry(lib)
        tx.mutate_many(
            f"INSERT INTO {TABLE} (version, run, entry, field, old, new) VALUES (?, ?, ?, ?, ?, ?)",
            [(VERSION, run, entry, field, json.dumps(old), json.dumps(new)) for field, old, new in renames],
        )


def read(lib: Library) -> dict[int, Rename]:
    """By row, in the order in which they were applied."""
    with lib.transaction() as tx:
        rows = has_table(tx, TABLE) and tx.query(f"SELECT id, version, field, old, new FROM {TABLE} ORDER BY id")
    renames = {}
    for id_, version, field, old, new in rows or ():
        if version != VERSION:
            raise UserError(f"this library's merges have format {version}, not {VERSION}; upgrade beets-tagverify")
        try:
            renames[id_] = Rename(field, *(tuple(map(str, json.loads(text))) for text in (old, new)))
        except (ValueError, TypeError) as error:
            raise UserError(f"row {id_} of the table {TABLE} is damaged: {error}") from None
    return renames


def merges_by_field(lib: Library, fields: Iterable[str]) -> dict[str, Merges]:
    renames = read(lib).values()
    return {f: Merges([(old, new) for field, old, new in renames if field == f], f == GENRES) for f in fields}


def forget(lib: Library, rows: Collection[int]) -> None:
    with atomic(lib) as tx:
        tx.mutate(f"DELETE FROM {TABLE} WHERE id {IN_LIST}", [as_list(rows)])


def forget_run(lib: Library, run: int, after: int) -> None:
    """Those that the run made after that journal entry."""
    with atomic(lib) as tx:
        if has_table(tx, TABLE):
            tx.mutate(f"DELETE FROM {TABLE} WHERE run = ? AND entry > ?", [run, after])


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
