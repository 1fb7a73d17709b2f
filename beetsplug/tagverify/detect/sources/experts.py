"""The artist's albums that the user marked as expert, or kept or mended in a review."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from scipy.sparse import csr_array

from ...ragged import Floats
from ..assignments import Assignments
from ..context import Context
from ..statistics import ArtistCounts
from .base import Evidence, Source
from .votes import vote_evidence


class ExpertAlbums(Source):
    name, title = "experts", "the artist's expert albums"
    by_artist = True

    def __init__(self, context: Context, learned: Mapping[str, Floats]) -> None:
        super().__init__(context, learned)
        vouched = self.table.groups.expert | self.table.groups.kept
        self.counts = ArtistCounts(self.table, vouched) if vouched.any() else None

    def evidence(self, asked: Assignments, earlier: Mapping[str, Evidence]) -> Evidence | None:
        if not self.counts:
            return None
        others, agreeing = self.counts.others(asked.credit, asked.field), self.counts.agreeing(asked.credit, asked.tag)
        voter = "this artist's expert album", "this artist's {} expert albums"
        found = vote_evidence(self.context, asked, others, *agreeing, voter)
        if asked.field != self.table.genre_field:
            return found
        # One expert album outweighs any number of others, unless these tracks share one of its genres.
        shared = asked.beside.multiply(others.shares) @ (self.table.field == asked.field) > 0
        return replace(found, outlier=found.objects & ~shared & (agreeing[0] == 0))

    def candidates(self, asked: Assignments) -> csr_array | None:
        return self.counts and self.counts.others(asked.credit, asked.field).shares
