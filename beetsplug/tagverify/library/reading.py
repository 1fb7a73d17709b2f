"""Reads tracks into a `Catalog` by SQL, which is thirty times quicker than loading items."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from beets.library import Item, Library

from ..catalog import Catalog, Column
from ..errors import Refusal
from ..ragged import Ints, Mask, find
from ..settings import Settings
from ..tags.artists import artist_key, release_key
from .fields import EXPERT, KEPT, MARK_FIELDS, PREDICTED, REVIEWED, split_stored
from .marks import holding, holds
from .queries import is_yes
from .selection import select_text
from .sql import IN_LIST, as_list, atomic, numbers

CONTEXT_FIELDS = ("label", "style")
# Text is joined in SQL and split here, at bytes that UTF-8 never uses.
END, GAP = b"\xff", b"\xfe"
Run = Callable[[str, Sequence[Any]], Sequence[Any]]
Texts = tuple[Ints, list[str]]
"""A code for each track, and the text of each code."""


def read_catalog(lib: Library, settings: Settings, ids: Ints | None = None) -> Catalog:
    """The whole library, or only these items."""
    with atomic(lib, write=False) as tx:
        query = settings.expert_query
        chosen = select_text(lib, "tagverify.expert_query", query, ids) if query else None
        return Reader(tx.query, ids).catalog(settings.fields, chosen)


def read_other_library(path: str, settings: Settings) -> Catalog:
    """Someone else's library, which is neither changed nor migrated."""
    file = Path(path).expanduser().resolve()
    if not file.is_file():
        raise Refusal(f"there is no library file at {path}")
    try:
        with closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True)) as other:
            other.execute("BEGIN")
            return Reader(lambda sql, values: other.execute(sql, values).fetchall()).catalog(settings.fields)
    except sqlite3.DatabaseError as error:
        raise Refusal(f"cannot read {path} as a beets library: {error}") from None


