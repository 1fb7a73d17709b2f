"""The one interface of every multi-label classifier, and the limits of what they learn from."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating]
Bools: TypeAlias = NDArray[np.bool_]
Ints: TypeAlias = NDArray[np.integer]

LEAST_TRACKS = 20
LEAST_TAGS = 2
"""The least on which classifiers are compared."""

MOST_TRACKS = 5000
"""The SVMs hold the product of every two tracks: 200 MB at this size."""

MOST_TAGS = 200
"""CLR learns a model for every two tags: about 20,000 at this size."""


@dataclass(frozen=True)
class Prediction:
    """A classifier's answer, as two tracks-by-tags tables."""

    scores: Floats
    """From 0 to 1, higher for a likelier tag. They rank; they need not be calibrated."""
    chosen: Bools
    """The classifier's own yes or no."""


class Classifier(ABC):
    """Learns tags from features. The same seed and data give the same answers."""

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed

    @abstractmethod
    def fit(self, features: Floats, labels: Bools, groups: Ints | None = None) -> Self:
        """Learn from finite, unscaled tracks-by-features and tracks-by-tags tables.

        A tag may be on every track or on none. `groups` numbers each track's
        artist, for classifiers that tune themselves on artists held out.
        """

    @abstractmethod
    def predict(self, features: Floats) -> Prediction:
        """Rank and choose the tags of each track."""
