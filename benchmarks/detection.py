"""How well planted errors are found, beside the peers.

Usage: python -m benchmarks.detection DATA [SET...] [--peers]
`--peers` needs cleanlab. Figures are average precision over albums, ranked by their lowest score.
"""

from __future__ import annotations

import argparse
from collections import defaultdict
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score

from beetsplug.tagverify.arrays import Floats
from beetsplug.tagverify.catalog import Catalog
from beetsplug.tagverify.commands.output import table
from beetsplug.tagverify.detect.context import Context
from beetsplug.tagverify.detect.coverage import suggest_experts
from beetsplug.tagverify.detect.detector import Detector
from beetsplug.tagverify.detect.table import TagTable
from beetsplug.tagverify.detect.training import Kind
from beetsplug.tagverify.evaluation import PlantedCatalog, open_albums, plant_errors
from beetsplug.tagverify.knowledge.artists import Artists, shipped_references

from .datasets import catalog_of, read_tracks
from .peers import PEERS

# The data set, the field to plant_errors, the share of expert albums, and the runs.
CASES = [
    ("library_a", "genres", 0.0, 2),
    ("library_b", "genres", 0.0, 10),
    ("library_c", "genres", 0.0, 3),
    ("plex_albums", "genres", 0.0, 1),
    ("jamendo", "genres", 0.3, 1),
    ("jamendo", "mood", 0.3, 1),
    ("cal500", "genres", 0.3, 10),
    ("cal500", "mood", 0.3, 10),
]
KINDS = (Kind.SWAP, Kind.STRAY, Kind.EXTRA)
ARTISTS = Artists(shipped_references())
FEWEST_ERRORS = 10


def spoiled_copy(catalog: Catalog, field: str, kind: Kind, experts: float, rng: np.random.Generator) -> PlantedCatalog:
    marked = replace(catalog, expert=(rng.random(len(catalog.album_names)) < experts)[catalog.album])
    return plant_errors(Context(TagTable(marked, ARTISTS)), rng, [field], [kind])


def precision(spoiled: PlantedCatalog, scores: Floats) -> float:
    albums, lowest = spoiled.open_albums, np.full(len(spoiled.catalog.album_names), 1e9)
    np.fmin.at(lowest, spoiled.catalog.album, scores.astype(float))
    return float(average_precision_score(np.isin(albums, list(spoiled.errors)), -lowest[albums]))


def measure(catalog: Catalog, field: str, experts: float, runs: int, kind: Kind, peers: bool) -> list[str]:
    """The mean of each peer at its best setting for each run, and then ours. Empty if few albums take the error."""
    found: dict[str, list[float]] = defaultdict(list)
    for seed in range(runs):
        spoiled = spoiled_copy(catalog, field, kind, experts, np.random.default_rng([seed, 7]))
        if len(spoiled.errors) * runs < FEWEST_ERRORS or not spoiled.errors:
            return []
        for name, peer in PEERS.items() if peers else ():
            found[name].append(max(precision(spoiled, scores) for scores in peer(spoiled.catalog, field)))
        found["ours"].append(precision(spoiled, Detector.fit(spoiled.catalog, ARTISTS).judge(spoiled.catalog).scores))
    return [f"{np.mean(found[name]):.2f}" if found[name] else "-" for name in (*PEERS, "ours")]


def compare_experts(catalog: Catalog, count: int, runs: int) -> list[str]:
    """Suggested albums against random ones, in a spoiled library: tags covered, and wrong albums among them."""
    found: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for seed in range(runs):
        rng = np.random.default_rng([seed, 7])
        spoiled = spoiled_copy(catalog, "genres", Kind.SWAP, 0, rng)
        tags, genres = TagTable(spoiled.catalog, ARTISTS), spoiled.catalog.tags["genres"]
        judgement, albums = Detector.fit(spoiled.catalog, ARTISTS).judge(spoiled.catalog), open_albums(tags)
        picks = [suggested.album for suggested in suggest_experts(tags, judgement, count, albums)]
        for name, chosen in (("suggested", picks), ("random", rng.choice(albums, count, replace=False))):
            known = {tag for code in genres.codes[np.isin(catalog.album, chosen)] for tag in genres.lists[code]}
            covered = np.array([known.issuperset(held) for held in genres.lists])[genres.codes].mean()
            found[name].append((covered, np.isin(chosen, list(spoiled.errors)).mean()))
    return [f"{share:.0%}" for share in np.transpose([np.mean(pairs, axis=0) for pairs in found.values()]).ravel()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*")
    parser.add_argument("--peers", action="store_true")
    args = parser.parse_args()
    cases = [case for case in CASES if case[0] in (args.sets or case)]
    catalogs = {
        name: catalog_of(track for track in read_tracks(args.data / name) if track["genres"])
        for name in dict.fromkeys(case[0] for case in cases)
    }
    print("set", "field", "error", *PEERS, "ours", sep=" | ")
    for (name, field, experts, runs), kind in product(cases, KINDS):
        if figures := measure(catalogs[name], field, experts, runs, kind, args.peers):
            print(name, field, kind.name.lower(), *figures, sep=" | ", flush=True)
    heading = ["20 experts", "covered, suggested", "covered, random", "wrong, suggested", "wrong, random"]
    print("", *table([heading, *([name, *compare_experts(own, 20, 5)] for name, own in catalogs.items())]), sep="\n")


if __name__ == "__main__":
    main()
