"""What the sources are asked about: tags on tracks, whether they are there, planted, or only candidates."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from ..arrays import Floats, Ints, Mask, distinct, totals
from .sparse import entry_rows, masked, one_per_row, row_sums, scale_rows
from .table import TagTable

BATCH = 20_000


@dataclass(frozen=True)
class Assignments:
    """Each row is one tag of one field on some tracks of one credit."""

    table: TagTable
    field: int
    tag: Ints
    credit: Ints
    tracks: csr_array
    """Rows by groups: how many of each group's tracks the row is about."""
    beside: csr_array
    """Rows by tags: the share of those tracks that hold each other tag."""
    decision: Ints
    """Ascending from 0. A tag on most of a compilation was one decision, so its rows are judged together."""

    def __len__(self) -> int:
        return len(self.tag)

    @property
    def is_genre(self) -> bool:
        return self.field == self.table.genre_field

    @cached_property
    def album(self) -> Ints:
        return self.table.credits.album[self.credit]

    @cached_property
    def artist(self) -> Ints:
        return self.table.credits.artist[self.credit]

    @cached_property
    def fold(self) -> Ints:
        return self.table.credits.fold[self.credit]

    @cached_property
    def first_rows(self) -> Ints:
        """By decision."""
        return np.flatnonzero(np.diff(self.decision, prepend=-1))

    @cached_property
    def decision_tracks(self) -> Floats:
        """For each row, how many tracks its whole decision is about."""
        return totals(self.decision, row_sums(self.tracks, self.tracks.data), len(self.first_rows))[self.decision]

    def means(self, values: Floats) -> Floats:
        """By decision: the mean of its rows."""
        if len(self.first_rows) == len(self):
            return values.astype(np.float32, copy=False)
        sizes = np.bincount(self.decision)
        means: Floats = one_per_row(self.decision, len(sizes), 1 / sizes[self.decision]).T @ values.astype(np.float32)
        return means

    def mostly(self, rows: Mask) -> Mask:
        """By decision: whether it is so of at least half of its rows."""
        return self.means(rows) >= 0.5

    def take(self, rows: Ints, decision: Ints | None = None) -> Assignments:
        """`decision` ascends, and is that of the rows unless given."""
        numbers = np.cumsum(np.diff(self.decision[rows] if decision is None else decision, prepend=-1) > 0) - 1
        tracks, beside = self.tracks[rows], self.beside[rows]
        return Assignments(self.table, self.field, self.tag[rows], self.credit[rows], tracks, beside, numbers)

    def repeated(self, decisions: Ints) -> Assignments:
        """These decisions, which may repeat, numbered by their place."""
        members = one_per_row(self.decision, len(self.first_rows)).T.tocsr()[decisions]
        return self.take(members.indices, entry_rows(members))

    def with_tags(self, decisions: Ints, tags: Ints) -> Assignments:
        """Each of these decisions with another tag in place of its own."""
        repeated = self.repeated(decisions)
        tag = tags[repeated.decision]
        return replace(repeated, tag=tag, beside=without_tag(repeated.beside, tag))

    def batches(self) -> Iterator[Assignments]:
        """About `BATCH` rows at a time. No decision is cut, and no album whose rows stand together."""
        breaks = np.flatnonzero((np.diff(self.album, prepend=-1) != 0) & (np.diff(self.decision, prepend=-1) > 0))
        starts = np.unique(breaks[np.searchsorted(breaks, np.arange(0, len(self), BATCH), side="right") - 1]).tolist()
        for start, stop in zip(starts, [*starts[1:], len(self)], strict=False):
            yield self if stop - start == len(self) else self.take(np.arange(start, stop))


def tags_beside(table: TagTable, tracks: csr_array) -> csr_array:
    return scale_rows(tracks @ table.votes, 1 / row_sums(tracks, tracks.data))


def without_tag(beside: csr_array, tags: Ints) -> csr_array:
    """Drops one tag from each row."""
    return masked(beside, beside.indices != tags[entry_rows(beside)])


def held_tags(table: TagTable, field: int, albums: Mask | None = None) -> Assignments:
    """Every tag of a field that is on tracks, in order of album. `albums` picks some."""
    groups, credits, width = table.groups, len(table.credits), len(table)
    group, tag = entry_rows(table.tags), table.tags.indices
    wanted = (table.field[tag] == field) & (True if albums is None else albums[groups.album[group]])
    group, tag = group[wanted], tag[wanted]
    # Credits are numbered in order of album, so these keys sort by album, then tag, then credit.
    pairs, pair_of = np.unique(groups.album[group] * width + tag, return_inverse=True)
    keys, row_of = np.unique(pair_of * credits + groups.credit[group], return_inverse=True)
    pair, credit = np.divmod(keys, max(credits, 1))
    tracks = csr_array((groups.size[group].astype(np.float32), (row_of, group)), (len(keys), len(groups)))

    tagged = distinct(group)
    album_sizes = totals(groups.album[tagged], groups.size[tagged], table.album_count)
    album_wide = 2 * totals(pair_of, groups.size[group], len(pairs)) > album_sizes[pairs // width]
    starts_decision = (np.diff(pair, prepend=-1) > 0) | ~album_wide[pair]
    tags = pairs[pair] % width
    beside = without_tag(tags_beside(table, tracks), tags)
    return Assignments(table, field, tags, credit, tracks, beside, np.cumsum(starts_decision) - 1)


def gaps(table: TagTable, field: int, groups: Ints) -> Assignments:
    """One track of each of these groups, taken to have no tag in the field. Their `tag` is -1."""
    tracks, size = one_per_row(groups, len(table.groups)), len(groups)
    beside = tags_beside(table, tracks)
    beside = masked(beside, table.field[beside.indices] != field)
    return Assignments(table, field, np.full(size, -1), table.groups.credit[groups], tracks, beside, np.arange(size))
