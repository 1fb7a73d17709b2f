"""Plain `beet tageval`: planted errors found and tagging accuracy, in everyday words."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import asdict, astuple, replace
from functools import partial
from optparse import Values
from textwrap import wrap
from typing import TYPE_CHECKING, Any

from ..errors import UserError
from ..evaluation.planted import Detection, Found, measure_detection
from ..library.models import sound_of
from ..library.reading import read_catalog
from ..library.references import known_artists
from ..library.verifying import require_tags
from ..suggest.training import tagging_accuracy
from ..text import plural, printable
from .output import print_json, progress, say, table, warn

if TYPE_CHECKING:
    from beets.library import Library

    from ..evaluation.tagging import TaggingAccuracy
    from ..settings import Settings

TITLES = {"weighted": "The weighted method", "paper": "The paper's method"}
COLUMNS = 79
MOST_TAGS = 12


def run(lib: Library, settings: Settings, opts: Values) -> None:
    catalog = read_catalog(lib, settings)
    require_tags(catalog)
    sound = sound_of(lib, replace(settings, method="weighted"), catalog)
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
        from ..report.trust_plot import trust_figure

        trust_figure(detections, accuracies).savefig(opts.plot)


def in_all(detection: Detection) -> Found:
    return Found(*map(sum, zip(*map(astuple, detection.errors.values()), strict=True)))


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
        for sentence in verdict_on(detection):
            yield from wrap(printable(sentence), COLUMNS, initial_indent="  ", subsequent_indent="  ")
    tried = [detection for detection in detections if detection.runs]
    rows = [["Found as pta or gta", "Planted", *(detection.method for detection in tried)]]
    for key in sorted(weighted.errors, key=lambda key: (key[0], -weighted.errors[key].planted)):
        counts = [detection.errors.get(key, Found()) for detection in tried]
        shares = [percent(ratio(found.pta + found.gta, found.planted)) for found in counts]
        rows.append([printable(f"{key[0]}: {key[1].value}"), f"{weighted.errors[key].planted:,}", *shares])
    yield from ["", *table(rows), ""]
    yield "Planted errors are plainer and commoner than real ones. These figures say how"
    yield "much would be found, and not how often a `pta` on your library is right."
    yield ""


def verdict_on(detection: Detection) -> Iterator[str]:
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
            f" {plural(accuracy.artists, 'artist')}, each artist unheard: it proposed a tag for"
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
