"""Fits the weights that the plugin ships, and rewrites its weights.toml. The features that it lists stay.

Usage: python -m benchmarks.fit_weights DATA [--reference FILE]
DATA/real holds libraries whose genres are labelled. With a reference, each counts half with it and half without.
"""

from __future__ import annotations

import argparse
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from sklearn.metrics import average_precision_score

from beetsplug.tagverify.arrays import Floats, totals
from beetsplug.tagverify.detect.assignments import held_tags
from beetsplug.tagverify.detect.context import Context
from beetsplug.tagverify.detect.model import Examples, Regression
from beetsplug.tagverify.detect.scoring import FaultFinder
from beetsplug.tagverify.detect.sources import Sources
from beetsplug.tagverify.detect.sources.base import (
    INTERCEPT,
    WEIGHTS_FILE,
    feature_matrix,
    shipped_weights,
)
from beetsplug.tagverify.detect.table import TagTable
from beetsplug.tagverify.detect.training import PlantedSample, fit_field
from beetsplug.tagverify.evaluation import MIX
from beetsplug.tagverify.knowledge.artists import Artists, Reference, read_reference, shipped_references
from beetsplug.tagverify.suggest.predictor import TagPredictor

from .datasets import catalog_of, read_rows, read_tracks

RICHLY_TAGGED = ("plex_albums", "jamendo", "cal500")
"""Sets with moods and several genres a track, which the real libraries lack."""
WRONGNESS = {"right": 0.0, "debatable": 0.7, "wrong": 1.0}
ALBUMS_A_LIBRARY = 1000
"""No library counts for more."""
PLANTED_SHARE = 0.1
# No data set has audio or true experts, so these weights are set by hand. The sound's lift is the log of a likelihood
# ratio, whence 1. The others make one expert album outweigh a few unmarked ones.
FOR_A_TAG = {"sound.lift": 1.0, "experts.share": 3.0, "experts.rival": -2.0, "experts.nearness": 1.5}
HEADER = """\
# Written by benchmarks/fit_weights.py. Each model has a weight for each feature of each source that it uses.
#
# real_genres: the log-odds that a genre is an error of the kind that real libraries have
# planted_*:   the log of how much likelier a planted error is to look so; each library's own fit starts here
# fill_*:      the log-odds that the owner would choose a candidate; each library's own fit starts here
"""


def fit(model: str, parts: Iterable[Examples], penalty: float, offset: float = 0) -> Floats:
    names = list(shipped_weights()[model])
    pooled = Examples(*map(np.concatenate, zip(*((e.features, e.labels, e.weights) for e in parts), strict=True)))
    return Regression(*prior_of(model, names, penalty), offset).fit(
        replace(pooled, features=pooled.features.astype(float))
    )


def prior_of(model: str, names: Sequence[str], penalty: float) -> tuple[Floats, Floats]:
    means = np.array([FOR_A_TAG.get(name, 0) for name in names]) * (1 if model.startswith("fill") else -1)
    return means, np.array([0.05 if name == INTERCEPT else penalty for name in names])


def planted_examples(model: str, sources: Sources, field: int) -> Iterable[Examples]:
    training = PlantedSample(sources, field, list(shipped_weights()[model]))
    albums = len(np.unique(training.album_of))
    weight, size = min(1, ALBUMS_A_LIBRARY / albums), len(training.real)
    yield Examples(training.real, np.zeros(size, bool), np.full(size, weight))
    for kind, (features, _) in training.planted.items():
        size = len(features)
        yield Examples(features, np.ones(size, bool), np.full(size, PLANTED_SHARE * albums * weight * MIX[kind] / size))


def fill_examples(sources: Sources, field: int) -> Iterable[Examples]:
    """Gaps have no tagged track on their album more often than not, and often none by their artist."""
    table = sources.table
    rows = np.flatnonzero(table.has_field(table.votes)[table.group_of, field])
    training = TagPredictor(sources, field, [rows], FaultFinder(sources.context.statistics).faults(table)).training
    for absent in ((), ("album",), ("album", "artist", "experts")):
        yield training.without(absent)


class RealErrors(NamedTuple):
    """A library's labelled genres."""

    features: Floats
    planted_odds: Floats
    wrongness: Floats
    weights: Floats

    @classmethod
    def of(cls, sources: Sources, labels: Sequence[str]) -> RealErrors:
        table, names = sources.table, list(shipped_weights()["real_genres"])
        held, model = held_tags(table, table.genre_field), fit_field(sources, table.genre_field)
        evidence, size = sources.evidence(held), len(table.groups)
        planted = replace(model, real={}).predict(held, evidence)[0]
        tracks = held.tracks.sum(axis=1)
        labelled, wrongness = (
            held.means(held.tracks @ (totals(table.group_of, np.array(values), size) / table.groups.size) / tracks)
            for values in ([label in WRONGNESS for label in labels], [WRONGNESS.get(label, 0) for label in labels])
        )
        wrongness /= labelled.clip(1e-9)
        # A label is about a track's genres together, so it does not tell which of several is wrong.
        sole = held.means(evidence["baseline"].features["other_tags"]) == 0
        used = (labelled >= 0.5) & (sole | (wrongness == 0)) & ~table.is_junk[held.tag[held.first_rows]]
        albums = held.album[held.first_rows]
        weights = np.where(wrongness > 0, 1 / np.bincount(albums, used & (wrongness > 0))[albums].clip(1), 1)
        return cls(*(column[used] for column in (feature_matrix(held, evidence, names), planted, wrongness, weights)))


