"""The feature sets by name."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..ragged import Floats
from .paper_sets import beat, spectral, timbral
from .recipe import Recipe, Unusable
from .rich import rich
from .spectra import Sound

SETS = {"rich": rich, "spectral": spectral, "timbral": timbral, "beat": beat}


def describe(excerpts: Floats, recipes: Sequence[Recipe]) -> list[Floats]:
    """One vector for each recipe. Its length depends on the feature set alone."""
    sound = Sound(excerpts)
    vectors = [SETS[name](sound, frame_size).astype(np.float32) for name, frame_size in recipes]
    if not all(np.isfinite(vector).all() for vector in vectors):
        raise Unusable("its sound gives features that are not numbers")
    return vectors
