"""Learns which tags go together in your library, scores every track, stores the
verdicts, and lists the most doubtful albums among those that match QUERY.

Afterwards `beet ls tagverify:pta` lists the tracks that are probably wrong, and
`beet ls tagverify:gta` those worth a look. No tag and no file is changed."""

from __future__ import annotations

import shlex
from optparse import Values
from typing import TYPE_CHECKING

from ..config import Settings
from ..errors import UserError
from ..library.selection import select
from ..library.verifying import verify
from ..text import plural
from . import verdict_list
from .options import output_file, with_method
from .output import noun, progress, reporting_skips, say, ticker, warn
from .verdict_list import arguments, lookup_advice, track_names

if TYPE_CHECKING:
    from beets.library import Library
    from beets.ui import CommonOptionsParser

    from ..arrays import Ints
    from ..judgement import Judgement

USAGE = "%prog [options] [QUERY]"


def add_options(parser: CommonOptionsParser) -> None:
    add = parser.add_option
    add("-a", "--album", action="store_true", help="match albums, not tracks; -f and --json then give albums")
    add("-p", "--pretend", action="store_true", help="store nothing")
    add("-f", "--format", help="print only the doubtful tracks, worst first, in this format, such as '$path'")
    add("-n", "--limit", type="int", metavar="N", help="list N albums (default 7; 0 for all)")
    add("--explain", action="store_true", help="show every rule for and against the tags of the listed albums")
    add("--json", action="store_true", help="print each track's verdict as a line of JSON")
    add("--html", metavar="FILE", help="also write a report page")
    add("--method", help="try `weighted` or `paper` instead of the configured one, and store nothing")
    add("--read-moods", action="store_true", help="first fill empty moods from the files")
    add("--experts-from", metavar="LIBRARY.db", help="judge by another library, on the tags that both know")


def run(lib: Library, settings: Settings, opts: Values, args: list[str]) -> int:
    settings = with_method(settings, opts)
    if opts.json and opts.format:
        raise UserError("choose either --json or --format")
    if opts.read_moods and (opts.pretend or opts.method):
        raise UserError("--read-moods stores moods, so it cannot go with --pretend or --method")
    if opts.html:
        output_file("--html", opts.html)
    store = not (opts.pretend or opts.method)
    other = None
    if opts.experts_from:
        from ..library.reading import read_other_library

        other = read_other_library(opts.experts_from, settings)
    # Selecting first refuses a bad query early, and selecting again lets it ask about the new verdicts.
    ids = select(lib, args, opts.album) if args or opts.read_moods else None
    status = fill_moods(lib, ids) if opts.read_moods and ids is not None else 0
    judgement = verify(lib, settings, store, other, ticker.start, warn)
    if args:
        judgement = judgement.only(select(lib, args, opts.album))
        if not len(judgement.ids):
            warn(f"No {'album' if opts.album else 'track'} matches {' '.join(args)}.")
            return status
    if opts.html:
        ticker.start("Writing the page")
        save_page(lib, settings, judgement, opts, args, store)

    explained = None
    if opts.explain:
        from ..library.models import explain

        ticker.start("Explaining")
        explained = explain(lib, settings, other, judgement, verdict_list.to_explain(judgement, opts, bool(args)))
    if opts.json:
        verdict_list.print_rows(judgement, opts.album, explained)
    elif opts.format:
        verdict_list.print_formatted(lib, judgement, opts)
    else:
        say(*verdict_list.summary(lib, judgement, opts, args, store, explained))
    return status


def fill_moods(lib: Library, ids: Ints) -> int:
    from ..edit.moods import read_moods

    with reporting_skips() as report:
        outcome = read_moods(lib, ids, report, lambda todo: progress(todo, label="Reading moods"))
    warn(f"Read the moods of {plural(len(outcome.changed), 'track')} from their files.")
    return int(bool(outcome.skipped))


def save_page(
    lib: Library, settings: Settings, judgement: Judgement, opts: Values, query: list[str], stored: bool
) -> None:
    from ..report.page import SIGNATURE, Run, render_page
    from ..review.finder import Finder

    path = output_file("--html", opts.html)
    if path.suffix.lower() not in {".html", ".htm"} and path.is_file():
        with path.open("rb") as file:
            start = file.read(1024)
        if start and SIGNATURE.encode() not in start:
            raise UserError(f"--html would overwrite {opts.html}, which is no report; choose a name that ends in .html")
    run = Run(
        scope=f"the {'albums' if opts.album else 'tracks'} that match {shlex.join(query)}" if query else "",
        arguments=arguments(opts, query),
        stored=stored,
        option="--experts-from" if opts.experts_from else f"--method {settings.method}" if opts.method else "",
        suggests_lookup=any(lookup_advice(lib, judgement)),
        noun=noun,
        track_names=track_names(lib, judgement.doubted_ids),
    )
    finder = Finder(lib, settings, judgement.ids, settings.fields)
    path.write_text(render_page(judgement, finder, run), encoding="utf-8")
