"""Transactions, and work on many rows in pieces. All SQL must run on SQLite 3.16, as beets' own does.

A reader and a writer of one SQLite file block each other, and beets gives up after waiting 5 s. So whatever grows
with the library is read and written in pieces, each in a transaction of its own.
"""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
from beets.dbcore.db import Transaction
from beets.library import Library

if TYPE_CHECKING:
    from ..arrays import Ints

Clause = tuple[str, list[Any]]
"""A condition, and its parameters."""
Run = Callable[[str, Sequence[Any]], list[Any]]
"""Runs a statement with its parameters, and gives the rows."""
# SQLite limits the number of parameters, so a list of ids goes in as one JSON text.
IN_LIST = "IN (SELECT value FROM json_each(?))"
PIECE = 10_000
"""Rows in one transaction. Storing their verdicts takes about 0.1 s."""
# A waiting writer tries again every 0.1 s, so it would miss a shorter pause between our transactions.
SECONDS_OF_WRITING, SECONDS_OF_PAUSE = 0.6, 0.11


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


def data_version(lib: Library) -> int:
    """Changes when any other connection commits."""
    with lib.transaction() as tx:
        return int(tx.query("PRAGMA data_version")[0][0])


def runner(lib: Library) -> Run:
    """Each statement gets its own transaction, unless one is open."""

    def run(statement: str, values: Sequence[Any]) -> list[Any]:
        with lib.transaction() as tx:
            return tx.query(statement, values)

    return run


def id_tests(run: Run, ids: Ints | None = None, table: str = "items") -> Iterator[Clause]:
    """Tests to put after an id column. Each passes one piece of `ids`, or of the whole table, in ascending order."""
    if ids is not None:
        ids = np.unique(ids)
        yield from ((IN_LIST, [as_list(ids[start : start + PIECE])]) for start in range(0, len(ids), PIECE))
        return
    [(first,)] = run(f"SELECT min(id) FROM {table}", [])
    while first is not None:
        yield "BETWEEN ? AND ?", [first, first + PIECE - 1]
        [(first,)] = run(f"SELECT min(id) FROM {table} WHERE id >= ?", [first + PIECE])


def read_in_pieces(
    lib: Library, statement: str, values: Sequence[Any] = (), ids: Ints | None = None, table: str = "items"
) -> Iterator[Any]:
    """The rows of a statement that ends in an id column, as in `... WHERE id`, for `ids` or the whole table."""
    run = runner(lib)
    for test, bounds in id_tests(run, ids, table):
        yield from run(f"{statement} {test}", [*values, *bounds])


def read_ids(lib: Library, column: str, where: str, ids: Ints) -> Ints:
    """The distinct values in one id column of items, ascending, of the items whose column `where` is among `ids`."""
    return all_numbers(read_in_pieces(lib, f"SELECT group_concat({column}) FROM items WHERE {where}", ids=ids))


def all_numbers(rows: Iterable[Any]) -> Ints:
    """The distinct integers in rows of one `group_concat` each, ascending."""
    return np.unique(numbers(",".join(joined for (joined,) in rows if joined)))


def write_in_pieces(lib: Library, ids: Ints, write: Callable[[Transaction, Ints], object]) -> None:
    for piece in write_slices(len(ids)):
        with atomic(lib) as tx:
            write(tx, ids[piece])


def write_slices(count: int) -> Iterator[slice]:
    """Slices of so many rows, to write in one transaction each. Pauses between them to let other writers in."""
    paused = time.monotonic()
    for start in range(0, count, PIECE):
        if time.monotonic() - paused > SECONDS_OF_WRITING:
            time.sleep(SECONDS_OF_PAUSE)
            paused = time.monotonic()
        yield slice(start, start + PIECE)


@contextmanager
def atomic(lib: Library, write: bool = True) -> Iterator[Transaction]:
    """All or nothing, on one state of the database.

    beets' own transaction commits even after an error, and if its commit fails, every later transaction hangs.
    """
    with lib.transaction() as tx:
        connection = lib._connection()
        if connection.in_transaction:
            begin, commit, rollback = "SAVEPOINT ours", "RELEASE ours", ["ROLLBACK TO ours", "RELEASE ours"]
        else:
            begin, commit, rollback = "BEGIN IMMEDIATE" if write else "BEGIN", "COMMIT", ["ROLLBACK"]
        connection.execute(begin)
        try:
            yield tx
            connection.execute(commit)
        except BaseException:
            if connection.in_transaction:  # a full disk has rolled it back already
                for statement in rollback:
                    connection.execute(statement)
            raise


def count_items(lib: Library) -> int:
    with lib.transaction() as tx:
        return int(tx.query("SELECT count(*) FROM items")[0][0])


def has_table(tx: Transaction, name: str) -> bool:
    return bool(tx.query("SELECT 1 FROM sqlite_master WHERE name = ?", [name]))
