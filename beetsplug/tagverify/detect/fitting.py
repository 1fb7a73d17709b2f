"""The two fits of the model: a logistic regression, and the prevalence that turns its ranking into probabilities."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Mask, logistic
from ..catalog import FOLDS

STEPS = 25
CLOSE_ENOUGH = 0.005
"""Fitting stops when a step would take less than this share off the loss."""

# The grid of each unknown, and the mean and deviation of its prior. An error is either rare or common.
LOG_PREVALENCES, RARE, COMMON = np.linspace(np.log(2e-4), np.log(0.25), 30), (np.log(0.002), 1.2), (np.log(0.06), 0.6)
SLOPES, USUAL_SLOPE = np.linspace(0.7, 2.4, 18), (1.1, 0.15)
SHIFTS, USUAL_SHIFT = np.linspace(-1.5, 1.5, 21), (0.0, 0.4)
BANDS = (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.78, 0.85, 0.9, 0.94, 0.97)
"""Quantiles of the planted errors' scores. The real tags are counted between them."""


@dataclass(frozen=True)
class Examples:
    features: Floats
    labels: Mask
    weights: Floats

    def take(self, rows: Ints | Mask) -> Examples:
        return Examples(self.features[rows], self.labels[rows], self.weights[rows])


@dataclass(frozen=True)
class Regression:
    """Minimises the weighted log loss plus `penalty * (coefficients - prior) ** 2 / 2`.

    scikit-learn's has no prior, and takes 0.7 s to import.
    """

    prior: Floats
    penalty: Floats
    offset: float = 0
    """Added to every logit, to undo the balance of a sample."""

    def logits(self, examples: Examples, coefficients: Floats) -> Floats:
        logits: Floats = examples.features @ coefficients.astype(examples.features.dtype) + self.offset
        return logits

    def loss(self, examples: Examples, coefficients: Floats) -> float:
        logits = self.logits(examples, coefficients)
        log_loss = examples.weights @ (np.logaddexp(0, logits) - examples.labels * logits)
        return float(log_loss + self.penalty @ (coefficients - self.prior) ** 2 / 2)

    def derivatives(self, examples: Examples, coefficients: Floats) -> tuple[Floats, Floats]:
        """The gradient and the Hessian of the log loss."""
        chances, kind = logistic(self.logits(examples, coefficients)), examples.features.dtype
        scaled = examples.features * np.sqrt(examples.weights * chances * (1 - chances)).astype(kind)[:, None]
        return (examples.weights * (chances - examples.labels)).astype(kind) @ examples.features, scaled.T @ scaled

    def newton_step(self, coefficients: Floats, gradient: Floats, hessian: Floats) -> tuple[Floats, float]:
        """The step to subtract, and about twice what it takes off the loss."""
        gradient = gradient + self.penalty * (coefficients - self.prior)
        step = np.linalg.solve(hessian + np.diag(self.penalty), gradient)
        return step, float(step @ gradient)

    def fit(self, examples: Examples, start: Floats | None = None) -> Floats:
        coefficients = self.prior if start is None else start
        lowest = self.loss(examples, coefficients)
        for _ in range(STEPS):
            step, gain = self.newton_step(coefficients, *self.derivatives(examples, coefficients))
            while (trial := self.loss(examples, coefficients - step)) > lowest and np.abs(step).max() > 1e-4:
                step /= 2
            coefficients, lowest = coefficients - step, trial
            if gain < max(CLOSE_ENOUGH * lowest, 0.01):
                break
        return coefficients

    def without_each_fold(self, examples: Examples, folds: Ints, fitted: Floats) -> Floats:
        """Folds by coefficients: one Newton step from `fitted`, without that fold's examples."""
        parts = [self.derivatives(examples.take(folds == fold), fitted) for fold in range(FOLDS)]
        gradient, hessian = (np.sum(terms, axis=0, dtype=float) for terms in zip(*parts, strict=True))
        return np.array([fitted - self.newton_step(fitted, gradient - g, hessian - h)[0] for g, h in parts])


class ScoredTags(NamedTuple):
    """Every tag of a field on some albums."""

    scores: Floats
    expert: Mask
    explained: Floats
    """The probability that it is an error of another kind."""
    unmarked_albums: int
    expert_albums: int


class Prevalence(NamedTuple):
    prevalence: float
    """The share of albums that have this kind of error."""
    slope: float
    shift: float


def normal(grid: Floats, mean: float, deviation: float) -> Floats:
    density: Floats = np.exp(-(((grid - mean) / deviation) ** 2) / 2) / deviation
    return density


def calibrate(planted: Floats, albums_tried: int, real: ScoredTags, common: float) -> Prevalence:
    """How common a kind of error is in this library, as the posterior mean over a grid.

    The library is a mixture of right tags and wrong ones. Where planted errors score, it shows
    `planted * (prevalence + exp(-slope * score - shift))` tags, and its expert albums show only the second term.

    `planted` are the scores of the errors that could be planted on `albums_tried` albums. `common` is the prior
    probability that this kind of error is common.
    """
    logs, slope, shift = np.meshgrid(LOG_PREVALENCES, SLOPES, SHIFTS, indexing="ij", sparse=True)
    prior = (1 - common) * normal(logs, *RARE) + common * normal(logs, *COMMON)
    posterior, prevalence = np.log(prior * normal(slope, *USUAL_SLOPE) * normal(shift, *USUAL_SHIFT)), np.exp(logs)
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
            posterior = posterior + np.count_nonzero(band & among) * np.log(rate) - albums * mass * rate
    weights = np.exp(posterior - posterior.max())
    return Prevalence(*(float((weights * grid).sum() / weights.sum()) for grid in (prevalence, slope, shift)))
