"""Row-wise operations on CSR matrices that scipy lacks, and running such work on several cores."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from ..arrays import Floats, Ints, Mask, largest, offsets
from ..catalog import FOLDS

T = TypeVar("T")
R = TypeVar("R")
MOST_THREADS = 4


def entry_rows(matrix: csr_array) -> Ints:
    """The row of each stored entry."""
    return np.arange(matrix.shape[0]).repeat(np.diff(matrix.indptr))


def with_data(matrix: csr_array, data: Floats) -> csr_array:
    """The same entries with other values, less those that are zero."""
    kept: Mask = data != 0
    indptr = offsets(kept)[matrix.indptr]
    return csr_array((data[kept].astype(np.float32), matrix.indices[kept], indptr), matrix.shape)


def masked(matrix: csr_array, entries: Mask) -> csr_array:
    return with_data(matrix, matrix.data * entries)


def binary(matrix: csr_array) -> csr_array:
    """1 for each positive entry."""
    return with_data(matrix, matrix.data > 0)


def columns_of(matrix: csr_array, row: int) -> Ints:
    columns: Ints = matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]]
    return columns


def split_by_fold(matrix: csr_array, folds: Ints) -> csr_array:
    """Has a block of columns for each fold, and puts each row in its fold's block."""
    height, width = matrix.shape
    columns = matrix.indices + width * folds[entry_rows(matrix)]
    return csr_array((matrix.data, columns, matrix.indptr), (height, FOLDS * width))


def one_per_row(columns: Ints, width: int, values: Floats | None = None) -> csr_array:
    data = np.ones(len(columns), np.float32) if values is None else values.astype(np.float32)
    return csr_array((data, columns, np.arange(len(columns) + 1)), (len(columns), width))


def sum_rows(matrix: csr_array, groups: Ints, size: int, weights: Floats | None = None) -> csr_array:
    """Row `g` of the result is the weighted sum of the rows in group `g`."""
    summed = one_per_row(groups, size, weights).T.tocsr() @ matrix
    summed.sort_indices()
    return summed


def scale_rows(matrix: csr_array, factors: Floats) -> csr_array:
    return with_data(matrix, matrix.data * factors[entry_rows(matrix)])


def lookup(matrix: csr_array, rows: Ints, columns: Ints) -> Floats:
    return np.asarray(matrix[rows, columns]).ravel() if len(rows) else np.zeros(0, np.float32)


def row_sums(matrix: csr_array, values: Floats) -> Floats:
    """`values` has one number for each entry, here and in `row_maxima`."""
    sums = np.add.reduceat(np.concatenate([values, np.zeros(1)]), matrix.indptr[:-1])
    return np.where(np.diff(matrix.indptr) > 0, sums, 0)  # `reduceat` gives the next entry for an empty row


def row_maxima(matrix: csr_array, values: Floats) -> tuple[Floats, Ints]:
    """Each row's largest value and its column; 0 and -1 where none is positive."""
    best, places = largest(entry_rows(matrix), values, matrix.shape[0])
    return best, np.concatenate([matrix.indices, [-1]])[places]


def top_per_row(matrix: csr_array, count: int) -> csr_array:
    """Only the `count` largest entries of each row."""
    if np.diff(matrix.indptr).max(initial=0) <= count:
        return matrix
    rows = entry_rows(matrix)
    ranks = np.empty(matrix.nnz, np.int64)
    ranks[np.lexsort((matrix.indices, -matrix.data, rows))] = np.arange(matrix.nnz) - matrix.indptr[rows]
    return masked(matrix, ranks < count)


def in_threads(job: Callable[[T], R], parts: Sequence[T]) -> list[R]:
    """Threads will do, since numpy and scipy release the interpreter's lock while they compute."""
    if len(parts) < 2:
        return list(map(job, parts))
    # The matrices are too small for BLAS' own threads to gain anything.
    with threadpool_limits(1), ThreadPoolExecutor(min(MOST_THREADS, os.cpu_count() or 1)) as pool:
        return list(pool.map(job, parts))
