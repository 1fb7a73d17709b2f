"""Repeats the 2013 paper's three simulations on public data, with controls, and tests real disagreement.

    python -m benchmarks.simulations DATA [PART...]

DATA holds cal500 (with `annotators.tsv.gz`), magnatagatune (with `synonyms.json`), lastfm_msd50 and jamendo.
"""

from __future__ import annotations

import argparse
import json
import random
import tempfile
import time
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import random_array

from beetsplug.tagverify.arrays import Ragged
from beetsplug.tagverify.config import Settings
from beetsplug.tagverify.detect.detector import Detector
from beetsplug.tagverify.errors import UserError
from beetsplug.tagverify.judgement import Flag
from beetsplug.tagverify.knowledge.artists import Artists
from beetsplug.tagverify.library.reading import read_other_library
from beetsplug.tagverify.papers.method import PaperMethod, score
from beetsplug.tagverify.papers.mining import mine
from beetsplug.tagverify.tags.encoding import Tokens
from demo.sandbox import Sandbox, Track

from .datasets import read_rows, read_tracks

SEED = 0
COLUMNS = {
    "cal500": ("genre", "genre_best", "mood", "instrument", "vocal", "usage", "song"),
    "magnatagatune": ("tag",),
    "lastfm_msd50": ("tag",),
    "jamendo": ("genre", "mood", "instrument"),
}
SPARSE = ("magnatagatune", "lastfm_msd50", "jamendo")
RATES = ("star", "ptar", "gtar", "ztar")
# The paper's grid stops at 5% support, where the sparse sets have next to no rules.
LOW_SUPPORT = 0.01
# Model-labelled; magnatagatune comes with its own list, and jamendo's was applied before its release.
LASTFM_SYNONYMS = [["female vocalists", "female vocalist"], ["electronic", "electronica"], ["chillout", "chill"]]
CONTROL_RUNS = 5
FOLDS = 10
Rows = dict[tuple[str, float, float], dict[str, Any]]


class Bench:
    def __init__(self, data: Path, scratch: Path) -> None:
        self.data, self.scratch = data, scratch
        self.whole = cache(lambda name: self.library(self.tracks(name), self.fields(name)))

    @staticmethod
    def fields(name: str) -> list[str]:
        return ["genres", *COLUMNS[name][1:]]

    def tracks(self, name: str) -> list[Track]:
        return read_tracks(self.data / name, dict(zip(COLUMNS[name], self.fields(name), strict=True)))

    def library(self, tracks: list[Track], fields: list[str]) -> Sandbox:
        sandbox = Sandbox(Path(tempfile.mkdtemp(dir=self.scratch)), tagverify={"fields": fields})
        sandbox.add(tracks)
        return sandbox

    def pooled(self, name: str) -> Sandbox:
        """All kinds of tag in one field, as the sets do not agree on the kinds."""
        fields = self.fields(name)
        pools = [[tag for field in fields for tag in track[field]] for track in self.tracks(name)]
        return self.library([{"genres": list(dict.fromkeys(pool))} for pool in pools], ["genres"])


def supports_of(name: str) -> list[float]:
    return [0.05, LOW_SUPPORT] if name in SPARSE else [0.05]


def simulate(sandbox: Sandbox, support: float, simulation: int, *options: object) -> Rows:
    sandbox.configure(tagverify=sandbox.config["tagverify"] | {"paper": {"min_support": support}})
    output = sandbox.run("tageval", "--json", "--seed", SEED, "--simulation", simulation, *options).stdout
    return {(row["series"], row["support"], row["confidence"]): row for row in map(json.loads, output.splitlines())}


def show(*cells: object) -> None:
    print("|", " | ".join(f"{100 * c:.1f}" if isinstance(c, float) else str(c) for c in cells), "|", flush=True)


def pairs(rows: Rows, first: str, second: str, support: float) -> list[tuple[dict[str, Any], dict[str, Any]]]:
    """The two series' rows at each confidence where either has a rule."""
    found = [(row, rows[second, s, c]) for (series, s, c), row in rows.items() if (series, s) == (first, support)]
    return [(one, other) for one, other in found if one["rules"] or other["rules"]]


