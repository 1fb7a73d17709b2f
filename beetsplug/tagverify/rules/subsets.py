"""Finds which of many sets of tags each track holds, in time that follows the matches and not the sets."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from collections.abc import Iterator

Ints: TypeAlias = NDArray[np.int64]


class Sets(NamedTuple):
    """Set `i` is `tags[starts[i] : starts[i] + lengths[i]]`, ascending and without repeats."""

    starts: Ints
    lengths: Ints
    tags: Ints

    @classmethod
    def of_lengths(cls, lengths: Ints, tags: Ints) -> Sets:
        return cls(np.cumsum(lengths) - lengths, lengths, tags)

    def take(self, rows: Ints | slice) -> Sets:
        return Sets(self.starts[rows], self.lengths[rows], self.tags)


def spans(starts: Ints, lengths: Ints) -> Ints:
    """The ranges `start` to `start + length`, end to end."""
    positions: Ints = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
    positions += np.arange(len(positions))
    return positions


class SetIndex:
    """A prefix tree of sets whose tags are below `width`. Equal sets share a number, from 0 to `count` - 1."""

    def __init__(self, sets: Sets, width: int) -> None:
        self._width = width
        # Node 0 is the root. Nodes are numbered level by level, so the keys (parent * width + tag) ascend.
        keys, size = [np.full(1, -1, np.int64)], 1
        ends = np.zeros(len(sets.lengths), np.int64)
        rows = np.flatnonzero(sets.lengths)
        while len(rows):
            depth = len(keys)
            steps = ends[rows] * width + sets.tags[sets.starts[rows] + depth - 1]
            level, nodes = np.unique(steps, return_inverse=True)
            ends[rows] = size + nodes
            keys.append(level)
            size += len(level)
            rows = rows[sets.lengths[rows] > depth]
        self.depth = len(keys) - 1
        self._keys = np.concatenate(keys)
        is_set = np.bincount(ends, minlength=size) > 0
        self._set_at = np.where(is_set, np.cumsum(is_set) - 1, -1)
        self.count = int(is_set.sum())
        self.numbers: Ints = self._set_at[ends]

    def held_by(self, tracks: Sets) -> Iterator[tuple[Ints, Ints]]:
        """For each length of set, the pairs (track, number of a set that it holds), in track order."""
        rows = np.arange(len(tracks.lengths))
        nodes, starts, stops = np.zeros_like(rows), tracks.starts, tracks.starts + tracks.lengths
        for _ in range(self.depth):
            remaining = stops[rows] - starts
            positions = spans(starts, remaining)
            steps = np.repeat(nodes * self._width, remaining) + tracks.tags[positions]
            nodes = np.searchsorted(self._keys[:-1], steps)
            known = np.flatnonzero(self._keys[nodes] == steps)
            rows, nodes, starts = np.repeat(rows, remaining)[known], nodes[known], positions[known] + 1
            numbers = self._set_at[nodes]
            yield rows[numbers >= 0], numbers[numbers >= 0]
