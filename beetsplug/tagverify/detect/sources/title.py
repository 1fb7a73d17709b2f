"""The album's title, where it names the genre: a jazz band's "Reggae Sessions" is reggae."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from ...folding import words
from ...ragged import any_of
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
        # Only a tag that something denies is looked for, which spares the work on all the others.
        named, nothing = np.zeros((2, len(asked)), bool)
        for row in np.flatnonzero(any_of((said.objects for said in earlier.values()), len(asked))).tolist():
            tag, title = self.table.names[asked.tag[row]], self.table.catalog.album_titles[asked.album[row]]
            said = " ".join(words(tag))
            named[row] = (
                len(said) >= SHORTEST_NAME
                and said not in EVERYDAY_WORDS
                and f" {said} " in f" {' '.join(words(title))} "
            )
        return Evidence({}, named, nothing, lambda row, against: "the album's title names it")
