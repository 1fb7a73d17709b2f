"""Measures how far to trust the plugin on this library. No tag, verdict or music
file is changed, and the same --seed gives the same figures.

With no option: plants errors in a copy of your tags and counts how many each
method finds; after `beet taganalyze`, also how well the sound predicts each tag.

--simulation and --classifiers repeat the experiments of the two papers that the
plugin follows, on the tracks that match QUERY. The simulations give the shares
of sta, pta, gta and zta tracks (STAR, PTAR, GTAR, ZTAR) under
the paper's method, for each support and confidence from 5% to 95%:
  1  Do two random halves of the library behave alike?
  2  How do 70% of the tracks fare by the rules of the other 30%?
  3  Does merging spellings and synonyms raise STAR?"""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, astuple, replace
from functools import partial
from optparse import OptionParser, Values
from textwrap import wrap
from typing import Any

import numpy as np
from beets.library import Library

from ..config import Settings
from ..errors import UserError
from ..evaluation import Detection, FoundErrors, TaggingAccuracy, measure_detection, measure_tagging
from ..library.audio_features import cache_token, usable_recipes
from ..library.models import audio_of
from ..library.reading import read_catalog, require_tags
from ..library.references import known_artists
from ..suggest.suggester import fit_audio, training_tracks
from ..text import plural, printable
from . import evaluate_classifiers, evaluate_simulation, output_file
from .output import print_json, progress, say, table, warn

USAGE = """%prog [options]
       %prog --simulation N [options] [QUERY]
       %prog --classifiers [options] [QUERY]"""
PLOT_SUFFIXES = (".png", ".svg", ".pdf", ".jpg", ".jpeg", ".webp", ".eps")

TITLES = {"weighted": "The weighted method", "paper": "The paper's method"}
COLUMNS = 79
MOST_TAGS = 12


def add_options(parser: OptionParser) -> None:
    add = parser.add_option
    add("--simulation", metavar="N", choices=("1", "2", "3"), help="run simulation 1, 2 or 3")
    add("--classifiers", action="store_true", help="cross-validate and rank the audio classifiers")
    add("--json", action="store_true", help="print each result as a line of JSON")
    add("--plot", metavar="FILE", help="also draw the results, in a .png, .svg or .pdf file")
    add("--seed", type="int", default=0, metavar="N", help="for the random choices (default: 0)")
    evaluate_simulation.add_options(parser)
    evaluate_classifiers.add_options(parser)


def run(lib: Library, settings: Settings, opts: Values, args: list[str]) -> int | None:
    check_options(opts, args)
    if opts.plot is not None:
        opts.plot = output_file("--plot", opts.plot)
        if opts.plot.suffix.lower() not in PLOT_SUFFIXES:
            raise UserError(f"--plot needs a file name that ends in one of {', '.join(PLOT_SUFFIXES)}")
    if opts.classifiers:
        return evaluate_classifiers.run(lib, settings, opts, args)
    if opts.simulation:
        evaluate_simulation.run(lib, settings, opts, args)
    else:
        measure_trust(lib, settings, opts)
    return None


def check_options(opts: Values, args: list[str]) -> None:
    if opts.simulation and opts.classifiers:
        raise UserError("choose either --simulation or --classifiers")
    if not 0 <= opts.seed < 2**31:
        raise UserError(f"--seed must be from 0 to {2**31 - 1}")
    chosen = "--classifiers" if opts.classifiers else f"--simulation {opts.simulation}"
    homes = dict.fromkeys(evaluate_classifiers.OPTIONS, "--classifiers")
    homes |= {"--experts-from": "--simulation 2", "--merge": "--simulation 3"}
    for flag, home in homes.items():
        if home != chosen and getattr(opts, flag[2:].replace("-", "_")) is not None:
            raise UserError(f"{flag} goes with {home}")
    if args and not (opts.simulation or opts.classifiers):
        raise UserError(f"the query `{' '.join(args)}` needs --simulation N or --classifiers")


def measure_trust(lib: Library, settings: Settings, opts: Values) -> None:
    catalog = read_catalog(lib, settings)
    require_tags(catalog)
    sound = audio_of(lib, replace(settings, method="weighted"), catalog)
    watched = partial(progress, label="Planting errors")
    accuracies = tagging_accuracy(lib, settings)
    try:
        detections = measure_detection(catalog, known_artists(lib, settings), settings.paper, sound, opts.seed, watched)
    except UserError as error:
        if not accuracies:
            raise
        warn(f"Testing the sound alone: {error}.")
        detections = []
    if opts.json:
        print_json(*map(detection_row, detections), *({"test": "tagging", **asdict(a)} for a in accuracies))
    else:
        say(*detection_lines(detections, settings.method), *tagging_lines(accuracies))
    if opts.plot:
        from ..report.plots import trust_figure

        trust_figure(detections, accuracies).savefig(opts.plot)


