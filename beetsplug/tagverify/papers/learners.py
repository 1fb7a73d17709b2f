"""The base learners: C4.5 trees (Quinlan 1993, 1996), set as Weka's J48 is, and linear support vector machines.

Each kind learns one model for each row of `targets`, which gives every track a class from 0 up, or `ABSENT`.
`decide` answers as models by tracks. scikit-learn's trees are CART, without the gain ratio or error-based pruning.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from itertools import combinations
from math import sqrt
from statistics import NormalDist

import numpy as np
from scipy.special import xlogy
from sklearn.svm import _libsvm

from ..arrays import Floats, Ints

ABSENT = -1
"""Marks a track that takes no part in a problem, and the answer of a problem with no tracks."""

LEAST_IN_BRANCH = 2
CONFIDENCE = 0.25
_DEVIATIONS = NormalDist().inv_cdf(1 - CONFIDENCE)
_PRUNING_SLACK = 0.1  # The smaller tree wins unless it is expected to err this much more.
_GAIN_SLACK = 1e-3  # In bits a track, below the mean gain.
_ROUNDING = 1e-6


@dataclass(slots=True)
class Node:
    """A leaf, or with `branches` a test: at most the threshold, or above it."""

    answer: int
    feature: int = 0
    threshold: float = 0.0
    branches: tuple[Node, ...] = ()

    def divide(self, columns: Floats, tracks: Ints) -> list[tuple[Node, Ints]]:
        """Pairs each branch with the tracks that take it."""
        low = columns[self.feature].take(tracks) <= self.threshold
        return [(self.branches[0], tracks[low]), (self.branches[1], tracks[~low])]

    def leaves(self, columns: Floats, tracks: Ints) -> list[tuple[Node, Ints]]:
        """Pairs each leaf that is reached with the tracks that reach it."""
        reached, waiting = [], [(self, tracks)]
        while waiting:
            node, here = waiting.pop()
            if not node.branches:
                reached.append((node, here))
            elif len(here):
                waiting += node.divide(columns, here)
        return reached


class TreeLearners:
    """One pruned tree for each problem. The features are ranked once for all of them."""

    def __init__(self, features: Floats, targets: Ints) -> None:
        self._columns = np.ascontiguousarray(features.T)
        self._values = np.sort(self._columns, axis=1)
        ranks = [np.searchsorted(*pair) for pair in zip(self._values, self._columns, strict=True)]
        # The low byte is left for the class, so that one plain sort orders both.
        self._keys = np.array(ranks, np.int32).T.copy() << 8
        counts = np.arange(len(features) + 1)
        self._n_log_n = xlogy(counts, counts) / np.log(2)
        self._trees = [self._tree(classes) for classes in targets]

    def decide(self, features: Floats) -> Ints:
        columns, tracks = np.ascontiguousarray(features.T), np.arange(len(features))
        answers = np.empty((len(self._trees), len(features)), np.int8)
        for row, tree in zip(answers, self._trees, strict=True):
            for leaf, here in tree.leaves(columns, tracks):
                row[here] = leaf.answer
        return answers

    def _tree(self, classes: Ints) -> Node:
        tracks = np.flatnonzero(classes != ABSENT)
        if not len(tracks):
            return Node(ABSENT)
        class_count = max(int(np.count_nonzero(np.bincount(classes[tracks]))), 2)
        root, _ = self._grow(classes, tracks, class_count)
        self._prune(root, classes, tracks)
        return root

    def _grow(self, classes: Ints, tracks: Ints, class_count: int) -> tuple[Node, int]:
        """A subtree, and how many of its tracks it gets wrong."""
        counts = np.bincount(classes[tracks])
        answer = int(counts.argmax())
        wrong = len(tracks) - int(counts[answer])
        least = int(np.ceil(min(max(len(tracks) / (10 * class_count), LEAST_IN_BRANCH), 25)))
        if not wrong or len(tracks) < 2 * least:
            return Node(answer), wrong
        test = self._best_test(self._keys[tracks] + classes[tracks, None], counts, least)
        if test is None:
            return Node(answer), wrong
        low = self._columns[test[0]].take(tracks) <= test[1]
        below, wrong_below = self._grow(classes, tracks[low], class_count)
        above, wrong_above = self._grow(classes, tracks[~low], class_count)
        if wrong_below + wrong_above >= wrong:
            return Node(answer), wrong
        return Node(answer, *test, (below, above)), wrong_below + wrong_above

    def _best_test(self, keys: Ints, counts: Ints, least: int) -> tuple[int, float] | None:
        """Of the features with at least the mean gain, the one with the best gain ratio, and its threshold."""
        total, n_log_n = len(keys), self._n_log_n
        keys = keys.T.copy()
        keys.sort(axis=1)
        ranks = keys >> 8
        cuts = slice(least - 1, total - least)
        sizes = np.arange(least, total - least + 1)
        allowed = ranks[:, cuts] != ranks[:, least : total - least + 1]
        # All in bits for the whole node: the entropy of the cut, then the gain.
        cut_entropy = n_log_n[total] - n_log_n[sizes] - n_log_n[total - sizes]
        gains = self._class_terms(keys & 255, counts, cuts)
        gains += cut_entropy
        gains *= allowed
        most = gains.max(axis=1)
        best_cuts = (gains > most[:, None] - _ROUNDING).argmax(axis=1)
        # Release 8 penalises a feature for the number of thresholds it had to choose from.
        most -= np.log2(np.maximum(allowed.sum(axis=1), 1))
        useful = most > _ROUNDING * total
        if not useful.any():
            return None
        useful &= most >= most[useful].mean() - _GAIN_SLACK * total
        ratios = most / cut_entropy[best_cuts] * useful
        feature = int((ratios > ratios.max() - _ROUNDING).argmax())
        size, values = sizes[best_cuts[feature]], self._values[feature]
        below, above = values[ranks[feature, size - 1 : size + 1]]
        # The threshold is a value from the data, the last before the middle of the gap.
        middle = min((below + above) / 2, np.nextafter(above, below))
        return feature, float(values[np.searchsorted(values, middle, side="right") - 1])

    def _class_terms(self, ordered: Ints, counts: Ints, cuts: slice) -> Floats:
        """The part of each cut's gain that depends on how it divides the classes."""
        n_log_n = self._n_log_n
        terms = np.zeros(ordered[:, cuts].shape)
        others = np.arange(1, ordered.shape[1] + 1)[cuts]
        *rarer, commonest = (each for each in counts.argsort() if counts[each])
        for each in (*rarer, commonest):
            if each == commonest:
                below = others
            else:
                below = np.cumsum(ordered == each, axis=1)[:, cuts]
                others = others - below
            parts = n_log_n[: counts[each] + 1]
            terms += (parts + parts[::-1] - parts[-1]).take(below)
        return terms

    def _prune(self, node: Node, classes: Ints, tracks: Ints) -> float:
        """Replaces subtrees by a leaf or their larger branch, and returns the errors expected."""
        if not len(tracks):
            return 0.0
        node.answer, as_leaf = _as_leaf(classes[tracks])
        if not node.branches:
            return as_leaf
        (below, low), (above, high) = node.divide(self._columns, tracks)
        as_tree = self._prune(below, classes, low) + self._prune(above, classes, high)
        larger = below if len(low) > len(high) else above
        reached = larger.leaves(self._columns, tracks)
        as_branch = sum(_as_leaf(classes[here])[1] for _, here in reached if len(here))
        if as_leaf <= min(as_tree, as_branch) + _PRUNING_SLACK:
            node.branches = ()
            return as_leaf
        if as_branch <= as_tree + _PRUNING_SLACK:
            node.feature, node.threshold = larger.feature, larger.threshold
            node.branches = larger.branches
            return self._prune(node, classes, tracks)
        return as_tree


