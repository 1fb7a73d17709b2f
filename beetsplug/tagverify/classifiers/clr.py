"""Calibrated label ranking (Fürnkranz, Hüllermeier, Loza Mencía and Brinker 2008)."""

import numpy as np
from scipy.sparse import csr_array

from .base import Bools, Floats, Prediction
from .paper import ABSENT, Panel, PaperClassifier
from .svm import SvmPanel
from .tree import TreePanel


class Clr(PaperClassifier):
    """Every two tags duel, on the tracks that have just one of them; wins rank the tags.

    A neutral tag joins in. It beats the tags that a track lacks and loses to those
    it has, so its place in the ranking divides yes from no.
    """

    panel: type[Panel]

    def _learn(self, features: Floats, labels: Bools) -> None:
        tags = labels.shape[1]
        # Held tags stand above the neutral one, which comes last, and the rest below it.
        standing = np.vstack([2 * labels.T.astype(np.int8), np.ones(len(labels), np.int8)])
        first, second = np.triu_indices(tags + 1, k=1)
        targets = (standing[first] > standing[second]).astype(np.int8)
        targets[standing[first] == standing[second]] = ABSENT
        self._models = self.panel(features, targets)
        duels = np.arange(len(first))
        self._sides = [
            csr_array((np.ones(len(duels), np.int16), (side, duels)), (tags + 1, len(duels)))
            for side in (second, first)
        ]

    def _answer(self, features: Floats) -> Prediction:
        winners = self._models.decide(features)
        votes = (self._sides[0] @ (winners == 0) + self._sides[1] @ (winners == 1)).T
        wins, neutral = votes[:, :-1], votes[:, -1:]
        return Prediction(wins / wins.shape[1], wins >= neutral)


class ClrSvm(Clr):
    panel = SvmPanel


class ClrTree(Clr):
    panel = TreePanel
