"""Fits the weighted method to a library: for each field, one additive model for each kind of error."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..catalog import FOLDS
from ..ragged import Floats, Ints
from .additive import Examples, Layout, design, fit, odds_of
from .evidence import Surroundings, Witnesses
from .knowledge import Knowledge, learn_knowledge
from .planting import Kind, kinds_of, plant
from .prevalence import Sample, calibrate

MOST_ALBUMS = 8000
"""A sample of so many albums fixes the weights well enough."""
MOST_CLAIMS = 20_000
FEWEST_PLANTED, MOST_PLANTED = 1500, 4000
ROUNDS = 2
# Tags are set an album at a time, so most errors are whole albums.
USUAL = {Kind.SWAP: 0.04, Kind.STRAY: 0.005, Kind.EXTRA: 0.005, Kind.CLASH: 0.005}


@dataclass(frozen=True)
class Model:
    knowledge: Knowledge
    weights: Mapping[str, Floats]
    """By field: kinds of error by columns, calibrated. A field that no album had is missing."""
    prevalence: Mapping[str, Floats]


def learn(around: Surroundings, seed: int = 0) -> Model:
    knowledge = learn_knowledge(around.sheet, around.artists, around.relatives)
    fitted = {
        name: fit_field(around, knowledge, field, np.random.default_rng([seed, field]))
        for field, name in enumerate(around.tokens.judged)
        if len(around.sheet.claims_in(field))
    }
    return Model(knowledge, {f: w for f, (w, _) in fitted.items()}, {f: p for f, (_, p) in fitted.items()})


def examples_of(witnesses: Witnesses, claims: Ints, weight: float) -> tuple[Layout, Examples, Ints]:
    """At least one claim as examples of equal weight, and the order in which they stand there."""
    batches = [(fold, places, *design(said)) for fold, places, said in witnesses.question(claims)]
    _, _, layout, first = batches[0]
    blocks = [
        np.hstack([first[:, :0], *(batch[3] for batch in batches if batch[0] == fold)])
        for fold in range(FOLDS)
    ]
    order = np.concatenate([places for _, places, _, _ in batches])
    return layout, Examples(blocks, [np.full(block.shape[1], weight) for block in blocks]), order


def fit_field(
    around: Surroundings, knowledge: Knowledge, field: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    sheet = around.sheet
    claims = sheet.claims_in(field)
    claim_albums = sheet.parts.album[sheet.claims.part[claims]]
    tagged = rng.permutation(np.unique(claim_albums))
    albums = tagged[: max(1, min(MOST_ALBUMS, MOST_CLAIMS * len(tagged) // len(claims)))]
    sampled = np.isin(claim_albums, albums)
    claims, claim_albums = claims[sampled], claim_albums[sampled]
    expert_albums = np.unique(claim_albums[sheet.claims.expert[claims]])
    layout, real, order = examples_of(Witnesses(around, knowledge, sheet, field), claims, 1)
    expert = np.isin(claim_albums[order], expert_albums)

    copies = np.resize(tagged, np.clip(len(tagged), FEWEST_PLANTED, MOST_PLANTED))
    # Copies of few albums count as no more than those albums.
    weight = min(1.0, len(albums) / len(copies))
    planted = {}
    for kind in kinds_of(around.tokens.judged[field]):
        planting = plant(sheet, around.relatives, copies, field, kind, rng)
        if len(wrong := planting.claims):
            planted[kind] = examples_of(Witnesses(around, knowledge, planting.sheet, field), wrong, weight)[1]

    if not planted:
        return untrained(layout)
    raw = dict.fromkeys(planted, layout.prior)
    final, prevalence = {}, {}
    for _ in range(ROUNDS):
        for kind, spoiled in planted.items():
            weights = fit(layout, real, spoiled, np.log(weight * len(copies) / len(albums)), start=raw[kind])
            scores = real.scores(weights)
            found = calibrate(
                Sample(spoiled.scores(weights), len(copies)),
                Sample(scores[~expert], len(albums) - len(expert_albums)),
                Sample(scores[expert], len(expert_albums)),
                [
                    (share, Sample(planted[other].scores(weights), len(copies)))
                    for other, share in prevalence.items()
                    if other is not kind
                ],
                USUAL[kind],
            )
            raw[kind], final[kind], prevalence[kind] = (
                weights.mean(axis=0),
                found.slope * weights,
                found.prevalence,
            )
            final[kind][:, 0] += found.shift + np.log(found.prevalence)
        right = np.where(expert, 1, 1 / (1 + sum(odds_of(real.scores(w)) for w in final.values())))
        real = Examples(real.columns, np.split(right, np.cumsum([len(w) for w in real.weights])[:-1]))
    return np.stack(list(final.values()), axis=1).astype(np.float32), np.array(list(prevalence.values()))


def untrained(layout: Layout) -> tuple[Floats, Floats]:
    """For a field with no two unrelated tags, in which no error can be planted."""
    weights = np.tile(layout.prior.astype(np.float32), (FOLDS, 1, 1))
    weights[..., 0] = np.log(USUAL[Kind.SWAP])
    return weights, np.array([USUAL[Kind.SWAP]])
