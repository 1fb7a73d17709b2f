"""What the sources go by: the tags on each artist's albums, and what the whole library says of each tag."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ..arrays import Floats, Ints, Mask, distinct, totals
from ..catalog import FOLDS
from ..knowledge.genres import known_genres
from ..tags.encoding import Token
from .nearness import TagSimilarity
from .sparse import binary, entry_rows, lookup, row_sums, scale_rows, split_by_fold, sum_rows, top_per_row, with_data
from .table import TagTable

if TYPE_CHECKING:
    from ..audio.model import AudioPredictions

MOST_COMMON = 400
"""Only so many tags get tables of pairs, which bounds the work whatever the vocabulary."""
FEWEST_ALBUMS = 3
MOST_ARTIST_TAGS = 40
"""Only an artist's commonest tags are compared for nearness."""
LIFT_PRIOR = 5.0
"""A lift between two tags starts as if so many albums had shown it to be 1."""

SMALL_LIBRARY = 30
"""A tag's rate is taken among at least so many albums."""


class Voters(NamedTuple):
    """How the others in some set, such as an artist's other albums, are tagged. A row for each row asked about."""

    total: Floats
    """Those that have the field."""
    shares: csr_array
    """The share of them that hold each tag, lowered where they are few."""
    holders: csr_array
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
        self.holds, self.has_field = binary(self.votes), (tagged > 0).astype(np.float32)
        self.artist_votes, self.artist_holds = sum_rows(self.votes, artist, size), sum_rows(self.holds, artist, size)
        self.commonest_votes = top_per_row(self.artist_votes, MOST_ARTIST_TAGS)
        self.commonest_holds = self.artist_holds.multiply(self.commonest_votes > 0)
        self.voters = totals(artist, self.has_field, size)

    def others(self, credits: Ints, field: int) -> Voters:
        """The other albums of each credit's artist."""
        credits, place = np.unique(credits, return_inverse=True)
        artists = self.table.credits.artist[credits]
        votes = self.commonest_votes[artists] - self.votes[credits]
        holders = self.commonest_holds[artists] - self.holds[credits]
        voters = self.voters[artists] - self.has_field[credits]
        shares = votes.data.clip(0) / (voters[entry_rows(votes), self.table.field[votes.indices]] + 0.5)
        holders = with_data(holders, holders.data.clip(0))
        return Voters(voters[place, field], with_data(votes, shares)[place], holders[place])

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
    other_artists: Ints
    """Folds by tags: the artists and compilations that have it."""
    artist_lift: Floats
    """Folds by common tags, twice: the lift of the second on an album, given the first on the artist's others."""
    unknown_genres: Ints
    """The common genres that are unknown outside the library."""
    unknown_vectors: Floats
    """Folds by `unknown_genres` by dimensions: the sum of the known genres that their artists have."""

    @property
    def common(self) -> int:
        """How many tags have tables of pairs."""
        return int(self.artist_lift.shape[1])

    def common_tags(self, fields: Collection[str]) -> dict[Token, str]:
        """The names of the commonest tags in these fields."""
        named = zip(self.keys[:MOST_COMMON], self.names, self.albums.tolist(), strict=False)
        return {key: name for key, name, albums in named if albums and key[0] in fields}


def without_each_fold(sums: Floats) -> Floats:
    """From each fold's sums to those of all the other folds."""
    others: Floats = sums.sum(axis=0) - sums
    return others


def products_by_fold(first: csr_array, second: csr_array, folds: Ints) -> Floats:
    """`first.T @ second` over each fold's rows."""
    products: Floats = (split_by_fold(first, folds).T @ second).toarray()
    return products.reshape(FOLDS, first.shape[1], second.shape[1])


