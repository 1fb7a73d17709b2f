"""Words, tables and JSON rows for a comparison of classifiers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from textwrap import wrap
from typing import Any

import numpy as np

from ..audio.cache import Recipe
from ..evaluation.measures import MEASURES
from ..evaluation.ranking import SIGNIFICANCE, Standing
from ..library.comparison_sample import Sample
from ..text import plural, printable
from .output import table

Results = Mapping[Recipe, Sequence[Standing]]
WIDTH = 80


def json_rows(sample: Sample, folds: int, results: Results) -> list[dict[str, Any]]:
    return [
        {
            "classifier": standing.classifier,
            "field": sample.field,
            **recipe._asdict(),
            "tracks": len(sample.ids),
            "tags": sample.labels.shape[1],
            "folds": folds,
            **standing.means,
            "std": standing.deviations,
            "beats": standing.beats,
            "score": standing.score,
        }
        for recipe, standings in results.items()
        for standing in standings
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
    for recipe, standings in results.items():
        lines += ["", f"  {recipe.features} features, frame size {recipe.frame_size}", *means(standings)]
        if len(standings) > 1:
            lines += ["", *t_tests(standings), "", *order(standings)]
    return [*lines, "", *recipes_compared(results)] if len(results) > 1 else lines


def recipes_compared(results: Results) -> list[str]:
    """Each feature set and frame size with its best classifier, by average precision."""
    name = "average_precision"
    best = {recipe: max(standings, key=lambda each: each.means[name]) for recipe, standings in results.items()}
    rows = [
        [*map(str, recipe), each.classifier, f"{each.means[name]:.3f} ± {each.deviations[name]:.3f}"]
        for recipe, each in sorted(best.items(), key=lambda pair: -pair[1].means[name])
    ]
    return table([["features", "frame size", "best classifier", "AP"], *rows], "  ")


def means(standings: Sequence[Standing]) -> list[str]:
    rows = [[each.classifier, *(f"{each.means[m.name]:.3f}" for m in MEASURES)] for each in standings]
    return table([["mean", *(m.short for m in MEASURES)], *rows], "  ")


def t_tests(standings: Sequence[Standing]) -> list[str]:
    def record(standing: Standing, measure: str) -> str:
        losses = sum(standing.classifier in other.beats[measure] for other in standings)
        return f"{len(standing.beats[measure])}-{losses}"

    rows = [[each.classifier, *(record(each, m.name) for m in MEASURES)] for each in standings]
    return table([["won-lost", *(m.short for m in MEASURES)], *rows], "  ")


def order(standings: Sequence[Standing]) -> list[str]:
    text = "Total order:"
    for before, standing in zip([None, *standings], standings, strict=False):
        sign = "" if before is None else " =" if before.score == standing.score else " >"
        text += f"{sign} {standing.classifier}({standing.score})"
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
