"""Proposes genres and moods for the tracks that lack them, or says "not sure".

It weighs what a track's artist is known for, the artist's other albums, the rest of the album, the track's
other tags and its sound, and answers in your library's own words. Tags that `beet tagverify` doubts are not
spread. A tag is proposed if it is at least 70% likely to be right. The audio that this needs is analysed first.
After `beet taganalyze --download`, the sound gives broad genres and two moods even if no track has any tag.

With --apply, the proposals are stored after one question. Only empty fields are filled, the new tags are
marked as predicted and never learned from, and `beet tagundo` takes them back.

With --json, each track that lacks a field gets a line with the probability of every learned tag:
{"id": 7, "genres": {"Jazz": 0.81, ...}, "mood": {...}, "proposed": {"genres": ["Jazz"], "mood": []}}
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from optparse import Values
from typing import NamedTuple

import numpy as np
from beets import ui
from beets.library import Library
from beets.ui import CommonOptionsParser

from ..arrays import Ints
from ..audio.cold_start import BROAD_GENRES, STARTER_MOODS
from ..audio.model import LEAST_ARTISTS, LEAST_TRACKS
from ..audio.workers import MissingExtra
from ..catalog import Catalog
from ..config import Settings
from ..edit.changes import PredictedChanges, TagEditor
from ..errors import UserError
from ..library.audio_analysis import Setup
from ..library.models import doubted_tracks
from ..library.reading import read_catalog
from ..library.selection import select
from ..suggest.suggester import (
    Suggester,
    Suggestion,
    TrainingTracks,
    examples_to_analyse,
    fillable_fields,
    gaps,
    training_tracks,
    with_album_mates,
)
from ..tags import GENRES
from ..text import plural, printable
from . import add_move_options, command_line
from .analyze import MODEL_HINT, analyse, lacks_model
from .output import moods_left, noun, print_json, progress, reporting_skips, say, ticker, warn
from .verify import track_names

USAGE = "beet tagsuggest [options] [QUERY]"
GUESSES, LEAST_GUESS = 2, 0.2
"""Beside "not sure", so many tags of at least this probability are shown."""
Proposals = dict[int, dict[str, Mapping[str, float]]]
"""By row of the catalog, then field."""


class Entry(NamedTuple):
    id: int
    tags: Mapping[str, float]
    """The proposal, or else the best guesses."""
    is_sure: bool
    reasons: Sequence[str]


Listing = dict[int, dict[str, list[Entry]]]
"""By album, then field."""


def add_options(parser: CommonOptionsParser) -> None:
    parser.add_album_option()
    parser.add_option("--apply", action="store_true", help="store the proposals")
    parser.add_option("-p", "--pretend", action="store_true", help="show the proposals, but change no tag")
    parser.add_option("-y", "--yes", action="store_true", help="with --apply, do not ask")
    parser.add_option("-w", "--write", action="store_true", help="write the tags to the files (default)")
    parser.add_option("-W", "--nowrite", action="store_false", dest="write", help="change the database only")
    add_move_options(parser)
    parser.add_option("--json", action="store_true", help="print one JSON object a track")


def run(lib: Library, settings: Settings, opts: Values, args: list[str]) -> int:
    applying = opts.apply and not opts.pretend
    if applying and opts.json and not opts.yes:
        raise UserError("--json leaves no room for a question; add --yes to apply the proposals")
    if not (fields := fillable_fields(settings)):
        raise UserError("only genres and mood can be suggested, and tagverify.fields lists neither")
    tell = warn if opts.json else say
    ids, catalog = select(lib, args, albums=opts.album), read_catalog(lib, settings)
    if not (empty := gaps(catalog, fields, ids)):
        tell(f"No track lacks {' or '.join(fields)}." if len(ids) else "No tracks match.")
        return 0

    ticker.start("Learning")
    # By fresh verdicts, so that the proposals do not depend on when `beet tagverify` last ran.
    doubts = doubted_tracks(lib, replace(settings, method="weighted"), catalog)
    training = {field: training_tracks(catalog, field, doubts) for field in empty}
    status = analyse_what_is_needed(lib, settings, catalog, training, empty)
    ticker.start("Learning")
    suggester = Suggester(lib, settings, catalog, training, doubts)
    if not opts.json:  # where there is nothing to go by, one line says so for all tracks
        empty = {field: rows for field, rows in empty.items() if suggester.has_something_to_go_by(field)}
    proposals: Proposals = {}
    listing: Listing = {}
    for row, found in by_track(catalog, suggester, empty):
        if sure := {field: each.proposed for field, each in found.items() if each.proposed}:
            proposals[row] = sure
        if opts.json:
            proposed = {field: list(each.proposed) for field, each in found.items()}
            ranked = {field: each.ranked() for field, each in found.items()}
            print_json({"id": int(catalog.ids[row]), **ranked, "proposed": proposed})
            continue
        for field, each in found.items():
            entry = Entry(
                int(catalog.ids[row]), each.proposed or each.ranked(GUESSES), bool(each.proposed), each.reasons
            )
            listing.setdefault(int(catalog.album[row]), {}).setdefault(field, []).append(entry)
    if listing:
        say(*map(printable, listing_lines(lib, catalog, listing)), "")

    counts = Counter(field for sure in proposals.values() for field in sure)
    for field in training:
        if field in empty and not opts.json:
            tracks, unsure = plural(len(empty[field]), "track"), len(empty[field]) - counts[field]
            say(f"{field}: proposed for {counts[field]:,} of {tracks}; not sure of {unsure:,}.")
        tell(basis(catalog, suggester, field))
    if lacks_model(settings.audio, Setup.of(settings.audio)):
        tell(MODEL_HINT)
    if proposals and applying:
        return max(status, apply(lib, catalog, proposals, opts, tell))
    if proposals and not opts.json:
        say("Nothing has been changed." if opts.apply else "Next: add --apply to store the proposals.")
    return status


def analyse_what_is_needed(
    lib: Library,
    settings: Settings,
    catalog: Catalog,
    training: Mapping[str, TrainingTracks],
    empty: Mapping[str, Ints],
) -> int:
    """Gives the exit status: 1 if some audio could not be used."""
    setup, needed = Setup.of(settings.audio), [np.zeros(0, np.int64)]
    if setup.problem:
        warn(setup.problem)
    for field, rows in empty.items():
        examples = examples_to_analyse(catalog, training[field])
        if len(examples) or setup.model:
            needed += [examples, catalog.ids[with_album_mates(catalog, rows)]]
    ids = np.unique(np.concatenate(needed))
    try:
        return int(bool((len(ids) and analyse(lib, ids, setup.recipes, model=setup.model).skipped) or setup.problem))
    except MissingExtra as missing:
        warn(f"Going on without the sound that is not cached: {missing}")
        return 1


def by_track(
    catalog: Catalog, suggester: Suggester, empty: Mapping[str, Ints]
) -> Iterator[tuple[int, dict[str, Suggestion]]]:
    """Album by album, the rows that lack a field, each with a suggestion for every field that it lacks."""
    order = np.argsort(catalog.album, kind="stable")
    lacks = {field: np.isin(order, rows) for field, rows in empty.items()}
    streams = {field: suggester.suggest(suggester.sources, field, order[lacks[field]]) for field in empty}
    places = np.flatnonzero(np.any(list(lacks.values()), axis=0))
    for place in progress(places.tolist(), len(places), "Suggesting"):
        yield int(order[place]), {field: next(streams[field]) for field in empty if lacks[field][place]}


def basis(catalog: Catalog, suggester: Suggester, field: str) -> str:
    """What a field was learned from, or what it would take."""
    training, model = suggester.training[field], suggester.audio_models.get(field)
    word = noun(field)
    rows = suggester.audio_fits[field].rows if model else training.rows
    kind = "expert track" if training.experts_only and len(rows) else "track"
    examples = f"{plural(len(rows), kind)} by {plural(len(np.unique(catalog.artist[rows])), 'artist')}"
    if model:
        return f"The sound of {plural(len(model.keys), word)} was learned from {examples}."
    needs = f"{LEAST_TRACKS} tracks with usable audio, by {LEAST_ARTISTS} artists, for each of two {word}s"
    if suggester.has_pretrained():
        known = f"{len(BROAD_GENRES)} broad genres" if field == GENRES else " and ".join(STARTER_MOODS)
        return f"The pretrained model knows the sound of {known}. Learning your own {word}s takes {needs}."
    if len(rows):
        have = "has" if len(rows) == 1 else "have"
        return f"No {word} was learned by its sound. That takes {needs}; {examples} {have} a {word}."
    files = "" if field == GENRES else ", or `beet tagverify --read-moods` if your files hold moods"
    return f"There is no {word} to learn from. It takes {needs}: use `beet modify QUERY {field}=NAME`{files}."


def apply(lib: Library, catalog: Catalog, proposals: Proposals, opts: Values, tell: Callable[[str], None]) -> int:
    write = ui.should_write(opts.write)
    where = "the library and the files" if write else "the library"
    question = f"Store the proposals for {plural(len(proposals), 'track')} in {where} (y/n)?"
    ticker.stop()
    if not opts.yes and not ui.input_yn(question, require=True):
        return 0
    predictions = PredictedChanges(lib, catalog)
    with reporting_skips() as report:
        editor = TagEditor(lib, command_line("tagsuggest"), write, report, opts.move)
        editor.apply(predictions.changes(progress(proposals.items(), len(proposals), "Tagging")))
    if predictions.moods_in_files:
        tell(moods_left(predictions.moods_in_files))
    undo = " `beet tagundo` takes it back." if editor.outcome.changed else ""
    tell(f"Tagged {plural(len(editor.outcome.changed), 'track')}.{undo}")
    return int(bool(editor.outcome.skipped))


def listing_lines(lib: Library, catalog: Catalog, listing: Listing) -> Iterator[str]:
    """One line for an album whose tracks agree, else one for each track."""
    ids = [entry.id for fields in listing.values() for entries in fields.values() for entry in entries]
    names = track_names(lib, np.array(ids))
    for album in sorted(listing, key=lambda album: catalog.album_names[album].casefold()):
        yield catalog.album_names[album]
        for field, entries in listing[album].items():
            if len({frozenset(entry.tags if entry.is_sure else ()) for entry in entries}) == 1:
                yield f"  {field}, {plural(len(entries), 'track')}: {verdict(entries)}"
            else:
                yield f"  {field}:"
                yield from (f"    {names.get(entry.id, '')}: {verdict([entry])}" for entry in entries)


def verdict(entries: Sequence[Entry]) -> str:
    """For tracks with the same proposal. A probability is the lowest among them."""
    lowest = {tag: min(entry.tags.get(tag, 0) for entry in entries) for tag in entries[0].tags}
    ranked = sorted(lowest.items(), key=lambda pair: -pair[1])
    # Rounded down, so that a guess never looks sure and nothing looks certain.
    tags = ", ".join(f"{tag} (0.{min(int(chance * 100), 99)})" for tag, chance in ranked if chance >= LEAST_GUESS)
    if entries[0].is_sure:
        return f"{tags}, from {' + '.join(dict.fromkeys(reason for entry in entries for reason in entry.reasons))}"
    return f"not sure; perhaps {tags}" if tags else "not sure"
