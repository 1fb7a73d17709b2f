"""What a library says of each tag: how common it is, and what company it keeps among an artist's albums."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ..arrays import Floats, Ints, Mask, distinct, totals
from ..catalog import FOLDS
from ..knowledge.genres import known_genres
from ..tags.encoding import Token
from .sparse import entry_rows, lookup, row_sums, scale_rows, sum_rows, top_per_row, with_data
from .table import TagTable

MOST_COMMON = 400
"""Only so many tags get tables of pairs, which bounds the work whatever the vocabulary."""
FEWEST_ALBUMS = 3
SMALL_LIBRARY = 30
"""A tag's rate is taken among at least so many albums."""
MOST_ARTIST_TAGS = 40
"""Only an artist's commonest tags are compared for nearness."""
SIBLING_PRIOR = 5.0


class Others(NamedTuple):
    """How the other members of some set, such as an artist's other albums, are tagged. A row for each fetcher."""

    voters: Floats
    """Those that have the field."""
    shares: csr_array
    """The share of the voters that hold each tag, held back where they are few."""
    counts: csr_array
    """How many hold each tag."""


class ArtistCounts:
    """Counts the tags on each artist's albums, so that any one album can be left out."""

    def __init__(self, table: TagTable, among: Mask | None = None) -> None:
        """`among` picks the groups that vote."""
        self.table, artist, size = table, table.credits.artist, len(table.catalog.artists)
        tracks, tagged = table.credit_tags(table.votes, among), table.tagged_tracks(among)
        field = table.field[tracks.indices]
        share = tracks.data / tagged[entry_rows(tracks), field] * (field < len(table.judged))
        # A tag on few of an album's tracks gives less than one vote. In sixteenths, so that subtraction is exact.
        self.votes = with_data(tracks, np.ceil(16 * np.sqrt(share)) / 16)
        self.holds = with_data(self.votes, self.votes.data > 0)
        self.has_field = (tagged > 0).astype(np.float32)
        self.artist_votes, self.artist_holds = (sum_rows(own, artist, size) for own in (self.votes, self.holds))
        self.commonest_votes = top_per_row(self.artist_votes, MOST_ARTIST_TAGS)
        self.commonest_holds = self.artist_holds.multiply(self.commonest_votes > 0)
        self.voters = np.transpose([totals(artist, column, size) for column in self.has_field.T])

    def others(self, credits: Ints, field: int) -> Others:
        credits, fetcher = np.unique(credits, return_inverse=True)
        artists = self.table.credits.artist[credits]
        votes, counts = (
            self.commonest_votes[artists] - self.votes[credits],
            self.commonest_holds[artists] - self.holds[credits],
        )
        voters = self.voters[artists] - self.has_field[credits]
        shares = votes.data.clip(0) / (voters[entry_rows(votes), self.table.field[votes.indices]] + 0.5)
        return Others(
            voters[fetcher, field], with_data(votes, shares)[fetcher], with_data(counts, counts.data.clip(0))[fetcher]
        )

    def agreeing(self, credits: Ints, tags: Ints) -> tuple[Floats, Floats]:
        """How many of the artist's other albums hold a tag, and their votes for it."""
        artists = self.table.credits.artist[credits]
        return (
            lookup(self.artist_holds, artists, tags) - lookup(self.holds, credits, tags),
            lookup(self.artist_votes, artists, tags) - lookup(self.votes, credits, tags),
        )


@dataclass(frozen=True)
class Statistics:
    """Tags are numbered as in `keys`. Tables that go by fold were counted without that fold."""

    keys: list[Token]
    """The tags that are on tracks, the commonest first."""
    names: list[str]
    albums: Ints
    """By tag: the credits that hold it."""
    tagged: Ints
    """By tag: the credits that have its field."""
    other_albums: Ints
    """Folds by tags."""
    other_owners: Ints
    """Folds by tags: the artists and compilations that have it."""
    siblings: Floats
    """Folds by common tags, twice: the lift of the second on an album, given the first on the artist's others."""
    unplaced: Ints
    """The common genres that are unknown outside the library."""
    company: Floats
    """Folds by `unplaced` by dimensions: the sum of the known genres that their artists have."""

    @property
    def common(self) -> int:
        return int(self.siblings.shape[1])

    def common_tags(self, fields: Collection[str]) -> dict[Token, str]:
        """The names of the commonest tags in these fields."""
        named = zip(self.keys[:MOST_COMMON], self.names, self.albums.tolist(), strict=False)
        return {key: name for key, name, albums in named if albums and key[0] in fields}

    @cached_property
    def field_sizes(self) -> dict[str, int]:
        return {field: size for (field, _), size in zip(self.keys, self.tagged.tolist(), strict=True)}


