"""The artist's albums that the user marked as expert or mended in a review, and those kept in a review."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from ...arrays import Floats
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
        groups = self.table.groups
        self.counts, self.kept = (
            ArtistCounts(self.table, own) if own.any() else None for own in (groups.expert, groups.kept)
        )

    def evidence(self, asked: Assignments, earlier: Mapping[str, Evidence]) -> Evidence | None:
        found = self.expert_evidence(self.counts, asked) if self.counts else None
        if not self.kept:
            return found
        # Keep says that one album is right, and nothing against the artist's others.
        kept, nothing = self.kept.agreeing(asked.credit, asked.tag)[0] > 0, np.zeros(len(asked), bool)
        experts = found or Evidence({}, nothing, nothing, lambda row, against: "")

        def describe(row: int, against: bool) -> str:
            return "you kept it on another of this artist's albums" if kept[row] else experts.describe(row, against)

        return replace(experts, supports=experts.supports | kept, objects=experts.objects & ~kept, describe=describe)

    def expert_evidence(self, counts: ArtistCounts, asked: Assignments) -> Evidence:
        others, agreeing = counts.others(asked.credit, asked.field), counts.agreeing(asked.credit, asked.tag)
        voter = "this artist's expert album", "this artist's {} expert albums"
        found = vote_evidence(self.context, asked, others, *agreeing, voter)
        if asked.field != self.table.genre_field:
            return found
        # One expert album outweighs any number of others, unless these tracks share one of its genres.
        shared = asked.beside.multiply(others.shares) @ (self.table.field == asked.field) > 0
        return replace(found, outlier=found.objects & ~shared & (agreeing[0] == 0))

    def candidates(self, asked: Assignments) -> csr_array | None:
        return self.counts and self.counts.others(asked.credit, asked.field).shares
