"""Reads and writes the tags of tracks and albums by SQL, and keeps an album's own tags in step with its tracks.

A flexible field is found in any case, such as `Mood`, and is written under the name that it has.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from beets import plugins
from beets.dbcore import types
from beets.dbcore.db import Transaction
from beets.dbcore.sort import NullSort
from beets.library import Album, Item, Library

from ..library.fields import full_path, join_stored, split_stored
from ..library.selection import IdQuery
from ..library.sql import IN_LIST, PIECE, as_list, atomic, read_in_pieces
from ..tags.values import Values, keys_of

Model = type[Item] | type[Album]
Texts = dict[str, str | None]
"""Stored text by field. None stands for a flexible field that is not set."""


class Identity(NamedTuple):
    """What a track is recognised by after it has been moved, renamed or imported again."""

    path: str
    added: float
    length: float
    artist: str
    album: str
    title: str
    disc: int
    track: int

    @property
    def name(self) -> str:
        return " - ".join(str(part) for part in (self.artist, self.album, self.title) if part) or self.path

    def file(self, lib: Library) -> Path:
        return Path(os.fsdecode(full_path(lib, os.fsencode(self.path))))


class TrackRow(NamedTuple):
    id: int
    album_id: int
    mtime: float
    texts: Texts
    album_texts: Texts
    """Empty for a singleton."""

    def values(self, field: str) -> Values:
        """Its own values, or else its album's if the field is flexible."""
        own = self.texts[field]
        return values_in(self.album_texts.get(field) if own is None and field not in Item._fields else own)


@lru_cache(maxsize=1 << 12)
def values_in(text: str | None) -> Values:
    return split_stored(text or "")


def holds_text(field: str) -> bool:
    """Whether a field holds words, which can be mended, and not a number, a date or a path."""
    return field not in Item._fields or isinstance(Item._fields[field], types.BaseString)


def identities(lib: Library, ids: Iterable[int] | None = None) -> Iterator[tuple[int, Identity]]:
    """Of those items that exist, or of all."""
    statement = f"SELECT id, {', '.join(Identity._fields)} FROM items WHERE id"
    for id_, path, *rest in read_in_pieces(lib, statement, ids=None if ids is None else np.fromiter(ids, np.int64)):
        yield id_, Identity(os.fsdecode(path or b""), *rest)


def read_rows(tx: Transaction, ids: Collection[int], fields: Collection[str]) -> dict[int, TrackRow]:
    """Those of the items that exist, by id."""
    found = tx.query(f"SELECT id, album_id, ifnull(mtime, 0) FROM items WHERE id {IN_LIST}", [as_list(ids)])
    texts = _read_texts(tx, Item, ids, fields)
    albums = _read_texts(tx, Album, {row[1] for row in found}, fields)
    return {id_: TrackRow(id_, album, mtime, texts[id_], albums.get(album, {})) for id_, album, mtime in found}


def current_tags(lib: Library, ids: Sequence[int], fields: Sequence[str]) -> Iterator[tuple[int, dict[str, Values]]]:
    """Those of the items that exist, each with its values in these fields."""
    for start in range(0, len(ids), PIECE):
        with atomic(lib, write=False) as tx:
            rows = read_rows(tx, ids[start : start + PIECE], fields)
        yield from ((row.id, {field: row.values(field) for field in fields}) for row in rows.values())


def _read_texts(tx: Transaction, model: Model, ids: Collection[int], fields: Collection[str]) -> dict[int, Texts]:
    fixed = [field for field in fields if field in model._fields]
    columns, unset = ", ".join(["id", *(f"CAST({field} AS TEXT)" for field in fixed)]), dict.fromkeys(fields)
    texts = {
        id_: unset | dict(zip(fixed, cells, strict=True))
        for id_, *cells in tx.query(f"SELECT {columns} FROM {model._table} WHERE id {IN_LIST}", [as_list(ids)])
    }
    if flexible := set(fields) - set(fixed):
        for id_, field, text in tx.query(
            f"SELECT entity_id, lower(key), CAST(value AS TEXT) FROM {model._flex_table}"
            f" WHERE entity_id {IN_LIST} AND lower(key) {IN_LIST} ORDER BY entity_id, key",
            [as_list(texts), as_list(flexible)],
        ):
            texts[id_][field] = text
    return texts