def without_each_fold(sums: Floats) -> Floats:
    """From each fold's sums to those of all the other folds."""
    others: Floats = sums.sum(axis=0) - sums
    return others


def products_by_fold(first: csr_array, second: csr_array, folds: Ints) -> Floats:
    """`first.T @ second` over each fold's rows."""
    width = first.shape[1]
    columns = first.indices + width * folds[entry_rows(first)]
    apart = csr_array((first.data, columns, first.indptr), (first.shape[0], FOLDS * width))
    products: Floats = (apart.T @ second).toarray().reshape(FOLDS, width, second.shape[1])
    return products


def learn_statistics(table: TagTable, artists: ArtistCounts) -> Statistics:
    credits, width = table.credits, len(table)
    holds = with_data(table.credit_votes, table.credit_votes.data > 0)
    rows, has_field = entry_rows(holds), table.has_field(holds)
    by_fold = np.bincount(credits.fold[rows] * width + holds.indices, minlength=FOLDS * width).reshape(FOLDS, width)
    owners, tags = np.divmod(distinct(credits.owner[rows] * width + holds.indices), max(width, 1))
    owners = np.bincount(owners % FOLDS * width + tags, minlength=FOLDS * width).reshape(FOLDS, width)
    albums, tagged = by_fold.sum(axis=0), has_field.sum(axis=0)[table.field]
    order = np.argsort(-albums[: table.used], kind="stable")
    common = order[: min(MOST_COMMON, np.count_nonzero(albums >= FEWEST_ALBUMS))]

    shares = artists.others(np.arange(len(credits)), 0).shares
    followed, voted = (
        without_each_fold(products_by_fold(shares[:, common], second, credits.fold))
        for second in (holds[:, common], csr_array(has_field.astype(np.float32)))
    )
    rates = (without_each_fold(by_fold)[:, None, common] + 0.5) / (tagged[common] * (1 - 1 / FOLDS) + 1)
    siblings = (followed / rates + SIBLING_PRIOR) / (voted[..., table.field[common]] + SIBLING_PRIOR)

    unplaced, company = company_of_unplaced(table, common, holds, shares + artists.votes + table.known_genres)
    return Statistics(
        keys=[table.keys[tag] for tag in order],
        names=[table.names[tag] for tag in order],
        albums=albums[order],
        tagged=tagged[order],
        other_albums=without_each_fold(by_fold)[:, order],
        other_owners=without_each_fold(owners)[:, order],
        siblings=siblings.astype(np.float32),
        unplaced=unplaced,
        company=(company * (without_each_fold(owners)[:, common[unplaced], None] >= FEWEST_ALBUMS)).astype(np.float32),
    )


def company_of_unplaced(table: TagTable, common: Ints, holds: csr_array, nearby: csr_array) -> tuple[Ints, Floats]:
    """`Statistics.unplaced` and `company`. `nearby` is credits by the tags that they and their artists have."""
    genres, values = known_genres(), table.genre_names
    unknown = [
        values[tag] and not genres.resolve(values[tag]) and not genres.is_occasion(values[tag]) for tag in common
    ]
    unplaced = np.flatnonzero(np.array(unknown, bool))
    nearby = scale_rows(nearby, 1 / row_sums(nearby, nearby.data).clip(1))
    beside = without_each_fold(products_by_fold(holds[:, common[unplaced]], nearby, table.credits.fold))
    return unplaced, beside @ genres.vectors(list(map(genres.resolve, values)))
