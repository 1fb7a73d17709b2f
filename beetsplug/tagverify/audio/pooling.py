"""Draws a track's scores towards those of its album or its artist, as far as that helps on the examples."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..ragged import Floats, Ints
from .examples import Examples

SHARES = (0.0, 0.25, 0.5, 0.75, 0.9)
USUAL_PULLS = 0.9


class Pooling(NamedTuple):
    share: float
    """How much of the way to the group's mean a track is drawn. Genres go by album; moods seldom do."""
    limit: float
    """The longest way that counts, so that a track quite unlike its group is judged on its own."""

    @classmethod
    def fit(cls, scores: Floats, groups: Ints, examples: Examples) -> Pooling:
        lengths = np.linalg.norm(pulls(scores, groups), axis=1)
        limit = float(np.quantile(lengths[lengths > 0], USUAL_PULLS)) if lengths.any() else 0.0
        whole = cls(1, limit)(scores, groups) - scores
        return cls(max(SHARES, key=lambda share: explained(scores + share * whole, examples)), limit)

    def __call__(self, scores: Floats, groups: Ints) -> Floats:
        pull = pulls(scores, groups)
        lengths = np.linalg.norm(pull, axis=1, keepdims=True)
        pooled: Floats = scores + self.share * pull * np.minimum(self.limit / (lengths + 1e-9), 1)
        return pooled


def pulls(scores: Floats, groups: Ints) -> Floats:
    """From each track's scores to its group's mean."""
    _, codes, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    sums = np.zeros((len(sizes), scores.shape[1]), scores.dtype)
    np.add.at(sums, codes, scores)
    ways: Floats = (sums / sizes[:, None].astype(scores.dtype))[codes] - scores
    return ways


def explained(scores: Floats, examples: Examples) -> float:
    """How much of the labels' variance a rising straight line through each tag's scores accounts for."""
    votes = examples.votes
    centred = scores - votes @ scores / votes.sum()
    return float(np.sum((votes @ (centred * examples.labels)).clip(0) ** 2 / (votes @ centred**2 + 1e-12)))
