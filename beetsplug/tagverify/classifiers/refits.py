"""Any classifier, fitted several times so that each track is judged by a model that never saw its fold."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from . import make_classifier
from .base import Bools, Classifier, Floats, Ints
from .kernel import Scores, Space, batches_of

FITS = 3


@dataclass(frozen=True)
class Refits:
    """Answers as `Ridge` does."""

    space: Space
    models: list[Classifier]
    held_out_by: dict[int, int]
    """For each fold that had examples, the model that did without them."""

    @classmethod
    def fit(cls, name: str, space: Space, features: Floats, labels: Bools, folds: Ints) -> Refits:
        seen, codes = np.unique(folds, return_inverse=True)
        parts = [codes % FITS != part for part in range(min(FITS, len(seen)))]
        models = [make_classifier(name).fit(features[rows], labels[rows]) for rows in parts]
        return cls(space, models, {fold: place % FITS for place, fold in enumerate(seen.tolist())})

    def judge(self, features: Floats, folds: Ints) -> Scores:
        tags = self.models[0].predict(features[:0]).scores.shape[1]
        values, nearest = np.empty((len(features), tags), np.float32), np.empty(len(features), np.float32)
        for fold in np.unique(folds).tolist():
            models = [self.models[self.held_out_by[fold]]] if fold in self.held_out_by else self.models
            for rows in batches_of(folds == fold):
                values[rows] = np.mean([model.predict(features[rows]).scores for model in models], axis=0)
                nearest[rows] = self.space.distances(features[rows]).min(axis=1)
        return Scores(values, nearest)
