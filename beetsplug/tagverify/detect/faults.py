"""Tags that are wrong in themselves: junk, values that are no genre, and likely typos."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from ..folding import fold
from ..knowledge.genres import known_genres
from ..tags import GENRES
from ..tags.junk import repaired
from ..tags.splitting import compound_parts
from ..tags.typos import Typos, listed_genres
from .statistics import Statistics
from .table import TagTable

JUNK_ODDS, NON_GENRE_ODDS, TYPO_ODDS = 1e6, 1.0, 0.35


class Fault(NamedTuple):
    odds: float
    """That the tag is wrong."""
    reason: str
    correction: str = ""


class TypoFinder:
    """Finds one field's typos by how often the learned library has each spelling."""

    def __init__(self, statistics: Statistics, field: str) -> None:
        self.genres = field == GENRES
        self.albums: Counter[str] = Counter()
        self.spelling: dict[str, str] = {}
        for (held_in, _), name, albums in zip(
            statistics.keys, statistics.names, statistics.albums.tolist(), strict=True
        ):
            for piece in self.pieces(name) if held_in == field and albums else ():
                self.albums[fold(piece)] += albums
                self.spelling.setdefault(fold(piece), piece)
        self.meant = cache(Typos(self.albums, self.genres).meant)

    def pieces(self, name: str) -> tuple[str, ...]:
        if not self.genres:
            return (name,)
        both = name.split(" & ")
        return compound_parts(name) or (
            tuple(both) if all(fold(part) in known_genres().names for part in both) else (name,)
        )

    def corrections(self, names: Iterable[str]) -> dict[str, str]:
        """Those of the names that hold a typo, each with what was probably meant."""
        found: dict[str, str] = {}
        for name in names:
            for piece in self.pieces(name):
                if key := self.meant(fold(piece)):
                    found[name] = found.get(name, name).replace(piece, self.spelling.get(key) or listed_genres()[key])
        return found


class FaultFinder:
    def __init__(self, statistics: Statistics) -> None:
        self.statistics = statistics
        self.typos: dict[str, TypoFinder] = {}

    def faults(self, table: TagTable) -> dict[int, Fault]:
        """By tag. Such a tag is doubted wherever it stands, and is never proposed."""
        found = {}
        for number, field in enumerate(table.judged):
            tags = {table.names[tag]: tag for tag in range(table.used) if table.field[tag] == number}
            if field not in self.typos:
                self.typos[field] = TypoFinder(self.statistics, field)
            typos = self.typos[field].corrections(tags)
            for name, tag in tags.items():
                if table.junk[tag]:
                    found[tag] = Fault(JUNK_ODDS, table.junk[tag], repaired(name))
                elif table.non_genres[tag]:
                    found[tag] = Fault(NON_GENRE_ODDS, f"{table.non_genres[tag]}, not a genre")
                elif name in typos:
                    found[tag] = Fault(TYPO_ODDS, f"looks like a typo for {typos[name]}", typos[name])
        return found
