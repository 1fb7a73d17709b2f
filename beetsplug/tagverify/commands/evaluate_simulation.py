"""`beet tageval --simulation N`: its options, and the tables of the 2013 paper's simulations."""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from functools import partial
from optparse import OptionParser, Values
from typing import Any

import numpy as np
from beets.library import Library

from ..catalog import Catalog
from ..config import Settings
from ..errors import UserError
from ..judgement import Flag
from ..library.reading import read_catalog, read_other_library, require_tags
from ..library.selection import select
from ..papers import simulations
from ..papers.simulations import RATES, Grid, Series, Split
from ..tags import GENRES
from ..tags.encoding import Tokens
from ..tags.values import keys_of, parse_merges
from ..text import fold, plural
from .output import print_json, progress, say

SHOWN_CONFIDENCES = (0.05, 0.3, 0.5, 0.7, 0.9)
SHOWN_SUPPORTS = (0.05, 0.1, 0.2, 0.3, 0.5)
TITLES = {
    "1": "Simulation 1: do two random halves behave alike?",
    "2": "Simulation 2: the four rates, by rules mined from other tracks",
    "3": "Simulation 3: before and after merging equivalent tags",
}


def add_options(parser: OptionParser) -> None:
    add = parser.add_option_group("Options of --simulation").add_option
    add("--experts-from", metavar="LIBRARY.db", help="2: mine another library, on the tags that both use")
    add("--merge", metavar="OLD=NEW", action="append", help="3: merge these synonyms too; may be repeated")


def run(lib: Library, settings: Settings, opts: Values, args: list[str]) -> None:
    catalog = read_catalog(lib, settings, select(lib, args) if args else None)
    if args and not len(catalog):
        raise UserError(f"no track matches {' '.join(args)}")
    require_tags(catalog)
    splits = splits_for(simulations.unpredicted(catalog), settings, opts)
    grid = Grid(settings.paper)
    results = simulations.simulate(splits, grid, partial(progress, label="Simulating"))
    if opts.json:
        print_json(*json_rows(int(opts.simulation), grid, results))
    else:
        say(TITLES[opts.simulation], *summary(opts.simulation, grid, results, splits))
    if opts.plot:
        from ..report.plots import simulation_figure

        simulation_figure(TITLES[opts.simulation], grid, results).savefig(opts.plot)


def splits_for(catalog: Catalog, settings: Settings, opts: Values) -> list[Split]:
    if opts.experts_from is not None:
        return simulations.across(simulations.unpredicted(read_other_library(opts.experts_from, settings)), catalog)
    tokens = Tokens.of(catalog)
    if opts.simulation == "1":
        return simulations.halves(tokens.tracks, opts.seed)
    if opts.simulation == "2":
        return simulations.whole({"library": tokens.tracks}, opts.seed)
    merges, known = parse_merges(opts.merge or ()), {key for _, key in tokens.keys}
    for old in merges:
        if not known & {fold(old), *keys_of([old], GENRES)}:
            hint = "".join(f"; did you mean {name}?" for name in get_close_matches(old, tokens.names, 1))
            raise UserError(f"--merge: no track has the tag {old}{hint}")
    versions = {"before": simulations.as_typed(catalog), "after": simulations.merged(catalog, merges)}
    return simulations.whole(versions, opts.seed)


def json_rows(simulation: int, grid: Grid, results: Sequence[Series]) -> Iterator[dict[str, Any]]:
    for series in results:
        for row, column in np.ndindex(series.rules.shape):
            yield {
                "simulation": simulation,
                "series": series.name,
                "support": grid.supports[row],
                "confidence": grid.confidences[column],
                **{name: round(float(series.rates[row, column, flag]), 12) for name, flag in RATES.items()},
                "rules": float(series.rules[row, column]),
                "experts": series.experts,
                "tracks": series.tested,
                "splits": series.splits,
            }


def summary(simulation: str, grid: Grid, results: Sequence[Series], splits: Sequence[Split]) -> list[str]:
    if not any(series.rules.any() for series in results):
        return ["There is no rule at any setting, so ZTAR is 100% throughout.", *why_no_rules(grid, splits[0])]
    first = results[0]
    mean = f", averaged over {first.splits} random splits" if first.splits > 1 else ""
    return [
        f"Rules from {plural(first.experts, 'track')} judge {first.tested:,} others{mean}.",
        "",
        f"Percent of tracks ({'/'.join(series.name for series in results)}):",
        *rate_table(grid, results),
        "STAR looks right, PTAR probably wrong, GTAR worth a look, ZTAR no rule applies.",
        "",
        conclusion(simulation, grid, results),
        "--json prints every setting of the grid, and --plot FILE draws the rates.",
    ]


def rate_table(grid: Grid, results: Sequence[Series]) -> list[str]:
    """A few confidences at the configured support, then a few supports at the configured confidence."""
    support, confidence = grid.configured
    confidences = sorted({confidence, *map(grid.confidences.index, SHOWN_CONFIDENCES)})
    points = [(support, column) for column in confidences]
    points += [(row, confidence) for row in map(grid.supports.index, SHOWN_SUPPORTS) if row != support]
    rows = [["Support", "Confidence", "Rules", *map(str.upper, RATES)]]
    for row, column in points:
        rules = [f"{series.rules[row, column]:,.0f}" for series in results]
        rates = [[f"{100 * each.rates[row, column, flag]:.1f}" for each in results] for flag in RATES.values()]
        thresholds = [f"{share * 100:g}%" for share in (grid.supports[row], grid.confidences[column])]
        rows.append([*thresholds, *map("/".join, [rules, *rates])])
    widest = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    return ["  ".join(map(str.rjust, cells, widest)) for cells in rows]


def why_no_rules(grid: Grid, split: Split) -> list[str]:
    several = int((split.experts.sizes > 1).sum())
    if several < grid.supports[0] * len(split.experts):
        return [
            f"A rule needs two tags on one track: {several:,} of the {len(split.experts):,} mined have two.",
            "Plain `beet tageval` tries the weighted method, which needs only one.",
        ]
    share = f"{grid.supports[0] * 100:g}%"
    return [f"No two tags share {share} of the tracks. A lower paper.min_support joins the grid."]


def conclusion(simulation: str, grid: Grid, results: Sequence[Series]) -> str:
    first, last = results[0], results[-1]
    before, after = (series.rates[grid.configured] for series in (first, last))
    gaps = (last.rates - first.rates)[first.rules + last.rules > 0]
    if simulation == "1":
        return (
            f"Where there are rules, the halves' rates differ by {100 * np.abs(gaps).mean():.1f} points"
            f" on average,\nand by {100 * np.abs(gaps).max():.1f} at most."
        )
    if simulation == "2":
        return f"At your settings, {after[Flag.STA]:.1%} are sta and {after[Flag.PTA]:.1%} pta."
    gains = gaps[:, Flag.STA].round(9)
    return (
        f"At your settings, merging takes STAR from {before[Flag.STA]:.1%} to {after[Flag.STA]:.1%}.\n"
        f"Of {plural(len(gains), 'setting')} with rules,"
        f" it rises at {(gains > 0).sum()} and falls at {(gains < 0).sum()}."
    )
