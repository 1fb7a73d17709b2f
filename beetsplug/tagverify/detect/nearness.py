"""How near two genres are, and how near a genre is to a set of them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from ..arrays import Floats, Ints, Mask, Ragged, batches, numbered
from ..catalog import FOLDS
from ..knowledge.genres import known_genres, normalised
from ..text import words
from .assignments import Assignments
from .sparse import entry_rows, masked, row_maxima, row_sums
from .table import TagTable

NEAR, PLAINLY_FAR = 0.55, 0.3
"""Metal and Hard Rock are near (0.64), Pop and Jazz are not (0.36), and Pop and Blues are plainly far (0.2)."""
BROADER, NARROWER = 0.8, NEAR
"""The least nearness of a genre to one below it, and to one above it."""
SLIGHT_SHARE = 0.15
PLAIN = 0.8
"""A contradiction of this strength is plain to anyone."""
PAIRS_AT_ONCE = 20_000


class TagSimilarity:
    """Tags that stand for the same genres, such as synonyms, share a *meaning*."""

    def __init__(self, table: TagTable, unknown: Ints, unknown_vectors: Floats) -> None:
        """`unknown` are the tags that only the library can place, and their vectors are as in `Statistics`."""
        genres, self.table = known_genres(), table
        self.occasion: Mask = np.array(list(map(genres.is_occasion, table.genre_names)), bool)
        own, meanings = numbered(list(map(genres.resolve, table.genre_names)))
        self.meaning = np.tile(own, (FOLDS, 1))
        """Folds by tags."""
        self.meaning[:, unknown] = len(meanings) + np.arange(FOLDS * len(unknown)).reshape(FOLDS, -1)
        self.vectors = np.vstack([genres.vectors(meanings), *normalised(unknown_vectors)])
        self.is_style: Mask = np.asarray(self.vectors.any(axis=1))[self.meaning] & ~self.occasion
        """Folds by tags: it has a place among the genres, and is no occasion."""
        self.breadth = np.log1p([sum(genres.sizes[name] - 1 for name in names) for names in meanings])[own]
        """By tag: the log of the number of its subgenres."""
        meanings += [()] * (len(self.vectors) - len(meanings))
        both = membership([*meanings, *(set().union(*map(genres.broader, names)) for names in meanings)])
        self.stands_for, self.implies = both[: len(meanings)], both[len(meanings) :]

    def nearness(self, folds: Ints, tags: Ints, others: Ints) -> Floats:
        """Of pairs of genres, from 0 to 1. It is 0 where either has no place."""
        size = len(self.vectors)
        pairs, pair_of = compacted(self.meaning[folds, tags] * size + self.meaning[folds, others])
        near = [self.between(*np.divmod(batch, size)) for batch in batches(pairs, PAIRS_AT_ONCE)]
        return np.where(tags == others, 1, np.concatenate([np.zeros(0, np.float32), *near])[pair_of])

    def nearness_table(self, tags: Ints, others: Ints) -> Floats:
        """`tags` by `others`, in the first fold."""
        first, second = np.repeat(tags, len(others)), np.tile(others, len(tags))
        return self.nearness(np.zeros_like(first), first, second).reshape(len(tags), len(others))

    def between(self, first: Ints, second: Ints) -> Floats:
        """The nearness of pairs of meanings."""
        near = np.einsum("ij,ij->i", self.vectors[first], self.vectors[second]).clip(0, 1)
        least = np.select([self.covers(first, second), self.covers(second, first)], [BROADER, NARROWER])
        greatest: Floats = np.maximum(near, least.astype(np.float32))
        return greatest

    def covers(self, first: Ints, second: Ints) -> Mask:
        """Of pairs of meanings: the first is true of any record that has the second."""
        return overlap(self.stands_for[first], self.implies[second])

    @cached_property
    def words(self) -> csr_array:
        return membership([set(words(name)) for name in self.table.names])

    def share_a_word(self, tags: Ints, others: Ints) -> Mask:
        """Of pairs of tags, such as `Happy` and `not Happy`."""
        return overlap(self.words[tags], self.words[others])


@dataclass(frozen=True)
class Nearness:
    """Of each row's genre to a set of weighted genres. Occasions and values with no place are left out."""

    compared: Mask
    greatest: Floats
    nearest: Ints
    mean: Floats
    """The weighted root mean square."""
    covered: Floats
    """The share of the weight that is on this genre, its subgenres and its near synonyms."""

    @classmethod
    def of(cls, similarity: TagSimilarity, asked: Assignments, others: csr_array) -> Nearness:
        rows, is_style = entry_rows(others), similarity.is_style
        styles = is_style[asked.fold, asked.tag][rows]
        styles[styles] = is_style[asked.fold[rows[styles]], others.indices[styles]]
        others, rows = masked(others, styles), rows[styles]
        near = similarity.nearness(asked.fold[rows], asked.tag[rows], others.indices)
        total = row_sums(others, others.data)
        weights = others.data / total[rows]
        mean, covered = np.sqrt(row_sums(others, weights * near**2)), row_sums(others, weights * (near >= BROADER))
        return cls(total > 0, *row_maxima(others, near), mean, covered)

    def features(self, weight: Floats) -> dict[str, Floats]:
        """The logs are 0 for a genre that is just near."""
        features = {
            "nearest": np.log((self.greatest + 0.05) / (NEAR + 0.05)),
            "nearness": np.log((self.mean + 0.05) / (NEAR + 0.05)),
            "covered": np.sqrt(self.covered),
        }
        return {name: weight * self.compared * values for name, values in features.items()}

    @property
    def far(self) -> Mask:
        """It is not near the genres as a whole, and next to none of them is a kind of it."""
        return self.compared & (self.mean < NEAR) & (self.covered < SLIGHT_SHARE)

    @property
    def near(self) -> Mask:
        return self.compared & ~self.far

    @property
    def contradiction(self) -> Floats:
        """1 for a genre that is plainly far, falling to 0 where it is near."""
        return np.where(self.far, (NEAR - self.mean) / (NEAR - PLAINLY_FAR), 0).clip(0, 1)


def overlap(first: csr_array, second: csr_array) -> Mask:
    """By row: whether both have some column."""
    shared: Mask = np.diff(first.multiply(second).indptr) > 0
    return shared


def membership(sets: Sequence[Iterable[str]]) -> csr_array:
    """A row for each set, and a column for each member."""
    numbers: dict[str, int] = {}
    rows = Ragged.of([[numbers.setdefault(member, len(numbers)) for member in members] for members in sets])
    return rows.matrix(len(numbers))


def compacted(numbers: Ints) -> tuple[Ints, Ints]:
    """As `np.unique` with the inverse. Where the numbers are small, counting them is quicker than sorting."""
    if numbers.max(initial=0) > 4 * len(numbers):
        return np.unique(numbers, return_inverse=True)
    used = np.bincount(numbers) > 0
    return np.flatnonzero(used), (np.cumsum(used) - 1)[numbers]
