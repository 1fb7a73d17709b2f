"""All that the sources have to go by: a table of tags, a library's statistics, and the sound."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..catalog import FOLDS
from ..ragged import Floats
from .similarity import TagSimilarity
from .statistics import FEWEST_ALBUMS, SMALL_LIBRARY, ArtistCounts, Statistics, learn_statistics
from .table import TagTable

if TYPE_CHECKING:
    from ..audio.predictions import AudioPredictions


class Context:
    def __init__(self, table: TagTable, statistics: Statistics | None = None) -> None:
        """Without `statistics`, they are learned from the table. With them, it may be a small part of the library."""
        self.table, self.artists = table, ArtistCounts(table)
        self.statistics = statistics = statistics or learn_statistics(table, self.artists)
        self.audio: dict[int, AudioPredictions] = {}
        """By field."""
        self.place = table.places_in(statistics.keys)
        """Each tag's number in the statistics, or -1."""
        self.column = np.where(self.place < statistics.common, self.place, -1)
        """As `place`, for the common tags alone."""
        tagged = np.array([max(statistics.field_sizes.get(field, 0), SMALL_LIBRARY) for field in table.fields])
        self.rate = (self.by_tag(statistics.other_albums) + 0.5) / (tagged[table.field] * (1 - 1 / FOLDS))
        """Folds by tags: the share of albums that hold the tag."""
        self.other_owners = self.by_tag(statistics.other_owners)
        unplaced = np.flatnonzero(np.isin(self.place, statistics.unplaced))
        company = statistics.company[:, np.searchsorted(statistics.unplaced, self.place[unplaced])]
        self.similarity = TagSimilarity(table, company, unplaced)
        self.familiar = self.similarity.is_style | (self.other_owners >= FEWEST_ALBUMS - 1)
        """Folds by tags: a known genre, or a value that other artists have too."""

    def by_tag(self, values: Floats) -> Floats:
        """Renumbers the last axis from the statistics' tags to the table's, with 0 for a tag that is new."""
        padded: Floats = np.concatenate([values, np.zeros_like(values, shape=(*values.shape[:-1], 1))], axis=-1)
        return padded[..., self.place]