def stability(bench: Bench) -> None:
    show("Data", "Support", "Confidences with rules", "Mean gap", "Largest gap")
    for name in COLUMNS:
        rows = simulate(bench.whole(name), min(supports_of(name)), 1)
        for support in supports_of(name):
            both = pairs(rows, "half 1", "half 2", support)
            gaps = [abs(one[rate] - other[rate]) for one, other in both for rate in RATES]
            show(name, f"{support:.0%}", len(both), *([np.mean(gaps), max(gaps)] if gaps else ["-", "-"]))


def show_rates(name: str, rows: Rows, support: float) -> None:
    at = {c: row for (_, s, c), row in rows.items() if s == support}
    rates = [at[0.5][rate] for rate in RATES]
    show(name, f"{support:.0%}", f"{at[0.5]['rules']:,.0f}", *rates, at[0.05]["star"], at[0.95]["star"])


def quality(bench: Bench) -> None:
    show("Data", "Support", "Rules", *map(str.upper, RATES), "STAR at 5% confidence", "at 95%")
    for name in COLUMNS:
        rows = simulate(bench.whole(name), min(supports_of(name)), 2)
        for support in supports_of(name):
            show_rates(name, rows, support)
    rng, fields, tracks = random.Random(SEED), bench.fields("cal500"), bench.tracks("cal500")
    held = [[(field, tag) for field in fields for tag in track[field]] for track in tracks]
    dealt: list[list[tuple[str, str]]] = [[] for _ in tracks]
    for pair in sorted({pair for pairs_held in held for pair in pairs_held}):
        for lucky in rng.sample(dealt, sum(pair in own for own in held)):
            lucky.append(pair)
    controls = {"each tag dealt to random songs": dealt, "3 of each song's tags": [rng.sample(own, 3) for own in held]}
    for label, songs in controls.items():
        changed = [{field: [tag for f, tag in song if f == field] for field in fields} for song in songs]
        show_rates(f"cal500, {label}", simulate(bench.library(changed, fields), 0.05, 2), 0.05)


def transfer(bench: Bench) -> None:
    show("Judged by cal500", "Support", "Rules", *map(str.upper, RATES), "STAR at 5% confidence", "at 95%")
    experts = bench.pooled("cal500").database
    for name in SPARSE:
        rows = simulate(bench.pooled(name), 0.05, 2, "--experts-from", experts)
        show_rates(f"{name}, {next(iter(rows))[0]}", rows, 0.05)


def synonyms(bench: Bench, name: str, known: set[str]) -> list[list[str]]:
    if name == "magnatagatune":
        groups = json.loads((bench.data / name / "synonyms.json").read_text())
    else:
        groups = LASTFM_SYNONYMS if name == "lastfm_msd50" else []
    present = [[tag for tag in dict.fromkeys(group) if tag in known] for group in groups]
    return [group for group in present if len(group) > 1]


def adjustment(bench: Bench) -> None:
    show("Data", "Merges", "Support", "STAR before", "after", "PTAR before", "after", "STAR, random merges")
    rng = random.Random(SEED)
    for name in COLUMNS:
        known = {tag for track in bench.tracks(name) for field in bench.fields(name) for tag in track[field]}
        groups = synonyms(bench, name, known)
        runs = [groups]
        for _ in range(CONTROL_RUNS if groups else 0):
            unrelated = iter(rng.sample(sorted(known), len(known)))
            runs.append([[next(unrelated) for _ in group] for group in groups])
        merges = [[f"--merge={old}={new}" for new, *olds in run for old in olds] for run in runs]
        real, *controls = (simulate(bench.whole(name), min(supports_of(name)), 3, *each) for each in merges)
        for support in supports_of(name):
            means = [mean_rate(real, series, support, rate) for rate in RATES[:2] for series in ("before", "after")]
            stars = [100 * mean_rate(rows, "after", support, "star") for rows in controls]
            by_chance = f"{np.mean(stars):.1f} ({min(stars):.1f} to {max(stars):.1f})" if stars else "-"
            show(name, len(merges[0]), f"{support:.0%}", *means, by_chance)


def mean_rate(rows: Rows, series: str, support: float, rate: str) -> float:
    """Over the 19 confidences."""
    return float(np.mean([row[rate] for key, row in rows.items() if key[:2] == (series, support)]))


