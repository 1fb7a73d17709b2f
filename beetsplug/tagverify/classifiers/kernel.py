"""Kernel ridge regression for many tags at once, with one model for each fold held out. Needs numpy alone.

The kernel is exp(-distance). It is taken to a sample of the tracks, the landmarks (Nyström's method), so
time and memory grow in step with the tracks. With every track a landmark, the regression is exact.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..ragged import batches
from .base import Bools, Floats, Ints

UNSEEN = -1
"""The fold of a track whose artist no model has learned from."""

PENALTIES = (0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0)
MOST_DEVIATIONS = 4
TRACKS_AT_ONCE = 2048
_JITTER = 1e-4


class Scores(NamedTuple):
    values: Floats
    """Tracks by tags."""
    nearest: Floats
    """How far each track is from the nearest landmark."""


def batches_of(chosen: Bools) -> list[Ints]:
    return batches(np.flatnonzero(chosen), TRACKS_AT_ONCE)


@dataclass(frozen=True)
class Space:
    """Features scaled so that two tracks are typically 1 apart."""

    centre: Floats
    spread: Floats
    landmarks: Floats

    @classmethod
    def fit(cls, features: Floats, landmarks: Ints) -> Space:
        """`landmarks` are rows of `features`."""
        centre, spread = features.mean(axis=0, dtype=float), features.std(axis=0, dtype=float)
        # A feature that varies by rounding error alone is left out.
        spread[spread <= 1e-6 * np.abs(centre)] = np.inf
        return cls(centre, spread, _placed(features[landmarks], centre, spread))

    def distances(self, features: Floats) -> Floats:
        """Tracks by landmarks."""
        return _between(_placed(features, self.centre, self.spread), self.landmarks)


def _placed(features: Floats, centre: Floats, spread: Floats) -> Floats:
    scores = ((features - centre) / spread).clip(-MOST_DEVIATIONS, MOST_DEVIATIONS)
    placed: Floats = (scores / np.sqrt(2 * max(np.isfinite(spread).sum(), 1))).astype(np.float32)
    return placed


def _between(points: Floats, others: Floats) -> Floats:
    squares = points @ (-2 * others.T)
    squares += np.vecdot(points, points)[:, None]
    squares += np.vecdot(others, others)
    distances: Floats = np.sqrt(squares.clip(0, out=squares), out=squares)
    return distances


def _kernel(distances: Floats) -> Floats:
    """The constant gives each tag a bias."""
    return 1 + np.exp(-distances)


@dataclass(frozen=True)
class Ridge:
    space: Space
    weights: Floats
    """Folds by landmarks by tags. Each fold's weights were learned without that fold's labels."""

    @classmethod
    def fit(cls, space: Space, features: Floats, labels: Bools, folds: Ints, votes: Floats) -> Ridge:
        """`votes` weighs the tracks. The penalty is the one that best predicts the folds held out."""
        landmarks = space.landmarks.astype(float)
        penalised = _kernel(_between(landmarks, landmarks)) + _JITTER * np.eye(len(landmarks))
        whiten = np.linalg.inv(np.linalg.cholesky(penalised)).T.astype(np.float32)
        grams = np.zeros((folds.max() + 1, len(whiten), len(whiten)))
        targets = np.zeros((len(grams), len(whiten), labels.shape[1]))
        for fold in range(len(grams)):
            for rows in batches_of(folds == fold):
                roots = np.sqrt(votes[rows], dtype=np.float32)[:, None]
                inputs = (_kernel(space.distances(features[rows])) @ whiten * roots).astype(float)
                grams[fold] += inputs.T @ inputs
                targets[fold] += inputs.T @ (labels[rows] * roots)
        return cls(space, whiten @ _best_solutions(grams, targets).astype(np.float32))

    def judge(self, features: Floats, folds: Ints) -> Scores:
        """Each track by the weights that held out its fold; by their mean, if no fold was its own."""
        values = np.empty((len(features), self.weights.shape[2]), np.float32)
        nearest = np.empty(len(features), np.float32)
        for fold in np.unique(folds):
            weights = self.weights[fold] if 0 <= fold < len(self.weights) else self.weights.mean(axis=0)
            for rows in batches_of(folds == fold):
                distances = self.space.distances(features[rows])
                values[rows], nearest[rows] = _kernel(distances) @ weights, distances.min(axis=1)
        return Scores(values, nearest)


def _best_solutions(grams: Floats, targets: Floats) -> Floats:
    """Walks along `PENALTIES` for as long as the squared error on the folds held out falls."""
    all_grams, all_targets = grams.sum(axis=0), targets.sum(axis=0)

    def attempt(step: int) -> tuple[float, Floats]:
        penalised = all_grams + PENALTIES[step] * np.eye(len(all_grams))
        solutions, error = np.empty_like(targets), 0.0
        for fold, (gram, target) in enumerate(zip(grams, targets, strict=True)):
            solutions[fold] = np.linalg.solve(penalised - gram, all_targets - target)
            error += np.vdot(solutions[fold], gram @ solutions[fold] - 2 * target)
        return error, solutions

    best = start = PENALTIES.index(0.3)
    least, solutions = attempt(start)
    for direction in (1, -1):
        while 0 <= best + direction < len(PENALTIES):
            error, tried = attempt(best + direction)
            if error >= least:
                break
            best, least, solutions = best + direction, error, tried
        if best != start:
            break
    return solutions


def artist_votes(artists: Ints) -> Floats:
    """An artist's tracks are much alike, so a hundred of them count as ten."""
    _, codes, sizes = np.unique(artists, return_inverse=True, return_counts=True)
    votes: Floats = sizes[codes] ** -0.5
    return votes


def sample(votes: Floats, size: int, seed: int = 0, ids: Ints | None = None) -> Ints:
    """Up to `size` rows in ascending order, drawn in proportion to their votes.

    Each of `ids` always draws the same lot, so the sample changes little when other rows come and go.
    """
    ids = np.arange(len(votes)) if ids is None else ids
    lots = np.random.default_rng(seed).exponential(size=ids.max(initial=0) + 1)[ids] / votes
    return np.sort(np.argsort(lots)[:size])
