"""Turns a ranking into honest probabilities, by estimating how common a kind of error is in this library.

The library is a mixture of right tags and wrong ones. Where planted errors score, it shows
`planted * (prevalence + exp(-slope * score - shift))` claims, and its expert albums show only the second term.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...ragged import Floats

# Each unknown's grid, and its prior mean and deviation.
LOG_PREVALENCES = np.linspace(np.log(2e-4), np.log(0.25), 30)
SCARCE, RIFE = (np.log(0.002), 1.2), (np.log(0.06), 0.6)
SLOPES, USUAL_SLOPE = np.linspace(0.7, 2.4, 18), (1.5, 0.35)
SHIFTS, USUAL_SHIFT = np.linspace(-1.5, 1.5, 21), (0.0, 0.4)
STANDS_OUT, SATURATED_SLOPE = 1.5, 1.25
"""Where four in five planted errors score this high, the library's own errors have flattened the top of the fit,
and the true slope is at least this steep."""
BANDS = 1 - np.array([0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.22, 0.15, 0.1, 0.06, 0.03])


@dataclass(frozen=True)
class Sample:
    scores: Floats
    """Of every claim on the sample's albums."""
    albums: float

    def count(self, low: float, high: float) -> int:
        return int(np.count_nonzero((self.scores >= low) & (self.scores < high)))


@dataclass(frozen=True)
class Calibration:
    prevalence: float
    """The share of albums that have this kind of error."""
    slope: float
    shift: float


def bell(grid: Floats, mean: float, deviation: float) -> Floats:
    density: Floats = np.exp(-(((grid - mean) / deviation) ** 2) / 2) / deviation
    return density


def calibrate(
    planted: Sample, unmarked: Sample, experts: Sample, others: Sequence[tuple[float, Sample]], usual: float
) -> Calibration:
    """The posterior mean over a grid.

    A planted sample holds only its wrong claims. `others` are the other kinds of error with their prevalences,
    which account for some of the high scores. `usual` is the share of libraries in which this kind is rife.
    """
    grids = np.meshgrid(LOG_PREVALENCES, SLOPES, SHIFTS, indexing="ij", sparse=True)
    scarce, rife = (bell(grids[0], *mode) for mode in (SCARCE, RIFE))
    belief = np.log(((1 - usual) * scarce + usual * rife) * bell(grids[1], *USUAL_SLOPE) * bell(grids[2], *USUAL_SHIFT))
    prevalence, slope, shift = np.exp(grids[0]), grids[1], grids[2]
    edges = np.unique(np.quantile(planted.scores, BANDS)) - 1e-4 if len(planted.scores) else np.zeros(0)
    for low, high in zip(edges, [*edges[1:], np.inf], strict=False):
        inside = planted.scores[(planted.scores >= low) & (planted.scores < high)]
        if not len(inside):
            continue
        mass = len(inside) / planted.albums
        right = np.exp(-slope[..., None] * np.quantile(inside, [0.1, 0.3, 0.5, 0.7, 0.9])).mean(axis=-1) * np.exp(
            -shift
        )
        explained = sum(share * other.count(low, high) / other.albums for share, other in others) / mass
        for sample, rate in ((unmarked, prevalence + explained + right), (experts, right)):
            belief = belief + sample.count(low, high) * np.log(rate) - sample.albums * mass * rate
    if len(edges) and edges[0] > STANDS_OUT:
        belief = np.where(slope >= SATURATED_SLOPE, belief, -np.inf)
    weights = np.exp(belief - np.max(belief))
    return Calibration(*(float((weights * grid).sum() / weights.sum()) for grid in (prevalence, slope, shift)))
