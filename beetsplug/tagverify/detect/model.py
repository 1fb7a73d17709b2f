"""The additive model of one field. It gives the odds that a tag is wrong, summed over the kinds of error.

For genres, one kind is the errors of real libraries, whose weights ship with the plugin. The other kinds are learned
from errors planted in the library, and count as far as the library shows such errors.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Mask, logistic
from ..catalog import FOLDS
from .assignments import Assignments
from .sources.base import AllEvidence, feature_matrix

QUANTILES = (0.01, 0.3, 0.7, 0.99)
"""Of each feature's values other than 0: its least, two knots, and its greatest."""
TRUE_ERROR_SHARE = 0.7
"""The rest of what looks like a planted error is an artist's real excursion."""
HIGHEST_PLANTED_ODDS = 12.0
"""A model of planted errors is too sure of albums that are unlike any that it has seen."""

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
class Spline:
    """Lets each feature bend at its knots, and holds it within the range that was seen."""

    bounds: Floats
    knot_features: Ints
    knots: Floats

    @classmethod
    def fit(cls, sample: Floats) -> Spline:
        bounds, knots = np.full((2, sample.shape[1]), [[-np.inf], [np.inf]], np.float32), []
        for number, column in enumerate(sample.T):
            if len(np.unique(values := column[column != 0])) > len(QUANTILES):
                low, *inner, high = np.quantile(values, QUANTILES)
                bounds[:, number] = min(low, 0), max(high, 0)
                knots += [(number, knot) for knot in np.unique(inner)]
        return cls(bounds, np.array([n for n, _ in knots], np.int64), np.array([k for _, k in knots], np.float32))

    def transform(self, features: Floats) -> Floats:
        """The features, then for each knot how far its feature is beyond it, away from 0."""
        features = features.clip(*self.bounds)
        return np.hstack([features, ((features[:, self.knot_features] - self.knots) * np.sign(self.knots)).clip(0)])


@dataclass(frozen=True)
class FieldModel:
    names: list[str]
    """The features of the planted kinds."""
    spline: Spline
    weights: Floats
    """Folds by planted kinds by the spline's columns."""
    real: dict[str, float]
    """The weights for real errors. Empty outside genres."""
    outlier_trust: dict[str, float]
    """By source, where its outliers are many: the factor on their least odds."""

    def predict(self, asked: Assignments, evidence: AllEvidence) -> tuple[Floats, dict[str, Floats]]:
        """By decision: the odds, and each source's term in the log-odds of the likeliest kind of error."""
        folds = asked.fold[asked.first_rows]
        columns = self.spline.transform(feature_matrix(asked, evidence, self.names))
        logits = logits_by_fold(columns, self.weights, folds)
        names = self.names + [self.names[number] for number in self.spline.knot_features]
        terms = source_terms(columns * self.weights[folds, logits.argmax(axis=1)], names)
        odds = saturated(TRUE_ERROR_SHARE * odds_of(logits).sum(axis=1), HIGHEST_PLANTED_ODDS)
        if not self.real:
            return odds, terms
        products = feature_matrix(asked, evidence, list(self.real)) * np.array(list(self.real.values()), np.float32)
        real_odds, real_terms = odds_of(products.sum(axis=1)), source_terms(products, list(self.real))
        for name in terms | real_terms:
            terms[name] = np.where(real_odds > odds, real_terms.get(name, 0), terms.get(name, 0))
        return odds + real_odds, terms


def source_terms(terms: Floats, names: Sequence[str]) -> dict[str, Floats]:
    """Sums the columns of each source."""
    sources = np.array([name.partition(".")[0] for name in names])
    return {source: terms @ (sources == source) for source in dict.fromkeys(sources.tolist())}


def odds_of(logits: Floats) -> Floats:
    odds: Floats = np.exp(logits.astype(float).clip(-30, 30))
    return odds


def saturated(odds: Floats, limit: float) -> Floats:
    """Odds in the same order, but below a limit."""
    lowered: Floats = odds * limit / (odds + limit)
    return lowered


def logits_by_fold(columns: Floats, weights: Floats, folds: Ints) -> Floats:
    """Rows by kinds: each row under the weights of its fold."""
    logits = columns @ weights.reshape(-1, weights.shape[-1]).T.astype(np.float32)
    own: Floats = logits.reshape(len(columns), *weights.shape[:-1])[np.arange(len(columns)), folds]
    return own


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
