"""Finds which of many sets of tags each track holds, in time that follows the matches and not the sets.

Sets and tracks are `Ragged` rows of tag numbers, ascending and without repeats.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..ragged import Ints, Ragged, find, offsets


class SetIndex:
    """A prefix tree of sets whose tags are below `width`. Equal sets share one of `count` numbers."""

    def __init__(self, sets: Ragged, width: int) -> None:
        self._width = width
        # Node 0 is the root. Nodes are numbered level by level, so the keys (parent * width + tag) ascend.
        keys: list[Ints] = [np.full(1, -1, np.int64)]
        node_count, sizes = 1, sets.sizes
        ends = np.zeros(len(sets), np.int64)
        rows = np.flatnonzero(sizes)
        while len(rows):
            depth = len(keys)
            steps = ends[rows] * width + sets.indices[sets.indptr[rows] + depth - 1]
            level, nodes = np.unique(steps, return_inverse=True)
            ends[rows] = node_count + nodes
            keys.append(level)
            node_count += len(level)
            rows = rows[sizes[rows] > depth]
        self.depth = len(keys) - 1
        self._keys = np.concatenate(keys)
        is_set = np.bincount(ends, minlength=node_count) > 0
        self._set_at = np.where(is_set, np.cumsum(is_set) - 1, -1)
        self.count = int(is_set.sum())
        self.numbers: Ints = self._set_at[ends]

    def held_by(self, tracks: Ragged) -> Iterator[tuple[Ints, Ints]]:
        """For each size of set, the pairs (track, number of a set that it holds), in track order."""
        rows: Ints = np.arange(len(tracks))
        nodes, starts = np.zeros_like(rows), tracks.indptr[:-1]
        for _ in range(self.depth):
            # Each match so far is tried with each of the track's later tags.
            later = tracks.indptr[rows + 1] - starts
            places = np.repeat(starts - offsets(later)[:-1], later) + np.arange(later.sum())
            nodes, known = find(self._keys, np.repeat(nodes * self._width, later) + tracks.indices[places])
            rows, nodes, starts = np.repeat(rows, later)[known], nodes[known], places[known] + 1
            numbers = self._set_at[nodes]
            yield rows[numbers >= 0], numbers[numbers >= 0]
