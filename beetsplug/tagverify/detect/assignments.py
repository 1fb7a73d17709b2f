"""What the sources are asked about: tags on tracks, whether they are there, planted, or only candidates."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from ..arrays import Floats, Ints, Mask, totals
from .sparse import entry_rows, one_per_row, row_sums, scale_rows, with_data
from .table import TagTable

BATCH = 20_000


@dataclass(frozen=True)
class Assignments:
    """Each row is one tag of one field on some tracks of one credit."""

    field: int
    tag: Ints
    credit: Ints
    album: Ints
    tracks: csr_array
    """Rows by groups: how many of each group's tracks the row is about."""
    beside: csr_array
    """Rows by tags: the share of those tracks that hold each other tag."""
    decision: Ints
    """Ascending from 0. A tag on most of a compilation was one decision, so its rows are judged together."""

    def __len__(self) -> int:
        return len(self.tag)

    @cached_property
    def size(self) -> Floats:
        """How many tracks each row is about."""
        return row_sums(self.tracks, self.tracks.data)

    @cached_property
    def leaders(self) -> Ints:
        """The first row of each decision."""
        return np.flatnonzero(np.diff(self.decision, prepend=-1))

    def summed(self, values: Floats) -> Floats:
        """For each row, the sum over its decision."""
        sums: Floats = totals(self.decision, values, len(self.leaders))[self.decision]
        return sums

    def take(self, rows: Ints, decision: Ints | None = None) -> Assignments:
        """`decision` ascends, and is that of the rows unless given."""
        numbers = np.cumsum(np.diff(self.decision[rows] if decision is None else decision, prepend=-1) > 0) - 1
        return Assignments(
            self.field,
            self.tag[rows],
            self.credit[rows],
            self.album[rows],
            self.tracks[rows],
            self.beside[rows],
            numbers,
        )

    def repeated(self, decisions: Ints) -> Assignments:
        """These decisions, which may repeat, numbered by their place."""
        members = one_per_row(self.decision, len(self.leaders)).T.tocsr()[decisions]
        return self.take(members.indices, entry_rows(members))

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
    return with_data(beside, beside.data * (beside.indices != tags[entry_rows(beside)]))


def without_field(table: TagTable, beside: csr_array, field: int) -> csr_array:
    return with_data(beside, beside.data * (table.field[beside.indices] != field))


def held_tags(table: TagTable, field: int, albums: Mask | None = None) -> Assignments:
    """Every tag of a field that is on tracks, in order of album. `albums` picks some."""
    groups, credits, width = table.groups, table.credits, len(table)
    group, tag = entry_rows(table.tags), table.tags.indices
    album = credits.album[groups.credit[group]]
    wanted = (table.field[tag] == field) & (True if albums is None else albums[album])
    group, tag, album = group[wanted], tag[wanted], album[wanted]
    # Credits are numbered in order of album, so these keys sort by album, then tag, then credit.
    pairs, pair_of = np.unique(album * width + tag, return_inverse=True)
    keys, row_of = np.unique(pair_of * len(credits) + groups.credit[group], return_inverse=True)
    pair, credit = np.divmod(keys, max(len(credits), 1))
    tracks = csr_array((groups.size[group].astype(np.float32), (row_of, group)), (len(keys), len(groups)))

    tagged = np.unique(group)
    album_sizes = totals(credits.album[groups.credit[tagged]], groups.size[tagged], len(table.catalog.album_names))
    album_wide = 2 * totals(pair_of, groups.size[group], len(pairs)) > album_sizes[pairs // width]
    starts = (np.diff(pair, prepend=-1) > 0) | ~album_wide[pair]
    tags = pairs[pair] % width
    return Assignments(
        field,
        tags,
        credit,
        credits.album[credit],
        tracks,
        without_tag(tags_beside(table, tracks), tags),
        np.cumsum(starts) - 1,
    )


def gaps(table: TagTable, field: int, tracks: csr_array) -> Assignments:
    """Sets of tracks, each of one credit, taken to have no tag in the field. Their `tag` is -1."""
    credit = table.groups.credit[tracks.indices[tracks.indptr[:-1]]]
    beside = without_field(table, tags_beside(table, tracks), field)
    return Assignments(
        field, np.full(len(credit), -1), credit, table.credits.album[credit], tracks, beside, np.arange(len(credit))
    )


def with_candidates(asked: Assignments, decisions: Ints, tags: Ints) -> Assignments:
    """Each of these decisions with another tag in place of its own."""
    repeated = asked.repeated(decisions)
    tag = tags[repeated.decision]
    return replace(repeated, tag=tag, beside=without_tag(repeated.beside, tag))
