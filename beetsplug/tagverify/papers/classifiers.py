"""The multi-label classifiers: `auto`, and the ten of the 2011 paper with Mulan's default settings."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from math import ceil, comb
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import LinAlgWarning
from scipy.linalg.blas import dgemm
from scipy.sparse import eye_array
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler

from ..arrays import Floats, Ints, Mask, batches
from ..audio.kernel import MOST_TAGS, MOST_TRACKS, UNSEEN, Calibration, Ridge, Space, artist_votes, sample
from ..errors import UserError
from .learners import ABSENT, SvmLearners, TreeLearners

TRACKS_AT_ONCE = 1000
# auto
FOLDS, LANDMARKS = 10, 2000
# RAkEL
LABELSET_SIZE, MODELS_PER_TAG = 3, 2
# HOMER
BRANCHES, CLUSTERING_ROUNDS = 3, 10
# BRkNN, MLkNN and IBLR
NEIGHBOURS = 10
SMOOTHING = 1.0
RIDGE = 1e-8
# BP-MLL
HIDDEN_SHARE = 0.2
LEARNING_RATE = 0.05
EPOCHS = 100
WEIGHT_DECAY = 1e-5
INPUT_REACH = 0.8


class Prediction(NamedTuple):
    """Two tables of tracks by tags."""

    scores: Floats
    """From 0 to 1, higher for a likelier tag. They rank; they need not be calibrated."""
    chosen: Mask
    """The classifier's own yes or no."""


def make_classifier(name: str, seed: int = 0) -> Auto | PaperClassifier:
    """An unfitted classifier, by a value of `audio.classifier`. The same seed and data give the same answers."""
    if name == "auto":
        return Auto(seed)
    kinds = {"clr": Clr, "rakel": Rakel, "homer": Homer, "mlknn": MlKnn, "brknn": BrKnn, "iblr": Iblr, "bpmll": BpMll}
    return kinds[name.partition("-")[0]](seed, TreeLearners if name.endswith("-dt") else SvmLearners)


class Auto:
    """`Ridge`, tuned and calibrated on artists held out. Its scores are probabilities."""

    def __init__(self, seed: int) -> None:
        self.seed = seed

    def fit(self, features: Floats, labels: Mask, groups: Ints | None = None) -> Self:
        """`groups` numbers each track's artist."""
        artists = np.arange(len(features)) if groups is None else np.unique(groups, return_inverse=True)[1]
        if not artists.any():  # one artist cannot be held out, but its tracks can
            artists = np.arange(len(features))
        folds = np.random.default_rng(self.seed).permutation(artists.max() + 1)[artists] % FOLDS
        votes = artist_votes(artists)
        space = Space.fit(features, sample(votes, LANDMARKS, self.seed))
        self._ridge = Ridge.fit(space, features, labels, folds, votes)
        held_out, _ = self._ridge.judge(features, folds)
        self._calibration = Calibration.fit(held_out, labels, votes)
        # A tag's threshold lies midway between the one that makes fewest mistakes, 0.5, and the one with the best F1.
        # For calibrated probabilities the latter is half the best F1 that they promise.
        found = np.cumsum(-np.sort(-self._calibration(held_out), axis=0), axis=0)
        best_f1 = np.max(2 * found / (found[-1] + np.arange(1, len(found) + 1)[:, None]), axis=0)
        self._thresholds = (0.5 + best_f1 / 2) / 2
        return self

    def predict(self, features: Floats) -> Prediction:
        scores, _ = self._ridge.judge(features, np.full(len(features), UNSEEN))
        probabilities = self._calibration(scores)
        return Prediction(probabilities, probabilities > self._thresholds)


