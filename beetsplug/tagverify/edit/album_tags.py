"""Keeps an album's own tags in step with its tracks. Nothing ever flows from the album to the tracks."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from beets.library import Album, Item

from ..library.fields import join_stored, split_stored
from ..library.sql import IN_LIST, as_list
from ..tags.values import keys_of
from .journal import Entry
from .rows import Texts, TrackRow, read_texts

if TYPE_CHECKING:
    from beets.dbcore.db import Transaction

Values = tuple[str, ...]
Changed = Sequence[tuple[Entry, TrackRow]]
"""Entries, each with its track as it was before."""


def follow_tracks(tx: Transaction, changed: Changed) -> dict[int, Texts]:
    """The albums' new texts, once their tracks have been stored. The entries take note of them."""
    groups: dict[tuple[int, str], list[tuple[Entry, TrackRow]]] = defaultdict(list)
    for entry, row in changed:
        for field in entry.tag_fields:
            if row.album_id and row.album_texts and (field in Album._fields or row.album_texts[field]):
                groups[row.album_id, field].append((entry, row))
    found = tx.query(
        f"SELECT id, album_id FROM items WHERE album_id {IN_LIST}", [as_list({album for album, _ in groups})]
    )
    members = {row[0]: row[1] for row in found}
    siblings: dict[int, list[Texts]] = defaultdict(list)
    for id_, texts in read_texts(tx, Item, members, {field for _, field in groups}).items():
        siblings[members[id_]].append(texts)

    albums: dict[int, dict[str, str | None]] = defaultdict(dict)
    for (album_id, field), group in groups.items():
        held = Counter(texts[field] for texts in siblings[album_id])
        if None in held and field not in Item._fields:
            continue  # a track that has no value of its own would change with the album
        before = group[0][1].album_texts[field]
        moves = Counter((row.values(field), split_stored(entry.after[field] or "")) for entry, row in group)
        old = split_stored(before or "")
        tracks = Counter(split_stored(text or "") for text in held.elements())
        if (new := _followed(old, moves, tracks, field)) != old:
            albums[album_id][field] = after = join_stored(field, new) if new or field in Album._fields else None
            for entry, _ in group:
                entry.album = {**entry.album, field: (before, after)}
    return dict(albums)


def restored_albums(undone: Changed) -> dict[int, Texts]:
    """The albums' old texts, where they have not been edited since. The latest entry comes first."""
    albums: dict[int, dict[str, str | None]] = defaultdict(dict)
    for entry, row in undone:
        for field, (before, after) in entry.album.items():
            if row.album_id and row.album_texts:
                now = albums.get(row.album_id, {}).get(field, row.album_texts[field])
                if now == after:
                    albums[row.album_id][field] = before
    return dict(albums)


def _followed(album: Values, moves: Counter[tuple[Values, Values]], tracks: Counter[Values], field: str) -> Values:
    """`moves` counts the changed tracks by old and new values, and `tracks` all tracks as they are now."""
    if replacements := [new for old, new in moves if old == album]:
        commonest = max(replacements, key=tracks.__getitem__)
        return commonest if tracks[commonest] > tracks[album] else album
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
    return tuple(dict.fromkeys(followed)) or max(tracks, key=tracks.__getitem__) if album else album
