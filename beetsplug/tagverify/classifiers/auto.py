"""The default classifier: kernel ridge regression, tuned and calibrated on artists held out."""

from typing import Self

import numpy as np

from .base import Bools, Classifier, Floats, Ints, Prediction
from .calibration import Calibration
from .kernel import UNSEEN, Ridge, Space, artist_votes, sample

FOLDS = 10
LANDMARKS = 2000


class Auto(Classifier):
    """Its scores are probabilities, and it chooses the tags that are likelier than not."""

    def fit(self, features: Floats, labels: Bools, groups: Ints | None = None) -> Self:
        artists = np.arange(len(features)) if groups is None else np.unique(groups, return_inverse=True)[1]
        if not artists.any():  # one artist cannot be held out, but its tracks can
            artists = np.arange(len(features))
        folds = np.random.default_rng(self.seed).permutation(artists.max() + 1)[artists] % FOLDS
        votes = artist_votes(artists)
        space = Space.fit(features, sample(votes, LANDMARKS, self.seed))
        self._ridge = Ridge.fit(space, features, labels, folds, votes)
        self._calibration = Calibration.fit(self._ridge.judge(features, folds).values, labels, votes)
        return self

    def predict(self, features: Floats) -> Prediction:
        scores = self._ridge.judge(features, np.full(len(features), UNSEEN))
        probabilities = self._calibration(scores.values)
        return Prediction(probabilities, probabilities > 0.5)