class PaperClassifier:
    """Sees each feature scaled to 0..1, as in Mulan and Weka. CLR, RAkEL and HOMER build on `learners`."""

    def __init__(self, seed: int, learners: type[SvmLearners | TreeLearners]) -> None:
        self.seed, self.learners = seed, learners

    def fit(self, features: Floats, labels: Mask, groups: Ints | None = None) -> Self:
        """From finite tables of tracks by features and tracks by tags. A tag may be on every track, or on none."""
        tracks, tags = labels.shape
        if not 2 <= tracks <= MOST_TRACKS or not 1 <= tags <= MOST_TAGS:
            raise UserError(
                f"The paper's classifiers learn from 2 to {MOST_TRACKS:,} tracks and 1 to "
                f"{MOST_TAGS} tags, not {tracks:,} and {tags:,}. The classifier `auto` takes more."
            )
        self._tags = tags
        self._lowest = features.min(axis=0).astype(float)
        span = features.max(axis=0) - self._lowest
        # A feature that never varied says nothing, so it stays 0 for new tracks too.
        self._span = np.where(span > 0, span, np.inf)
        self._fit((features - self._lowest) / self._span, labels)
        return self

    def predict(self, features: Floats) -> Prediction:
        scores, chosen = np.empty((len(features), self._tags)), np.empty((len(features), self._tags), bool)
        for rows in batches(np.arange(len(features)), TRACKS_AT_ONCE):
            scores[rows], chosen[rows] = self._predict((features[rows] - self._lowest) / self._span)
        return Prediction(scores, chosen)

    def _fit(self, features: Floats, labels: Mask) -> None:
        raise NotImplementedError

    def _predict(self, features: Floats) -> Prediction:
        raise NotImplementedError


class Clr(PaperClassifier):
    """Calibrated label ranking (Fürnkranz, Hüllermeier, Loza Mencía and Brinker 2008).

    Each two tags get a model, learned from the tracks that have just one of them. Its votes rank the tags.
    One more tag is neutral: it ranks below the tags that a track has and above the rest, and so divides yes from no.
    """

    def _fit(self, features: Floats, labels: Mask) -> None:
        # Held tags stand above the neutral one, which comes last, and the rest below it.
        level = np.vstack([2 * labels.T.astype(np.int8), np.ones(len(labels), np.int8)])
        self._first, self._second = first, second = np.triu_indices(self._tags + 1, k=1)
        targets = (level[first] > level[second]).astype(np.int8)
        targets[level[first] == level[second]] = ABSENT
        self._models = self.learners(features, targets)

    def _predict(self, features: Floats) -> Prediction:
        winners, tags = self._models.decide(features), eye_array(self._tags + 1, dtype=np.int16, format="csc")
        votes = (tags[:, self._first] @ (winners == 1) + tags[:, self._second] @ (winners == 0)).T
        wins, neutral = votes[:, :-1], votes[:, -1:]
        return Prediction(wins / self._tags, wins >= neutral)


class Rakel(PaperClassifier):
    """Random k-labelsets (Tsoumakas and Vlahavas 2007).

    Each model takes the combinations of three random tags as its classes.
    A tag's score is the share of the models that know it which vote for it.
    """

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


class Homer(PaperClassifier):
    """A hierarchy of multi-label classifiers (Tsoumakas, Katakis and Vlahavas 2008).

    Tags that go together form a tree, and a model at each node says whether a track has any of its tags.
    A node learns from the tracks that hold one of its parent's tags. A tag is chosen
    when every node above it agrees. The method does not rank, so scores are 0 or 1.
    """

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
    """The tags of the parent and of the node, for each node below the root."""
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
    """Gives each point one of BRANCHES clusters, none of which outgrows an even share."""
    centres = random.choice(points, BRANCHES, replace=False)
    for _ in range(CLUSTERING_ROUNDS):
        clusters = assign_evenly(cdist(points, centres))
        for cluster in np.unique(clusters):
            centres[cluster] = points[clusters == cluster].mean(axis=0)
    return clusters


