"""Logistic regression drawn towards given weights, which scikit-learn's cannot be."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..catalog import FOLDS
from ..classifiers.calibration import logistic
from ..ragged import Floats, Ints, Mask

STEPS = 25
CLOSE_ENOUGH = 0.005
"""Fitting stops when a step would take less than this share off the loss."""


@dataclass(frozen=True)
class Examples:
    features: Floats
    labels: Mask
    weights: Floats

    def take(self, rows: Ints | Mask) -> Examples:
        return Examples(self.features[rows], self.labels[rows], self.weights[rows])


@dataclass(frozen=True)
class Regression:
    """Minimises the weighted log loss plus `penalty * (coefficients - prior) ** 2 / 2`."""

    prior: Floats
    penalty: Floats
    offset: float = 0
    """Added to every logit, to undo the balance of a sample."""

    def logits(self, examples: Examples, coefficients: Floats) -> Floats:
        logits: Floats = examples.features @ coefficients.astype(examples.features.dtype) + self.offset
        return logits

    def loss(self, examples: Examples, coefficients: Floats) -> float:
        logits = self.logits(examples, coefficients)
        surprise = examples.weights @ (np.logaddexp(0, logits) - examples.labels * logits)
        return float(surprise + self.penalty @ (coefficients - self.prior) ** 2 / 2)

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
