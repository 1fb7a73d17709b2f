"""The classifiers that count tags among a track's nearest neighbours: BRkNN, MLkNN and IBLR."""

import warnings

import numpy as np
from scipy.linalg import LinAlgWarning
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler

from ...arrays import Floats, Ints, Mask
from .base import PaperClassifier, Prediction

NEIGHBOURS = 10
SMOOTHING = 1.0
RIDGE = 1e-8


class Neighbours:
    """The training tracks, searched by Euclidean distance."""

    def __init__(self, features: Floats, labels: Mask) -> None:
        self.size = min(NEIGHBOURS, len(features) - 1)
        self._labels = labels
        self._index = NearestNeighbors(n_neighbors=self.size, algorithm="brute").fit(features)

    def count(self, features: Floats | None = None) -> Ints:
        """How many of each track's neighbours hold each tag.

        With no `features`, this is for the training tracks, none its own neighbour.
        """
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
        tags = labels.shape[1]
        self._weights = np.zeros((tags, tags))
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
