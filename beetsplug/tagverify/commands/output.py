"""Printing. Tags come from strangers' files, so pass users' text through `printable`."""

from __future__ import annotations

import json
import os
import re
import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

from beets import ui
from beets.util import syspath

from ..text import plural, printable
from .ticker import ticker

if TYPE_CHECKING:
    from ..edit.committing import Skip

T = TypeVar("T")
COLOUR = re.compile("\x1b\\[[0-9;]*m")
NUMBER = re.compile(r"[-+]?[\d.,]+%?( ?± ?[\d.]+)?|-")
SECONDS_BEFORE_PROGRESS = 1
MOST_MISSING_NAMED = 3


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
