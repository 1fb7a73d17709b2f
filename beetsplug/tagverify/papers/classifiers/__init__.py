"""Multi-label classifiers by name. Importing this package loads none of them."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .base import Classifier

_LOCATIONS = {
    "auto": ("..audio.kernel", "Auto"),
    "clr-svm": ("transformations", "ClrSvm"),
    "clr-dt": ("transformations", "ClrTree"),
    "rakel-svm": ("transformations", "RakelSvm"),
    "rakel-dt": ("transformations", "RakelTree"),
    "homer-svm": ("transformations", "HomerSvm"),
    "homer-dt": ("transformations", "HomerTree"),
    "mlknn": ("neighbours", "MlKnn"),
    "brknn": ("neighbours", "BrKnn"),
    "iblr": ("neighbours", "Iblr"),
    "bpmll": ("bpmll", "BpMll"),
}
NAMES = tuple(_LOCATIONS)


def make_classifier(name: str, seed: int = 0) -> Classifier:
    """Return an unfitted classifier, given one of `NAMES`."""
    module, class_name = _LOCATIONS[name]
    kind: type[Classifier] = getattr(import_module(f".{module}", __name__), class_name)
    return kind(seed)
