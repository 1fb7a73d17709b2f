"""Counts tags among a track's nearest neighbours, for MLkNN, BRkNN and IBLR."""

from sklearn.neighbors import NearestNeighbors

from .base import Bools, Floats, Ints

NEIGHBOURS = 10


class Neighbours:
    """The training tracks, searched by Euclidean distance."""

    def __init__(self, features: Floats, labels: Bools) -> None:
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
