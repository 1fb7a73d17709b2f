"""Marks the tracks that match QUERY as expert: you vouch for their tags, and they
outweigh the rest. With no query, shows what the experts cover, and which of
them contradict the rest of the library."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from optparse import Values

import numpy as np
from beets.library import Library
from beets.ui import CommonOptionsParser

from ..arrays import Ints
from ..catalog import Catalog
from ..config import Settings
from ..detect.coverage import coverage, suggest_experts
from ..detect.detector import Detector
from ..detect.table import TagTable
from ..errors import UserError
from ..judgement import Judgement
from ..library.models import audio_of, current_method
from ..library.reading import read_catalog
from ..library.selection import select
from ..library.verdict_store import mark, unmark
from ..text import album_query, plural, printable
from .output import print_json, say, table
from .verify import SHOWN_ALBUMS, doubt_lines, doubt_row

USAGE = "%prog [options] [QUERY]"
SHOWN_TAGS = 5


def add_options(parser: CommonOptionsParser) -> None:
    add = parser.add_option
    add("-a", "--album", action="store_true", help="match albums, not tracks")
    add("-r", "--remove", action="store_true", help="unmark the tracks; needs a query")
    add("-p", "--pretend", action="store_true", help="show what would be marked, and change nothing")
    add("--suggest", type="int", metavar="N", help="list the N albums that would best represent the library")
    add("--json", action="store_true", help="print the coverage or the suggestions as lines of JSON")


def run(lib: Library, settings: Settings, opts: Values, args: list[str]) -> None:
    args = [part for part in args if part.strip()]
    if opts.remove and (not args or opts.suggest is not None):
        raise UserError("--remove needs a query, and no --suggest. To unmark all, use the query tagverify_expert:1")
    if opts.suggest is not None and opts.suggest < 1:
        raise UserError("--suggest needs a number of albums, such as 20")
    if args and all(part.endswith(("+", "-")) and ":" not in part for part in args):
        raise UserError(f"`{' '.join(args)}` is a sort order, which would match everything")
    ids = select(lib, args, opts.album)
    if args and not len(ids):
        raise UserError(f"no {'album' if opts.album else 'track'} matches {' '.join(args)}")
    if opts.suggest:
        show_suggestions(lib, settings, ids, opts)
    elif args:
        change_marks(lib, settings, ids, opts)
    else:
        show_coverage(lib, settings, opts)


def change_marks(lib: Library, settings: Settings, ids: Ints, opts: Values) -> None:
    catalog = read_catalog(lib, settings, ids)
    if opts.remove:
        catalog = catalog.take(np.flatnonzero(catalog.expert))
    if not opts.pretend:
        unmark(lib, settings, catalog.ids) if opts.remove else mark(lib, ids)
    if opts.json:
        print_json(*({"id": item, "expert": not opts.remove} for item in catalog.ids.tolist()))
        return
    names = [printable(catalog.album_names[album]) for album in np.unique(catalog.album).tolist()]
    if not names:
        say("None of those tracks is an expert.")
        return
    verb = "unmark" if opts.remove else "mark"
    verb = f"Would {verb}" if opts.pretend else f"{verb.capitalize()}ed"
    shown = names if opts.pretend or len(names) <= SHOWN_ALBUMS else [*names[:SHOWN_ALBUMS], "..."]
    say(f"{verb} {plural(len(catalog), 'track')} on {plural(len(names), 'album')}:", *(f"  {name}" for name in shown))


def examine(lib: Library, settings: Settings, catalog: Catalog, trust_experts: bool) -> tuple[TagTable, Judgement]:
    """Always by the weighted method, which can judge with no experts."""
    settings = replace(settings, method="weighted")
    method = current_method(lib, settings, catalog)
    assert isinstance(method, Detector)
    audio = audio_of(lib, settings, catalog)
    return method.sources_for(catalog, audio).table, method.judge(catalog, audio, trust_experts=trust_experts)


def show_suggestions(lib: Library, settings: Settings, ids: Ints, opts: Values) -> None:
    catalog = read_catalog(lib, settings)
    tags, judgement = examine(lib, settings, catalog, trust_experts=True)
    candidates = suggest_experts(tags, judgement, opts.suggest, np.unique(catalog.album[catalog.rows_of(ids)]))
    queries = [query_for(catalog, candidate.album) for candidate in candidates]
    rows = [(query, catalog.album_names[c.album], c.tags) for query, c in zip(queries, candidates, strict=True)]
    if opts.json:
        print_json(*({"query": query, "album": name, "tags": tags} for query, name, tags in rows))
    elif not rows:
        say("No album is left to suggest.")
    else:
        cells = [[query, printable(name), printable("; ".join(tags))] for query, name, tags in rows]
        say(*table([["query", "album", "tags"], *cells]), "")
        say(f"Check their tags, then mark those that are right: `beet tagexpert {' , '.join(queries[:2])}`")


def query_for(catalog: Catalog, album: int) -> str:
    rows = np.flatnonzero(catalog.album == album)
    return album_query(int(catalog.album_ids[rows[0]]), catalog.ids[rows].tolist())


def show_coverage(lib: Library, settings: Settings, opts: Values) -> None:
    catalog = read_catalog(lib, settings)
    if not catalog.expert.any():
        if not opts.json:
            say("No track is marked expert. `beet tagexpert --suggest 20` names albums that are worth marking.")
        return
    tags, judgement = examine(lib, settings, catalog, trust_experts=False)
    judgement = judgement.only(catalog.ids[catalog.expert])
    if opts.json:
        print_json(*map(asdict, coverage(tags)))
        print_json(*({"album": doubt.name, "ids": doubt.ids, **doubt_row(doubt)} for doubt in judgement.doubts))
    else:
        say(*coverage_lines(lib, tags, judgement))


def coverage_lines(lib: Library, tags: TagTable, experts: Judgement) -> Iterator[str]:
    albums, share = len(np.unique(experts.albums)), len(experts.ids) / len(tags.catalog)
    yield f"Experts: {plural(len(experts.ids), 'track')} on {plural(albums, 'album')}, {share:.1%} of the library."
    for field in coverage(tags):
        covered = f"{field.covered_tags:,} of {plural(field.tags, 'tag')}"
        yield f"  {printable(field.field)}: {covered}, which cover {field.covered_share:.0%} of the tagged tracks"
        if missed := [f"{tag} ({plural(tracks, 'track')})" for tag, tracks in field.missing[:SHOWN_TAGS]]:
            yield f"    most missed: {printable(', '.join(missed))}"
    doubtful = experts.by_album()
    yield ""
    if doubtful:
        yield f"{plural(len(doubtful), 'expert album')} at odds with the rest:"
    else:
        yield "No expert album contradicts the rest."
    for doubts in doubtful[:SHOWN_ALBUMS]:
        yield from doubt_lines(lib, experts, doubts)
    if len(doubtful) > SHOWN_ALBUMS:
        yield "--json lists them all."
