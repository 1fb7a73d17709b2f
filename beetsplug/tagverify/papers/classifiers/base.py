"""The interface of every multi-label classifier, and what the paper's ten share: scaling, limits, base learners."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from ...arrays import Floats, Ints, Mask
from ...errors import UserError

LEAST_TRACKS = 20
LEAST_TAGS = 2
"""The least on which classifiers are compared."""

MOST_TRACKS = 5000
"""The SVMs hold the product of every two tracks: 200 MB at this size."""

MOST_TAGS = 200
"""CLR learns a model for every two tags: about 20,000 at this size."""

ABSENT = -1
"""Marks a track that takes no part in a problem, and the answer of a problem with no tracks."""

_TRACKS_AT_ONCE = 1000


@dataclass(frozen=True)
class Prediction:
    """A classifier's answer, as two tracks-by-tags tables."""

    scores: Floats
    """From 0 to 1, higher for a likelier tag. They rank; they need not be calibrated."""
    chosen: Mask
    """The classifier's own yes or no."""


class Classifier(ABC):
    """Learns tags from features. The same seed and data give the same answers."""

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed

    @abstractmethod
    def fit(self, features: Floats, labels: Mask, groups: Ints | None = None) -> Self:
        """Learn from finite, unscaled tracks-by-features and tracks-by-tags tables.

        A tag may be on every track or on none. `groups` numbers each track's
        artist, for classifiers that tune themselves on artists held out.
        """

    @abstractmethod
    def predict(self, features: Floats) -> Prediction:
        """Rank and choose the tags of each track."""


class BaseLearners(Protocol):
    """Many single-label models, learned at once from the same tracks."""

    def __init__(self, features: Floats, targets: Ints) -> None:
        """Learn one model from each row of `targets`: a class from 0 up, or ABSENT, a track."""

    def decide(self, features: Floats) -> Ints:
        """Return each model's class for each track, as models by tracks."""


class PaperClassifier(Classifier):
    """A classifier that sees each feature scaled to 0..1, as in Mulan and Weka."""

    def fit(self, features: Floats, labels: Mask, groups: Ints | None = None) -> Self:
        tracks, tags = labels.shape
        if not 2 <= tracks <= MOST_TRACKS or not 1 <= tags <= MOST_TAGS:
            raise UserError(
                f"The paper's classifiers learn from 2 to {MOST_TRACKS:,} tracks and 1 to "
                f"{MOST_TAGS} tags, not {tracks:,} and {tags:,}. The classifier `auto` takes more."
            )
        self._tags = tags
        self._lowest = features.min(axis=0).astype(float)
        span = features.max(axis=0) - self._lowest
        # A feature that never varied teaches nothing, so it stays 0 for new tracks too.
        self._span = np.where(span > 0, span, np.inf)
        self._fit(self._scale(features), labels)
        return self

    def predict(self, features: Floats) -> Prediction:
        shape = len(features), self._tags
        whole = Prediction(np.empty(shape), np.empty(shape, bool))
        for start in range(0, len(features), _TRACKS_AT_ONCE):
            block = slice(start, start + _TRACKS_AT_ONCE)
            part = self._predict(self._scale(features[block]))
            whole.scores[block], whole.chosen[block] = part.scores, part.chosen
        return whole

    def _scale(self, features: Floats) -> Floats:
        scaled: Floats = (features - self._lowest) / self._span
        return scaled

    @abstractmethod
    def _fit(self, features: Floats, labels: Mask) -> None:
        """Fit to scaled features."""

    @abstractmethod
    def _predict(self, features: Floats) -> Prediction:
        """Predict for a block of scaled features."""
