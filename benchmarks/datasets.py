"""Reads a data set, and builds a scratch beets library from it.

A data set is a folder with `tracks.tsv.gz`: columns id, artist, album and year, and one column for each kind
of tag, its values joined by `; `. An optional `file` column holds a path below the folder, `albumartist` and `title`
what they say, and `label` a judgement of the genre: right, wrong, debatable, unknown or "no genre".
"""

from __future__ import annotations

import csv
import gzip
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import closing
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import yaml
from beets.library import Album, Item

from beetsplug.tagverify.catalog import Catalog
from beetsplug.tagverify.library.fields import join_stored
from beetsplug.tagverify.library.reading import read_other_library
from beetsplug.tagverify.settings import Settings

Track = dict[str, Any]
"""An item's fields by their beets names. Tags are lists; no album means a singleton."""


def read_rows(path: Path) -> list[dict[str, str]]:
    with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def read_tracks(folder: Path, fields: Mapping[str, str] | None = None, name: str = "tracks.tsv.gz") -> list[Track]:
    """`fields` maps a column of tags to the beets field that gets it."""
    fields = fields or {"genre": "genres", "mood": "mood"}
    tracks = [
        {
            "artist": row["artist"] or row["id"],
            "albumartist": row.get("albumartist") or row["artist"] or row["id"],
            "album": row["album"],
            "title": row.get("title") or row["id"],
            "year": int(year) if (year := row["year"][:4]).isdigit() else 0,
            **({"path": str(folder.resolve() / row["file"])} if row.get("file") else {}),
            **{field: [v for v in row.get(column, "").split("; ") if v.strip()] for column, field in fields.items()},
        }
        for row in read_rows(folder / name)
    ]
    for title, run in groupby(tracks, itemgetter("album")):
        if title:
            file_as_one_album(list(run))
    return tracks


def file_as_one_album(tracks: list[Track]) -> None:
    """Names the album's artist as `beet import -A` would, so that a compilation is one album."""
    [(commonest, count)] = Counter(track["albumartist"] for track in tracks).most_common(1)
    leads = count == len(tracks) or count >= max(2, len(tracks) / 4)
    for track in tracks:
        track["albumartist"] = commonest if leads else "Various Artists"


def catalog_of(tracks: Iterable[Track]) -> Catalog:
    """Its rows are the tracks, in their order."""
    with tempfile.TemporaryDirectory() as home:
        sandbox = Sandbox(Path(home))
        sandbox.add(tracks)
        return read_other_library(str(sandbox.database), Settings())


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