def assign_evenly(distances: Floats) -> Ints:
    """Assigns points to clusters, nearest pairs first, until each cluster is full.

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


class Neighbours:
    """The training tracks, searched by Euclidean distance."""

    def __init__(self, features: Floats, labels: Mask) -> None:
        self.size = min(NEIGHBOURS, len(features) - 1)
        self._labels = labels
        self._index = NearestNeighbors(n_neighbors=self.size, algorithm="brute").fit(features)

    def count(self, features: Floats | None = None) -> Ints:
        """How many of each track's neighbours hold each tag. By default for the training tracks, each left out."""
        nearest = self._index.kneighbors(features, return_distance=False)
        counts: Ints = self._labels[nearest].sum(axis=1)
        return counts


class BrKnn(PaperClassifier):
    """Binary relevance with nearest neighbours (Spyromitros, Tsoumakas and Vlahavas 2008).

    A tag's score is the share of neighbours that hold it; half is enough to choose it.
    """

    def _fit(self, features: Floats, labels: Mask) -> None:
        self._neighbours = Neighbours(features, labels)

    def _predict(self, features: Floats) -> Prediction:
        shares = self._neighbours.count(features) / self._neighbours.size
        return Prediction(shares, shares >= 0.5)


class MlKnn(PaperClassifier):
    """Multi-label k nearest neighbours (Zhang and Zhou 2007).

    Bayes' rule, from the number of neighbours that hold a tag to the track holding it.
    """

    def _fit(self, features: Floats, labels: Mask) -> None:
        self._neighbours = Neighbours(features, labels)
        tracks, tags = labels.shape
        # Indexed by whether the track holds the tag, the neighbours that do, and the tag.
        seen = np.full((2, self._neighbours.size + 1, tags), SMOOTHING)
        np.add.at(seen, (labels.astype(int), self._neighbours.count(), np.arange(tags)), 1)
        without, given = seen / seen.sum(axis=1, keepdims=True)
        prior = (SMOOTHING + labels.sum(axis=0)) / (2 * SMOOTHING + tracks)
        self._posterior = prior * given / (prior * given + (1 - prior) * without)

    def _predict(self, features: Floats) -> Prediction:
        scores = np.take_along_axis(self._posterior, self._neighbours.count(features), axis=0)
        return Prediction(scores, scores > 0.5)


class Iblr(PaperClassifier):
    """Instance-based learning by logistic regression, IBLR-ML (Cheng and Hüllermeier 2009).

    For each tag, a logistic regression on how many neighbours hold every tag.
    """

    def _fit(self, features: Floats, labels: Mask) -> None:
        self._neighbours = Neighbours(features, labels)
        self._scaler = StandardScaler()
        evidence = self._scaler.fit_transform(self._neighbours.count())
        self._weights = np.zeros((self._tags, self._tags))
        self._biases = np.where(labels[0], np.inf, -np.inf)  # Stays for tags that never vary.
        model = LogisticRegression(solver="newton-cholesky")
        # Heavy samples weaken the default ridge, whose own parameter differs between releases of scikit-learn.
        heavy = np.full(len(labels), 1 / (2 * RIDGE))
        with warnings.catch_warnings():
            # With next to no ridge, a rare tag is often separable and has no best fit.
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.simplefilter("ignore", LinAlgWarning)
            for tag in np.flatnonzero(labels.any(axis=0) & ~labels.all(axis=0)):
                model.fit(evidence, labels[:, tag], heavy)
                self._weights[:, tag], self._biases[tag] = model.coef_[0], model.intercept_[0]

    def _predict(self, features: Floats) -> Prediction:
        evidence = self._scaler.transform(self._neighbours.count(features))
        scores = expit(evidence @ self._weights + self._biases)
        return Prediction(scores, scores >= 0.5)


