"""Kernel ridge regression for many tags at once, with one model for each fold held out. Needs numpy alone.

The kernel is exp(-distance). It is taken to a sample of the tracks, the landmarks (Nyström's method), so
time and memory grow in step with the tracks. With every track a landmark, the regression is exact.
With scikit-learn's `Nystroem` and `Ridge`, 5,000 tracks take twice as long, and its import adds a second.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints, Mask, batches, logistic, logit

UNSEEN = -1
"""The fold of a track whose artist no model has learned from."""

PENALTIES = (0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0)
MOST_DEVIATIONS = 4
TRACKS_AT_ONCE = 2048
_JITTER = 1e-4

SURE = 0.7
"""The probability from which a tag is proposed."""

# A tag with few examples takes its slope from the others. These are precisions of normal priors.
SHARED_SLOPE_PRIOR = 0.05
OWN_SLOPE_PRIOR = 1.0
NEWTON_STEPS = 12

MOST_TRACKS = 5000
"""For the paper's classifiers, whose SVMs hold the product of every two tracks: 200 MB at this size."""
MOST_TAGS = 200
"""CLR learns a model for every two tags: about 20,000 at this size."""


def batches_of(chosen: Mask) -> list[Ints]:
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
        return cls(centre, spread, _scaled(features[landmarks], centre, spread))

    def distances(self, features: Floats) -> Floats:
        """Tracks by landmarks."""
        return _between(_scaled(features, self.centre, self.spread), self.landmarks)


def _scaled(features: Floats, centre: Floats, spread: Floats) -> Floats:
    scores = ((features - centre) / spread).clip(-MOST_DEVIATIONS, MOST_DEVIATIONS)
    scaled: Floats = (scores / np.sqrt(2 * max(np.isfinite(spread).sum(), 1))).astype(np.float32)
    return scaled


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
    def fit(cls, space: Space, features: Floats, labels: Mask, folds: Ints, votes: Floats) -> Ridge:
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

    def judge(self, features: Floats, folds: Ints) -> tuple[Floats, Floats]:
        """The scores, as tracks by tags, and each track's distance from the nearest landmark.

        A track is scored by the weights that held out its fold, or by their mean if no fold was its own.
        """
        values = np.empty((len(features), self.weights.shape[2]), np.float32)
        nearest = np.empty(len(features), np.float32)
        for fold in np.unique(folds):
            weights = self.weights[fold] if 0 <= fold < len(self.weights) else self.weights.mean(axis=0)
            for rows in batches_of(folds == fold):
                distances = self.space.distances(features[rows])
                values[rows], nearest[rows] = _kernel(distances) @ weights, distances.min(axis=1)
        return values, nearest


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

    Each of `ids` always gets the same random number, so the sample changes little when other rows come and go.
    """
    ids = np.arange(len(votes)) if ids is None else ids
    draws = np.random.default_rng(seed).exponential(size=ids.max(initial=0) + 1)[ids] / votes
    return np.sort(np.argsort(draws)[:size])


@dataclass(frozen=True)
class Calibration:
    """Turns scores into probabilities: tags share evidence, and then each gets Platt's curve.

    The curves are fitted together. As one general logistic regression, 200 tags would need a table of gigabytes.
    """

    mixing: Floats
    """Tags by tags."""
    slopes: Floats
    offsets: Floats

    @classmethod
    def fit(cls, scores: Floats, labels: Mask, votes: Floats) -> Calibration:
        """The scores must come from models that had not seen those tracks."""
        rates = (votes @ labels + 0.5) / (votes.sum() + 1)
        mixing = _mixing(scores, labels, votes).astype(np.float32)
        scores = scores @ mixing
        centres = votes @ scores / votes.sum()
        # A rare tag's scores vary less. In these units, rare and common tags have much the same slope.
        units = np.sqrt(rates * (1 - rates))
        inputs = (scores - centres) / units
        slopes, offsets = np.zeros(len(rates)), logit(rates)
        for _ in range(NEWTON_STEPS):
            guesses = logistic(inputs * slopes + offsets)
            errors, curvature = guesses - labels, guesses * (1 - guesses)
            weighted = curvature * inputs
            flat, mixed, steep = votes @ curvature + 1e-3, votes @ weighted, votes @ (weighted * inputs)
            shift, tilt = votes @ errors, votes @ (errors * inputs)
            # Newton's step, with each offset solved for first, and then the slope that the tags share.
            precision = steep - mixed**2 / flat
            pull = precision * slopes - (tilt - shift * mixed / flat)
            share = OWN_SLOPE_PRIOR / (precision + OWN_SLOPE_PRIOR)
            shared = (share @ pull) / (share @ precision + SHARED_SLOPE_PRIOR)
            step = ((pull + OWN_SLOPE_PRIOR * shared) / (precision + OWN_SLOPE_PRIOR)).clip(0) - slopes
            step = step.clip(-1, 1)
            slopes, offsets = slopes + step, offsets - ((shift + mixed * step) / flat).clip(-2, 2)
        slopes /= units
        return cls(mixing, slopes.astype(np.float32), (offsets - slopes * centres).astype(np.float32))

    def __call__(self, scores: Floats) -> Floats:
        return logistic(scores @ self.mixing * self.slopes + self.offsets)


def _mixing(scores: Floats, labels: Mask, votes: Floats) -> Floats:
    """Scales each principal component of the labels by how well the scores predict it.

    Tags go together (calm with tender, against tense), and the sound tells more of some such groups than of others.
    """
    guessed, actual = ((t - votes @ t / votes.sum()) * np.sqrt(votes)[:, None] for t in (scores, labels))
    components = np.linalg.eigh(actual.T @ actual)[1]
    guessed, actual = guessed @ components, actual @ components
    gains = (guessed * actual).sum(axis=0).clip(0) / (np.square(guessed).sum(axis=0) + 1e-6)
    mixing: Floats = (components * gains) @ components.T
    return mixing
