"""The artist's other albums."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from ...arrays import Mask, totals
from ...judgement import Rule
from ...tags.encoding import labelled
from ..assignments import Assignments
from ..context import Context
from ..sparse import entry_rows
from ..statistics import FEWEST_ALBUMS
from .base import Evidence, Source, supported
from .votes import vote_evidence


class OtherAlbums(Source):
    name, title = "artist", "the artist's other albums"
    by_artist = True
    outlier_odds = 1.6
    """In real libraries, about three in five such outliers are wrong."""

    def evidence(self, asked: Assignments, earlier: Mapping[str, Evidence]) -> Evidence:
        counts = self.context.artists
        others, (agreeing, votes) = counts.others(asked.credit, asked.field), counts.agreeing(asked.credit, asked.tag)
        voter = "this artist's other album", "this artist's {} other albums"
        found = vote_evidence(self.context, asked, others, agreeing, votes, voter)
        # Where the experts, a reference or the sound deny a tag, albums that repeat it may be copies of one mistake.
        denials = [said.contradiction for said in earlier.values() if said.contradiction is not None]
        copied = np.max([np.zeros(len(asked)), *denials], axis=0) * found.supports
        features = {name: values * (1 - copied) for name, values in found.features.items()}
        features["repeats"] = copied * np.log1p(agreeing)
        # They say much the same as a reference does, so they weigh more where there is none.
        unknown = 1 - earlier["known"].features["compared"] if "known" in earlier else 1
        features["nearness_if_unknown"] = features["nearness"] * unknown
        assert found.outlier is not None
        outlier = found.outlier & ~supported(earlier, "experts", "known", "sound")
        return replace(
            found, features=features, supports=found.supports & (copied < 0.5), contradiction=None, outlier=outlier
        )

    def candidates(self, asked: Assignments) -> csr_array:
        return self.context.artists.others(asked.credit, asked.field).shares


def artist_rules(context: Context, about: Mask | None) -> Iterator[Rule]:
    """A tag on another of the artist's albums leads to the same tag. The commonest first; `about` picks tags."""
    table, counts = context.table, context.artists
    holds, width = counts.artist_holds, len(table)
    voters = counts.voters[entry_rows(holds), table.field[holds.indices]]
    albums, tagged = totals(holds.indices, holds.data, width), counts.has_field.sum(axis=0)
    holding = totals(holds.indices, voters - (holds.data == 1), width).astype(int)
    agreeing = totals(holds.indices, holds.data * (holds.data > 1), width).astype(int)
    chosen = np.flatnonzero((agreeing >= FEWEST_ALBUMS) & (True if about is None else about))
    for tag in chosen[np.argsort(-agreeing[chosen], kind="stable")].tolist():
        name, both, given = labelled(table.keys[tag], table.names[tag]), int(agreeing[tag]), int(holding[tag])
        total = float(tagged[table.field[tag]])
        shares = both / total, both / given, both / given * total / float(albums[tag])
        yield Rule((f"{name} on the artist's other albums",), (name,), *shares, given, both)
