"""A scratch beets library, for the demo, the benchmarks and the tests."""

from __future__ import annotations

import os
import sqlite3
import subprocess
import sys
import time
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

import yaml
from beets.library import Album, Item

from beetsplug.tagverify.library.fields import join_stored

Track = dict[str, Any]
"""An item's fields by their beets names. Tags are lists; no album means a singleton."""


class Sandbox:
    """A beets home of its own in an existing folder, with this plugin and no other."""

    def __init__(self, home: Path, **config: Any) -> None:
        self.home = home
        self.database = home / "library.db"
        self.config: dict[str, Any] = {
            "plugins": ["tagverify"],
            "library": str(self.database),
            "directory": str(home / "music"),
            "create_backup_before_migrations": False,
            "ui": {"color": False},
        }
        self.configure(**config)

    def configure(self, **config: Any) -> None:
        """Sets top-level keys of beets' configuration."""
        self.config |= config
        (self.home / "config.yaml").write_text(yaml.safe_dump(self.config))

    @property
    def environment(self) -> dict[str, str]:
        return {**os.environ, "BEETSDIR": str(self.home)}

    def command(self, *args: object) -> list[str]:
        return [sys.executable, "-m", "beets", *map(str, args)]

    def run(self, *args: object, stdin: str = "", status: int | None = 0) -> subprocess.CompletedProcess[str]:
        """Runs `beet`. Fails on a traceback, or on an exit status other than the expected one."""
        done = subprocess.run(
            self.command(*args), env=self.environment, input=stdin, capture_output=True, text=True, errors="replace"
        )
        if "Traceback" in done.stderr or status not in (None, done.returncode):
            raise AssertionError(f"beet {args} gave status {done.returncode}:\n{done.stdout}\n{done.stderr}")
        return done

    def seconds(self, *args: object) -> float:
        start = time.perf_counter()
        self.run(*args)
        return time.perf_counter() - start

    def sql(self, statement: str, *values: object) -> list[Any]:
        with closing(sqlite3.connect(self.database)) as db, db:
            return db.execute(statement, values).fetchall()

    def field(self, name: str) -> dict[int, str]:
        """A field's stored text by item id."""
        if name in Item._fields:
            return dict(self.sql(f"SELECT id, {name} FROM items"))
        return dict(self.sql("SELECT entity_id, value FROM item_attributes WHERE key = ?", name))

    def add(self, tracks: Iterable[Track]) -> list[int]:
        """Adds rows by SQL, with no files, and returns the item ids."""
        if not self.database.exists():
            self.run("version")
        with closing(sqlite3.connect(self.database)) as db, db:
            albums: dict[tuple[str, str], int] = {}
            ids = []
            for given in tracks:
                track = {"albumartist": given.get("artist", ""), "title": f"Track {len(ids) + 1}", **given}
                key = track["albumartist"], track.get("album", "")
                if key[1] and key not in albums:
                    albums[key] = insert(db, Album, {f: v for f, v in track.items() if f in Album._fields})
                track["path"] = os.fsencode(track.get("path", self.home / "music" / f"{len(ids) + 1}.mp3"))
                ids.append(insert(db, Item, {**track, "album_id": albums.get(key)}))
            return ids


BLANKS = {
    model: {name: kind.to_sql(kind.null) for name, kind in model._fields.items() if kind.null is not None}
    for model in (Item, Album)
}


def insert(db: sqlite3.Connection, model: type[Item | Album], values: Track) -> int:
    stored = {field: join_stored(field, v) if isinstance(v, list) else v for field, v in values.items()}
    row = BLANKS[model] | {field: value for field, value in stored.items() if field in model._fields}
    marks = ", ".join("?" * len(row))
    added = db.execute(f"INSERT INTO {model._table} ({', '.join(row)}) VALUES ({marks})", list(row.values()))
    assert added.lastrowid
    db.executemany(
        f"INSERT INTO {model._flex_table} (entity_id, key, value) VALUES (?, ?, ?)",
        [(added.lastrowid, field, value) for field, value in stored.items() if field not in row and value != ""],
    )
    return added.lastrowid
