"""Types and small tools for numpy arrays, and rows of unequal length.

scipy.sparse would do for those, but takes longer to import than a rerun of `beet tagverify` takes in all.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Ints = NDArray[Any]
Floats = NDArray[Any]
Mask = NDArray[np.bool_]
K = TypeVar("K")


@dataclass(frozen=True)
class Ragged:
    """Row `i` is `indices[indptr[i]:indptr[i + 1]]`, as in a CSR matrix."""

    indptr: Ints
    indices: Ints

    @classmethod
    def of(cls, rows: Sequence[Sequence[int]]) -> Ragged:
        sizes = np.fromiter(map(len, rows), np.int64, len(rows))
        return cls(offsets(sizes), np.fromiter(chain.from_iterable(rows), np.int64))

    @classmethod
    def of_sets(cls, rows: Ints, indices: Ints, size: int) -> Ragged:
        """From (row, index) pairs in any order. Each row comes out ascending and without repeats."""
        width = int(indices.max(initial=0)) + 1
        rows, indices = np.divmod(distinct(rows * width + indices), width)
        return cls(offsets(np.bincount(rows, minlength=size)), indices)

    @classmethod
    def grouped(cls, rows: Ints, indices: Ints, size: int) -> Ragged:
        """From (row, index) pairs in any order. Each row keeps its pairs' order."""
        return cls(offsets(np.bincount(rows, minlength=size)), indices[np.argsort(rows, kind="stable")])

    def __len__(self) -> int:
        return len(self.indptr) - 1

    def __getitem__(self, row: int) -> Ints:
        return self.indices[self.indptr[row] : self.indptr[row + 1]]

    @property
    def sizes(self) -> Ints:
        sizes: Ints = self.indptr[1:] - self.indptr[:-1]
        return sizes

    @cached_property
    def rows(self) -> Ints:
        """The row of each entry."""
        return np.arange(len(self)).repeat(self.sizes)

    def spread(self, rows: Ints) -> tuple[Ints, Ints]:
        """For every entry of the given rows: its place in `rows`, and its place in `indices`."""
        starts = self.indptr[rows]
        sizes = self.indptr[rows + 1] - starts
        owners = np.arange(len(rows)).repeat(sizes)
        return owners, np.arange(len(owners)) + (starts - offsets(sizes)[:-1])[owners]

    def take(self, rows: Ints) -> Ragged:
        return Ragged(offsets(self.indptr[rows + 1] - self.indptr[rows]), self.indices[self.spread(rows)[1]])

    def where(self, entries: Mask) -> Ragged:
        """The same rows with only these entries."""
        return Ragged(offsets(np.bincount(self.rows[entries], minlength=len(self))), self.indices[entries])

    def matrix(self, width: int) -> csr_array:
        from scipy.sparse import csr_array

        return csr_array((np.ones(len(self.indices), bool), self.indices, self.indptr), (len(self), width))


def distinct(keys: Ints) -> Ints:
    """As `np.unique`, whose hashing is several times slower than sorting on such keys."""
    ordered = np.sort(keys)
    return ordered[np.diff(ordered, prepend=-1) > 0]


def numbered(keys: Sequence[K]) -> tuple[Ints, list[K]]:
    """Numbers the distinct keys in order of appearance: each key's number, and the keys by number."""
    numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
    return np.fromiter(map(numbers.__getitem__, keys), np.int64, len(keys)), list(numbers)


def distinct_rows(*columns: Ints) -> tuple[Ints, Ints]:
    """Numbers the distinct rows of some columns of counts: a first row of each, and each row's number."""
    first, numbers = np.zeros(0, np.int64), np.zeros(len(columns[0]), np.int64)
    for place, column in enumerate(columns, 1):
        numbers = numbers * (int(column.max(initial=0)) + 1) + column
        if place == len(columns) or numbers.max(initial=0) > 1 << 30:
            _, first, numbers = np.unique(numbers, return_index=True, return_inverse=True)
    return first, numbers


def offsets(sizes: Ints) -> Ints:
    starts = np.zeros(len(sizes) + 1, np.int64)
    sizes.cumsum(out=starts[1:])
    return starts


def find(sorted_keys: Ints, keys: Ints) -> tuple[Ints, Mask]:
    """Where each key stands among the sorted ones, and whether it is there at all."""
    if not len(sorted_keys):
        return np.zeros(len(keys), np.int64), np.zeros(len(keys), bool)
    places = np.minimum(np.searchsorted(sorted_keys, keys), len(sorted_keys) - 1)
    return places, sorted_keys[places] == keys


def largest(groups: Ints, values: Floats, size: int) -> tuple[Floats, Ints]:
    """Each group's largest value and the first place that has it; 0 and -1 where none is positive."""
    best, places = np.zeros(size, values.dtype), np.full(size, -1)
    np.maximum.at(best, groups, values)
    winners = np.flatnonzero((values > 0) & (values == best[groups]))[::-1]
    places[groups[winners]] = winners
    return best, places


def batches(rows: Ints, size: int) -> list[Ints]:
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def totals(groups: Ints, values: Floats, size: int) -> Floats:
    """Each group's sum, for each column if `values` is a table. `bincount` gives integers when there are no values."""
    if values.ndim == 2:
        return np.transpose([totals(groups, column, size) for column in values.T])
    return np.bincount(groups, values, size).astype(float, copy=False)


def any_of(masks: Iterable[Mask], size: int) -> Mask:
    """All false if there are no masks."""
    found: Mask = np.any([np.zeros(size, bool), *masks], axis=0)
    return found


def logistic(logits: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def logit(probabilities: Floats) -> Floats:
    bounded = np.clip(probabilities, 1e-6, 1 - 1e-6)
    logits: Floats = np.log(bounded) - np.log1p(-bounded)
    return logits
