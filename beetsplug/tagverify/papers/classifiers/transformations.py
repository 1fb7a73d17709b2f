"""The classifiers that turn a multi-label problem into single-label ones: CLR, RAkEL and HOMER."""

from __future__ import annotations

from collections.abc import Iterator
from math import ceil, comb

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from ...arrays import Floats, Ints, Mask
from .base import ABSENT, BaseLearners, PaperClassifier, Prediction
from .learners import SvmLearners, TreeLearners

LABELSET_SIZE = 3
MODELS_PER_TAG = 2

BRANCHES = 3
CLUSTERING_ROUNDS = 10


class Clr(PaperClassifier):
    """Calibrated label ranking (Fürnkranz, Hüllermeier, Loza Mencía and Brinker 2008).

    Each two tags get a model, learned from the tracks that have just one of them. Its votes rank the tags.

    One more tag is neutral: it ranks above the tags that a track lacks and below those
    that it has, so its place in the ranking divides yes from no.
    """

    learners: type[BaseLearners]

    def _fit(self, features: Floats, labels: Mask) -> None:
        tags = labels.shape[1]
        # Held tags stand above the neutral one, which comes last, and the rest below it.
        level = np.vstack([2 * labels.T.astype(np.int8), np.ones(len(labels), np.int8)])
        first, second = np.triu_indices(tags + 1, k=1)
        targets = (level[first] > level[second]).astype(np.int8)
        targets[level[first] == level[second]] = ABSENT
        self._models = self.learners(features, targets)
        pairs = np.arange(len(first))
        self._sides = [
            csr_array((np.ones(len(pairs), np.int16), (side, pairs)), (tags + 1, len(pairs)))
            for side in (second, first)
        ]

    def _predict(self, features: Floats) -> Prediction:
        winners = self._models.decide(features)
        votes = (self._sides[0] @ (winners == 0) + self._sides[1] @ (winners == 1)).T
        wins, neutral = votes[:, :-1], votes[:, -1:]
        return Prediction(wins / wins.shape[1], wins >= neutral)


class ClrSvm(Clr):
    learners = SvmLearners


class ClrTree(Clr):
    learners = TreeLearners


class Rakel(PaperClassifier):
    """Random k-labelsets (Tsoumakas and Vlahavas 2007).

    Each model takes the combinations of three random tags as its classes.

    A tag's score is the share of the models that know it which vote for it.
    """

    learners: type[BaseLearners]

    def _fit(self, features: Floats, labels: Mask) -> None:
        self._labelsets = draw_labelsets(labels.shape[1], self.seed)
        # A class is a number whose bits say which tags of the labelset are held.
        targets = np.packbits(labels.T[self._labelsets], axis=1, bitorder="little")[:, 0]
        self._models = self.learners(features, targets.astype(np.int8))

    def _predict(self, features: Floats) -> Prediction:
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
    learners = SvmLearners


class RakelTree(Rakel):
    learners = TreeLearners


class Homer(PaperClassifier):
    """A hierarchy of multi-label classifiers (Tsoumakas, Katakis and Vlahavas 2008).

    Tags that go together form a tree, and a model at each node says whether a track has any of its tags.

    A node learns from the tracks that hold one of its parent's tags. A tag is chosen
    when every node above it agrees. The method does not rank, so scores are 0 or 1.
    """

    learners: type[BaseLearners]

    def _fit(self, features: Floats, labels: Mask) -> None:
        self._nodes, targets = [], []
        for parent, node in hierarchy(labels, self.seed):
            at_root = len(parent) == labels.shape[1]
            takes_part = at_root | labels[:, parent].any(axis=1)
            targets.append(np.where(takes_part, labels[:, node].any(axis=1), ABSENT))
            self._nodes.append(node)
        self._models = self.learners(features, np.array(targets, np.int8))

    def _predict(self, features: Floats) -> Prediction:
        chosen = np.ones((len(features), self._tags), bool)
        for node, answers in zip(self._nodes, self._models.decide(features), strict=True):
            chosen[:, node] &= answers[:, None] == 1
        return Prediction(chosen.astype(float), chosen)


def hierarchy(labels: Mask, seed: int) -> Iterator[tuple[Ints, Ints]]:
    """Yield the tags of the parent and of the node, for each node below the root."""
    random = np.random.default_rng(seed)
    parents: list[Ints] = [np.arange(labels.shape[1])]
    while parents:
        parent = parents.pop()
        clusters: Ints = np.arange(len(parent))
        if len(parent) > BRANCHES:
            clusters = balanced_k_means(labels.T[parent].astype(float), random)
        for cluster in np.unique(clusters):
            node = parent[clusters == cluster]
            yield parent, node
            if len(node) > 1:
                parents.append(node)


def balanced_k_means(points: Floats, random: np.random.Generator) -> Ints:
    """Give each point one of BRANCHES clusters, none of which outgrows an even share."""
    centres = random.choice(points, BRANCHES, replace=False)
    for _ in range(CLUSTERING_ROUNDS):
        clusters = assign_evenly(cdist(points, centres))
        for cluster in np.unique(clusters):
            centres[cluster] = points[clusters == cluster].mean(axis=0)
    return clusters


def assign_evenly(distances: Floats) -> Ints:
    """Assign points to clusters, nearest pairs first, until each cluster is full.

    The publication inserts points one by one and evicts a full cluster's farthest
    member to its next choice, which ends in the same clusters.
    """
    points, centres = distances.shape
    room = [ceil(points / centres)] * centres
    clusters = np.full(points, ABSENT)
    for pair in np.argsort(distances, axis=None, kind="stable").tolist():
        point, cluster = divmod(pair, centres)
        if clusters[point] == ABSENT and room[cluster]:
            clusters[point] = cluster
            room[cluster] -= 1
    return clusters


class HomerSvm(Homer):
    learners = SvmLearners


class HomerTree(Homer):
    learners = TreeLearners
