"""How well planted errors are found, beside the paper's method and cleanlab.

Usage: python -m benchmarks.detection DATA [SET...] [--peers]
`--peers` needs cleanlab. Figures are average precision over albums, ranked by their lowest score.
"""

from __future__ import annotations

import argparse
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from beetsplug.tagverify.rules.weighted.case import Case
from beetsplug.tagverify.rules.weighted.experts import suggest
from beetsplug.tagverify.rules.weighted.method import Weighted
from beetsplug.tagverify.rules.weighted.planting import Kind
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score

from beetsplug.tagverify.catalog import FOLDS, Catalog
from beetsplug.tagverify.commands.output import table
from beetsplug.tagverify.errors import UserError
from beetsplug.tagverify.evaluation.planted import Spoiled, album_verdicts, open_albums, spoil
from beetsplug.tagverify.judgement import Flag
from beetsplug.tagverify.library.reading import read_other_library
from beetsplug.tagverify.papers.method import Unweighted
from beetsplug.tagverify.ragged import Floats, Ragged
from beetsplug.tagverify.settings import PaperSettings, Settings

from .datasets import Sandbox, read_tracks

# The data set, the field to spoil, the share of expert albums, and the runs.
CASES = [
    ("library_a", "genres", 0.0, 2),
    ("library_b", "genres", 0.0, 10),
    ("library_c", "genres", 0.0, 3),
    ("jamendo", "genres", 0.3, 1),
    ("jamendo", "mood", 0.3, 1),
    ("cal500", "genres", 0.3, 10),
    ("cal500", "mood", 0.3, 10),
]
KINDS = (Kind.SWAP, Kind.STRAY, Kind.EXTRA)
BANDS = (0, 0.1, 0.3, 0.5, 0.7, 0.9)


def load(folder: Path) -> Catalog:
    with tempfile.TemporaryDirectory() as home:
        sandbox = Sandbox(Path(home))
        sandbox.add([track for track in read_tracks(folder) if track["genres"]])
        return read_other_library(str(sandbox.database), Settings())


def with_experts(catalog: Catalog, share: float, rng: np.random.Generator) -> Catalog:
    return replace(catalog, expert=(rng.random(len(catalog.album_names)) < share)[catalog.album])


def precision(spoiled: Spoiled, scores: Floats) -> float:
    albums = spoiled.open_albums
    return float(average_precision_score(np.isin(albums, list(spoiled.errors)), -scores[albums].clip(max=1e9)))


def paper_scores(catalog: Catalog) -> Iterator[Floats]:
    """By album, for a grid of settings. With no rules, all albums tie."""
    yield np.zeros(len(catalog.album_names))
    for support, confidence in product((0.05, 0.005), (0.2, 0.5)):
        with suppress(UserError):
            yield album_verdicts(Unweighted.learn(catalog, PaperSettings(support, confidence)).judge(catalog))[1]


def cleanlab_scores(catalog: Catalog, field: str) -> Iterator[Floats]:
    """Label quality from one out-of-fold logistic regression a tag, on the artist, the date and the other tags."""
    from cleanlab.multilabel_classification.rank import get_label_quality_scores

    sheet = Case(catalog, None).sheet
    number = sheet.tokens.judged.index(field)
    units = np.flatnonzero(sheet.unit_tags[:, number])
    held = sheet.held.take(units).matrix(len(sheet.tokens)).astype(float)
    artists = Ragged(np.arange(len(units) + 1), sheet.parts.artist[sheet.part[units]])
    albums, tags = sheet.parts.album[sheet.part[units]], np.flatnonzero(sheet.tokens.field == number)
    labels = held[:, tags].toarray() > 0
    everything = sparse.hstack([held, artists.matrix(len(catalog.artist_keys))]).tocsc()
    for strength in (1, 30):
        chances = np.full(labels.shape, 1e-4)
        for column, tag in enumerate(tags):
            features = sparse.csr_matrix(everything[:, np.arange(everything.shape[1]) != tag])
            features.indices, features.indptr = features.indices.astype(np.int32), features.indptr.astype(np.int32)
            for test in (albums % FOLDS == fold for fold in range(FOLDS)):
                if test.any() and 0 < labels[~test, column].mean() < 1:
                    model = LogisticRegression(C=strength, solver="liblinear").fit(
                        features[~test], labels[~test, column]
                    )
                    chances[test, column] = model.predict_proba(features[test])[:, 1]
        scores = np.ones(len(catalog.album_names))
        np.minimum.at(scores, albums, get_label_quality_scores([list(np.flatnonzero(row)) for row in labels], chances))
        yield scores


