"""Ranks the classifiers on public data, and times CLR-SVM against a loop over scikit-learn's SVC.

    python -m benchmarks.classifiers DATA [PART...] [--cache FOLDER]

DATA holds cal500, emotions and majorminer, each with `features.tsv.gz`, and emotify, with audio.
"""

from __future__ import annotations

import argparse
import json
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.preprocessing import MinMaxScaler, MultiLabelBinarizer
from sklearn.svm import SVC

from beetsplug.tagverify.arrays import Floats, Ints, Mask
from beetsplug.tagverify.config import CLASSIFIERS
from beetsplug.tagverify.papers.classifiers import make_classifier
from beetsplug.tagverify.papers.measures import MEASURES, Trial, split_by_artist, total_order
from demo.sandbox import Sandbox

from .datasets import read_rows, read_tracks

SEED = 0
FOLDS = {"cal500": 10, "emotions": 10, "majorminer": 5}
NOT_TAGS = {"id", "artist", "album", "title", "year"}


def read_table(folder: Path) -> tuple[Floats, Mask, Ints]:
    """Features, tags of every kind, and the groups to keep together: artists, else songs."""
    rows = read_rows(folder / "tracks.tsv.gz")
    by_id = {row.pop("id"): list(row.values()) for row in read_rows(folder / "features.tsv.gz")}
    tags = [
        [f"{kind}: {tag}" for kind in row.keys() - NOT_TAGS for tag in row[kind].split("; ") if tag] for row in rows
    ]
    groups = np.unique([row["artist"] or row["title"] or row["id"] for row in rows], return_inverse=True)[1]
    features = np.array([by_id[row["id"]] for row in rows], float)
    return features, MultiLabelBinarizer().fit_transform(tags).astype(bool), groups


def remembered(path: Path, work: Callable[[], Any]) -> Any:
    if not path.exists():
        path.write_text(json.dumps(work()))
    return json.loads(path.read_text())


def timed(trial: Trial) -> dict[str, float]:
    start = time.process_time()
    return trial.run() | {"seconds": time.process_time() - start}


def print_rows(title: str, rows: list[dict[str, Any]], *columns: str) -> None:
    """A Markdown table: the named columns, then the measures."""
    heading = [*columns, *(each.short for each in MEASURES)]
    lines = [heading, ["---"] * len(heading)]
    lines += [
        [*(str(row[column]) for column in columns), *(f"{row[each.name]:.3f}" for each in MEASURES)] for row in rows
    ]
    print(f"\n{title}\n", *(f"| {' | '.join(line)} |" for line in lines), sep="\n", flush=True)


def rank(name: str, data: Path, cache: Path, classifiers: list[str]) -> None:
    features, labels, groups = read_table(data / name)
    folds = split_by_artist(labels, groups, FOLDS[name], SEED)
    results = {
        classifier: [
            remembered(
                cache / f"{name}-{classifier}-{number}-of-{len(folds)}.json",
                partial(timed, Trial(classifier, features, labels, groups, held_out, SEED)),
            )
            for number, held_out in enumerate(folds, 1)
        ]
        for classifier in classifiers
    }
    rows = [
        {
            "classifier": standing.classifier,
            "score": standing.score,
            "seconds": f"{np.mean([fold['seconds'] for fold in results[standing.classifier]]):.2f}",
            **standing.means,
        }
        for standing in total_order(results)
    ]
    title = f"{name}: {len(labels)} tracks, {labels.shape[1]} tags, {len(folds)} folds; CPU seconds a fold"
    print_rows(title, rows, "classifier", "score", "seconds")


def plain_clr(features: Floats, labels: Mask, unseen: Floats) -> Mask:
    """CLR as one would first write it: an SVC for every two tags, the neutral one included."""
    scaler = MinMaxScaler().fit(features)
    features, unseen = scaler.transform(features), scaler.transform(unseen)
    standing = np.column_stack([labels, np.full(len(labels), 0.5)])
    votes = np.zeros((len(unseen), standing.shape[1]))
    for first, second in combinations(range(standing.shape[1]), 2):
        rows = standing[:, first] != standing[:, second]
        winners = np.where(standing[rows, first] > standing[rows, second], first, second)
        if len(set(winners)) == 2:
            votes[np.arange(len(unseen)), SVC(kernel="linear").fit(features[rows], winners).predict(unseen)] += 1
        elif len(winners):
            votes[:, winners[0]] += 1
    return votes[:, :-1] >= votes[:, -1:]


def time_clr(data: Path) -> str:
    features, labels, groups = read_table(data / "cal500")
    held_out = split_by_artist(labels, groups, FOLDS["cal500"], SEED)[0]
    known, model = (features[~held_out], labels[~held_out]), make_classifier("clr-svm")
    start = time.process_time()
    chosen = model.fit(*known).predict(features[held_out]).chosen
    middle = time.process_time()
    expected = plain_clr(*known, features[held_out])
    ours, loop = middle - start, time.process_time() - middle
    return (
        f"CLR-SVM on one fold of cal500: {ours:.1f} CPU seconds; a loop over SVC: {loop:.1f} "
        f"({loop / ours:.1f} times as long). "
        f"{np.count_nonzero(chosen != expected)} of {chosen.size} answers differ."
    )


def on_emotify(data: Path, cache: Path, *options: str) -> list[dict[str, Any]]:
    """The rows of the real command. One library serves every run, so no file is analysed twice."""
    home = cache / "emotify"
    home.mkdir(exist_ok=True)
    beet = Sandbox(home)
    if not beet.database.exists():
        beet.add([{**track, "tagverify_expert": "1"} for track in read_tracks(data / "emotify")])
    printed = remembered(
        cache / f"emotify{''.join(options)}.json",
        lambda: beet.run("tageval", "--classifiers", "--json", "--seed", SEED, *options).stdout,
    )
    return [json.loads(line) for line in printed.splitlines()]


def main() -> None:
    parts = [*FOLDS, "emotify", "features", "speed"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=parts, help=f"any of {', '.join(parts)}")
    parser.add_argument("--only", nargs="+", choices=CLASSIFIERS, default=list(CLASSIFIERS), help="classifiers to rank")
    parser.add_argument("--cache", type=Path, help="keep each fold's result here, and reuse it")
    given = parser.parse_args()
    if unknown := set(given.parts) - set(parts):
        parser.error(f"no such part: {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as scratch:
        cache = (given.cache or Path(scratch)).resolve()
        cache.mkdir(parents=True, exist_ok=True)
        for part in given.parts:
            if part in FOLDS:
                rank(part, given.data, cache, given.only)
            elif part == "emotify":
                rows = on_emotify(given.data, cache, "--only", ",".join(given.only))
                print_rows("emotify: 10 folds, rich features", rows, "field", "classifier", "score")
            elif part == "features":
                options = "--only", "clr-svm", "--features", "all", "--frame-sizes", "512,2048,4096"
                print_rows(
                    "emotify: CLR-SVM", on_emotify(given.data, cache, *options), "field", "features", "frame_size"
                )
            else:
                print("\n" + remembered(cache / "speed.json", partial(time_clr, given.data)))


if __name__ == "__main__":
    main()
