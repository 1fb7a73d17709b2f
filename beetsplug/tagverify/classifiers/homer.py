"""A hierarchy of multi-label classifiers (Tsoumakas, Katakis and Vlahavas 2008)."""

from collections.abc import Iterator
from math import ceil

import numpy as np
from scipy.spatial.distance import cdist

from .base import Bools, Floats, Ints, Prediction
from .paper import ABSENT, Panel, PaperClassifier
from .svm import SvmPanel
from .tree import TreePanel

BRANCHES = 3
CLUSTERING_ROUNDS = 10


class Homer(PaperClassifier):
    """Tags that go together form a tree, and a model at each node says "one of mine".

    A node learns from the tracks that hold one of its parent's tags. A tag is chosen
    when every node above it agrees. The method does not rank, so scores are 0 or 1.
    """

    panel: type[Panel]

    def _learn(self, features: Floats, labels: Bools) -> None:
        self._nodes, targets = [], []
        for parent, node in hierarchy(labels, self.seed):
            at_root = len(parent) == labels.shape[1]
            takes_part = at_root | labels[:, parent].any(axis=1)
            targets.append(np.where(takes_part, labels[:, node].any(axis=1), ABSENT))
            self._nodes.append(node)
        self._models = self.panel(features, np.array(targets, np.int8))

    def _answer(self, features: Floats) -> Prediction:
        chosen = np.ones((len(features), self._tags), bool)
        for node, answers in zip(self._nodes, self._models.decide(features), strict=True):
            chosen[:, node] &= answers[:, None] == 1
        return Prediction(chosen.astype(float), chosen)


def hierarchy(labels: Bools, seed: int) -> Iterator[tuple[Ints, Ints]]:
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
    """Seat points in clusters, nearest pairs first, until each cluster is full.

    The publication inserts points one by one and evicts a full cluster's farthest
    member to its next choice, which ends in the same seating.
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
    panel = SvmPanel


class HomerTree(Homer):
    panel = TreePanel
