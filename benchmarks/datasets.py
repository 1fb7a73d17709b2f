"""Reads a data set, and builds a scratch beets library from it.

A data set is a folder with `tracks.tsv.gz`: columns id, artist, album and year, and one column for each kind
of tag, its values joined by `; `. An optional `file` column holds a path below the folder, `albumartist` and `title`
what they say, and `label` a judgement of the genre: right, wrong, debatable, unknown or "no genre".
"""

from __future__ import annotations

import csv
import gzip
import tempfile
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from beetsplug.tagverify.catalog import Catalog
from beetsplug.tagverify.config import Settings
from beetsplug.tagverify.library.reading import read_other_library
from demo.sandbox import Sandbox, Track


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
