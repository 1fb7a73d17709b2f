"""Printing: lines, tables, differences between tags, and progress. Pass users' text through `printable`."""

import json
import os
import re
import sys
import time
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from threading import Event, Thread
from typing import Any, TypeVar

from beets import ui
from beets.util import syspath
from beets.util.color import ColorName, colorize

from ..edit.changes import Change
from ..edit.committing import Outcome, Skip
from ..library.fields import JOINER
from ..tags import GENRES
from ..text import plural, printable

T = TypeVar("T")
ERASE = "\r\x1b[K"
COLOUR = re.compile("\x1b\\[[0-9;]*m")
NUMBER = re.compile(r"[-+]?[\d.,]+%?( ?± ?[\d.]+)?|-")
SECONDS_BEFORE_PROGRESS = 1
MOST_MISSING_NAMED = 3


class Ticker:
    """After a second of silence, a line on stderr names the work and counts the seconds."""

    def __init__(self) -> None:
        self.label = ""
        self.running: tuple[Thread, Event] | None = None

    def start(self, label: str) -> None:
        self.label = label
        if not self.running and sys.stderr.isatty():
            stop = Event()
            self.running = Thread(target=self.tick, args=[stop], daemon=True), stop
            self.running[0].start()

    def tick(self, stop: Event) -> None:
        began, shown = time.monotonic(), False
        while not stop.wait(SECONDS_BEFORE_PROGRESS):
            print(f"{ERASE}{self.label}... {time.monotonic() - began:.0f} s", end="", file=sys.stderr, flush=True)
            shown = True
        if shown:
            print(ERASE, end="", file=sys.stderr, flush=True)

    def stop(self) -> None:
        """Erases the line. Whatever prints or asks must call this first."""
        if self.running:
            (thread, stop), self.running = self.running, None
            stop.set()
            thread.join()


ticker = Ticker()


def say(*lines: str) -> None:
    ticker.stop()
    ui.print_("\n".join(lines))


def warn(line: str) -> None:
    """One line on stderr."""
    ticker.stop()
    print(printable(line), file=sys.stderr)


@contextmanager
def reporting_skips() -> Iterator[Callable[[Skip], None]]:
    """Gives a function that names a skipped track. Missing files come last, and share one line if they are many."""
    missing: list[Skip] = []

    def report(skip: Skip) -> None:
        if os.path.isabs(skip.name) and not os.path.exists(syspath(skip.name)):
            missing.append(skip)
        else:
            warn(str(skip))

    try:
        yield report
    finally:
        if len(missing) > MOST_MISSING_NAMED:
            tracks = plural(len({skip.id for skip in missing}), "track")
            warn(f"skipped {tracks} whose files cannot be found, such as {missing[0].name}. Is the disk connected?")
        else:
            for skip in missing:
                warn(str(skip))


def print_json(*rows: Any) -> None:
    """One object a line. Pass many at once: each call flushes."""
    if rows:
        say(*map(json.dumps, rows))


def width(text: str) -> int:
    """Terminal columns, with wide scripts counted double and colours not at all."""
    return sum(
        0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1
        for c in COLOUR.sub("", text)
    )


def table(rows: Sequence[Sequence[str]], indent: str = "") -> list[str]:
    """Lines with aligned columns, numbers to the right. The first row is the heading. Cells are not escaped."""
    columns = []
    for cells in zip(*rows, strict=True):
        widths = list(map(width, cells))
        numeric = all(NUMBER.fullmatch(cell) for cell in cells[1:] if cell)
        pads = [" " * (widest - own) for widest in [max(widths)] for own in widths]
        columns.append([pad + cell if numeric else cell + pad for cell, pad in zip(cells, pads, strict=True)])
    return [(indent + "  ".join(cells)).rstrip() for cells in zip(*columns, strict=True)]


def progress(steps: Iterable[T], total: int | None = None, label: str = "") -> Iterator[T]:
    """On a terminal, a bar with the time left appears if the work takes a while."""
    if not sys.stderr.isatty():
        yield from steps
        return
    from tqdm import tqdm

    ticking = bool(ticker.running)
    ticker.stop()
    yield from tqdm(steps, desc=label, total=total, unit="", leave=False, delay=SECONDS_BEFORE_PROGRESS)
    if ticking:
        ticker.start("Working")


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


def noun(field: str) -> str:
    return "genre" if field == GENRES else field
