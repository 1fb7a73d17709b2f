"""How well `beet tagsuggest` tags artists that it has not learned from, and how well sound alone finds wrong genres.

The data set must have audio files, genres and moods.
"""

from __future__ import annotations

import argparse
import json
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

from demo.sandbox import Sandbox, Track

from .datasets import read_tracks

FIELDS = ("genres", "mood")
FOLDS = 5
LEAST_TRACKS = 30
EXPERT_SHARE, WRONG_SHARE = 0.3, 0.08


def refill(beet: Sandbox, tracks: list[Track]) -> None:
    """The files stay the same, and so do their cached features."""
    for table in ("items", "albums", "item_attributes", "album_attributes"):
        beet.sql(f"DELETE FROM {table}")
    beet.add(tracks)


def tagging(beet: Sandbox, tracks: list[Track], seed: int) -> dict[str, float]:
    artists = np.unique([track["artist"] for track in tracks], return_inverse=True)[1]
    folds = np.random.default_rng(seed).permutation(artists.max() + 1)[artists] % FOLDS
    rows = {}
    for fold in range(FOLDS):
        blank = {field: [] for field in FIELDS}
        refill(beet, [track | blank if own == fold else track for track, own in zip(tracks, folds, strict=True)])
        for row in map(json.loads, beet.run("tagsuggest", "--json").stdout.splitlines()):
            if folds[row["id"] - 1] == fold:
                rows[row["id"] - 1] = row
    answers, figures = [rows[place] for place in range(len(tracks))], {}
    for field in FIELDS:
        uses = Counter(tag for track in tracks for tag in track[field])
        tags = [tag for tag in uses if uses[tag] >= LEAST_TRACKS]
        truth = [[tag in track[field] for tag in tags] for track in tracks]
        scores = [[row[field].get(tag, 0) for tag in tags] for row in answers]
        proposed = [row["proposed"][field] for row in answers]
        figures[f"{field} AUC"] = roc_auc_score(truth, scores)
        figures[f"{field} answered"] = np.mean(list(map(bool, proposed)))
        figures[f"{field} right"] = np.mean(
            [tag in track[field] for track, some in zip(tracks, proposed, strict=True) for tag in some]
        )
    return figures


def checking(beet: Sandbox, tracks: list[Track], seed: int) -> dict[str, float]:
    """Each track becomes a single by an artist of its own, so that nothing but the sound can speak."""
    random = np.random.default_rng(seed)
    expert = random.random(len(tracks)) < EXPERT_SHARE
    wrong = ~expert & (random.random(len(tracks)) < WRONG_SHARE)
    singles = []
    for place, track in enumerate(tracks):
        genres = track["genres"]
        while wrong[place] and set(genres) & set(track["genres"]):
            genres = tracks[random.integers(len(tracks))]["genres"]
        mark = {"tagverify_expert": 1} if expert[place] else {}
        singles.append({"artist": f"Artist {place}", "path": track["path"], "genres": genres, **mark})
    refill(beet, singles)
    beet.run("tagverify")
    scores = beet.field("tagverify_score")
    doubts = np.array([-float(scores[place + 1]) for place in range(len(tracks))])
    return {"checking AP": average_precision_score(wrong[~expert], doubts[~expert])}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--features", default="rich")
    parser.add_argument("--classifier", default="auto")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--no-model", action="store_true", help="do without the pretrained model")
    args = parser.parse_args()
    tracks = read_tracks(args.folder)
    with TemporaryDirectory() as home:
        audio = {"features": args.features, "classifier": args.classifier, "model": not args.no_model}
        beet = Sandbox(Path(home), tagverify={"audio": audio})
        beet.add(tracks)
        beet.run("taganalyze", *["--download"] * audio["model"])
        # One planting holds few errors, so checking needs more runs than tagging.
        for measure, runs in ((tagging, args.seeds), (checking, 4 * args.seeds)):
            results = [measure(beet, tracks, seed) for seed in range(runs)]
            for name in results[0]:
                values = [result[name] for result in results]
                print(f"{name}: {np.mean(values):.3f} ± {np.std(values):.3f}", flush=True)


if __name__ == "__main__":
    main()