class BpMll(PaperClassifier):
    """Back-propagation for multi-label learning (Zhang and Zhou 2006).

    A network of tanh units is trained to put a track's tags above those that it lacks.
    A linear function of its outputs gives each track its own threshold for yes.
    """

    def _fit(self, features: Floats, labels: Mask) -> None:
        random = np.random.default_rng(self.seed)
        inputs = _inputs(features)
        hidden = max(round(HIDDEN_SHARE * features.shape[1]), 1)
        self._network = Network(features.shape[1], hidden, labels.shape[1], random)
        # A track with every tag or none has no pair to put in order.
        usable = np.flatnonzero(labels.any(axis=1) & ~labels.all(axis=1))
        for _ in range(EPOCHS):
            for track in random.permutation(usable):
                self._network.descend(inputs[track], labels[track])
        outputs = self._network.outputs(inputs)
        thresholds = best_thresholds(outputs, labels)
        self._threshold = np.linalg.lstsq(_with_bias(outputs), thresholds, rcond=None)[0]

    def _predict(self, features: Floats) -> Prediction:
        outputs = self._network.outputs(_inputs(features))
        thresholds = _with_bias(outputs) @ self._threshold
        return Prediction((outputs + 1) / 2, outputs > thresholds[:, None])


class Network:
    """Two layers of weights. The last row of each is its bias."""

    def __init__(self, features: int, hidden: int, tags: int, random: np.random.Generator) -> None:
        self.first, self.second = (
            np.asfortranarray(random.uniform(-1, 1, (below + 1, above)) / np.sqrt(below + 1))
            for below, above in ((features, hidden), (hidden, tags))
        )
        self._hidden = np.ones(hidden + 1)

    def outputs(self, inputs: Floats) -> Floats:
        outputs: Floats = np.tanh(_with_bias(np.tanh(inputs @ self.first)) @ self.second)
        return outputs

    def descend(self, inputs: Floats, held: Mask) -> None:
        """Takes one step down one track's error: the mean of exp(lacked - held) over pairs."""
        hidden = self._hidden
        np.tanh(inputs @ self.first, out=hidden[:-1])
        outputs = np.tanh(hidden @ self.second)
        # The sum over pairs is the product of a sum over held tags and one over the rest.
        terms = np.exp(np.where(held, -outputs, outputs))
        count, held_sum = np.count_nonzero(held), terms @ held
        pairs = count * (len(held) - count)
        terms *= np.where(held, (terms.sum() - held_sum) / pairs, -held_sum / pairs)
        output_errors = terms * (1 - outputs * outputs)
        hidden_errors = (self.second @ output_errors) * (1 - hidden * hidden)
        self.second = _updated(self.second, hidden, output_errors)
        self.first = _updated(self.first, inputs, hidden_errors[:-1])


def _updated(weights: Floats, below: Floats, errors: Floats) -> Floats:
    """Decays the weights and adds the outer product, in place and in one call."""
    updated: Floats = dgemm(LEARNING_RATE, below[:, None], errors[None], 1 - WEIGHT_DECAY, weights, overwrite_c=True)
    return updated


def best_thresholds(outputs: Floats, labels: Mask) -> Floats:
    """For each track, the middle of the gap between outputs that gets fewest tags wrong."""
    order = np.argsort(outputs, axis=1)
    ends = np.pad(np.take_along_axis(outputs, order, axis=1), ((0, 0), (1, 1)), constant_values=(-1, 1))
    # Raising the threshold past a held tag makes an error; past another, it removes one.
    changes = np.where(np.take_along_axis(labels, order, axis=1), 1, -1)
    best = np.pad(changes.cumsum(axis=1), ((0, 0), (1, 0))).argmin(axis=1)
    tracks = np.arange(len(outputs))
    middles: Floats = (ends[tracks, best] + ends[tracks, best + 1]) / 2
    return middles


def _inputs(features: Floats) -> Floats:
    return _with_bias(INPUT_REACH * (2 * features - 1))


def _with_bias(values: Floats) -> Floats:
    return np.column_stack([values, np.ones(len(values))])
