"""Edits to a track's list of values. Each gives the new list, in order and without repeats."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence

from ..folding import fold
from .splitting import compound_parts, split_value

Values = tuple[str, ...]
Renames = Mapping[Values, Values]
"""A stored value, or the pieces of one that was cut, to the values that take its place."""
LONGEST_CUT = 4
# What only joins words. At the start of a tag, it may be there to sort it.
_JOINING = re.compile(r"(?<=.)[-‐‑–—_.'’`´&＆・]|\s")


def respelled(values: Sequence[str], renames: Renames) -> Values:
    mended: list[str] = []
    start = 0
    while start < len(values):
        runs = (tuple(values[start : start + size]) for size in range(LONGEST_CUT, 1, -1))
        run = next((run for run in runs if run in renames), (values[start],))
        mended += renames.get(run, run)
        start += len(run)
    return distinct(mended)


def replaced(values: Sequence[str], replacements: Callable[[str], Values | None], genre: bool) -> Values:
    """Put `replacements(text)` in the place of a stored value, or else of each tag in it, unless it is None."""
    mended: list[str] = []
    for value in values:
        whole = replacements(value)
        tags = [(value, whole)] if whole is not None else [(t, replacements(t)) for t in split_value(value, genre)]
        if any(new is not None for _, new in tags):
            mended += (name for tag, new in tags for name in ((tag,) if new is None else new))
        else:
            mended.append(value)
    if mended == list(values):
        return tuple(values)
    spellings: dict[tuple[str, str], str] = {}
    for value in distinct(mended):
        spellings.setdefault(identity(value), value)
    return tuple(spellings.values())


def distinct(values: Iterable[str]) -> Values:
    return tuple(dict.fromkeys(value for value in values if value.strip()))


def tidied(name: str) -> str:
    """With single spaces, and accents joined to their letters."""
    return " ".join(unicodedata.normalize("NFC", name).split())


def identity(name: str) -> tuple[str, str]:
    """The folded key, and the signs that folding drops but that may matter, as in `Epic, Drama` and `Rock ★★★`."""
    signs = "".join(char for char in _JOINING.sub("", name.strip()) if unicodedata.category(char)[0] in "PS")
    return fold(name), signs + "|".join(map(fold, compound_parts(name)))
