"""The stored text of some fields of tracks and albums, read and written by SQL.

A flexible field is found in any case, such as `Mood`, and is written under the name that it has.
"""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from beets.dbcore import types
from beets.library import Album, Item, Library

from ..library.fields import split_stored
from ..library.sql import IN_LIST, PIECE, as_list, atomic

if TYPE_CHECKING:
    from beets.dbcore.db import Transaction

Model = type[Item] | type[Album]
Texts = Mapping[str, str | None]
"""Stored text by field. None stands for a flexible field that is not set."""


class Identity(NamedTuple):
    """What a track is known by again, after it has been moved, renamed or imported anew."""

    path: str
    added: float
    length: float
    artist: str
    album: str
    title: str
    disc: int
    track: int

    @classmethod
    def of(cls, row: Iterable[Any]) -> Identity:
        path, *rest = row
        return cls(os.fsdecode(path or b""), *rest)

    @property
    def name(self) -> str:
        return " - ".join(str(part) for part in (self.artist, self.album, self.title) if part) or self.path


IDENTITY_COLUMNS = ", ".join(Identity._fields)


@dataclass(frozen=True, slots=True)
class TrackRow:
    id: int
    album_id: int | None
    mtime: float
    identity: Identity
    texts: Texts
    album_texts: Texts

    def values(self, field: str) -> tuple[str, ...]:
        """Its own values, or else its album's if the field is flexible."""
        own = self.texts[field]
        inherits = own is None and field not in Item._fields
        return split_stored((self.album_texts.get(field) if inherits else own) or "")

    def file(self, lib: Library) -> Path:
        return full_path(lib, self.identity.path)


def full_path(lib: Library, stored: str) -> Path:
    """beets stores a path inside the music folder as a relative one."""
    with lib.music_dir_context():
        return Path(os.fsdecode(Item._type("path").from_sql(os.fsencode(stored))))


def holds_text(field: str) -> bool:
    """Whether a field holds words, which can be mended, and not a number, a date or a path."""
    return field not in Item._fields or isinstance(Item._fields[field], types.BaseString)


def read_rows(tx: Transaction, ids: Collection[int], fields: Collection[str]) -> dict[int, TrackRow]:
    """Those of the items that exist, by id."""
    found = tx.query(f"SELECT id, album_id, mtime, {IDENTITY_COLUMNS} FROM items WHERE id {IN_LIST}", [as_list(ids)])
    texts = read_texts(tx, Item, ids, fields)
    albums = read_texts(tx, Album, {row[1] for row in found if row[1]}, fields)
    return {
        id_: TrackRow(id_, album_id, mtime or 0, Identity.of(about), texts[id_], albums.get(album_id, {}))
        for id_, album_id, mtime, *about in found
    }


def current_tags(
    lib: Library, ids: Sequence[int], fields: Sequence[str]
) -> Iterator[tuple[int, dict[str, tuple[str, ...]]]]:
    """Those of the items that exist, each with its values in these fields."""
    for start in range(0, len(ids), PIECE):
        with atomic(lib, write=False) as tx:
            rows = read_rows(tx, ids[start : start + PIECE], fields)
        yield from ((row.id, {field: row.values(field) for field in fields}) for row in rows.values())


def read_texts(tx: Transaction, model: Model, ids: Collection[int], fields: Collection[str]) -> dict[int, Texts]:
    fixed = [field for field in fields if field in model._fields]
    unset = dict.fromkeys(fields)
    columns = ", ".join(["id", *(f"CAST({field} AS TEXT)" for field in fixed)])
    listed = as_list(ids)
    texts = {
        id_: unset | dict(zip(fixed, cells, strict=True))
        for id_, *cells in tx.query(f"SELECT {columns} FROM {model._table} WHERE id {IN_LIST}", [listed])
    }
    for id_, field, text in tx.query(
        f"SELECT entity_id, lower(key), CAST(value AS TEXT) FROM {model._flex_table}"
        f" WHERE entity_id {IN_LIST} AND lower(key) {IN_LIST} ORDER BY entity_id, key",
        [listed, as_list(set(fields) - set(fixed))],
    ):
        if id_ in texts:
            texts[id_][field] = text
    return dict(texts)


def write_texts(tx: Transaction, model: Model, texts: Mapping[int, Texts]) -> None:
    by_field: dict[str, list[tuple[str | None, int]]] = {}
    for id_, own in texts.items():
        for field, text in own.items():
            by_field.setdefault(field, []).append((text, id_))
    for field, cells in by_field.items():
        if field in model._fields:
            tx.mutate_many(f"UPDATE {model._table} SET {field} = ? WHERE id = ?", cells)
            continue
        name = f"ifnull((SELECT max(key) FROM {model._flex_table} WHERE entity_id = ?1 AND lower(key) = ?2), ?2)"
        tx.mutate_many(
            f"DELETE FROM {model._flex_table} WHERE entity_id = ?1 AND key = {name}",
            [(id_, field) for text, id_ in cells if text is None],
        )
        tx.mutate_many(
            f"INSERT OR REPLACE INTO {model._flex_table} (entity_id, key, value) VALUES (?1, {name}, ?3)",
            [(id_, field, text) for text, id_ in cells if text is not None],
        )
