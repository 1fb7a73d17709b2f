"""Multi-label k nearest neighbours (Zhang and Zhou 2007)."""

import numpy as np

from .base import Bools, Floats, Prediction
from .neighbours import Neighbours
from .paper import PaperClassifier

SMOOTHING = 1.0


class MlKnn(PaperClassifier):
    """Bayes' rule, from the number of neighbours that hold a tag to the track holding it."""

    def _learn(self, features: Floats, labels: Bools) -> None:
        self._neighbours = Neighbours(features, labels)
        tracks, tags = labels.shape
        # Indexed by whether the track holds the tag, the neighbours that do, and the tag.
        seen = np.full((2, self._neighbours.size + 1, tags), SMOOTHING)
        np.add.at(seen, (labels.astype(int), self._neighbours.count(), np.arange(tags)), 1)
        without, given = seen / seen.sum(axis=1, keepdims=True)
        prior = (SMOOTHING + labels.sum(axis=0)) / (2 * SMOOTHING + tracks)
        self._posterior = prior * given / (prior * given + (1 - prior) * without)

    def _answer(self, features: Floats) -> Prediction:
        scores = np.take_along_axis(self._posterior, self._neighbours.count(features), axis=0)
        return Prediction(scores, scores > 0.5)
