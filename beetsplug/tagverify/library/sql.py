"""SQL that several modules need."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from beets.dbcore.db import Transaction
    from beets.library import Library

    from ..ragged import Ints

Clause = tuple[str, list[Any]]
"""A condition, and its parameters."""
# SQLite limits the number of parameters, so a list of ids goes in as one JSON text.
IN_LIST = "IN (SELECT value FROM json_each(?))"


def as_list(values: Iterable[object] | Ints) -> str:
    """The parameter for `IN_LIST`."""
    return json.dumps(values.tolist() if isinstance(values, np.ndarray) else list(values))


def numbers(joined: str | bytes | None) -> Ints:
    """The integers that `group_concat` joined."""
    return np.fromstring(joined or "", np.int64, sep=",")


def flexible_value(table: str = "items") -> str:
    """An item's flexible field, or its album's. Takes the field's name twice as parameters."""
    return (
        f"COALESCE((SELECT value FROM item_attributes WHERE entity_id = {table}.id AND key = ?),"
        f" (SELECT value FROM album_attributes WHERE entity_id = {table}.album_id AND key = ?))"
    )


@contextmanager
def atomic(lib: Library, write: bool = True) -> Iterator[Transaction]:
    """All or nothing, on one state of the database. beets' own transaction commits even after an error."""
    with lib.transaction() as tx:
        connection = lib._connection()
        if write and not connection.in_transaction:
            connection.execute("BEGIN IMMEDIATE")
        connection.execute("SAVEPOINT tagverify")
        try:
            yield tx
        except BaseException:
            if connection.in_transaction:  # a full disk has rolled it back already
                connection.execute("ROLLBACK TO tagverify")
            raise
        finally:
            if connection.in_transaction:
                connection.execute("RELEASE tagverify")
