"""How well the tag fits the other known artists who have it in this library. Errors cluster by tag."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from ...arrays import Floats, find, totals
from ..assignments import Assignments, held_tags
from ..context import Context
from .base import Evidence, Source, supported
from .known import KnownGenres

USUAL_MISFITS, PRIOR_ARTISTS = 0.05, 4.0
"""A tag starts as if so many artists had it, and this share of them did not fit."""
FEWEST_MISFITS, FEWEST_FITS = 2, 3
ID3_DEFAULT = "blues"
"""Genre 0 of ID3v1, which rippers write when they know none."""


class TagRecord(Source):
    name = "record"

    @classmethod
    def learn(cls, context: Context) -> dict[str, Floats]:
        """For each pair of an owner and a genre that the references can judge, whether they contradict it."""
        table, size = context.table, len(context.statistics.keys)
        held = held_tags(table, table.genre_field)
        said = KnownGenres(context, {}).evidence(held, {}) if len(held) else None
        if said is None or said.contradiction is None:
            return {"pairs": np.zeros(0, np.int64), "misfit": np.zeros(0, bool)}
        rows = np.flatnonzero(
            (said.features["compared"] > 0) & (held.tracks @ table.has_field(table.votes)[:, held.field] > 0)
        )
        pairs, pair = np.unique(
            table.credits.owner[held.credit[rows]] * size + context.place[held.tag[rows]], return_inverse=True
        )
        return {"pairs": pairs, "misfit": totals(pair, said.contradiction[rows] - 0.5, len(pairs)) > 0}

    def evidence(self, asked: Assignments, earlier: Mapping[str, Evidence]) -> Evidence | None:
        if asked.field != self.table.genre_field:
            return None
        pairs, misfit, size = self.learned["pairs"], self.learned["misfit"], max(len(self.context.statistics.keys), 1)
        place = self.context.place[asked.tag]
        own, counted = find(pairs, self.table.credits.owner[asked.credit] * size + place)
        counted &= place >= 0
        artists = self.context.by_tag(np.bincount(pairs % size, minlength=size))[asked.tag] - counted
        misfits = (
            self.context.by_tag(totals(pairs % size, misfit, size))[asked.tag] - counted * np.append(misfit, 0)[own]
        )
        share = (misfits + PRIOR_ARTISTS * USUAL_MISFITS) / (artists + PRIOR_ARTISTS)
        # An artist who is known for the tag is no part of its bad record.
        open_question = ~supported(earlier, "experts", "known")
        default = np.array([key == ID3_DEFAULT for _, key in self.table.keys])[asked.tag]
        features = {
            "misfits": np.log(share / USUAL_MISFITS) * open_question,
            "id3_default": default * open_question * (misfits + 1) / (artists + 1) * (misfits > 0),
        }

        def describe(row: int, against: bool) -> str:
            tag, total, count = self.table.names[asked.tag[row]], int(artists[row]), int(misfits[row])
            if against:
                return f"{count:,} of the {total:,} other known artists tagged {tag} here do not play it"
            return f"it fits {total - count:,} of the {total:,} other known artists who have it here"

        objects = (misfits >= FEWEST_MISFITS) & (share > 3 * USUAL_MISFITS) & open_question
        return Evidence(features, (artists - misfits >= FEWEST_FITS) & (share < USUAL_MISFITS), objects, describe)
