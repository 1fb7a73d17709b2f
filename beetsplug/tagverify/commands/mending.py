"""What `tagfix` and `tagundo` share: showing changes, and saying what was done."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

from beets.util.color import ColorName, colorize

from ..edit.changes import Change
from ..edit.committing import Outcome
from ..library.fields import JOINER
from ..text import plural, printable
from .output import say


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


def moods_left(tracks: int) -> str:
    return f"Gave no mood to {plural(tracks, 'track')} whose files have one; `beet tagverify --read-moods` reads those."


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