class Reader:
    def __init__(self, run: Run, ids: Ints | None = None) -> None:
        self.run = run
        self.filter = "IS NOT NULL" if ids is None else IN_LIST
        self.values = [] if ids is None else [as_list(ids)]

    def catalog(self, fields: Sequence[str], chosen: Ints | None = None) -> Catalog:
        columns = {row[1] for row in self.run("PRAGMA table_info(items)", ())}
        # A library that an older beets last opened has one genre a track.
        fixed = {f: f if f in columns else f.removesuffix("s") for f in fields if f in Item._fields}
        context = [field for field in CONTEXT_FIELDS if field in columns and field not in fields]
        about = [
            "ifnull(album_id, 0)",
            "ifnull(CAST(iif(original_year > 0, original_year, year) AS INTEGER), 0)",
            *map(text, ["artist", "albumartist", "album", "iif(album_id, '', title)", *context]),
        ]
        joined = [" || x'fe' || ".join(about), *map(text, fixed.values())]
        [(id_list, *blobs)] = self.run(
            f"SELECT group_concat(id), {', '.join(map(concatenated, joined))}"
            f" FROM (SELECT * FROM items WHERE id {self.filter} ORDER BY id)",
            self.values,
        )
        ids = numbers(id_list)
        codes, distinct = interned(blobs[0])
        cells = [[cell.decode(errors="replace") for cell in row.split(GAP)] for row in distinct]
        album_ids, years = (np.array([int(row[i]) for row in cells], np.int64)[codes] for i in (0, 1))
        flexible = self.flexible([*(f for f in fields if f not in fixed), *MARK_FIELDS], ids, album_ids)
        stored = flexible | {f: decoded(blob) for f, blob in zip(fixed, blobs[1:], strict=True)}
        tags = {field: column(stored[field]) for field in fields}

        album_keys = [row[0] if row[0] != "0" else f"single {place}" for place, row in enumerate(cells)]
        album, names = numbered(album_keys)
        titles = {
            key: f"{r[3] or r[2]} - {r[4]}" if r[0] != "0" else f"{r[2]} - {r[5]}"
            for key, r in zip(album_keys, cells, strict=True)
        }
        artist, artist_keys = numbered(
            [
                artist_key(row[2], row[3]) or f" {titles[key]}"
                for key, row in zip(album_keys, cells, strict=True)
            ]
        )
        release, _ = numbered(
            [release_key(r[4], r[1]) or f" {key}" for key, r in zip(album_keys, cells, strict=True)]
        )
        expert = by_text(stored[EXPERT], is_yes) & ~by_stamp(
            stored[REVIEWED], tags, lambda s, t: not holds(s, t)
        )
        if chosen is not None:
            expert |= np.isin(ids, chosen) & (
                by_text(stored[EXPERT], is_yes) | ~by_text(stored[EXPERT], bool)
            )
        return Catalog(
            ids=ids,
            album_ids=album_ids,
            album=album[codes],
            album_names=[titles[key] for key in names],
            release=release[codes],
            artist=artist[codes],
            artist_keys=artist_keys,
            year=years,
            expert=expert,
            kept=by_stamp(stored[KEPT], tags, holds),
            tags=tags,
            predicted={
                f: by_stamp(stored[PREDICTED], tags, lambda s, t, f=f: f in holding(s, t)) for f in fields
            },  # type: ignore[misc]
            context={
                field: column((found[codes], texts))
                for place, field in enumerate(context, 6)
                for found, texts in [numbered([row[place] for row in cells])]
            },
        )

    def flexible(self, fields: Sequence[str], ids: Ints, album_ids: Ints) -> dict[str, Texts]:
        """Each track's own value, else its album's, else no text."""
        albums = self.attributes("album_attributes", fields, "IS NOT NULL", [])
        items = self.attributes("item_attributes", fields, self.filter, self.values)
        found = {}
        for field in fields:
            codes, texts = np.zeros(len(ids), np.int64), [""]
            for table, wanted in ((albums, album_ids), (items, ids)):
                if field in table:
                    owners, (value_codes, values) = table[field]
                    order = np.argsort(owners, kind="stable")
                    places, has = find(owners[order], wanted)
                    codes[has] = value_codes[order][places[has]] + len(texts)
                    texts += values
            found[field] = codes, texts
        return found

    def attributes(
        self, table: str, fields: Sequence[str], owners: str, values: Sequence[Any]
    ) -> dict[str, tuple[Ints, Texts]]:
        rows = self.run(
            f"SELECT key, group_concat(entity_id), {concatenated(text('value'))} FROM {table}"
            f" WHERE key {IN_LIST} AND entity_id {owners} GROUP BY key",
            [as_list(fields), *values],
        )
        return {key: (numbers(entities), decoded(blob)) for key, entities, blob in rows}


def text(expression: str) -> str:
    return f"ifnull({expression}, '')"


def concatenated(expression: str) -> str:
    return f"CAST(group_concat({expression} || x'ff', '') AS BLOB)"


def numbered(keys: Sequence[Any]) -> tuple[Ints, list[Any]]:
    distinct = {key: place for place, key in enumerate(dict.fromkeys(keys))}
    return np.fromiter(map(distinct.__getitem__, keys), np.int64, len(keys)), list(distinct)


def interned(blob: bytes | None) -> tuple[Ints, list[bytes]]:
    return numbered((blob or b"").split(END)[:-1])


def decoded(blob: bytes | None) -> Texts:
    codes, distinct = interned(blob)
    return codes, [value.decode(errors="replace") for value in distinct]


def column(texts: Texts) -> Column:
    return Column(texts[0], [split_stored(value) for value in texts[1]])


def by_text(texts: Texts, test: Callable[[str], bool]) -> Mask:
    found: Mask = np.array([test(value) for value in texts[1]], bool)[texts[0]]
    return found


def by_stamp(stamps: Texts, tags: dict[str, Column], test: Callable[[str, dict[str, Any]], bool]) -> Mask:
    """Tests each distinct pairing of a stamp with tags once. False where there is no stamp."""
    codes, texts = stamps
    found = by_text(stamps, bool)
    rows = np.flatnonzero(found)
    cases, distinct = numbered(
        list(zip(*(c[rows].tolist() for c in [codes, *(t.codes for t in tags.values())]), strict=True))
    )
    results = [
        test(texts[stamp], {field: tags[field].lists[code] for field, code in zip(tags, held, strict=True)})
        for stamp, *held in distinct
    ]
    found[rows] = np.array(results, bool)[cases]
    return found
