"""Fits the weighted method to a library: for each field, one additive model for each kind of error."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ...catalog import FOLDS
from ...ragged import Floats, Ints, totals
from .additive import Examples, Layout, design, fit, odds_of
from .evidence import Surroundings, Witnesses
from .knowledge import Knowledge, learn_knowledge
from .planting import Kind, kinds_of, plant
from .prevalence import RIFE, Sample, calibrate
from .sheet import Sheet
from .testimony import question

# A sample of this size fixes the weights well enough.
MOST_ALBUMS, MOST_CLAIMS = 8000, 20_000
COPIES, MOST_COPIED_TAGS = 3000, 200_000
ROUNDS = 2
# The share of libraries in which a kind is rife. Tags are set an album at a time, so most errors are whole albums.
USUAL = dict.fromkeys(Kind, 0.1) | {Kind.SWAP: 0.7}
# However clean a library is, its next import may be wrong.
LEAST_PREVALENCE = dict.fromkeys(Kind, 0.001) | {Kind.SWAP: 0.01}
SPOILED_ALREADY = 1.5
"""An album that scores this much like a planted one is no fit ground for planting: it would hold two errors."""


@dataclass(frozen=True)
class Model:
    knowledge: Knowledge
    weights: Mapping[str, Floats]
    """By field: folds by kinds of error by columns, calibrated. A field that no album had is missing."""


def learn(around: Surroundings) -> Model:
    knowledge = learn_knowledge(around.sheet, around.artists, around.relatives)
    weights = {
        name: Fitting(around, knowledge, field).weights().astype(np.float32)
        for field, name in enumerate(around.tokens.judged)
        if len(around.sheet.claims_in(field))
    }
    return Model(knowledge, weights)


def examples_of(witnesses: Witnesses, claims: Ints) -> tuple[Layout, Examples, Ints]:
    """At least one claim as examples, and the claims in the order that they have there."""
    batches = [(batch, *design(testimonies)) for batch, testimonies in question(witnesses, claims)]
    _, layout, first = batches[0]
    blocks = [
        np.hstack([first[:, :0], *(columns for batch, _, columns in batches if batch.fold == fold)])
        for fold in range(FOLDS)
    ]
    return (layout, Examples(blocks, np.ones(len(claims))), np.concatenate([batch.claims for batch, *_ in batches]))


def albums_to_copy(sheet: Sheet, albums: Ints) -> Ints:
    """The albums over and over, within a budget: a folder of thousands of tracks may have been imported as one."""
    tags = totals(sheet.parts.album[sheet.part], sheet.held.sizes, len(sheet.album_units))
    usual = albums[tags[albums] <= max(tags[albums].min(), MOST_COPIED_TAGS / 100)]
    copies = np.resize(usual, COPIES)
    return copies[: max(1, int(np.searchsorted(np.cumsum(tags[copies]), MOST_COPIED_TAGS)))]


class Fitting:
    """Learns to tell a sample of one field's real claims from wrong ones planted on copies of the same albums."""

    def __init__(self, around: Surroundings, knowledge: Knowledge, field: int) -> None:
        sheet, rng = around.sheet, np.random.default_rng(field)
        claims, album_of = sheet.claims_in(field), sheet.parts.album[sheet.claims.part]
        tagged = rng.permutation(np.unique(album_of[claims]))
        self.albums = tagged[: max(1, min(MOST_ALBUMS, MOST_CLAIMS * len(tagged) // len(claims)))]
        claims = claims[np.isin(album_of[claims], self.albums)]
        self.layout, self.real, claims = examples_of(Witnesses(around, knowledge, sheet, field), claims)
        self.album_of = album_of[claims]
        self.expert_albums = np.unique(self.album_of[sheet.claims.expert[claims]])
        self.expert = np.isin(self.album_of, self.expert_albums)

        self.copies = albums_to_copy(sheet, self.albums)
        self.planted: dict[Kind, Examples] = {}
        self.copy_of: dict[Kind, Ints] = {}
        for kind in kinds_of(around.tokens.judged[field]):
            planting = plant(sheet, around.relatives, self.copies, field, kind, rng)
            if len(wrong := planting.claims):
                spoiled = planting.sheet
                _, self.planted[kind], wrong = examples_of(Witnesses(around, knowledge, spoiled, field), wrong)
                self.copy_of[kind] = spoiled.parts.album[spoiled.claims.part[wrong]]

    def weights(self) -> Floats:
        """The library's own errors are among its examples of right tags, so each round discounts those found."""
        if not self.planted:  # no two tags are unrelated
            untrained = np.tile(self.layout.prior, (FOLDS, 1, 1))
            untrained[..., 0] = RIFE[0]
            return untrained
        raw = dict.fromkeys(self.planted, self.layout.prior[None])
        prevalence: dict[Kind, float] = {}
        right, clean = np.ones(len(self.album_of)), np.ones(len(self.copies), bool)
        for _ in range(ROUNDS):
            # Copies of few albums count as no more than those albums.
            weight = min(1.0, len(self.albums) / len(self.copies))
            offset = np.log(weight * clean.sum() / len(self.albums))
            for kind, planted in self.planted.items():
                wrong = Examples(planted.columns, weight * clean[self.copy_of[kind]])
                raw[kind] = fit(self.layout, Examples(self.real.columns, right), wrong, offset, raw[kind].mean(axis=0))
            highest = np.max([self.real.scores(weights) for weights in raw.values()], axis=0)
            clean = ~np.isin(self.copies, self.album_of[(highest > SPOILED_ALREADY) & ~self.expert])
            if clean.mean() < 0.5:
                clean[:] = True
            final = [self.calibrated(kind, weights, clean, prevalence) for kind, weights in raw.items()]
            right = np.where(self.expert, 1, 1 / (1 + sum(odds_of(self.real.scores(weights)) for weights in final)))
        return np.stack(final, axis=1)

    def calibrated(self, kind: Kind, weights: Floats, clean: Floats, prevalence: dict[Kind, float]) -> Floats:
        """Weights that give true log-odds. Also updates this kind's entry in `prevalence`."""

        def planted(which: Kind) -> Sample:
            return Sample(self.planted[which].scores(weights)[clean[self.copy_of[which]]], clean.sum())

        scores = self.real.scores(weights)
        found = calibrate(
            planted(kind),
            unmarked=Sample(scores[~self.expert], len(self.albums) - len(self.expert_albums)),
            experts=Sample(scores[self.expert], len(self.expert_albums)),
            others=[(share, planted(other)) for other, share in prevalence.items() if other is not kind],
            usual=USUAL[kind],
        )
        prevalence[kind] = found.prevalence
        final: Floats = found.slope * weights
        final[:, 0] += found.shift + np.log(max(found.prevalence, LEAST_PREVALENCE[kind]))
        return final
