"""The additive logistic model that weighs the evidence. Its output is the log-odds that a tag is wrong."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from ...ragged import Floats, Ints
from .evidence import Testimony

# Where the weights start. A library with few albums, or none with a source, keeps them.
VOTES = {"lift": -0.2, "support": -1.0, "alien": 1.0, "word": -1.0, "line": -1.0, "near": -0.3}
PRIOR: Mapping[str, Mapping[str, float]] = {
    "artist": {"lift": -0.5, "support": -1.5, "alien": 2.0, "word": -2.0, "line": -2.0, "family": -0.5, "near": -0.5},
    "experts": VOTES,
    "era": {"support": -1.0, "word": -1.0},
    "release": {"support": -1.5},
    "colleagues": {"support": -1.0, "alien": 0.5},
    "album": {"alien": 2.5, "line": -1.0, "near": -0.2},
    "tags": {"lift": -0.5, "ridge": -0.2, "odds": -0.4, "called_for": 0.5},
    "sound": {"lift": -1.0},
}
# Each of these features also bends at its knots.
KNOTS = {
    "lift": (-1.0, 1.0),
    "firm_lift": (0.0,),
    "near": (-0.5, 0.5),
    "ridge": (-1.0, 0.5),
    "support": (0.3,),
    "share": (-0.5,),
    "size": (1.5,),
    "tags": (1.0,),
    "company": (0.7,),
    "voters": (1.0,),
}
PENALTY, KNOT_PENALTY, INTERCEPT_PENALTY = 1.0, 6.0, 0.1
STEPS = 25
CLOSE_ENOUGH = 0.01


@dataclass(frozen=True)
class Layout:
    """The model's columns: the intercept, each source's features, then their bends."""

    sources: Sequence[str]
    source: Ints
    """Each column's place in `sources`; -1 for the intercept."""
    prior: Floats
    penalty: Floats
    bent: Ints
    knots: Floats


@cache
def layout_of(names: tuple[tuple[str, str], ...]) -> Layout:
    sources = list(dict.fromkeys(source for source, _ in names))
    bends = [(place, knot) for place, (_, feature) in enumerate(names, 1) for knot in KNOTS.get(feature, ())]
    source = np.array([-1, *(sources.index(source) for source, _ in names)])
    bent = np.array([place for place, _ in bends])
    return Layout(
        sources,
        source=np.concatenate([source, source[bent]]),
        prior=np.array([0, *(PRIOR[source].get(feature, 0) for source, feature in names), *[0] * len(bends)]),
        penalty=np.array([INTERCEPT_PENALTY, *[PENALTY] * len(names), *[KNOT_PENALTY] * len(bends)]),
        bent=bent,
        knots=np.array([knot for _, knot in bends], np.float32),
    )


def design(testimonies: Mapping[str, Testimony]) -> tuple[Layout, Floats]:
    """Columns by claims. Every column but the intercept is 0 where its source has nothing to say."""
    named = {(source, name): values for source, said in testimonies.items() for name, values in said.features.items()}
    layout = layout_of(tuple(named))
    plain = np.array([np.ones(len(next(iter(named.values())))), *named.values()], np.float32)
    knots = layout.knots[:, None]
    beyond = plain[layout.bent] - knots
    return layout, np.vstack([plain, np.where(knots < 0, np.minimum(beyond, 0), np.maximum(beyond, 0))])


def odds_of(scores: Floats) -> Floats:
    odds: Floats = np.exp(scores.astype(float).clip(-30, 30))
    return odds


def logistic(odds: Floats) -> Floats:
    chance: Floats = 0.5 + 0.5 * np.tanh(odds / 2)
    return chance


@dataclass(frozen=True)
class Examples:
    """Claims to fit to, in blocks: one for each fold of artists."""

    columns: Sequence[Floats]
    weights: Floats

    def block_weights(self) -> list[Floats]:
        return np.split(self.weights, np.cumsum([block.shape[1] for block in self.columns])[:-1])

    def scores(self, weights: Floats) -> Floats:
        """Each block scored by its fold's weights, end to end."""
        return np.concatenate(
            [own.astype(np.float32) @ block for own, block in zip(weights, self.columns, strict=True)]
        )


def fit(layout: Layout, right: Examples, wrong: Examples, offset: float, start: Floats) -> Floats:
    """Folds by columns: for each fold, weights fitted without it and drawn towards the prior.

    Newton's method fits all folds together, then takes one step for each without that fold's share of the
    gradient and the Hessian. `offset` undoes the balance of the sample.
    """
    active = np.flatnonzero(np.any([block.any(axis=1) for block in (*right.columns, *wrong.columns)], axis=0))
    prior, penalty = layout.prior[active], layout.penalty[active]
    blocks = [np.hstack([a[active], b[active]]) for a, b in zip(right.columns, wrong.columns, strict=True)]
    pairs = list(zip(right.block_weights(), wrong.block_weights(), strict=True))
    weights = [np.concatenate(pair).astype(np.float32) for pair in pairs]
    labels = [np.repeat(np.array([0, 1], np.float32), [len(a), len(b)]) for a, b in pairs]

    def odds_at(point: Floats) -> list[Floats]:
        return [point.astype(np.float32) @ block + np.float32(offset) for block in blocks]

    def loss(point: Floats) -> float:
        surprise = sum(
            w @ (np.logaddexp(0, z) - y * z) for z, y, w in zip(odds_at(point), labels, weights, strict=True)
        )
        return float(surprise + penalty @ (point - prior) ** 2 / 2)

    current = start[active]
    lowest = loss(current)
    for _ in range(STEPS):
        slopes, curvatures = (np.zeros((len(blocks), len(active))), np.zeros((len(blocks), len(active), len(active))))
        for fold, chance in enumerate(map(logistic, odds_at(current))):
            slopes[fold] = blocks[fold] @ (weights[fold] * (chance - labels[fold]))
            scaled = blocks[fold] * np.sqrt(weights[fold] * chance * (1 - chance))
            curvatures[fold] = scaled @ scaled.T
        slope, curvature = (slopes.sum(axis=0) + penalty * (current - prior), curvatures.sum(axis=0) + np.diag(penalty))
        step = np.linalg.solve(curvature, slope)
        reached = current
        if step @ slope < max(CLOSE_ENOUGH * lowest, 0.1):
            break
        while (trial := loss(current - step)) > lowest and np.abs(step).max() > 1e-4:
            step /= 2
        current, lowest = current - step, trial
    fitted = np.tile(layout.prior, (len(blocks), 1))
    fitted[:, active] = reached - np.linalg.solve(curvature - curvatures, (slope - slopes)[..., None])[..., 0]
    return fitted