def in_all(detection: Detection) -> FoundErrors:
    return FoundErrors(*map(sum, zip(*map(astuple, detection.errors.values()), strict=True)))


def ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.0%}"


def detection_row(detection: Detection) -> dict[str, Any]:
    found = in_all(detection)
    return {
        "test": "detection",
        **asdict(replace(detection, errors={})),
        **asdict(found),
        "pta_precision": ratio(found.pta, found.pta + detection.false_pta),
        "pta_recall": ratio(found.pta, found.planted),
        "errors": [
            {"field": field, "kind": kind.name.lower(), **asdict(counts)}
            for (field, kind), counts in detection.errors.items()
        ],
    }


def detection_lines(detections: Sequence[Detection], configured: str) -> Iterator[str]:
    if not detections:
        return
    weighted = detections[0]
    copies = "a copy" if weighted.runs == 1 else f"{weighted.runs} copies"
    yield f"Planted {plural(in_all(weighted).planted, 'error')} in {copies} of your tags, one an album."
    for detection in detections:
        yield ""
        yield f"{TITLES[detection.method]}{', which you use' if detection.method == configured else ''}:"
        for sentence in findings_of(detection):
            yield from wrap(printable(sentence), COLUMNS, initial_indent="  ", subsequent_indent="  ")
    tried = [detection for detection in detections if detection.runs]
    rows = [["Found as pta or gta", "Planted", *(detection.method for detection in tried)]]
    for key in sorted(weighted.errors, key=lambda key: (key[0], -weighted.errors[key].planted)):
        counts = [detection.errors.get(key, FoundErrors()) for detection in tried]
        shares = [percent(ratio(found.pta + found.gta, found.planted)) for found in counts]
        rows.append([printable(f"{key[0]}: {key[1].value}"), f"{weighted.errors[key].planted:,}", *shares])
    yield from ["", *table(rows), ""]
    yield "Planted errors are plainer and commoner than real ones. These figures say how"
    yield "much would be found, and not how often a `pta` on your library is right."
    yield ""


def findings_of(detection: Detection) -> Iterator[str]:
    if detection.stand_in_experts:
        yield "You marked no experts, so a random part of the untouched albums stood in."
    if not detection.runs:
        yield f"Could not be tried: {detection.refusal}"
        return
    found = in_all(detection)
    yield (
        f"Of {plural(found.planted, 'error')}, it called {found.pta:,} pta"
        f" ({found.pta / found.planted:.0%}) and {found.gta:,} gta ({found.gta / found.planted:.0%}),"
        f" and missed {found.planted - found.pta - found.gta:,}."
    )
    yield (
        f"Of {plural(detection.unspoiled, 'untouched album')}, which may have errors of their own, it called"
        f" {detection.false_pta:,} pta and {detection.false_gta:,} gta."
    )


def tagging_lines(accuracies: Sequence[TaggingAccuracy]) -> Iterator[str]:
    if not accuracies:
        yield "Too little audio is analysed to test tagging by sound. Next: `beet taganalyze`."
        return
    for accuracy in accuracies:
        right = "" if accuracy.precision is None else f", and {accuracy.precision:.0%} of its proposals were right"
        yield from wrap(
            f"Tagging {printable(accuracy.field)} by sound, on {plural(accuracy.tracks, 'track')} by"
            f" {plural(accuracy.artists, 'artist')}, each held out in turn: it proposed a tag for"
            f" {accuracy.answered:.0%} of the tracks{right}.",
            COLUMNS,
        )
        rows = [
            [printable(tag.tag), f"{tag.tracks:,}", percent(tag.recall), percent(tag.precision), f"{tag.auc:.2f}"]
            for tag in accuracy.tags[:MOST_TAGS]
        ]
        yield from table([["Tag", "Tracks", "Found", "Right", "AUC"], *rows], "  ")
        if len(accuracy.tags) > MOST_TAGS:
            yield f"  --json has all {len(accuracy.tags)} tags."
        yield ""
    yield "AUC: the chance that a track with the tag outranks one without. Guessing is 0.50."


def tagging_accuracy(lib: Library, settings: Settings) -> list[TaggingAccuracy]:
    """Of the learned model, for each field that can be learned from the cached features. Analyses nothing."""
    if not cache_token(lib, usable_recipes(settings.audio)):
        return []
    catalog, results = read_catalog(lib, settings), []
    for name in settings.fields:
        training = training_tracks(catalog, name)
        found = fit_audio(lib, settings.audio, catalog, name, training)
        if found.model:
            model, labels, artists = found.model.model, training.trusted[found.rows], catalog.artist[found.rows]
            chances = np.where(found.learned.any(axis=1, keepdims=True), found.learned, model.rates)
            results.append(measure_tagging(name, training.names, labels, artists, model, chances))
    return results
