"""Random k-labelsets (Tsoumakas and Vlahavas 2007)."""

from math import comb

import numpy as np

from .base import Bools, Floats, Ints, Prediction
from .paper import Panel, PaperClassifier
from .svm import SvmPanel
from .tree import TreePanel

LABELSET_SIZE = 3
MODELS_PER_TAG = 2


class Rakel(PaperClassifier):
    """Each model takes the combinations of three random tags as its classes.

    A tag's score is the share of the models that know it which vote for it.
    """

    panel: type[Panel]

    def _learn(self, features: Floats, labels: Bools) -> None:
        self._labelsets = draw_labelsets(labels.shape[1], self.seed)
        # A class is a number whose bits say which tags of the labelset are held.
        targets = np.packbits(labels.T[self._labelsets], axis=1, bitorder="little")[:, 0]
        self._models = self.panel(features, targets.astype(np.int8))

    def _answer(self, features: Floats) -> Prediction:
        classes = self._models.decide(features)
        votes = np.zeros((self._tags, len(features)))
        for bit, tags in enumerate(self._labelsets.T):
            np.add.at(votes, tags, classes >> bit & 1)
        voters = np.bincount(self._labelsets.ravel(), minlength=self._tags)
        scores = votes.T / np.maximum(voters, 1)
        return Prediction(scores, scores > 0.5)


def draw_labelsets(tags: int, seed: int) -> Ints:
    """Distinct random sets of tags, one a row."""
    random = np.random.default_rng(seed)
    size = min(LABELSET_SIZE, tags)
    drawn: set[tuple[int, ...]] = set()
    while len(drawn) < min(MODELS_PER_TAG * tags, comb(tags, size)):
        drawn.add(tuple(sorted(random.choice(tags, size, replace=False))))
    return np.array(sorted(drawn))


class RakelSvm(Rakel):
    panel = SvmPanel


class RakelTree(Rakel):
    panel = TreePanel