def write_texts(tx: Transaction, model: Model, texts: Mapping[int, Texts]) -> None:
    ids: dict[tuple[str, str | None], list[int]] = defaultdict(list)
    for id_, own in texts.items():
        for cell in own.items():
            ids[cell].append(id_)
    table = model._flex_table
    name = f"ifnull((SELECT max(key) FROM {table} WHERE entity_id = ?1 AND lower(key) = ?2), ?2)"
    for (field, text), same in ids.items():
        if field in model._fields:
            tx.mutate(f"UPDATE {model._table} SET {field} = ? WHERE id {IN_LIST}", [text, as_list(same)])
        elif text is None:
            tx.mutate_many(f"DELETE FROM {table} WHERE entity_id = ?1 AND key = {name}", [(id_, field) for id_ in same])
        else:
            statement = f"INSERT OR REPLACE INTO {table} (entity_id, key, value) VALUES (?1, {name}, ?3)"
            tx.mutate_many(statement, [(id_, field, text) for id_ in same])


def album_changes(tx: Transaction, changed: Iterable[tuple[TrackRow, Texts]]) -> dict[int, Texts]:
    """The albums' new texts. `changed` has each track as it was, with the tags that have just been stored for it."""
    moves: dict[tuple[int, str], Counter[tuple[Values, Values]]] = defaultdict(Counter)
    album_texts = {}
    for row, texts in changed:
        album_texts[row.album_id] = row.album_texts
        for field, text in texts.items():
            if row.album_texts and (field in Album._fields or row.album_texts[field]):
                moves[row.album_id, field][row.values(field), values_in(text)] += 1
    statement = f"SELECT id, album_id FROM items WHERE album_id {IN_LIST}"
    album_of = {row[0]: row[1] for row in tx.query(statement, [as_list({album for album, _ in moves})])}
    tracks: dict[int, list[Texts]] = defaultdict(list)
    for id_, texts in _read_texts(tx, Item, album_of, {field for _, field in moves}).items():
        tracks[album_of[id_]].append(texts)

    albums: dict[int, Texts] = defaultdict(dict)
    for (album, field), own in moves.items():
        held = [texts[field] for texts in tracks[album]]
        if None in held and field not in Item._fields:
            continue  # a track that has no value of its own would change with the album
        old = values_in(album_texts[album][field])
        if (new := _album_values(old, own, Counter(map(values_in, held)), field)) != old:
            albums[album][field] = join_stored(field, new) if new or field in Album._fields else None
    return albums


def _album_values(album: Values, moves: Counter[tuple[Values, Values]], tracks: Counter[Values], field: str) -> Values:
    """`moves` counts the changed tracks by old and new values, and `tracks` all tracks as they are now."""
    if replacements := [new for old, new in moves if old == album]:
        commonest = max(replacements, key=tracks.__getitem__)
        return commonest if tracks[commonest] > tracks[album] else album
    if not album:
        return album
    # The album had tags of its own: replace only those that the change took from its last track.
    still_held = {value for values in tracks for value in values}
    followed: list[str] = []
    for value in album:
        keys = keys_of([value], field)
        replacements = [
            tuple(tag for tag in new if tag not in old or keys_of([tag], field) == keys)
            for (old, new), _ in moves.most_common()
            if keys and keys <= keys_of([gone for gone in old if gone not in new], field)
        ]
        followed += replacements[0] if replacements and value not in still_held else [value]
    return tuple(dict.fromkeys(followed)) or max(tracks, key=tracks.__getitem__)


def load_items(lib: Library, ids: Collection[int]) -> list[Item]:
    with lib.music_dir_context():
        return list(lib.items(IdQuery.among("items", ids), NullSort())) if ids else []


def announce_stored(lib: Library, item_ids: Collection[int], album_ids: Collection[int] = ()) -> None:
    """Sends beets' usual event for changes made by SQL. mpdupdate, smartplaylist and their like depend on it."""
    if not plugins.BeetsPlugin.listeners["database_change"]:
        return  # loading the items would take longer than changing them did
    albums = lib.albums(IdQuery.among("albums", album_ids), NullSort()) if album_ids else []
    for model in (*load_items(lib, item_ids), *albums):
        plugins.send("database_change", lib=lib, model=model)
