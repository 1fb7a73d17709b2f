"""Instance-based learning by logistic regression, IBLR-ML (Cheng and Hüllermeier 2009)."""

import warnings

import numpy as np
from scipy.linalg import LinAlgWarning
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from .base import Bools, Floats, Prediction
from .neighbours import Neighbours
from .paper import PaperClassifier

RIDGE = 1e-8


class Iblr(PaperClassifier):
    """For each tag, a logistic regression on how many neighbours hold every tag."""

    def _learn(self, features: Floats, labels: Bools) -> None:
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

    def _answer(self, features: Floats) -> Prediction:
        evidence = self._scaler.transform(self._neighbours.count(features))
        scores = expit(evidence @ self._weights + self._biases)
        return Prediction(scores, scores >= 0.5)
