"""Shared by the sources that compare a tag with other tags: those of other albums, other tracks, or a reference."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from ...arrays import Floats, Ints, Mask
from ..assignments import Assignments
from ..context import BROADER, NEAR, PLAINLY_FAR, Context
from ..sparse import entry_rows, lookup, row_maxima, row_sums
from ..statistics import Others
from .base import Evidence

SLIGHT_SHARE = 0.15
PLAIN = 0.8
"""A contradiction of this strength is plain to anyone."""
UNANIMOUS = 3
"""So many voters that all agree make a habit."""


@dataclass(frozen=True)
class Nearness:
    """Of each row's genre to a set of weighted genres. Occasions and values with no place are left out."""

    compared: Mask
    greatest: Floats
    nearest: Ints
    mean: Floats
    """The weighted root mean square."""
    covered: Floats
    """The share of the weight that is on this genre, its subgenres and its near synonyms."""

    @classmethod
    def of(cls, context: Context, asked: Assignments, others: csr_array) -> Nearness:
        similarity, rows = context.similarity, entry_rows(others)
        folds = context.table.credits.fold[asked.credit]
        styles = similarity.is_style[folds, asked.tag][rows] & similarity.is_style[folds[rows], others.indices]
        near = np.zeros(others.nnz, np.float32)
        if styles.any():
            near[styles] = similarity.nearness(folds[rows[styles]], asked.tag[rows[styles]], others.indices[styles])
        total = row_sums(others, others.data * styles)
        weights = others.data * styles / total.clip(1e-9)[rows]
        mean, covered = np.sqrt(row_sums(others, weights * near**2)), row_sums(others, weights * (near >= BROADER))
        return cls(total > 0, *row_maxima(others, near), mean, covered)

    def features(self, weight: Floats | float = 1) -> dict[str, Floats]:
        """The logs are 0 for a genre that is just near."""
        logs = {"nearest": self.greatest, "nearness": self.mean}
        features = {name: np.log((near + 0.05) / (NEAR + 0.05)) for name, near in logs.items()}
        features["covered"] = np.sqrt(self.covered)
        return {name: weight * self.compared * values for name, values in features.items()}

    @property
    def far(self) -> Mask:
        """It is not near the genres as a whole, and next to none of them is a kind of it."""
        return self.compared & (self.mean < NEAR) & (self.covered < SLIGHT_SHARE)

    @property
    def near(self) -> Mask:
        return self.compared & ~self.far

    @property
    def contradiction(self) -> Floats:
        """1 for a genre that is plainly far, falling to 0 where it is near."""
        return np.where(self.far, (NEAR - self.mean) / (NEAR - PLAINLY_FAR), 0).clip(0, 1)


def vote_evidence(
    context: Context, asked: Assignments, others: Others, agreeing: Floats, votes: Floats, voter: tuple[str, str]
) -> Evidence:
    """`agreeing` of the voters hold the row's tag, and give it these `votes`.

    `voter` is how to speak of one of them, and of several.
    """
    table, shares, voters = context.table, others.shares, others.voters
    rows, folds = entry_rows(shares), table.credits.fold[asked.credit]
    nearness, certainty = Nearness.of(context, asked, shares), voters / (voters + 1)
    different = shares.indices != asked.tag[rows]
    lacking = different & (table.field[shares.indices] == asked.field)
    lacking[lacking] = lookup(asked.beside, rows[lacking], shares.indices[lacking]) == 0
    rival_share, rival = row_maxima(shares, shares.data * lacking * ~context.similarity.occasion[shares.indices])
    rivals = lookup(others.counts, np.arange(len(asked)), rival) * (rival >= 0)

    given, wanted = context.column[shares.indices], context.column[asked.tag][rows]
    common, lifts = (given >= 0) & (wanted >= 0), np.ones(shares.nnz, np.float32)
    lifts[common] = context.statistics.siblings[folds[rows[common]], given[common], wanted[common]]
    weights = shares.data * different
    company = np.log((row_sums(shares, weights * lifts) + 0.1) / (row_sums(shares, weights) + 0.1))

    share, rate = votes / (voters + 0.5), context.rate[folds, asked.tag]
    features = {
        # The share of the voters that hold the tag, and how that compares with the whole library.
        "share": share,
        "lift": np.log((votes / rate + 0.5) / (voters + 0.5)),
        "firm_lift": np.log((votes / rate + 5) / (voters + 5)),
        "voters": np.log1p(voters),
        "unseen": (agreeing == 0) * np.log1p(voters),
        # The share that hold the commonest tag which these tracks lack.
        "rival": rival_share,
        # How often, in this library, an artist with the voters' other tags has this one too.
        "company": company,
        **nearness.features(certainty),
    }
    outvoted = (voters > 0) & ((share < SLIGHT_SHARE) | (share < rival_share / 3))
    if asked.field == table.genre_field:
        # Values with no place among the genres contradict each other only if the library is familiar with both.
        familiar = (context.familiar[folds, rival] & (rival >= 0)) & ~nearness.compared
        outvoted &= nearness.far | familiar

    def describe(row: int, against: bool) -> str:
        tag, total, count = table.names[asked.tag[row]], int(voters[row]), int(agreeing[row])
        whom = voter[total > 1].format(f"{total:,}")
        if not against:
            if count:
                return f"{whom} is {tag} too" if total == 1 else f"it is also on {count:,} of {whom}"
            return f"it is near {table.names[nearness.nearest[row]]}, which is on {'some of ' * (total > 1)}{whom}"
        if 2 * rivals[row] >= total:
            return some_of(int(rivals[row]), total, whom, table.names[rival[row]])
        return "only " * (count > 0) + some_of(count, total, whom, tag)

    unanimous = np.where((rivals >= np.maximum(voters, UNANIMOUS)) & (agreeing == 0), rival, -1)
    alone = asked.beside @ (table.field == asked.field) == 0
    outlier = (unanimous >= 0) & alone & (~nearness.compared | (nearness.contradiction >= PLAIN))
    supports = ((agreeing > 0) | nearness.near) & ~outvoted
    return Evidence(features, supports, outvoted, describe, nearness.contradiction * outvoted, outlier, unanimous)


def some_of(count: int, total: int, whom: str, tag: str) -> str:
    if total == 1:
        return f"{whom} is {'' if count else 'not '}{tag}"
    return f"{f'{count:,}' if count else 'none'} of {whom} {'are' if count > 1 else 'is'} {tag}"
