"""Mends tags: first spellings, where one answer serves the whole library, then the doubtful albums,
worst first. With a QUERY, only the matching tracks change. `beet tagundo` takes a run back.

The answers, each saved at once:
  Apply  make the change shown; the album becomes an expert
  Keep   the tags are right; do not ask again until they change
  Edit   type the right tags
  Skip   decide another time

Examples:
  beet tagfix --yes --pretend          show what is sure
  beet tagfix album_id:12              review one album
  beet tagfix --merge 'OST=Soundtrack' rename a tag everywhere
"""

from __future__ import annotations

from contextlib import suppress
from optparse import Values as Options

from beets import ui
from beets.library import Library

from ..configuration import FIELD_ALIASES
from ..edit.changes import TagEditor
from ..edit.committing import finish_interrupted
from ..edit.rows import holds_text
from ..errors import UserError
from ..library.reading import read_catalog
from ..library.selection import select
from ..library.verifying import verify
from ..ragged import Ints
from ..settings import Settings
from ..tags.merges import parse_merges
from ..text import plural
from .fix_review import Review
from .fix_spellings import Respeller
from .mending import Quit, add_move_options, command_line, save, summary
from .output import reporting_skips, say
from .ticker import ticker

USAGE = "%prog [options] [QUERY]"


def add_options(parser: ui.CommonOptionsParser) -> None:
    add = parser.add_option
    parser.add_album_option()
    add("-y", "--yes", action="store_true", help="ask nothing, apply only what is sure, and empty no field")
    add("-p", "--pretend", action="store_true", help="show the changes, but make none")
    add("-w", "--write", action="store_true", help="write changes to the files (default: import.write)")
    add("-W", "--nowrite", action="store_false", dest="write", help="change only the database")
    add_move_options(parser)
    add(
        "--merge",
        action="append",
        metavar="OLD=NEW",
        help="instead of reviewing, rename OLD in all its spellings. NEW may be 'One; Two', or nothing to"
        " remove OLD. May be repeated",
    )
    add("--field", help="mend only this one of tagverify.fields")


def run(lib: Library, settings: Settings, opts: Options, args: list[str]) -> int:
    merges = parse_merges(opts.merge or [])
    fields = chosen_fields(settings, opts.field)
    if not opts.pretend:
        finish_interrupted(lib)
    ids = select(lib, args, opts.album)
    if not len(ids):
        raise UserError("no track matches the query" if args else "the library is empty")
    editor = TagEditor(lib, command_line("tagfix"), ui.should_write(opts.write), move=opts.move)
    respeller = Respeller(editor, read_catalog(lib, settings), ids, list(filter(holds_text, fields)))
    try:
        with suppress(Quit), reporting_skips() as editor.outcome.on_skip:
            if merges:
                respeller.merge(merges, opts.yes, opts.pretend)
            else:
                mend(respeller, settings, ids, fields, opts)
    finally:
        summary("Changed", editor.outcome)
        if editor.outcome.changed or editor.outcome.marked:
            say(f"To take this back: beet tagundo {editor.run}")
    return int(bool(editor.outcome.skipped))


def chosen_fields(settings: Settings, typed: str | None) -> tuple[str, ...]:
    if typed is None:
        return settings.fields
    field = FIELD_ALIASES.get(typed.strip().lower(), typed.strip().lower())
    if field not in settings.fields:
        raise UserError(f"--field must be one of tagverify.fields ({', '.join(settings.fields)}), not '{typed}'")
    return (field,)


def mend(respeller: Respeller, settings: Settings, ids: Ints, fields: tuple[str, ...], opts: Options) -> None:
    editor, groups = respeller.editor, respeller.groups()
    sure = [group for group in groups if group.sure]
    if opts.yes or opts.pretend:
        for group in sure if opts.yes else groups:
            respeller.show(group)
        if not opts.pretend:
            save(editor, respeller.changes(sure))
    else:
        respeller.review(groups)

    judgement = verify(editor.lib, settings, store=not opts.pretend, step=ticker.start).only(ids)
    review = Review(editor, judgement, fields, respeller.usual)
    if not groups and not review.albums:
        say("Nothing to mend.")
    elif opts.yes:
        changes, albums = review.sure_changes()
        if not opts.pretend:
            save(editor, changes)
        counts = ((len(groups) - len(sure), "spelling"), (albums, "album"))
        if left := " and ".join(plural(count, noun) for count, noun in counts if count):
            say(f"Not sure of {left}. To review them, omit --yes.")
    elif opts.pretend:
        review.list_all()
    else:
        review.ask_all()
