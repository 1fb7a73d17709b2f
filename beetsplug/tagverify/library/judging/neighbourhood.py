"""Finds the items that bear on others: those by the same artists, on the same albums, or of the same releases."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

import numpy as np

from ...ragged import Ints
from ...tags.artists import artist_key, release_key
from ..fields import YEAR_SQL
from ..sql import IN_LIST, as_list, numbers

if TYPE_CHECKING:
    from beets.library import Library

    from .watching import Place

# An album's id, or a singleton's negated. Text is read as bytes, since it need not be valid UTF-8.
ALBUMS = (
    "SELECT DISTINCT iif(album_id, album_id, -id),"
    " CAST(ifnull(artist, '') || char(31) || ifnull(albumartist, '') AS BLOB),"
    f" CAST(ifnull(album, '') AS BLOB), {YEAR_SQL} FROM items"
)


class Neighbourhood:
    """beets has no index of artists, so one is read once, and kept up with the items that are asked about."""

    def __init__(self, lib: Library) -> None:
        self.lib = lib
        self.by_artist: dict[str, list[int]] = defaultdict(list)
        self.by_release: dict[str, list[int]] = defaultdict(list)
        self.file(None)

    def file(self, ids: Ints | None) -> list[tuple[int, str, str]]:
        """Enters these items' albums, or all. Gives each album with the key of an artist and of its release."""
        with self.lib.transaction() as tx:
            rows = tx.query(ALBUMS) if ids is None else tx.query(f"{ALBUMS} WHERE id {IN_LIST}", [as_list(ids)])
        distinct = {row[1] for row in rows}
        artists = {names: artist_key(*names.decode(errors="replace").split("\x1f", 1)) for names in distinct}
        found = [
            (album, artists[names], release_key(title.decode(errors="replace"), year))
            for album, names, title, year in rows
        ]
        for album, artist, release in found:
            self.by_artist[artist].append(album)
            self.by_release[release].append(album)
        self.by_artist[""], self.by_release[""] = [], []
        return found

    def around(self, ids: Ints, left: Collection[Place] = ()) -> Ints:
        """The items that bear on these, and that they bear on. `left` adds those around places that items have left."""
        found = [*self.file(ids), *((0, artist_key(*place[:2]), release_key(*place[2:])) for place in left)]
        return self.items_on(
            [album for album, _, _ in found],
            *(self.by_artist[key] for key in {artist for _, artist, _ in found}),
            *(self.by_release[key] for key in {release for _, _, release in found}),
        )

    def items_on(self, *albums: Iterable[int]) -> Ints:
        chosen = set().union(*albums)
        with self.lib.transaction() as tx:
            [(ids,)] = tx.query(
                f"SELECT group_concat(id) FROM items WHERE album_id {IN_LIST} OR id {IN_LIST}",
                [as_list(chosen), as_list(-album for album in chosen if album < 0)],
            )
        return np.sort(numbers(ids))
