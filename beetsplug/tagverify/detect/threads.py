"""Runs numpy's and scipy's work on several cores. Both let go of the interpreter while they compute."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import threadpool_limits

T = TypeVar("T")
R = TypeVar("R")
MOST_THREADS = 4


def in_threads(job: Callable[[T], R], parts: Sequence[T]) -> list[R]:
    if len(parts) < 2:
        return list(map(job, parts))
    # The matrices are too small for BLAS' own threads to gain anything.
    with threadpool_limits(1), ThreadPoolExecutor(min(MOST_THREADS, os.cpu_count() or 1)) as pool:
        return list(pool.map(job, parts))
