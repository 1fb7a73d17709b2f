"""`beet tageval --classifiers`: samples the library, cross-validates classifiers on its audio, and prints tables."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby, product
from optparse import OptionParser, Values
from textwrap import wrap
from typing import Any, NamedTuple, TypeVar

import numpy as np
from beets.library import Library

from ..arrays import Ints, Mask
from ..audio import Recipe
from ..audio.kernel import MOST_TAGS, MOST_TRACKS
from ..audio.model import choose_examples
from ..catalog import Catalog
from ..config import (
    CLASSIFIERS,
    FEATURE_SETS,
    FRAME_SIZE,
    FRAME_SIZES,
    AudioSettings,
    Setting,
    Settings,
    choice,
    integer,
    wrong,
)
from ..errors import UserError
from ..library.audio_features import cached_features, cached_ids
from ..library.reading import read_catalog
from ..library.selection import select
from ..papers import measures
from ..papers.measures import LEAST_TAGS, LEAST_TRACKS, MEASURES, SIGNIFICANCE, RankedClassifier
from ..suggest.suggester import training_tracks
from ..text import plural, printable
from .analyze import analyse
from .output import print_json, progress, say, table, warn

T = TypeVar("T")
Results = Mapping[Recipe, Sequence[RankedClassifier]]
WIDTH = 80
FOLDS, MOST_FOLDS = 10, 100
TRACKS, TAGS = 1000, 50
OPTIONS = {
    "--only": ("NAMES", f"the classifiers to compare, with commas: {', '.join(CLASSIFIERS)} (default: all)"),
    "--features": ("SETS", f"any of {', '.join(FEATURE_SETS)}, or all (default: audio.features)"),
    "--frame-sizes": ("SIZES", f"any of {', '.join(map(str, FRAME_SIZES))}, or all (default: audio.frame_size)"),
    "--folds": ("N", f"folds of the cross-validation (default: {FOLDS})"),
    "--sample": ("N", f"tracks to use at most, up to {MOST_TRACKS} (default: {TRACKS})"),
    "--tags": ("N", f"how many of the commonest tags to learn, up to {MOST_TAGS} (default: {TAGS})"),
}


class Plan(NamedTuple):
    classifiers: Sequence[str]
    recipes: Sequence[Recipe]
    folds: int
    most_tracks: int
    most_tags: int
    seed: int


class Sample(NamedTuple):
    field: str
    ids: Ints
    """Item ids, ascending."""
    labels: Mask
    artists: Ints
    experts_only: bool
    all_tracks: int
    all_tags: int

    def where(self, rows: Mask) -> Sample:
        return self._replace(ids=self.ids[rows], labels=self.labels[rows], artists=self.artists[rows])


def add_options(parser: OptionParser) -> None:
    group = parser.add_option_group("Options of --classifiers")
    for flag, (metavar, text) in OPTIONS.items():
        group.add_option(flag, metavar=metavar, help=text, action="store" if metavar == "N" else "append")


def read_plan(opts: Values, query: list[str], audio: AudioSettings) -> Plan:
    names = listed("--only", opts.only, CLASSIFIERS, partial(choice, options=CLASSIFIERS))
    sets = listed("--features", opts.features, FEATURE_SETS, partial(choice, options=FEATURE_SETS))
    sizes = listed("--frame-sizes", opts.frame_sizes, FRAME_SIZES, FRAME_SIZE.parse)
    for chosen, every in ((names, CLASSIFIERS), (sets, FEATURE_SETS), (sizes, FRAME_SIZES)):
        for word in query if chosen else ():
            if word.lower().strip(",") in map(str, every):
                raise UserError(f"{word} would be read as a query; join values with commas: {chosen[-1]},{word}")
    return Plan(
        names or CLASSIFIERS,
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
    return list(dict.fromkeys(value for word in words for value in (every if word == "all" else [parse(flag, word)])))


def count(flag: str, typed: str | None, default: int, least: int, most: int) -> int:
    if typed is None:
        return default
    setting = Setting(f"a whole number from {least} to {most}", integer, lambda number: least <= number <= most)
    return int(setting.parse(flag, re.sub(r"[,.](?=\d{3}$)", "", typed.strip())))


def draw_sample(catalog: Catalog, field: str, most_tracks: int, most_tags: int) -> Sample:
    """Some of the tracks that `tagsuggest` would learn from, and their commonest learnable tags."""
    offered = training_tracks(catalog, field)
    examples = choose_examples(offered.labels, catalog.artist[offered.rows], catalog.expert[offered.rows], most_tracks)
    rows = offered.rows[examples.rows]
    commonest = np.argsort(-examples.labels.sum(axis=0), kind="stable")[:most_tags]
    sizes = len(offered.rows), len(np.unique(offered.labels.indices))
    labels = examples.labels[:, commonest]
    sample = Sample(field, catalog.ids[rows], labels, catalog.artist[rows], offered.experts_only, *sizes)
    # With too few tags, the tracks stay, so that the refusal names the tags as the cause.
    return sample.where(sample.labels.sum(axis=1) > 0) if len(commonest) >= LEAST_TAGS else sample


def run(lib: Library, settings: Settings, opts: Values, args: list[str]) -> int:
    plan = read_plan(opts, args, settings.audio)
    catalog = read_catalog(lib, settings, select(lib, args) if args else None)
    if not len(catalog):
        raise UserError("no tracks match" if args else "the library is empty")
    samples = [draw_sample(catalog, field, plan.most_tracks, plan.most_tags) for field in settings.fields]
    samples = large_enough(samples, plan)  # Before the audio, which takes long.
    ids = np.unique(np.concatenate([sample.ids for sample in samples]))
    skipped = analyse(lib, ids, plan.recipes).skipped
    for recipe in plan.recipes:
        ids = cached_ids(lib, [recipe], ids)
    results = {}
    for sample in large_enough([each.where(np.isin(each.ids, ids)) for each in samples], plan):
        if not opts.json:
            say(*heading(sample, plan.folds))
        found = results[sample.field] = compare(lib, sample, plan)
        if opts.json:
            print_json(*json_rows(sample, plan.folds, found))
        else:
            say(*tables(found), "")
    if not opts.json:
        say(*legend(compared=len(plan.classifiers) > 1))
    if opts.plot:
        from ..report.plots import classifier_figure

        classifier_figure(results).savefig(opts.plot)
    return int(skipped > 0)


def large_enough(samples: Sequence[Sample], plan: Plan) -> list[Sample]:
    """Leaves out the fields with too little to learn from, and refuses if that is all of them."""
    usable, reasons = [], []
    for sample in [each for each in samples if each.all_tracks] or samples:
        try:
            measures.split_by_artist(sample.labels, sample.artists, plan.folds, plan.seed)
            usable.append(sample)
        except UserError as lack:
            reasons.append(f"{sample.field}: {lack}")
    if not usable:
        raise UserError("\n".join(reasons))
    for reason in reasons:
        warn(f"leaving out {reason}")
    return usable


def compare(lib: Library, sample: Sample, plan: Plan) -> Results:
    folds = measures.split_by_artist(sample.labels, sample.artists, plan.folds, plan.seed)
    features = {}
    for recipe in plan.recipes:
        found, sets = cached_features(lib, [recipe], sample.ids)
        if len(found) < len(sample.ids):
            raise UserError("another program changed the library or its cached features meanwhile; try again")
        features[recipe] = sets[recipe.features]
    # Fold by fold, so that slow and quick classifiers alternate and the time left is a fair guess.
    steps = list(product(folds, plan.recipes, plan.classifiers))
    trials = [
        measures.Trial(name, features[recipe], sample.labels, sample.artists, held_out, plan.seed)
        for held_out, recipe, name in steps
    ]
    measured: dict[Recipe, dict[str, list[dict[str, float]]]] = defaultdict(lambda: defaultdict(list))
    outcomes = progress(measures.run_all(trials), len(trials), "Cross-validating")
    for (_, recipe, name), outcome in zip(steps, outcomes, strict=True):
        measured[recipe][name].append(outcome)
    return {recipe: measures.total_order(by_classifier) for recipe, by_classifier in measured.items()}


def json_rows(sample: Sample, folds: int, results: Results) -> list[dict[str, Any]]:
    return [
        {
            "classifier": ranked.classifier,
            "field": sample.field,
            **recipe._asdict(),
            "tracks": len(sample.ids),
            "tags": sample.labels.shape[1],
            "folds": folds,
            **ranked.means,
            "std": ranked.deviations,
            "beats": ranked.beats,
            "score": ranked.score,
        }
        for recipe, ranking in results.items()
        for ranked in ranking
    ]


def heading(sample: Sample, folds: int) -> list[str]:
    def part(used: int, offered: int, noun: str) -> str:
        return plural(used, noun) if used == offered else f"{used:,} of {plural(offered, noun)}"

    tracks = part(len(sample.ids), sample.all_tracks, "expert track" if sample.experts_only else "track")
    return wrap(
        f"{printable(sample.field)}: {tracks} by {plural(len(np.unique(sample.artists)), 'artist')}, "
        f"{part(sample.labels.shape[1], sample.all_tags, 'tag')}, {folds} folds split by artist",
        WIDTH,
    )


def tables(results: Results) -> Iterator[str]:
    columns = [measure.short for measure in MEASURES]
    for recipe, ranking in results.items():
        yield from ["", f"  {recipe.features} features, frame size {recipe.frame_size}"]
        means = [[each.classifier, *(f"{each.means[m.name]:.3f}" for m in MEASURES)] for each in ranking]
        yield from table([["mean", *columns], *means], "  ")
        if len(ranking) > 1:
            records = [[each.classifier, *(won_lost(each, ranking, m.name) for m in MEASURES)] for each in ranking]
            yield from ["", *table([["won-lost", *columns], *records], "  "), "", *order(ranking)]
    if len(results) > 1:
        yield from ["", *recipes_compared(results)]


def recipes_compared(results: Results) -> list[str]:
    """Each feature set and frame size with its best classifier, by average precision."""
    name = "average_precision"
    best = {recipe: max(ranking, key=lambda each: each.means[name]) for recipe, ranking in results.items()}
    rows = [
        [*map(str, recipe), each.classifier, f"{each.means[name]:.3f} ± {each.deviations[name]:.3f}"]
        for recipe, each in sorted(best.items(), key=lambda pair: -pair[1].means[name])
    ]
    return table([["features", "frame size", "best classifier", "AP"], *rows], "  ")


def won_lost(ranked: RankedClassifier, ranking: Sequence[RankedClassifier], measure: str) -> str:
    return f"{len(ranked.beats[measure])}-{sum(ranked.classifier in other.beats[measure] for other in ranking)}"


def order(ranking: Sequence[RankedClassifier]) -> list[str]:
    tied = (equals for _, equals in groupby(ranking, lambda each: each.score))
    text = " > ".join(" = ".join(f"{each.classifier}({each.score})" for each in equals) for equals in tied)
    return wrap(f"Total order: {text}", WIDTH, initial_indent="  ", subsequent_indent="    ", break_on_hyphens=False)


def legend(compared: bool) -> list[str]:
    def names(higher: bool) -> str:
        return ", ".join(f"{m.title} ({m.short})" for m in MEASURES if m.higher_is_better == higher)

    text = f"Lower is better for {names(False)}; higher for {names(True)}."
    if compared:
        text += (
            f" Won-lost counts the rivals that a classifier beats, and is beaten by, in paired t-tests at "
            f"{SIGNIFICANCE:.0%}. The total order sums wins less losses."
        )
    return wrap(text, WIDTH)
