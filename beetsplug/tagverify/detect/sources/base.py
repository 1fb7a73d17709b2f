"""What every source of evidence gives, its features as one matrix, and the shipped weights for them."""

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
from ..sparse import one_per_row

INTERCEPT = "baseline.intercept"
WEIGHTS_FILE = Path(__file__).parents[1] / "weights.toml"


@dataclass(frozen=True)
class Evidence:
    """One source's word on each row of some assignments."""

    features: Mapping[str, Floats]
    """What the model weighs. All are 0 where the source knows nothing."""
    supports: Mask
    """It has a fact for the tag that a person could check."""
    objects: Mask
    """It has such a fact against the tag."""
    describe: Callable[[int, bool], str]
    """That fact for a row, against the tag or for it."""
    contradiction: Floats | None = None
    """From 0 to 1, for a source that does not go by unchecked tags: how surely it denies this one."""
    outlier: Mask | None = None
    """The objection is plain enough to be worth a look, whatever the model says."""
    unanimous: Ints | None = None
    """Another tag that all of several voters have, or -1."""


def supported(earlier: Mapping[str, Evidence], *names: str) -> Mask | np.bool_:
    """Whether any of these sources supports each row."""
    found: Mask = np.any([earlier[name].supports for name in names if name in earlier], axis=0)
    return found


class Source:
    name: ClassVar[str]
    title: ClassVar[str] = ""
    """Completes "proposed from ...". A source with none can add to a reason, but is never the only one."""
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

    def evidence(self, asked: Assignments, earlier: Mapping[str, Evidence]) -> Evidence | None:
        """None if the source has nothing for this field. `earlier` is from the sources before it in the list."""
        raise NotImplementedError

    def candidates(self, asked: Assignments) -> csr_array | None:
        """Rows by tags: positive for the tags that the source might speak for."""
        return None


@cache
def shipped_weights() -> dict[str, dict[str, float]]:
    """By model, then by `source.feature`. A model uses the features that it has a weight for."""
    models = tomllib.loads(WEIGHTS_FILE.read_text(encoding="utf-8"))
    return {
        model: {f"{source}.{name}": weight for source, weights in sources.items() for name, weight in weights.items()}
        for model, sources in models.items()
    }


def by_decision(asked: Assignments, values: Floats) -> Floats:
    """The mean of each decision's rows."""
    if len(asked.leaders) == len(asked):
        return values.astype(np.float32, copy=False)
    sizes = np.bincount(asked.decision)
    means: Floats = one_per_row(asked.decision, len(sizes), 1 / sizes[asked.decision]).T @ values.astype(np.float32)
    return means


def mostly(asked: Assignments, rows: Mask) -> Mask:
    """By decision: whether it is so of at least half of its rows."""
    return by_decision(asked, rows) >= 0.5


def feature_matrix(asked: Assignments, evidence: Mapping[str, Evidence], names: Sequence[str]) -> Floats:
    """Decisions by `names`. A feature that no source gave is 0."""
    columns = np.zeros((len(names), len(asked)), np.float32)
    for column, name in zip(columns, names, strict=True):
        source, feature = name.split(".")
        if source in evidence:
            column[:] = evidence[source].features.get(feature, 0)
    return by_decision(asked, columns.T)


def source_terms(terms: Floats, names: Sequence[str]) -> dict[str, Floats]:
    """Sums the columns of each source."""
    owners = np.array([name.partition(".")[0] for name in names])
    return {source: terms @ (owners == source) for source in dict.fromkeys(owners.tolist())}
