"""What the paper's ten classifiers share: scaling, size limits and base learners."""

from abc import abstractmethod
from typing import Protocol, Self

import numpy as np

from ..errors import UserError
from .base import MOST_TAGS, MOST_TRACKS, Bools, Classifier, Floats, Ints, Prediction

ABSENT = -1
"""Marks a track that takes no part in a problem, and the answer of a problem with no tracks."""

_TRACKS_AT_ONCE = 1000


class Panel(Protocol):
    """Many single-label models, learned at once from the same tracks."""

    def __init__(self, features: Floats, targets: Ints) -> None:
        """Learn one model from each row of `targets`: a class from 0 up, or ABSENT, a track."""

    def decide(self, features: Floats) -> Ints:
        """Return each model's class for each track, as models by tracks."""


class PaperClassifier(Classifier):
    """A classifier that sees each feature scaled to 0..1, as in Mulan and Weka."""

    def fit(self, features: Floats, labels: Bools, groups: Ints | None = None) -> Self:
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
        self._learn(self._scale(features), labels)
        return self

    def predict(self, features: Floats) -> Prediction:
        shape = len(features), self._tags
        whole = Prediction(np.empty(shape), np.empty(shape, bool))
        for start in range(0, len(features), _TRACKS_AT_ONCE):
            block = slice(start, start + _TRACKS_AT_ONCE)
            part = self._answer(self._scale(features[block]))
            whole.scores[block], whole.chosen[block] = part.scores, part.chosen
        return whole

    def _scale(self, features: Floats) -> Floats:
        scaled: Floats = (features - self._lowest) / self._span
        return scaled

    @abstractmethod
    def _learn(self, features: Floats, labels: Bools) -> None:
        """Fit to scaled features."""

    @abstractmethod
    def _answer(self, features: Floats) -> Prediction:
        """Predict for a block of scaled features."""
