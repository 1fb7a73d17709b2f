"""Judges a few tracks by the stored model, with their artists' albums read afresh."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING

import numpy as np

from ..ragged import Ints
from ..rules.verdicts import Judgement
from ..tags.artists import artist_key
from .models import Stored, learn_method, load_model, save_model, sound_of
from .reading import read_catalog, read_identities
from .sql import atomic
from .verdict_store import store_verdicts

if TYPE_CHECKING:
    from beets.library import Library

    from ..settings import Settings

GROWTH_BEFORE_RELEARNING = 1.25


class Neighbourhood:
    """Who made each item and what it is from, read once, to find the items that bear on others."""

    def __init__(self, lib: Library) -> None:
        self.lib = lib
        self.ids, self.groups = read_identities(lib)

    def update(self, ids: Ints) -> None:
        found, groups = read_identities(self.lib, ids)
        others = ~np.isin(self.ids, ids)
        self.ids, self.groups = (np.concatenate([self.ids[others], found]), np.hstack([self.groups[:, others], groups]))

    def by_artists_of(self, ids: Ints, keys: Collection[str] = ()) -> Ints:
        """These items, and the others by their artists or by the artists with these keys."""
        artists = self.groups[0]
        return self.ids[
            np.isin(artists, np.append(artists[np.isin(self.ids, ids)], np.array(list(map(hash, keys)), np.int64)))
        ]

    def around(self, ids: Ints) -> Ints:
        """All items that share an artist, an album or an album's title with these."""
        chosen = np.isin(self.ids, ids)
        return self.ids[np.any([np.isin(group, group[chosen]) for group in self.groups], axis=0)]


class Checker:
    def __init__(self, lib: Library, settings: Settings) -> None:
        self.lib, self.settings = lib, settings
        self.stored = load_model(lib, settings)
        self.neighbourhood: Neighbourhood | None = None
        self.learned_at = self.stored.tracks if self.stored else 0

    def locate(self, ids: Ints) -> Neighbourhood:
        if self.neighbourhood is None:
            self.neighbourhood = Neighbourhood(self.lib)
        else:
            self.neighbourhood.update(ids)
        return self.neighbourhood

    def check_imported(self, ids: Ints) -> Judgement | None:
        """Learns first if there is no model, or if the library has outgrown it."""
        neighbourhood = self.locate(ids)
        if len(neighbourhood.ids) > GROWTH_BEFORE_RELEARNING * self.learned_at:
            # Set first, so that a refusal is not met again with every album.
            self.learned_at = len(neighbourhood.ids)
            catalog = read_catalog(self.lib, self.settings)
            self.stored = Stored(
                learn_method(catalog, self.settings, sound_of(self.lib, self.settings, catalog)), len(catalog)
            )
            save_model(self.lib, self.settings, self.stored)
        return self.check(ids, neighbourhood)

    def refresh(self, ids: Ints, left: Collection[tuple[str, str]]) -> None:
        """Judges edited items again, with the artists' other tracks, for which they were evidence."""
        if self.stored:
            neighbourhood = self.locate(ids)
            self.check(neighbourhood.by_artists_of(ids, [artist_key(*names) for names in left]), neighbourhood)

    def check(self, ids: Ints, neighbourhood: Neighbourhood) -> Judgement | None:
        if not self.stored or not len(ids):
            return None
        with atomic(self.lib) as tx:
            catalog = read_catalog(self.lib, self.settings, neighbourhood.around(ids))
            rows = catalog.rows_of(np.unique(ids))
            judgement = self.stored.method.judge(catalog, sound_of(self.lib, self.settings, catalog), rows)
            store_verdicts(tx, judgement, catalog)
        return judgement
