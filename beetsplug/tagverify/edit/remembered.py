"""The merges and spellings that the user has applied, in a table of the library's own database."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, NamedTuple

from ..errors import UserError
from ..library.sql import IN_LIST, as_list, has_table
from ..tags import GENRES
from ..tags.merges import Merges
from ..tags.respelling import Values
from . import journal

if TYPE_CHECKING:
    from beets.dbcore.db import Transaction
    from beets.library import Library

VERSION = 1
TABLE = "tagverify_merges"
CREATE = f"""CREATE TABLE IF NOT EXISTS {TABLE} (
    id INTEGER PRIMARY KEY, version INTEGER NOT NULL, run INTEGER NOT NULL, entry INTEGER NOT NULL,
    field TEXT NOT NULL, old TEXT NOT NULL, new TEXT NOT NULL)"""


class Rename(NamedTuple):
    field: str
    old: Values
    new: Values


def add(tx: Transaction, run: int, renames: Iterable[Rename]) -> None:
    """Call it after the change itself, whose last journal entry marks the place in the run."""
    tx.mutate(CREATE)
    entry = journal.last_entry(tx)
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


def forget(tx: Transaction, rows: Collection[int]) -> None:
    tx.mutate(f"DELETE FROM {TABLE} WHERE id {IN_LIST}", [as_list(rows)])


def forget_run(tx: Transaction, run: int, after: int = 0) -> None:
    """Those that the run made after that journal entry."""
    if has_table(tx, TABLE):
        tx.mutate(f"DELETE FROM {TABLE} WHERE run = ? AND entry > ?", [run, after])
