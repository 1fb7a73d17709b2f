"""What every source of evidence gives, and the shipped weights for its features."""

from __future__ import annotations

import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import ClassVar

import numpy as np
from scipy.sparse import csr_array

from ...arrays import Floats, Ints, Mask
from ..assignments import Assignments
from ..context import Context

INTERCEPT = "baseline.intercept"
WEIGHTS_FILE = Path(__file__).parents[1] / "weights.toml"


@dataclass
class Evidence:
    """What one source says of each row of some assignments."""

    features: dict[str, Floats]
    """What the model weighs. All are 0 where the source knows nothing."""
    supports: Mask
    """It has a fact for the tag that a person could check."""
    objects: Mask
    """It has such a fact against the tag."""
    describe: Callable[[int, bool], str] = lambda row, against: ""
    """That fact for a row, against the tag or for it."""

    def __post_init__(self) -> None:
        self.contradiction: Floats = np.zeros(len(self.objects))
        """From 0 to 1, for a source that does not go by unchecked tags: how surely it denies this one."""
        self.outlier: Mask = np.zeros(len(self.objects), bool)
        """The objection is plain enough to be worth a look, whatever the model says."""
        self.unanimous: Ints = np.full(len(self.objects), -1)
        """Another tag that all of several voters have, or -1."""

    @classmethod
    def without_facts(cls, asked: Assignments, **features: Floats) -> Evidence:
        return cls(features, np.zeros(len(asked), bool), np.zeros(len(asked), bool))


AllEvidence = Mapping[str, Evidence]
"""By the source's name."""


class Source:
    name: ClassVar[str]
    title: ClassVar[str] = ""
    """Completes "proposed from ...". A source with none can add to a reason, but is never the only one."""
    genres_only: ClassVar[bool] = False
    by_artist: ClassVar[bool] = False
    """Its facts are about the artist, and so differ within a compilation."""
    outlier_odds: ClassVar[float] = 0.35
    """The least odds of a tag that it calls an outlier, in a library where those are few."""

    def __init__(self, context: Context, learned: Mapping[str, Floats]) -> None:
        self.context, self.table, self.learned = context, context.table, learned

    @classmethod
    def learn(cls, context: Context) -> dict[str, Floats]:
        """What the source must know of the whole library. It is stored with the model."""
        return {}

    def evidence(self, asked: Assignments, earlier: AllEvidence) -> Evidence | None:
        """None if the source has nothing for this field. `earlier` is from the sources before it in the list."""
        raise NotImplementedError

    def candidates(self, asked: Assignments) -> csr_array | None:
        """Rows by tags: positive for the tags that the source might support."""
        return None


def supported(evidence: AllEvidence, *names: str) -> Mask:
    """Whether any of these sources supports each row."""
    return np.asarray(np.any([evidence[name].supports for name in names], axis=0))


def feature_matrix(asked: Assignments, evidence: AllEvidence, names: Sequence[str]) -> Floats:
    """Decisions by `names`. A feature that no source gave is 0."""
    columns = np.zeros((len(names), len(asked)), np.float32)
    for column, name in zip(columns, names, strict=True):
        source, feature = name.split(".")
        column[:] = evidence[source].features.get(feature, 0)
    return asked.means(columns.T)


@cache
def shipped_weights() -> dict[str, dict[str, float]]:
    """By model, then by `source.feature`. A model uses the features that it has a weight for."""
    models = tomllib.loads(WEIGHTS_FILE.read_text(encoding="utf-8"))
    return {
        model: {f"{source}.{name}": weight for source, weights in sources.items() for name, weight in weights.items()}
        for model, sources in models.items()
    }
