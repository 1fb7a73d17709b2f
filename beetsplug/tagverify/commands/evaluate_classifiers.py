"""`beet tageval --classifiers`: samples the library, cross-validates classifiers on its audio, and prints tables."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from textwrap import wrap
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arrays import Ints, Mask
from ..audio.cache import Recipe
from ..audio.model import choose_examples
from ..catalog import Catalog
from ..config import Settings
from ..errors import UserError
from ..library.audio_features import cached_features, cached_ids
from ..library.reading import read_catalog
from ..library.selection import select
from ..papers.classifiers.base import LEAST_TAGS
from ..papers.measures import MEASURES, SIGNIFICANCE, RankedClassifier, Trial, run_all, split_by_artist, total_order
from ..suggest.suggester import training_tracks
from ..text import plural, printable
from .analyze import analyse
from .output import print_json, progress, say, table, warn

if TYPE_CHECKING:
    from optparse import Values

    from beets.library import Library

    from .classifier_options import Plan

Results = Mapping[Recipe, Sequence[RankedClassifier]]
WIDTH = 80


@dataclass(frozen=True)
class Sample:
    field: str
    ids: Ints
    """Item ids, ascending."""
    labels: Mask
    artists: Ints
    experts_only: bool
    tracks_on_offer: int
    tags_on_offer: int

    def where(self, rows: Mask) -> Sample:
        return replace(self, ids=self.ids[rows], labels=self.labels[rows], artists=self.artists[rows])


def draw_sample(catalog: Catalog, field: str, most_tracks: int, most_tags: int) -> Sample:
    """Some of the tracks that `tagsuggest` would learn from, and their commonest learnable tags."""
    offered = training_tracks(catalog, field)
    examples = choose_examples(offered.labels, catalog.artist[offered.rows], catalog.expert[offered.rows], most_tracks)
    rows = offered.rows[examples.rows]
    commonest = np.argsort(-examples.labels.sum(axis=0), kind="stable")[:most_tags]
    sample = Sample(
        field,
        catalog.ids[rows],
        examples.labels[:, commonest],
        catalog.artist[rows],
        offered.experts_only,
        len(offered.rows),
        len(np.unique(offered.labels.indices)),
    )
    # With too few tags, the tracks stay, so that the refusal names the tags as the cause.
    return sample.where(sample.labels.sum(axis=1) > 0) if len(commonest) >= LEAST_TAGS else sample


def run(plan: Plan, lib: Library, settings: Settings, opts: Values, args: list[str]) -> int:
    """Returns the exit status."""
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
    for sample in [each for each in samples if each.tracks_on_offer] or samples:
        try:
            split_by_artist(sample.labels, sample.artists, plan.folds, plan.seed)
            usable.append(sample)
        except UserError as lack:
            reasons.append(f"{sample.field}: {lack}")
    if not usable:
        raise UserError("\n".join(reasons))
    for reason in reasons:
        warn(f"leaving out {reason}")
    return usable


def compare(lib: Library, sample: Sample, plan: Plan) -> Results:
    folds = split_by_artist(sample.labels, sample.artists, plan.folds, plan.seed)
    features = {}
    for recipe in plan.recipes:
        found, features[recipe] = cached_features(lib, recipe, sample.ids)
        if len(found) < len(sample.ids):
            raise UserError("another program changed the library or its cached features meanwhile; try again")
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

    tracks = part(len(sample.ids), sample.tracks_on_offer, "expert track" if sample.experts_only else "track")
    return wrap(
        f"{printable(sample.field)}: {tracks} by {plural(len(np.unique(sample.artists)), 'artist')}, "
        f"{part(sample.labels.shape[1], sample.tags_on_offer, 'tag')}, {folds} folds split by artist",
        WIDTH,
    )


def tables(results: Results) -> list[str]:
    lines = []
    for recipe, ranking in results.items():
        lines += ["", f"  {recipe.features} features, frame size {recipe.frame_size}", *means(ranking)]
        if len(ranking) > 1:
            lines += ["", *t_tests(ranking), "", *order(ranking)]
    return [*lines, "", *recipes_compared(results)] if len(results) > 1 else lines


def recipes_compared(results: Results) -> list[str]:
    """Each feature set and frame size with its best classifier, by average precision."""
    name = "average_precision"
    best = {recipe: max(ranking, key=lambda each: each.means[name]) for recipe, ranking in results.items()}
    rows = [
        [*map(str, recipe), each.classifier, f"{each.means[name]:.3f} ± {each.deviations[name]:.3f}"]
        for recipe, each in sorted(best.items(), key=lambda pair: -pair[1].means[name])
    ]
    return table([["features", "frame size", "best classifier", "AP"], *rows], "  ")


def means(ranking: Sequence[RankedClassifier]) -> list[str]:
    rows = [[each.classifier, *(f"{each.means[m.name]:.3f}" for m in MEASURES)] for each in ranking]
    return table([["mean", *(m.short for m in MEASURES)], *rows], "  ")


def t_tests(ranking: Sequence[RankedClassifier]) -> list[str]:
    def record(ranked: RankedClassifier, measure: str) -> str:
        losses = sum(ranked.classifier in other.beats[measure] for other in ranking)
        return f"{len(ranked.beats[measure])}-{losses}"

    rows = [[each.classifier, *(record(each, m.name) for m in MEASURES)] for each in ranking]
    return table([["won-lost", *(m.short for m in MEASURES)], *rows], "  ")


def order(ranking: Sequence[RankedClassifier]) -> list[str]:
    text = "Total order:"
    for before, ranked in zip([None, *ranking], ranking, strict=False):
        sign = "" if before is None else " =" if before.score == ranked.score else " >"
        text += f"{sign} {ranked.classifier}({ranked.score})"
    return wrap(text, WIDTH, initial_indent="  ", subsequent_indent="    ", break_on_hyphens=False)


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
