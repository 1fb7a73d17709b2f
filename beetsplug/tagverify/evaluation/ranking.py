"""The paper's comparison of classifiers: paired t-tests, summed into one order."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean, stdev

import numpy as np
from scipy.stats import ttest_rel

from .measures import MEASURES

SIGNIFICANCE = 0.05
_ROUNDING = 1e-12

Folds = Sequence[Mapping[str, float]]
"""One classifier's measures on each of two or more folds."""


@dataclass(frozen=True)
class Standing:
    """How one classifier did. Each mapping is by measure."""

    classifier: str
    means: Mapping[str, float]
    deviations: Mapping[str, float]
    beats: Mapping[str, Sequence[str]]
    """The classifiers that it is significantly better than."""
    score: int
    """Its significant wins less its significant losses, over all measures."""


def total_order(results: Mapping[str, Folds]) -> list[Standing]:
    """Rank classifiers that ran on the same folds, best first; average precision breaks ties."""
    beats: dict[str, dict[str, list[str]]] = {name: {each.name: [] for each in MEASURES} for name in results}
    scores = dict.fromkeys(results, 0)
    for each in MEASURES:
        values = {name: [fold[each.name] for fold in folds] for name, folds in results.items()}
        for pair in combinations(results, 2):
            if differ(values[pair[0]], values[pair[1]]):
                winner, loser = sorted(pair, key=lambda name: fmean(values[name]), reverse=each.higher_is_better)
                beats[winner][each.name].append(loser)
                scores[winner] += 1
                scores[loser] -= 1
    standings = [
        Standing(
            name,
            {each.name: fmean(fold[each.name] for fold in folds) for each in MEASURES},
            {each.name: stdev(fold[each.name] for fold in folds) for each in MEASURES},
            beats[name],
            scores[name],
        )
        for name, folds in results.items()
    ]
    return sorted(standings, key=lambda standing: (-standing.score, -standing.means["average_precision"]))


def differ(first: Sequence[float], second: Sequence[float]) -> bool:
    """A two-tailed paired t-test."""
    gaps = np.subtract(first, second)
    if np.ptp(gaps) < _ROUNDING:  # The same gap in every fold leaves t without a denominator.
        return bool(abs(gaps[0]) > _ROUNDING)
    return bool(ttest_rel(first, second).pvalue < SIGNIFICANCE)
