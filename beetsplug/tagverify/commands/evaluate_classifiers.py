"""`beet tageval --classifiers`: cross-validates classifiers on the user's own audio and tags."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from ..audio.recipe import Recipe
from ..classifiers import NAMES
from ..classifiers.limits import MOST_TAGS, MOST_TRACKS
from ..errors import Refusal
from ..evaluation.cross_validation import LEAST_TAGS, LEAST_TRACKS, Trial, run_all, split_by_artist
from ..evaluation.ranking import total_order
from ..library.comparison_sample import Sample, draw_sample
from ..library.features import cached_features, cached_ids
from ..library.reading import read_catalog
from ..library.selection import select
from ..settings import FEATURE_SETS, FRAME_SIZES, AudioSettings, Settings, choice, frame_size, whole, wrong
from .analyze import analyse
from .classifier_tables import Results, heading, json_rows, legend, tables
from .output import print_json, progress, say, warn

if TYPE_CHECKING:
    from optparse import OptionParser, Values

    from beets.library import Library

T = TypeVar("T")
FOLDS, MOST_FOLDS = 10, 100
TRACKS, TAGS = 1000, 50
OPTIONS = {
    "--only": ("NAMES", f"the classifiers to compare, with commas: {', '.join(NAMES)} (default: all)"),
    "--features": ("SETS", f"any of {', '.join(FEATURE_SETS)}, or all (default: audio.features)"),
    "--frame-sizes": (
        "SIZES",
        f"any of {', '.join(map(str, FRAME_SIZES))}, or all (default: audio.frame_size)",
    ),
    "--folds": ("N", f"folds of the cross-validation (default: {FOLDS})"),
    "--sample": ("N", f"tracks to use at most, up to {MOST_TRACKS} (default: {TRACKS})"),
    "--tags": ("N", f"how many of the commonest tags to learn, up to {MOST_TAGS} (default: {TAGS})"),
}


@dataclass(frozen=True)
class Plan:
    classifiers: Sequence[str]
    recipes: Sequence[Recipe]
    folds: int
    most_tracks: int
    most_tags: int
    seed: int


def add_options(parser: OptionParser) -> None:
    group = parser.add_option_group("Options of --classifiers")
    for flag, (metavar, text) in OPTIONS.items():
        group.add_option(flag, metavar=metavar, help=text, action="store" if metavar == "N" else "append")


def run(lib: Library, settings: Settings, opts: Values, args: list[str]) -> int:
    plan = read_plan(opts, args, settings.audio)
    catalog = read_catalog(lib, settings, select(lib, args) if args else None)
    if not len(catalog):
        raise Refusal("no tracks match" if args else "the library is empty")
    samples = [draw_sample(catalog, field, plan.most_tracks, plan.most_tags) for field in settings.fields]
    samples = large_enough(samples, plan)  # Before the audio, which takes long.
    ids = np.unique(np.concatenate([sample.ids for sample in samples]))
    skipped = analyse(lib, ids, plan.recipes).skipped
    for recipe in plan.recipes:
        ids = cached_ids(lib, replace(settings.audio, **recipe._asdict()), ids)
    results = {}
    for sample in large_enough([each.where(np.isin(each.ids, ids)) for each in samples], plan):
        if not opts.json:
            say(*heading(sample, plan.folds))
        found = results[sample.field] = compare(lib, settings.audio, sample, plan)
        if opts.json:
            print_json(*json_rows(sample, plan.folds, found))
        else:
            say(*tables(found), "")
    if not opts.json:
        say(*legend(compared=len(plan.classifiers) > 1))
    if opts.plot:
        from ..report.classifier_plot import classifier_figure

        classifier_figure(results).savefig(opts.plot)
    return int(skipped > 0)


def large_enough(samples: Sequence[Sample], plan: Plan) -> list[Sample]:
    """Leaves out the fields with too little to learn from, and refuses if that is all of them."""
    usable, reasons = [], []
    for sample in [each for each in samples if each.tracks_on_offer] or samples:
        try:
            split_by_artist(sample.labels, sample.artists, plan.folds, plan.seed)
            usable.append(sample)
        except Refusal as lack:
            reasons.append(f"{sample.field}: {lack}")
    if not usable:
        raise Refusal("\n".join(reasons))
    for reason in reasons:
        warn(f"leaving out {reason}")
    return usable


def compare(lib: Library, audio: AudioSettings, sample: Sample, plan: Plan) -> Results:
    folds = split_by_artist(sample.labels, sample.artists, plan.folds, plan.seed)
    features = {}
    for recipe in plan.recipes:
        found, features[recipe] = cached_features(lib, replace(audio, **recipe._asdict()), sample.ids)
        if len(found) < len(sample.ids):
            raise Refusal("another program changed the library or its cached features meanwhile; try again")
    # Fold by fold, so that slow and quick classifiers alternate and the time left is a fair guess.
    steps = list(product(folds, plan.recipes, plan.classifiers))
    trials = [
        Trial(name, features[recipe], sample.labels, sample.artists, held_out, plan.seed)
        for held_out, recipe, name in steps
    ]
    measured: dict[Recipe, dict[str, list[dict[str, float]]]] = defaultdict(lambda: defaultdict(list))
    outcomes = progress(run_all(trials), len(trials), "Cross-validating")
    for (_, recipe, name), outcome in zip(steps, outcomes, strict=True):
        measured[recipe][name].append(outcome)
    return {recipe: total_order(by_classifier) for recipe, by_classifier in measured.items()}


def read_plan(opts: Values, query: list[str], audio: AudioSettings) -> Plan:
    names = listed("--only", opts.only, NAMES, partial(choice, options=NAMES))
    sets = listed("--features", opts.features, FEATURE_SETS, partial(choice, options=FEATURE_SETS))
    sizes = listed("--frame-sizes", opts.frame_sizes, FRAME_SIZES, frame_size)
    for chosen, every in ((names, NAMES), (sets, FEATURE_SETS), (sizes, FRAME_SIZES)):
        for word in query if chosen else ():
            if word.lower().strip(",") in map(str, every):
                raise Refusal(
                    f"{word} would be read as a query; join values with commas: {chosen[-1]},{word}"
                )
    return Plan(
        names or NAMES,
        [Recipe(*pair) for pair in product(sets or [audio.features], sorted(sizes) or [audio.frame_size])],
        count("--folds", opts.folds, FOLDS, 2, MOST_FOLDS),
        count("--sample", opts.sample, TRACKS, LEAST_TRACKS, MOST_TRACKS),
        count("--tags", opts.tags, TAGS, LEAST_TAGS, MOST_TAGS),
        opts.seed,
    )


def listed(flag: str, typed: list[str] | None, every: Sequence[T], parse: Callable[[str, str], T]) -> list[T]:
    """The values of an option that may be repeated, or hold a list, or say `all`."""
    words = re.findall(r"[^\s,;]+", " ".join(typed or []).lower())
    if typed and not words:
        raise wrong(flag, " ".join(typed), f"any of {', '.join(map(str, every))}")
    return list(
        dict.fromkeys(value for word in words for value in (every if word == "all" else [parse(flag, word)]))
    )


def count(flag: str, typed: str | None, default: int, least: int, most: int) -> int:
    if typed is None:
        return default
    wanted = f"a whole number from {least} to {most}"
    number = whole(flag, re.sub(r"[,.](?=\d{3}$)", "", typed.strip()), wanted)
    if not least <= number <= most:
        raise wrong(flag, typed, wanted)
    return number
