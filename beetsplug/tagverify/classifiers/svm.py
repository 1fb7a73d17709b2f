"""Linear support vector machines as a base learner."""

from itertools import combinations

import numpy as np
from sklearn.svm import _libsvm

from .base import Floats, Ints
from .paper import ABSENT

COST = 1.0


class SvmPanel:
    """One SVM for every two classes of a problem; the class with most wins is chosen."""

    def __init__(self, features: Floats, targets: Ints) -> None:
        classes = range(max(int(targets.max()) + 1, 2))
        self._seen = np.stack([(targets == each).any(axis=1) for each in classes])
        self._duels = [
            (first, second, np.flatnonzero(self._seen[first] & self._seen[second]))
            for first, second in combinations(classes, 2)
        ]
        signs = [
            (targets[problems] == first).astype(np.int8) - (targets[problems] == second)
            for first, second, problems in self._duels
        ]
        self._weights, self._biases = solve(features, np.concatenate(signs))

    def decide(self, features: Floats) -> Ints:
        first_wins = self._weights @ features.T > -self._biases[:, None]
        # A class that was seen starts a vote ahead, so that it wins when it has no rival.
        votes = np.repeat(self._seen[:, :, None].astype(np.int8), len(features), axis=2)
        start = 0
        for first, second, problems in self._duels:
            won = first_wins[start : start + len(problems)]
            votes[first, problems] += won
            votes[second, problems] += ~won
            start += len(problems)
        winners = np.full(votes.shape[1:], ABSENT, np.int8)
        most = np.maximum(votes.max(axis=0), 1)
        for each in reversed(range(len(votes))):
            winners[votes[each] == most] = each
        return winners


def solve(features: Floats, signs: Ints) -> tuple[Floats, Floats]:
    """Return weights and biases, one soft-margin SVM for each row of `signs`.

    A row gives each track 1, -1, or 0 to leave it out, and holds both 1 and -1.
    This calls the solver that `SVC` wraps, since on thousands of small problems
    `SVC` spends most of its time checking input and recomputing the kernel.
    """
    _libsvm.set_verbosity_wrap(0)
    kernel = features @ features.T
    weights = np.empty((len(signs), features.shape[1]))
    biases = np.empty(len(signs))
    for problem, row in enumerate(signs):
        tracks = np.flatnonzero(row)
        # LIBSVM puts the lower class on the positive side.
        classes = np.negative(row[tracks], dtype=float)
        support, _, _, duals, bias, *_ = _libsvm.fit(
            kernel[np.ix_(tracks, tracks)], classes, kernel="precomputed", C=COST
        )
        weights[problem], biases[problem] = duals[0] @ features[tracks[support]], bias[0]
    return weights, biases
