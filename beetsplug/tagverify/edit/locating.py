"""Finds the tracks of journal entries again. Ids change on re-import, and are reused after a removal."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import TYPE_CHECKING

from ..library.sql import IN_LIST, as_list
from . import journal
from .journal import PAGE, Entry
from .rows import IDENTITY_COLUMNS, Identity

if TYPE_CHECKING:
    from beets.dbcore.db import Transaction


def locate(tx: Transaction, entries: Sequence[Entry]) -> dict[int, int]:
    """Each entry's id to its track's present id, unless the track is gone or cannot be told from another."""
    found: dict[int, int] = {}
    for start in range(0, len(entries), PAGE):
        page = entries[start : start + PAGE]
        rows = tx.query(
            f"SELECT id, {IDENTITY_COLUMNS} FROM items WHERE id {IN_LIST}", [as_list(e.item_id for e in page)]
        )
        now = {id_: Identity.of(about) for id_, *about in rows}
        for entry in page:
            track = now.get(entry.item_id)
            if track == entry.identity or (entry.path and track == entry.identity._replace(path=entry.path)):
                found[entry.id] = entry.item_id
    lost = [entry for entry in entries if entry.id not in found]
    return found | (_search(tx, lost) if lost else {})


def _search(tx: Transaction, entries: Sequence[Entry]) -> dict[int, int]:
    wanted = {key for entry in entries for key in _keys(entry.identity)}
    tracks_with: dict[Hashable, list[int]] = defaultdict(list)
    added = {}
    for id_, identity in _all_tracks(tx):
        for key in wanted.intersection(_keys(identity)):
            tracks_with[key].append(id_)
            added[id_] = identity.added or 0
    started = journal.start_times(tx)

    found = {}
    for entry in entries:
        path, description, *imported = _keys(entry.identity)
        votes: Counter[int] = Counter()
        for key in (path, *imported):
            votes.update(tracks_with[key])
        # A duplicate that was there all along has the same description, yet is another track.
        votes.update(
            id_
            for id_ in tracks_with[description]
            if id_ in votes or id_ == entry.item_id or added[id_] > started[entry.run]
        )
        ranked = sorted(((count, id_ == entry.item_id, id_) for id_, count in votes.items()), reverse=True)
        if ranked and (len(ranked) == 1 or ranked[0][:2] > ranked[1][:2]):
            found[entry.id] = ranked[0][2]
    return found


def _keys(track: Identity) -> list[Hashable]:
    """A move changes the path, retagging the description, and only removal the moment of its first import."""
    description = (track.artist, track.album, track.title, track.disc, track.track, round(track.length or 0))
    imported = [(track.added, round(track.length or 0, 1))] if track.added else []
    return [track.path, description, *imported]


def _all_tracks(tx: Transaction) -> Iterator[tuple[int, Identity]]:
    last = -1
    while rows := tx.query(f"SELECT id, {IDENTITY_COLUMNS} FROM items WHERE id > ? ORDER BY id LIMIT {PAGE}", [last]):
        for last, *about in rows:
            yield last, Identity.of(about)