def fit_real(libraries: Sequence[RealErrors], share: float) -> Floats:
    """The planted kinds explain some of the errors, so these weights are fitted to what is left."""
    features, planted, wrongness, weights = map(np.concatenate, zip(*libraries, strict=True))
    prior, penalty = prior_of("real_genres", list(shipped_weights()["real_genres"]), 1)

    def loss(coefficients: Floats) -> tuple[float, Floats]:
        own = np.exp(features @ coefficients)
        odds = own + planted
        log_loss = share * weights @ (np.log1p(odds) - wrongness * np.log(odds))
        gradient = share * (weights * own * (1 / (1 + odds) - wrongness / odds)) @ features
        return log_loss + penalty @ (coefficients - prior) ** 2 / 2, gradient + penalty * (coefficients - prior)

    return minimize(loss, prior, jac=True, method="L-BFGS-B", bounds=[(-8, 8)] * len(prior)).x


def ranking(libraries: Sequence[RealErrors], weights: Sequence[Floats]) -> float:
    """Average precision over the tags that are plainly right or wrong, each library under its own weights."""
    odds = np.concatenate(
        [np.exp(own.features @ w) + own.planted_odds for own, w in zip(libraries, weights, strict=True)]
    )
    _, _, wrongness, counts = map(np.concatenate, zip(*libraries, strict=True))
    plain = (wrongness == 0) | (wrongness > 0.9)
    return float(average_precision_score(wrongness[plain] > 0, odds[plain], sample_weight=counts[plain]))


def as_toml(models: Mapping[str, Mapping[str, float]]) -> str:
    lines = []
    for model, weights in models.items():
        lines.append(f"\n[{model}]")
        for source, named in groupby(weights.items(), lambda pair: pair[0].partition(".")[0]):
            cells = ", ".join(f"{name.partition('.')[2]} = {weight}" for name, weight in named)
            lines.append(f"{source} = {{ {cells} }}")
    return HEADER + "\n".join(lines) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--reference", type=Path)
    args = parser.parse_args()
    weights, shipped = shipped_weights(), Artists(shipped_references())

    def keep(model: str, fitted: Floats) -> None:
        weights[model] = dict(zip(weights[model], (fitted.round(2) + 0.0).tolist(), strict=True))

    folders = sorted((args.data / "real").iterdir())
    real = [catalog_of(read_tracks(folder)) for folder in folders]
    rich = [catalog_of(read_tracks(args.data / name)) for name in RICHLY_TAGGED]
    # Every other library is fitted with no known artist, as many libraries have few.
    pool = [
        Sources(Context(TagTable(catalog, artists)))
        for number, catalog in enumerate(real + rich)
        for artists in (shipped, Artists([]))[: 1 + number % 2]
    ]
    for field, kind, libraries in (
        (0, "genres", pool),
        (1, "tags", [s for s in pool if s.table.catalog.tags["mood"].filled.any()]),
    ):
        planted = (part for sources in libraries for part in planted_examples(f"planted_{kind}", sources, field))
        keep(f"planted_{kind}", fit(f"planted_{kind}", planted, penalty=10, offset=np.log(PLANTED_SHARE)))
        keep(
            f"fill_{kind}",
            fit(f"fill_{kind}", (part for s in libraries for part in fill_examples(s, field)), penalty=10),
        )

    variants = [shipped]
    if args.reference:
        variants.append(Artists([Reference(args.reference.name, read_reference(args.reference)), *shipped.references]))
    labels = [[row["label"] for row in read_rows(folder / "tracks.tsv.gz")] for folder in folders]
    sources = [[Sources(Context(TagTable(catalog, artists))) for catalog in real] for artists in variants]
    # How common the planted kinds seem depends on what the real kind explains, so the two are fitted in turn.
    for _ in range(2):
        errors = [list(map(RealErrors.of, own, labels)) for own in sources]
        keep("real_genres", fit_real([library for own in errors for library in own], 1 / len(variants)))
    WEIGHTS_FILE.write_text(as_toml(weights), encoding="utf-8")

    held_out = [
        fit_real([library for own in errors for library in own[:n] + own[n + 1 :]], 1 / len(variants))
        for n in range(len(real))
    ]
    everything = [np.array(list(weights["real_genres"].values()))] * len(real)
    print(f"Average precision by tag: {ranking(errors[0], everything):.3f};", end=" ")
    print(f"each library held out: {ranking(errors[0], held_out):.3f}")


if __name__ == "__main__":
    main()
