"""Finds the items whose verdicts depend on each other: those by the same artists, or on the same albums."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

import numpy as np

from ..knowledge.names import main_artist, musicbrainz_id
from ..ragged import Ints
from .fields import CREDIT_SQL
from .sql import read_ids, read_in_pieces

if TYPE_CHECKING:
    from beets.library import Library

# An album's id, or a singleton's negated.
ALBUMS = f"SELECT DISTINCT ifnull(nullif(album_id, 0), -id), {CREDIT_SQL.format('items')} FROM items WHERE id"


def artist_keys(credit: bytes) -> list[str]:
    """The folded name and the MusicBrainz id, of those that a value of `CREDIT_SQL` has."""
    artist_id, artist, album_artist = credit.decode(errors="replace").split("\x1f", 2)
    return [
        key
        for key in (main_artist(artist, album_artist)[0], main_artist(artist, "")[0] and musicbrainz_id(artist_id))
        if key
    ]


class Neighbourhood:
    """beets has no index of artists, so one is read once, and kept up with the items that are asked about."""

    def __init__(self, lib: Library) -> None:
        self.lib = lib
        self.by_artist: dict[str, list[int]] = defaultdict(list)
        self.index(None)

    def index(self, ids: Ints | None) -> list[tuple[int, bytes]]:
        """Enters these items' albums, or all. Gives each album with each of its credits."""
        rows = list(read_in_pieces(self.lib, ALBUMS, ids=ids))
        keys = {credit: artist_keys(credit) for credit in {row[1] for row in rows}}
        for album, credit in rows:
            for key in keys[credit]:
                self.by_artist[key].append(album)
        return list(map(tuple, rows))

    def around(self, ids: Ints, left: Collection[bytes] = ()) -> Ints:
        """The items on these items' albums and their artists' albums. `left` adds credits that items had before."""
        found = self.index(ids)
        keys = {key for credit in {*left, *(credit for _, credit in found)} for key in artist_keys(credit)}
        return self.items_on([album for album, _ in found], *(self.by_artist[key] for key in keys))

    def items_on(self, *albums: Iterable[int]) -> Ints:
        chosen = np.fromiter(set().union(*albums), np.int64)
        on_albums = read_ids(self.lib, "id", "album_id", chosen[chosen > 0])
        return np.union1d(on_albums, read_ids(self.lib, "id", "id", -chosen[chosen < 0]))
