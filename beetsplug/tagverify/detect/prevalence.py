"""Turns a ranking into probabilities, by estimating how common a kind of error is in this library.

The library is a mixture of right tags and wrong ones. Where planted errors score, it shows
`planted * (prevalence + exp(-slope * score - shift))` tags, and its expert albums show only the second term.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..ragged import Floats, Mask

# The grid of each unknown, and the mean and deviation of its prior. An error is either scarce or rife.
LOG_PREVALENCES, SCARCE, RIFE = np.linspace(np.log(2e-4), np.log(0.25), 30), (np.log(0.002), 1.2), (np.log(0.06), 0.6)
SLOPES, USUAL_SLOPE = np.linspace(0.7, 2.4, 18), (1.1, 0.15)
SHIFTS, USUAL_SHIFT = np.linspace(-1.5, 1.5, 21), (0.0, 0.4)
BANDS = (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.78, 0.85, 0.9, 0.94, 0.97)
"""Quantiles of the planted errors' scores. The real tags are counted between them."""


class Sample(NamedTuple):
    """Every tag of a field on some albums."""

    scores: Floats
    expert: Mask
    explained: Floats
    """The probability that it is an error of another kind."""
    unmarked_albums: int
    expert_albums: int


class Calibration(NamedTuple):
    prevalence: float
    """The share of albums that have this kind of error."""
    slope: float
    shift: float


def normal(grid: Floats, mean: float, deviation: float) -> Floats:
    density: Floats = np.exp(-(((grid - mean) / deviation) ** 2) / 2) / deviation
    return density


def calibrate(planted: Floats, albums_tried: int, real: Sample, rife: float) -> Calibration:
    """The posterior mean over a grid.

    `planted` are the scores of the errors that could be planted on `albums_tried` albums. `rife` is the prior
    probability that this kind of error is common.
    """
    logs, slope, shift = np.meshgrid(LOG_PREVALENCES, SLOPES, SHIFTS, indexing="ij", sparse=True)
    prior = (1 - rife) * normal(logs, *SCARCE) + rife * normal(logs, *RIFE)
    belief, prevalence = np.log(prior * normal(slope, *USUAL_SLOPE) * normal(shift, *USUAL_SHIFT)), np.exp(logs)
    edges = np.unique(np.quantile(planted, BANDS)) - 1e-4
    for low, high in zip(edges, [*edges[1:], np.inf], strict=True):
        if not len(inside := planted[(planted >= low) & (planted < high)].clip(-30, 30)):
            continue
        mass, band = len(inside) / albums_tried, (real.scores >= low) & (real.scores < high)
        right = np.exp(-slope[..., None] * np.quantile(inside, [0.1, 0.3, 0.5, 0.7, 0.9])).mean(axis=-1) / np.exp(shift)
        explained = real.explained[band & ~real.expert].sum() / max(real.unmarked_albums, 1) / mass
        for among, albums, rate in (
            (~real.expert, real.unmarked_albums, prevalence + explained + right),
            (real.expert, real.expert_albums, right),
        ):
            belief = belief + np.count_nonzero(band & among) * np.log(rate) - albums * mass * rate
    weights = np.exp(belief - belief.max())
    return Calibration(*(float((weights * grid).sum() / weights.sum()) for grid in (prevalence, slope, shift)))
