"""How near two tags are."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from ..catalog import FOLDS
from ..folding import words
from ..knowledge.genres import known_genres, normalised
from ..ragged import Floats, Ints, Mask, Ragged
from ..tags import GENRES
from .table import TagTable

NEAR, PLAINLY_FAR = 0.55, 0.3
"""Metal and Hard Rock are near (0.64), Pop and Jazz are not (0.36), and Pop and Blues are plainly far (0.2)."""
BROADER, NARROWER = 0.8, NEAR
"""The least nearness of a genre to one below it, and to one above it."""


class TagSimilarity:
    def __init__(self, table: TagTable, company: Floats, placed_by_company: Ints) -> None:
        """`company` is folds by `placed_by_company` by dimensions: where the library puts values that are unknown."""
        genres, self.table = known_genres(), table
        values = [name if field == GENRES else "" for (field, _), name in zip(table.keys, table.names, strict=True)]
        self.occasion: Mask = np.array([genres.is_occasion(value) for value in values], bool)
        self.genres = [genres.resolve(value) for value in values]
        self.vectors = np.vstack([genres.vectors(values), *normalised(company)])
        self.row = np.tile(np.arange(len(table)), (FOLDS, 1))
        """Folds by tags: the row in `vectors`."""
        self.row[:, placed_by_company] = np.arange(len(table), len(self.vectors)).reshape(FOLDS, -1)
        self.is_style: Mask = np.asarray(self.vectors.any(axis=1))[self.row] & ~self.occasion
        """Folds by tags: it has a place among the genres, and is no occasion."""
        self.breadth = np.log1p([sum(genres.sizes[name] - 1 for name in names) for names in self.genres])
        """The log of the number of its subgenres."""
        broader = [set().union(*map(genres.broader, names)) for names in self.genres]
        both = membership([*self.genres, *broader])
        self.stands_for, self.implies = both[: len(table)], both[len(table) :]

    def nearness(self, folds: Ints, tags: Ints, others: Ints) -> Floats:
        """Of pairs of genres, from 0 to 1. It is 0 where either has no place."""
        (ours, row), (theirs, column) = (compacted(self.row[folds, side]) for side in (tags, others))
        block = (self.vectors[ours] @ self.vectors[theirs].T).clip(0, 1)
        own, their = (rows[rows < len(self.table)] for rows in (ours, theirs))
        below, above = self.implies[own] @ self.stands_for[their].T, self.stands_for[own] @ self.implies[their].T
        for least, related in ((NARROWER, below), (BROADER, above)):
            cells = related.nonzero()
            block[cells] = block[cells].clip(least)
        return np.where(tags == others, 1, block[row, column])

    @cached_property
    def words(self) -> csr_array:
        return membership([set(words(name)) for name in self.table.names])

    def share_a_word(self, tags: Ints, others: Ints) -> Mask:
        """Of pairs of tags, such as `Happy` and `not Happy`."""
        shared: Mask = np.diff(self.words[tags].multiply(self.words[others]).indptr) > 0
        return shared


def membership(sets: Sequence[Iterable[str]]) -> csr_array:
    """A row for each set, and a column for each member."""
    numbers: dict[str, int] = {}
    rows = Ragged.of([[numbers.setdefault(member, len(numbers)) for member in members] for members in sets])
    return rows.matrix(len(numbers))


def compacted(numbers: Ints) -> tuple[Ints, Ints]:
    """As `np.unique` with the inverse, but without sorting: for small numbers."""
    used = np.bincount(numbers) > 0
    return np.flatnonzero(used), (np.cumsum(used) - 1)[numbers]
