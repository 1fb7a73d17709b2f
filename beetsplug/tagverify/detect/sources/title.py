"""The album's title, where it names the genre: a jazz band's "Reggae Sessions" is reggae."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from ...arrays import any_of
from ...text import fold, words
from ..assignments import Assignments
from .base import Evidence, Source

SHORTEST_NAME = 3
# Titles use these in their everyday sense.
EVERYDAY_WORDS = frozenset({"blues", "country", "dance", "house", "rock", "world"})


class AlbumTitle(Source):
    name, title = "title", "the album's title"

    def evidence(self, asked: Assignments, earlier: Mapping[str, Evidence]) -> Evidence | None:
        if asked.field != self.table.genre_field:
            return None
        named, nothing = np.zeros((2, len(asked)), bool)
        titles, keys = self.table.catalog.album_titles, self.table.keys
        # Only a tag that something denies is looked for.
        rows = np.flatnonzero(any_of((said.objects for said in earlier.values()), len(asked)))
        for row, tag, album in zip(rows.tolist(), asked.tag[rows].tolist(), asked.album[rows].tolist(), strict=True):
            named[row] = keys[tag][1] in fold(titles[album]) and names_it(titles[album], self.table.names[tag])
        return Evidence({}, named, nothing, lambda row, against: "the album's title names it")


def names_it(title: str, genre: str) -> bool:
    said = " ".join(words(genre))
    return len(said) >= SHORTEST_NAME and said not in EVERYDAY_WORDS and f" {said} " in f" {' '.join(words(title))} "
