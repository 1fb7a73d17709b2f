"""Binary relevance with nearest neighbours (Spyromitros, Tsoumakas and Vlahavas 2008)."""

from .base import Bools, Floats, Prediction
from .neighbours import Neighbours
from .paper import PaperClassifier


class BrKnn(PaperClassifier):
    """A tag's score is the share of neighbours that hold it; half is enough to choose it."""

    def _learn(self, features: Floats, labels: Bools) -> None:
        self._neighbours = Neighbours(features, labels)

    def _answer(self, features: Floats) -> Prediction:
        shares = self._neighbours.count(features) / self._neighbours.size
        return Prediction(shares, shares >= 0.5)
