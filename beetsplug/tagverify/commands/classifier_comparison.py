"""Carries out a comparison of classifiers: samples, analyses, cross-validates and prints."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from ..audio.cache import Recipe
from ..errors import UserError
from ..evaluation.cross_validation import Trial, run_all, split_by_artist
from ..evaluation.ranking import total_order
from ..library.audio_features import cached_features, cached_ids
from ..library.comparison_sample import Sample, draw_sample
from ..library.reading import read_catalog
from ..library.selection import select
from ..settings import Settings
from .analyze import analyse
from .classifier_tables import Results, heading, json_rows, legend, tables
from .output import print_json, progress, say, warn

if TYPE_CHECKING:
    from optparse import Values

    from beets.library import Library

    from .evaluate_classifiers import Plan


def carry_out(plan: Plan, lib: Library, settings: Settings, opts: Values, args: list[str]) -> int:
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
