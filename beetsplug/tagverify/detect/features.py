"""The sources' features as one matrix, and the weights for them that ship with the plugin."""

from __future__ import annotations

import tomllib
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from ..ragged import Floats, Mask
from .assignments import Assignments
from .sources.base import Evidence
from .sparse import one_per_row

INTERCEPT = "baseline.intercept"
WEIGHTS_FILE = Path(__file__).with_name("weights.toml")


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
