"""The album's other tracks."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from ...arrays import Floats, totals
from ..assignments import Assignments
from ..context import Context
from ..sparse import entry_rows, lookup, sum_rows, top_per_row, with_data
from ..statistics import MOST_ARTIST_TAGS, Others
from .base import Evidence, Source, supported
from .votes import vote_evidence


class OtherTracks(Source):
    name, title = "album", "the rest of the album"
    outlier_odds = 1.6

    def __init__(self, context: Context, learned: Mapping[str, Floats]) -> None:
        super().__init__(context, learned)
        table, size = self.table, len(self.table.catalog.album_names)
        self.votes = with_data(table.votes, table.field[table.votes.indices] < len(table.judged))
        self.has_field = table.has_field(self.votes).astype(np.float32)
        albums = table.credits.album[table.groups.credit]
        self.counts = sum_rows(self.votes, albums, size, table.groups.size)
        self.commonest = top_per_row(self.counts, MOST_ARTIST_TAGS)
        self.tagged = np.transpose([totals(albums, table.groups.size * has, size) for has in self.has_field.T])
        self.sizes = totals(albums, table.groups.size, size)
        self.credit_sizes = totals(table.groups.credit, table.groups.size, len(table.credits))

    def others(self, asked: Assignments) -> tuple[Others, Floats]:
        """The tracks outside each row's decision, and how many of them hold its tag."""
        albums = asked.album[asked.leaders]
        tracks = sum_rows(asked.tracks, asked.decision, len(albums))
        own = tracks @ self.votes
        counts, voters = self.commonest[albums] - own, self.tagged[albums] - tracks @ self.has_field
        counts = with_data(counts, counts.data.clip(0))
        shares = with_data(counts, counts.data / (voters[entry_rows(counts), self.table.field[counts.indices]] + 0.5))
        rows = asked.decision
        agreeing = lookup(self.counts, albums[rows], asked.tag) - lookup(own, rows, asked.tag)
        return Others(voters[rows, asked.field], shares[rows], counts[rows]), agreeing

    def evidence(self, asked: Assignments, earlier: Mapping[str, Evidence]) -> Evidence:
        others, agreeing = self.others(asked)
        voter = "this album's other track", "this album's {} other tracks"
        found = vote_evidence(self.context, asked, others, agreeing, agreeing, voter)
        own, albums = asked.summed(asked.size), asked.album
        # Other artists' tracks say less than the artist's own, and few tracks say little against many.
        same_artist = self.credit_sizes[asked.credit] / self.sizes[albums]
        weight = (0.5 + 0.5 * same_artist) * others.voters / (others.voters + own)
        features = {name: values * weight for name, values in found.features.items()}
        objects = found.objects & (others.voters > own)
        assert found.unanimous is not None
        assert found.outlier is not None
        unanimous = np.where(same_artist == 1, found.unanimous, -1)
        outlier = found.outlier & (same_artist == 1) & ~supported(earlier, "experts", "known", "sound", "artist")
        return replace(
            found, features=features, objects=objects, contradiction=None, outlier=outlier, unanimous=unanimous
        )

    def candidates(self, asked: Assignments) -> csr_array:
        return self.others(replace(asked, tag=asked.tag.clip(0)))[0].shares
