"""Notices changed tags, and drops their verdicts in the same transaction.

Public events cannot do this: `database_change` comes after the commit, and names neither the changed fields nor
the former artist. So SQLite triggers do. They are temporary, and leave nothing in the database.
"""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from beets.dbcore.db import Transaction
from beets.library import Item, Library

from .fields import CONTEXT_FIELDS, CREDIT_SQL, EXPERT, KEPT, PLACING_FIELDS, VERDICT_FIELDS


class Watcher:
    def __init__(self, lib: Library, fields: Sequence[str]) -> None:
        self.changed: set[int] = set()
        """Items whose verdicts were dropped."""
        self.left: set[bytes] = set()
        """The values of `CREDIT_SQL` that items had before they changed or went."""
        self.triggers = triggers(fields)
        self.watch(lib._connection())
        add_functions = lib.add_functions

        def prepare(conn: sqlite3.Connection) -> None:
            add_functions(conn)
            with suppress(sqlite3.Error):  # beets' own first statement will report it
                self.watch(conn)

        # beets opens a connection for each thread, and has no event for that. It calls this method for each.
        lib.add_functions = prepare  # type: ignore[method-assign]

    def watch(self, connection: sqlite3.Connection) -> None:
        connection.create_function("tagverify_changed", 1, self.changed.add)
        connection.create_function("tagverify_left", 1, self.left.add)
        for number, trigger in enumerate(self.triggers):
            connection.execute(f"CREATE TEMP TRIGGER IF NOT EXISTS tagverify_{number} {trigger}")


@contextmanager
def unwatched(tx: Transaction) -> Iterator[None]:
    """Removes the triggers for a while, as even idle ones double the time of a bulk write. Use it inside `atomic`."""
    found = tx.query("SELECT name, sql FROM sqlite_temp_master WHERE type = 'trigger' AND name GLOB 'tagverify_*'")
    for name, _ in found:
        tx.mutate(f"DROP TRIGGER temp.{name}")
    yield
    for _, statement in found:
        tx.mutate(statement.replace("CREATE TRIGGER", "CREATE TEMP TRIGGER", 1))


def quoted(names: Sequence[str]) -> str:
    """Triggers take no parameters."""
    return ", ".join("'{}'".format(name.replace("'", "''")) for name in names)


def triggers(fields: Sequence[str]) -> list[str]:
    def forget(items: str) -> str:
        return (
            f"SELECT tagverify_changed(id) FROM items WHERE {items}; DELETE FROM item_attributes"
            f" WHERE entity_id IN (SELECT id FROM items WHERE {items}) AND key IN ({quoted(VERDICT_FIELDS)});"
        )

    columns = [field for field in dict.fromkeys([*fields, *PLACING_FIELDS, *CONTEXT_FIELDS]) if field in Item._fields]
    differs = " OR ".join(f"old.{column} IS NOT new.{column}" for column in columns)
    leave = f"SELECT tagverify_left({CREDIT_SQL.format('old')});"
    found = [
        f"AFTER UPDATE OF {', '.join(columns)} ON main.items WHEN {differs} BEGIN {leave} {forget('id = new.id')} END",
        f"AFTER DELETE ON main.items BEGIN {leave} END",
    ]
    keys = quoted([*(field for field in fields if field not in Item._fields), EXPERT, KEPT])
    for table, owner in (("item_attributes", "id"), ("album_attributes", "album_id")):
        for event, row in (("INSERT", "new"), ("UPDATE", "new"), ("DELETE", "old")):
            body = forget(f"{owner} = {row}.entity_id")
            found.append(f"AFTER {event} ON main.{table} WHEN lower({row}.key) IN ({keys}) BEGIN {body} END")
    return found
