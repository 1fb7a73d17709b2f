"""Takes back the last run of tagfix, tagsuggest --apply or audio.auto, or run number RUN: its tags and
marks in the database, its tags in the files, and its moves. Call it again for the run before.

Tracks are found again after a move or a re-import. A track whose tags have been edited since is
named and left as it is.
"""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime
from optparse import Values as Options

from beets import ui
from beets.library import Library

from ..config import Settings
from ..edit import journal
from ..edit.changes import Change
from ..edit.committing import Outcome, finish_interrupted
from ..edit.journal import Entry, Run
from ..edit.rows import values_in
from ..edit.undoing import NOT_UNDONE, undo
from ..errors import UserError
from ..text import plural, printable
from .output import diff_lines, print_json, progress, reporting_skips, say, summary, table

USAGE = "%prog [options] [RUN]"
MOST_LINES = 15
HEADING = ("run", "when", "tracks", "files", "undone", "command")


def add_options(parser: ui.CommonOptionsParser) -> None:
    add = parser.add_option
    add("-y", "--yes", action="store_true", help="do not ask first")
    add("-p", "--pretend", action="store_true", help="show what would be restored, but change nothing")
    add("-l", "--list", action="store_true", help="list the runs, the latest first")
    add("--json", action="store_true", help="list the runs as one JSON object a line")


def run(lib: Library, settings: Settings, opts: Options, args: list[str]) -> int:
    listing = opts.list or opts.json
    if listing and args:
        raise UserError("--list and --json take no run number; to see one run, use --pretend")
    if not listing and not opts.pretend:
        finish_interrupted(lib)
    runs = journal.runs(lib)
    if opts.json:
        print_json(*map(asdict, runs))
    elif listing:
        say(*table([HEADING, *map(cells, runs)]) if runs else ["No run has changed anything yet."])
    elif chosen := chosen_run(runs, args):
        return take_back(lib, chosen, opts)
    else:
        say("Nothing to undo.")
    return 0


def chosen_run(runs: Sequence[Run], args: Sequence[str]) -> Run | None:
    if not args:
        return next((run for run in runs if run.standing > run.left), None)
    typed = " ".join(args).removeprefix("run").strip(" #").lstrip("0")
    for run in runs:
        if str(run.number) == typed:
            return run if run.standing else None
    raise UserError(f"there is no run {' '.join(args)}; `beet tagundo --list` shows their numbers")


def take_back(lib: Library, run: Run, opts: Options) -> int:
    lines = diff_lines(map(reversal, journal.entries_in(lib, NOT_UNDONE, run.number)))
    if len(lines) > MOST_LINES and not opts.pretend:
        lines[MOST_LINES:] = [f"  and {len(lines) - MOST_LINES:,} more, which --pretend lists"]
    say(f"Run {run.number}, {when(run)}: beet {printable(run.command)}", *lines)
    if opts.pretend or not (opts.yes or ui.input_yn(f"Restore {plural(run.standing, 'track')} (Y/n)?")):
        return 0
    outcome = Outcome()
    try:
        with reporting_skips() as outcome.on_skip:
            undo(lib, run.number, outcome, lambda entries: progress(entries, len(entries), "restoring"))
    finally:
        summary("Restored", outcome)
    if outcome.skipped:
        say(f"To try the skipped tracks again: beet tagundo {run.number}")
    return int(bool(outcome.skipped))


def reversal(entry: Entry) -> Change:
    now, then = ({field: values_in(side[field]) for field in entry.tags} for side in (entry.after, entry.before))
    return Change(entry.item_id, now, then)


def cells(run: Run) -> tuple[str, ...]:
    undone = "no" if run.standing == run.tracks else f"all but {run.standing:,}" if run.standing else "yes"
    return str(run.number), when(run), f"{run.tracks:,}", f"{run.files:,}", undone, printable(run.command)


def when(run: Run) -> str:
    return datetime.fromtimestamp(run.started).strftime("%Y-%m-%d %H:%M")
