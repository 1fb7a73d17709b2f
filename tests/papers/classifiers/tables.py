"""Made-up features and tags, and slow but plain references for the classifiers."""

import numpy as np
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC


def tagged(tracks=90, tags=5, features=6, noise=0.6, seed=0):
    """Training features, their tags, new features and their tags. Training features span 0 to 1."""
    random = np.random.default_rng(seed)
    values = random.normal(size=(tracks + 40, features))
    signal = values @ random.normal(size=(features, tags))
    labels = signal / signal.std(axis=0) + noise * random.normal(size=signal.shape) > 0.4
    values = MinMaxScaler().fit(values[:tracks]).transform(values)
    return values[:tracks], labels[:tracks], values[tracks:], labels[tracks:]


def plain_svm(features, classes, new):
    if len(set(classes)) == 1:
        return np.full(len(new), classes[0])
    return SVC(kernel="linear").fit(features, classes).predict(new)


def neighbour_counts(features, labels, new=None):
    """How many of the ten nearest tracks hold each tag; without `new`, leaving each track out."""
    counts = []
    for number, point in enumerate(features if new is None else new):
        others = [row for row in range(len(features)) if new is not None or row != number]
        others.sort(key=lambda row: np.linalg.norm(features[row] - point))
        counts.append(labels[others[:10]].sum(axis=0))
    return np.array(counts)