def learn_statistics(table: TagTable, artists: ArtistCounts) -> Statistics:
    def count(folds: Ints, tags: Ints) -> Ints:
        return np.bincount(folds * len(table) + tags, minlength=FOLDS * len(table)).reshape(FOLDS, len(table))

    def products(first: csr_array, second: csr_array) -> Floats:
        return without_each_fold(products_by_fold(first, second, table.credits.fold))

    credits, holds = table.credits, binary(table.credit_votes)
    rows, has_field = entry_rows(holds), table.has_field(holds)
    by_fold = count(credits.fold[rows], holds.indices)
    hashes, tags = np.divmod(distinct(credits.artist_hash[rows] * len(table) + holds.indices), max(len(table), 1))
    other_albums, other_artists = without_each_fold(by_fold), without_each_fold(count(hashes % FOLDS, tags))
    albums, tagged = by_fold.sum(axis=0), has_field.sum(axis=0)[table.field]
    order = np.argsort(-albums[: table.used], kind="stable")
    common = order[: min(MOST_COMMON, np.count_nonzero(albums >= FEWEST_ALBUMS))]

    shares = artists.others(np.arange(len(credits)), 0).shares
    both = products(shares[:, common], holds[:, common])
    given = products(shares[:, common], csr_array(has_field.astype(np.float32)))[..., table.field[common]]
    rates = (other_albums[:, None, common] + 0.5) / (tagged[common] * (1 - 1 / FOLDS) + 1)
    lift = (both / rates + LIFT_PRIOR) / (given + LIFT_PRIOR)

    # A genre that is unknown outside the library is placed among the known genres that its artists have.
    genres, names = known_genres(), table.genre_names
    is_unknown = [
        names[tag] and not genres.resolve(names[tag]) and not genres.is_occasion(names[tag]) for tag in common
    ]
    unknown = np.flatnonzero(np.array(is_unknown, bool))
    nearby = shares + artists.votes + table.known_genres
    nearby = scale_rows(nearby, 1 / row_sums(nearby, nearby.data).clip(1))
    vectors = products(holds[:, common[unknown]], nearby) @ genres.vectors(list(map(genres.resolve, names)))
    return Statistics(
        keys=[table.keys[tag] for tag in order],
        names=[table.names[tag] for tag in order],
        albums=albums[order],
        tagged=tagged[order],
        other_albums=other_albums[:, order],
        other_artists=other_artists[:, order],
        artist_lift=lift.astype(np.float32),
        unknown_genres=unknown,
        unknown_vectors=(vectors * (other_artists[:, common[unknown], None] >= FEWEST_ALBUMS)).astype(np.float32),
    )


class Context:
    """All that the sources go by."""

    def __init__(self, table: TagTable, statistics: Statistics | None = None) -> None:
        """Without `statistics`, they are learned from the table. With them, it may be a small part of the library."""
        self.table, self.artists = table, ArtistCounts(table)
        self.statistics = statistics = statistics or learn_statistics(table, self.artists)
        self.audio: dict[int, AudioPredictions] = {}
        """By field."""
        self.place = table.places_in(statistics.keys)
        """Each tag's number in the statistics, or -1."""
        self.column = np.where(self.place < statistics.common, self.place, -1)
        """As `place`, for the common tags alone."""
        sizes = dict(zip((field for field, _ in statistics.keys), statistics.tagged.tolist(), strict=True))
        tagged = np.array([max(sizes.get(field, 0), SMALL_LIBRARY) for field in table.fields])
        self.rate = (self.by_tag(statistics.other_albums) + 0.5) / (tagged[table.field] * (1 - 1 / FOLDS))
        """Folds by tags: the share of albums that hold the tag."""
        self.other_artists = self.by_tag(statistics.other_artists)
        unknown = np.flatnonzero(np.isin(self.place, statistics.unknown_genres))
        vectors = statistics.unknown_vectors[:, np.searchsorted(statistics.unknown_genres, self.place[unknown])]
        self.similarity = TagSimilarity(table, unknown, vectors)
        self.familiar = self.similarity.is_style | (self.other_artists >= FEWEST_ALBUMS - 1)
        """Folds by tags: a known genre, or a value that other artists have too."""

    def by_tag(self, values: Floats) -> Floats:
        """Renumbers the last axis from the statistics' tags to the table's, with 0 for a tag that is new."""
        padded: Floats = np.concatenate([values, np.zeros_like(values, shape=(*values.shape[:-1], 1))], axis=-1)
        return padded[..., self.place]
