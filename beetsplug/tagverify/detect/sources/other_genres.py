"""The other genres on the same tracks."""

from __future__ import annotations

from collections.abc import Mapping

from ...text import listed
from ..assignments import Assignments
from ..context import NEAR
from ..sparse import entry_rows, row_sums, with_data
from .base import Evidence, Source, supported
from .votes import PLAIN, Nearness

MOST_NAMED = 3


class OtherGenres(Source):
    name, title = "genres", "the other genres"

    def evidence(self, asked: Assignments, earlier: Mapping[str, Evidence]) -> Evidence | None:
        if asked.field != self.table.genre_field:
            return None
        names, folds, beside = self.table.names, self.table.credits.fold[asked.credit], asked.beside
        styles = with_data(
            beside, beside.data * self.context.similarity.is_style[folds[entry_rows(beside)], beside.indices]
        )
        nearness, count = Nearness.of(self.context, asked, styles), row_sums(styles, styles.data)
        certainty = count / (count + 1)

        def describe(row: int, against: bool) -> str:
            if against:
                others = [names[tag] for tag in styles.indices[styles.indptr[row] : styles.indptr[row + 1]]]
                shown = others if len(others) <= MOST_NAMED else [*others[: MOST_NAMED - 1], "the other genres"]
                return f"it is far from {listed(shown)} on the same tracks"
            return f"it is near {names[nearness.nearest[row]]} on the same tracks"

        features = {"compared": certainty * nearness.compared, **nearness.features(certainty)}
        near = nearness.greatest >= NEAR
        objects = nearness.far & ~near & (count > 0.5)
        # Of two genres that are far apart, either may be the wrong one.
        denial = nearness.contradiction * objects * (count > 1.5) * ~supported(earlier, "experts", "known", "sound")
        return Evidence(features, near, objects, describe, denial, outlier=denial >= PLAIN)
