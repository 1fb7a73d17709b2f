"""What `tagfix` and `tagundo` share: showing changes, saving them, and saying what was done."""

from __future__ import annotations

import shlex
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import islice

from beets import ui
from beets.library import Library
from beets.util.color import ColorName, colorize

from ..edit.changes import Change, TagEditor
from ..edit.committing import BATCH, Outcome
from ..edit.rows import read_rows
from ..library.fields import JOINER
from ..library.sql import atomic
from ..tags.respelling import Values
from ..text import plural, printable
from .output import progress, say
from .ticker import ticker

Edit = Callable[[str, Values], Values]
"""From a field and a track's values in it to the new values."""


class Quit(Exception):
    """The user chose Quit at a prompt."""


def ask(options: Sequence[str], default: str) -> str:
    """One of beets' prompts, with Quit added. Gives the answer's letter."""
    ticker.stop()
    answer = str(ui.input_options([*options, "Quit"], default=default))
    if answer == "q":
        raise Quit
    return answer


def add_move_options(parser: ui.CommonOptionsParser) -> None:
    add = parser.add_option
    add("-m", "--move", action="store_true", help="move files to match their new tags (default: as `beet modify`)")
    add("-M", "--nomove", action="store_false", dest="move", help="leave the files where they are")


def command_line(name: str) -> str:
    """The command as it was typed, for the list of runs."""
    return shlex.join(sys.argv[sys.argv.index(name) :] if name in sys.argv else [name])


def shown(values: Sequence[str]) -> str:
    """Quotes make stray spaces and empty values visible."""
    texts = (value if value and value == " ".join(value.split()) else f'"{value}"' for value in values)
    return printable(JOINER.join(texts)) or "(none)"


def diff(old: Sequence[str], new: Sequence[str]) -> str:
    """Both lists, with the values that go and come in beets' colours."""

    def side(values: Sequence[str], other: Sequence[str], colour: ColorName) -> str:
        return JOINER.join(shown([v]) if v in other else colorize(colour, shown([v])) for v in values) or shown([])

    return f"{side(old, new, 'text_diff_removed')} -> {side(new, old, 'text_diff_added')}"


def diff_lines(changes: Iterable[Change]) -> list[str]:
    """One line for each different change, the commonest first."""
    counts = Counter(
        (field, tuple(change.old[field]), tuple(new)) for change in changes for field, new in change.new.items()
    )
    return [
        f"  {field}: {diff(old, new)}  ({plural(tracks, 'track')})"
        for (field, old, new), tracks in counts.most_common()
    ]


def current_tags(lib: Library, ids: Iterable[int], fields: Sequence[str]) -> Iterator[tuple[int, dict[str, Values]]]:
    """Read afresh, since earlier answers may have changed them."""
    remaining = iter(ids)
    while batch := list(islice(remaining, BATCH)):
        with atomic(lib, write=False) as tx:
            rows = read_rows(tx, batch, fields)
        yield from ((row.id, {field: row.values(field) for field in fields}) for row in rows.values())


def edited(old: Mapping[str, Values], edit: Edit) -> dict[str, Values]:
    """The fields that the edit changes, with their new values."""
    return {field: new for field, values in old.items() if (new := edit(field, values)) != values}


def planned(lib: Library, ids: Iterable[int], fields: Sequence[str], edit: Edit) -> list[Change]:
    edit = cache(edit)
    return [Change(id_, old, new) for id_, old in current_tags(lib, ids, fields) if (new := edited(old, edit))]


def save(editor: TagEditor, changes: Sequence[Change]) -> None:
    if changes:
        editor.apply(progress(changes, len(changes), "mending"))


def summary(verb: str, outcome: Outcome) -> None:
    parts = [f"{verb} the tags of {plural(len(outcome.changed), 'track')}"] if outcome.changed else []
    if outcome.written:
        parts.append(f"wrote {plural(len(outcome.written), 'file')}")
    if outcome.moved:
        parts.append(f"moved {plural(len(outcome.moved), 'file')}")
    if marked := outcome.marked - outcome.changed:
        parts.append(f"{verb.lower()} the marks of {plural(len(marked), 'track')}")
    if outcome.skipped:
        parts.append(f"skipped {plural(len({skip.id for skip in outcome.skipped}), 'track')}")
    if parts:
        say(f"{', '.join(parts).capitalize()}.")