def _as_leaf(classes: Ints) -> tuple[int, float]:
    """The commonest class, and the errors to expect from always answering it."""
    counts = np.bincount(classes)
    answer = int(counts.argmax())
    return answer, expected_errors(len(classes), len(classes) - int(counts[answer]))


@cache
def expected_errors(tracks: int, wrong: int) -> float:
    """The upper confidence limit on the errors of a leaf."""
    if not wrong:
        return float(tracks * (1 - CONFIDENCE ** (1 / tracks)))
    rate, square = (wrong + 0.5) / tracks, _DEVIATIONS**2 / tracks
    spread = sqrt(square * rate * (1 - rate) + square**2 / 4)
    return tracks * (rate + square / 2 + spread) / (1 + square)


class SvmLearners:
    """One SVM with C = 1 for every two classes of a problem. The class with most wins is chosen.

    They are fitted by the solver that `SVC` wraps. On these thousands of small problems, `SVC` itself takes 1.5 to 2.5
    times as long, even with the kernel precomputed and its checks switched off.
    """

    def __init__(self, features: Floats, targets: Ints) -> None:
        _libsvm.set_verbosity_wrap(0)
        kernel = features @ features.T
        self._seen = np.column_stack([(targets == each).any(axis=1) for each in range(max(targets.max(), 0) + 1)])
        pairs = [(row, *pair) for row, seen in enumerate(self._seen) for pair in combinations(np.flatnonzero(seen), 2)]
        self._pairs = np.array(pairs, int).reshape(-1, 3)
        self.weights, self.biases = np.empty((len(pairs), features.shape[1])), np.empty(len(pairs))
        for svm, (problem, first, second) in enumerate(pairs):
            tracks = np.flatnonzero((targets[problem] == first) | (targets[problem] == second))
            classes = targets[problem, tracks].astype(float)
            support, _, _, duals, bias, *_ = _libsvm.fit(kernel[np.ix_(tracks, tracks)], classes, kernel="precomputed")
            self.weights[svm], self.biases[svm] = duals[0] @ features[tracks[support]], bias[0]

    def decide(self, features: Floats) -> Ints:
        # A class that was seen starts a vote ahead, so that it wins when it has no rival.
        votes = np.repeat(self._seen[:, :, None].astype(np.int8), len(features), axis=2)
        first_wins = self.weights @ features.T > -self.biases[:, None]  # LIBSVM puts the lower class above 0
        for first, second in combinations(range(votes.shape[1]), 2):
            own = (self._pairs[:, 1:] == (first, second)).all(axis=1)
            problems, won = self._pairs[own, 0], first_wins[own]
            votes[problems, first] += won
            votes[problems, second] += ~won
        winners, most = np.full((len(votes), len(features)), ABSENT, np.int8), votes.max(axis=1).clip(1)
        for each in reversed(range(votes.shape[1])):
            winners[votes[:, each] == most] = each
        return winners
