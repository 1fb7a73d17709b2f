"""Finds the items whose verdicts depend on each other: those by the same artists, or on the same albums."""

from collections.abc import Collection, Iterable

import numpy as np
from beets.library import Library

from ..arrays import Ints, distinct_rows
from ..catalog import Catalog, checksums
from ..knowledge.artists import main_artist, musicbrainz_id, name_key
from .cache import cache_folder, load_cache, save_cache
from .fields import CREDIT_SQL
from .sql import read_ids, read_in_pieces

FILE_NAME = "artists.msgpack"
# An album's id, or a singleton's negated.
ALBUMS = f"SELECT DISTINCT ifnull(nullif(album_id, 0), -id), {CREDIT_SQL.format('items')} FROM items WHERE id"
ALBUMS_AT_IMPORT = 50
"""So many of an artist's albums, the last added, are evidence while an import runs."""


def artist_keys(credit: bytes) -> list[str]:
    """The folded name and the MusicBrainz id, of those that a value of `CREDIT_SQL` has."""
    artist_id, artist, album_artist = credit.decode(errors="replace").split("\x1f", 2)
    keys = main_artist(artist, album_artist)[0], main_artist(artist, "")[0] and musicbrainz_id(artist_id)
    return list(filter(None, keys))


def save_index(lib: Library, catalog: Catalog) -> None:
    """From a reading of the whole library, so that no edit or import has to read it again."""
    albums = np.where(catalog.album_ids > 0, catalog.album_ids, -catalog.ids)
    rows = distinct_rows(albums - albums.min(initial=0), catalog.artist)[0]
    by_artist = [
        [name_key(artist.name) if artist.musicbrainz_id else artist.key for artist in catalog.artists],
        [artist.musicbrainz_id for artist in catalog.artists],
    ]
    pairs = np.hstack([[checksums(keys)[catalog.artist[rows]], albums[rows]] for keys in by_artist])
    save_cache(cache_folder(lib) / FILE_NAME, "", (pairs[:, pairs[0] != 0], catalog.ids.max(initial=0)))


class Neighbourhood:
    """beets has no index of artists, so one is cached, and kept up with new items and those that are asked about.

    A pair that no longer holds, or two artists with one checksum, only add items that need not have been judged.
    """

    def __init__(self, lib: Library) -> None:
        self.lib, self.is_changed = lib, False
        stored = load_cache(cache_folder(lib) / FILE_NAME, "", tuple[Ints, int])
        self.pairs = stored[0] if stored else np.zeros((2, 0), np.int64)
        """The checksums of artists' keys, above their albums."""
        with lib.transaction() as tx:
            [(self.last_id,)] = tx.query("SELECT ifnull(max(id), 0) FROM items")
        self._add(np.arange(stored[1] + 1, self.last_id + 1) if stored else None)

    def around(self, ids: Ints, left: Collection[bytes] = (), most: int | None = None) -> Ints:
        """The items on these items' albums and their artists' albums. `left` adds credits that items had before.

        With `most`, only so many albums are taken for each artist.
        """
        found = self._add(ids)
        keys = checksums({key for credit in {*left, *(credit for _, credit in found)} for key in artist_keys(credit)})
        artists, albums = self.pairs[:, np.isin(self.pairs[0], keys)]
        if most and len(albums) > most:
            order = np.lexsort((-abs(albums), artists))
            albums = albums[order[np.arange(len(order)) - np.searchsorted(artists[order], artists[order]) < most]]
        return self._items_on([*albums.tolist(), *(album for album, _ in found)])

    def save(self) -> None:
        if self.is_changed:
            save_cache(cache_folder(self.lib) / FILE_NAME, "", (self.pairs, self.last_id))

    def _add(self, ids: Ints | None) -> list[tuple[int, bytes]]:
        """Enters these items' albums, or all. Gives each album with each of its credits."""
        rows = list(read_in_pieces(self.lib, ALBUMS, ids=ids))
        keys = {credit: checksums(artist_keys(credit)).tolist() for credit in {row[1] for row in rows}}
        pairs = {(key, album) for album, credit in rows for key in keys[credit]}
        known = self.pairs[:, np.isin(self.pairs[1], [album for _, album in pairs])]
        if new := pairs.difference(zip(*known.tolist(), strict=True)):
            self.pairs, self.is_changed = np.hstack([self.pairs, np.transpose(list(new))]), True
        return list(map(tuple, rows))

    def _items_on(self, albums: Iterable[int]) -> Ints:
        chosen = np.fromiter(set(albums), np.int64)
        on_albums = read_ids(self.lib, "id", "album_id", chosen[chosen > 0])
        return np.union1d(on_albums, read_ids(self.lib, "id", "id", -chosen[chosen < 0]))