def listeners(bench: Bench) -> None:
    """The consensus of nine tenths of the songs judges the other songs' consensus and single forms."""
    folder, settings = bench.data / "cal500", Settings()
    names = ("tracks.tsv.gz", "annotators.tsv.gz")
    tracks = [track for name in names for track in read_tracks(folder, name=name)]
    ids = [row["id"] for name in names for row in read_rows(folder / name)]
    song = np.unique([each.split("_")[0] for each in ids], return_inverse=True)[1]
    is_form = np.array(["_" in each for each in ids])
    strangers = [track | {"artist": each, "albumartist": each} for track, each in zip(tracks, ids, strict=True)]
    catalog = read_other_library(str(bench.library(strangers, list(settings.fields)).database), settings)
    fold = np.random.default_rng(SEED).permutation(song.max() + 1)[song] % FOLDS
    tag_counts = np.array([len(track["genres"]) + len(track["mood"]) for track in tracks])
    tagged = tag_counts > 0
    print(f"{(tagged & ~is_form).sum()} songs with {tag_counts[tagged & ~is_form].mean():.1f} tags,", end=" ")
    print(f"{(tagged & is_form).sum()} forms with {tag_counts[tagged & is_form].mean():.1f}")
    show("Method", "Consensus pta", "pta or gta", "Forms pta", "pta or gta", "Difference (95%)", "Form scores lower")
    methods = {
        "paper": lambda experts: PaperMethod.learn(experts, settings.paper),
        "weighted": lambda experts: Detector.fit(experts, Artists([])),
    }
    for name, learn in methods.items():
        flags, scores = np.zeros(len(ids), int), np.zeros(len(ids))
        for held_out in range(FOLDS):
            experts = catalog.take(np.flatnonzero(~is_form & (fold != held_out)))
            rows = np.flatnonzero(fold == held_out)
            judgement = learn(replace(experts, expert=np.ones(len(experts), bool))).judge(catalog.take(rows))
            flags[rows], scores[rows] = judgement.flags, judgement.scores
        consensus, forms = tagged & ~is_form, tagged & is_form
        shares = [(flags[side] >= flag).mean() for side in (consensus, forms) for flag in (Flag.PTA, Flag.GTA)]
        # Songs, not forms, are resampled: one song's forms are not independent.
        weights = np.random.default_rng(SEED).poisson(1, (2000, song.max() + 1))[:, song]
        flagged = [weights @ (side & (flags >= Flag.GTA)) / (weights @ side) for side in (consensus, forms)]
        low, high = 100 * np.percentile(flagged[1] - flagged[0], [2.5, 97.5])
        own = np.full(song.max() + 1, np.nan)
        own[song[consensus]] = scores[consensus]
        signs = np.sign(own[song[forms]] - scores[forms])
        show(name, *shares, f"{low:+.1f} to {high:+.1f}", (1 + np.nanmean(signs)) / 2)


def speed(bench: Bench) -> None:
    """CPU seconds. A track is a CAL500 song's genres and moods plus random ones, so most differ."""
    catalog = read_other_library(str(bench.whole("cal500").database), Settings())
    tokens, rng = Tokens.of(catalog), np.random.default_rng(SEED)
    songs = tokens.tracks.matrix(len(tokens))
    shape = 1_000_000, songs.shape[1]
    extra = random_array(shape, density=0.03, format="csr", rng=rng).astype(bool)
    tracks = songs[rng.integers(songs.shape[0], size=shape[0])] + extra
    mine(songs[:9], 1, 1, 2)  # loads mlxtend
    show("Support", "Length", "Rules", "Mining", "Scoring 1,000", "100,000", "1,000,000")
    for support, length in ((0.05, 3), (0.015, 4), (0.005, 0)):
        rules, marks = None, [time.process_time()]
        with suppress(UserError):
            rules = mine(tracks[:300], support, 0.3, length)
        marks.append(time.process_time())
        for count in (1000, 100_000, 1_000_000) if rules else ():
            score(rules, Ragged(tracks.indptr[: count + 1], tracks.indices[: tracks.indptr[count]]))
            marks.append(time.process_time())
        show(support, str(length), f"{len(rules):,}" if rules else "refused", *map("{:.2f} s".format, np.diff(marks)))


def main() -> None:
    parts = {part.__name__: part for part in (stability, quality, transfer, adjustment, listeners, speed)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)} (default: all)")
    args = parser.parse_args()
    if unknown := set(args.parts) - set(parts):
        parser.error(f"no such part: {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(args.data, Path(scratch))
        for name in args.parts or parts:
            print(f"\n{name}")
            parts[name](bench)


if __name__ == "__main__":
    main()
