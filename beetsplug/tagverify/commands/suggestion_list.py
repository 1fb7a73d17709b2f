"""Lists suggestions for a reader: one line for an album whose tracks agree, else one for each track."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ..catalog import Catalog
from ..library.sql import IN_LIST, as_list
from ..suggest.suggester import Suggestion
from ..text import plural, printable
from .output import say

if TYPE_CHECKING:
    from beets.library import Library

GUESSES = 2
LEAST_GUESS = 0.2


class Entry(NamedTuple):
    id: int
    proposed: Mapping[str, float]
    guesses: Mapping[str, float]
    reasons: Sequence[str]


class Listing:
    def __init__(self, lib: Library, catalog: Catalog) -> None:
        self.lib, self.catalog = lib, catalog
        self.albums: dict[int, dict[str, list[Entry]]] = {}

    def add(self, row: int, found: Mapping[str, Suggestion]) -> None:
        fields = self.albums.setdefault(int(self.catalog.album[row]), {})
        for field, each in found.items():
            guesses = {} if each.proposed else each.ranked(GUESSES)
            entry = Entry(int(self.catalog.ids[row]), each.proposed, guesses, each.reasons)
            fields.setdefault(field, []).append(entry)

    def show(self) -> None:
        ids = {entry.id for fields in self.albums.values() for entries in fields.values() for entry in entries}
        with self.lib.transaction() as tx:
            titles = dict(map(tuple, tx.query(f"SELECT id, title FROM items WHERE id {IN_LIST}", [as_list(ids)])))
        lines = []
        for album in sorted(self.albums, key=lambda album: self.catalog.album_names[album].casefold()):
            lines.append(self.catalog.album_names[album])
            for field, entries in self.albums[album].items():
                if len({frozenset(entry.proposed) for entry in entries}) == 1:
                    lines.append(f"  {field}, {plural(len(entries), 'track')}: {verdict(entries)}")
                else:
                    lines.append(f"  {field}:")
                    lines += [f"    {titles.get(entry.id, '')}: {verdict([entry])}" for entry in entries]
        if lines:
            say(*map(printable, lines), "")


def verdict(entries: Sequence[Entry]) -> str:
    """For tracks with the same proposal. A probability is the lowest among them."""
    if entries[0].proposed:
        reasons = dict.fromkeys(reason for entry in entries for reason in entry.reasons)
        return f"{listed([entry.proposed for entry in entries])}, from {' + '.join(reasons)}"
    guesses = listed([entry.guesses for entry in entries])
    return f"not sure; perhaps {guesses}" if guesses else "not sure"


def listed(tracks: Sequence[Mapping[str, float]]) -> str:
    lowest = {tag: min(tags.get(tag, 0) for tags in tracks) for tag in tracks[0]}
    ranked = sorted(lowest.items(), key=lambda pair: -pair[1])
    # Rounded down, so that a guess never looks sure and nothing looks certain.
    return ", ".join(f"{tag} (0.{min(int(chance * 100), 99)})" for tag, chance in ranked if chance >= LEAST_GUESS)