class Results:
    def __init__(self, peers: bool) -> None:
        self.peers = peers
        self.outcomes: list[tuple[float, bool]] = []
        self.sure: list[bool] = []

    def measure(self, catalog: Catalog, field: str, experts: float, runs: int, kind: Kind) -> list[str]:
        found: dict[str, list[float]] = defaultdict(list)
        for seed in range(runs):
            rng = np.random.default_rng([seed, 7])
            spoiled = spoil(Case(with_experts(catalog, experts, rng), None), rng, [field], [kind])
            if not spoiled.errors:
                return []
            start = time.process_time()
            judgement = Weighted.learn(spoiled.catalog).judge(spoiled.catalog)
            found["seconds"].append(time.process_time() - start)
            flags, scores = album_verdicts(judgement)
            albums = spoiled.open_albums
            wrong, pta = np.isin(albums, list(spoiled.errors)), flags[albums] == Flag.PTA
            found["right"].extend(wrong[pta])
            found["caught"].extend(pta[wrong])
            found["ours"].append(precision(spoiled, scores))
            found["paper"].append(max(precision(spoiled, s) for s in paper_scores(spoiled.catalog)))
            self.outcomes += zip(scores[albums], wrong, strict=True)
            truth = {album: error.old for album, error in spoiled.errors.items()}
            self.sure += [truth.get(doubt.album) == doubt.replacement for doubt in judgement.doubts if doubt.sure]
            if self.peers:
                start = time.process_time()
                found["cleanlab"].append(max(precision(spoiled, s) for s in cleanlab_scores(spoiled.catalog, field)))
                found["its seconds"].append((time.process_time() - start) / 2)
        names = ("paper", "cleanlab", "ours", "right", "caught", "seconds", "its seconds")
        return [f"{np.mean(found[name]):.2f}" if found[name] else "-" for name in names]

    def calibration(self) -> list[str]:
        scores, wrong = np.array(self.outcomes).T
        rows = [
            [f"{low} to {high}", f"{inside.sum():,}", f"{1 - scores[inside].mean():.0%}", f"{wrong[inside].mean():.0%}"]
            for low, high in zip(BANDS, [*BANDS[1:], 1.0001], strict=True)
            if (inside := (scores >= low) & (scores < high)).any()
        ]
        return table([["score", "albums", "said wrong", "were wrong"], *rows])


def compare_experts(catalog: Catalog, count: int, runs: int) -> list[str]:
    """Suggested albums against random ones, in a spoiled library: tags covered, and wrong albums among them."""
    found: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for seed in range(runs):
        rng = np.random.default_rng([seed, 7])
        spoiled = spoil(Case(catalog, None), rng, ["genres"], [Kind.SWAP])
        case, genres = Case(spoiled.catalog, None), spoiled.catalog.tags["genres"]
        judgement, albums = Weighted.learn(spoiled.catalog).judge(spoiled.catalog), open_albums(case)
        picks = [candidate.album for candidate in suggest(case, judgement, count, albums)]
        for name, chosen in (("suggested", picks), ("random", rng.choice(albums, count, replace=False))):
            known = {tag for code in genres.codes[np.isin(catalog.album, chosen)] for tag in genres.lists[code]}
            covered = np.array([known.issuperset(tags) for tags in genres.lists])[genres.codes].mean()
            found[name].append((covered, np.isin(chosen, list(spoiled.errors)).mean()))
    return [
        f"{share:.0%}"
        for pairs in zip(*(np.mean(found[name], axis=0) for name in found), strict=True)
        for share in pairs
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*")
    parser.add_argument("--peers", action="store_true")
    args = parser.parse_args()
    cases = [case for case in CASES if case[0] in (args.sets or case)]
    catalogs = {name: load(args.data / name) for name in dict.fromkeys(case[0] for case in cases)}
    results = Results(args.peers)
    rows = [["set", "field", "error", "paper", "cleanlab", "ours", "pta right", "pta finds", "our s", "cleanlab s"]]
    for (name, field, experts, runs), kind in product(cases, KINDS):
        if figures := results.measure(catalogs[name], field, experts, runs, kind):
            rows.append([name, field, kind.name.lower(), *figures])
    print(*table(rows), "", *results.calibration(), sep="\n")
    print(f"\nSure replacements: {sum(results.sure)} of {len(results.sure)} right\n")
    heading = ["20 experts", "covered, suggested", "covered, random", "wrong, suggested", "wrong, random"]
    print(*table([heading, *([name, *compare_experts(c, 20, runs=5)] for name, c in catalogs.items())]), sep="\n")


if __name__ == "__main__":
    main()
