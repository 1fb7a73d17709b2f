"""The default classifier: kernel ridge regression, tuned and calibrated on artists held out."""

from typing import Self

import numpy as np

from .base import Bools, Classifier, Floats, Ints, Prediction
from .calibration import Calibration
from .kernel import UNSEEN, Ridge, Space, artist_votes, sample

FOLDS = 10
LANDMARKS = 2000


class Auto(Classifier):
    """Its scores are probabilities, and it chooses the tags that are likely for their kind."""

    def fit(self, features: Floats, labels: Bools, groups: Ints | None = None) -> Self:
        artists = np.arange(len(features)) if groups is None else np.unique(groups, return_inverse=True)[1]
        if not artists.any():  # one artist cannot be held out, but its tracks can
            artists = np.arange(len(features))
        folds = np.random.default_rng(self.seed).permutation(artists.max() + 1)[artists] % FOLDS
        votes = artist_votes(artists)
        space = Space.fit(features, sample(votes, LANDMARKS, self.seed))
        self._ridge = Ridge.fit(space, features, labels, folds, votes)
        held_out = self._ridge.judge(features, folds).values
        self._calibration = Calibration.fit(held_out, labels, votes)
        self._thresholds = thresholds(self._calibration(held_out))
        return self

    def predict(self, features: Floats) -> Prediction:
        scores = self._ridge.judge(features, np.full(len(features), UNSEEN))
        probabilities = self._calibration(scores.values)
        return Prediction(probabilities, probabilities > self._thresholds)


def thresholds(probabilities: Floats) -> Floats:
    """For each tag, midway between the cut that makes fewest mistakes, 0.5, and the one with the best F1.

    For calibrated probabilities the latter is half the best F1 that they promise.
    """
    found = np.cumsum(-np.sort(-probabilities, axis=0), axis=0)
    best_f1 = np.max(2 * found / (found[-1] + np.arange(1, len(found) + 1)[:, None]), axis=0)
    cuts: Floats = (0.5 + best_f1 / 2) / 2
    return cuts
