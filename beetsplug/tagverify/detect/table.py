"""A catalog as sparse matrices of tags.

A *credit* is one artist's tracks on one album, so a compilation has many. It casts one vote, whatever its length.
A *group* is those tracks of a credit that are tagged and marked alike.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy.sparse import csr_array

from ..arrays import Floats, Ints, Mask, Ragged, distinct_rows, totals
from ..audio.cold_start import starter_tags
from ..catalog import FOLDS, Catalog, checksums
from ..knowledge.artists import Artists, KnownArtist, name_key
from ..knowledge.genres import SEPARATOR, known_genres
from ..tags import GENRES
from ..tags.encoding import DECADE, Token, Tokens
from ..tags.junk import junk_reason, non_genre_reason
from ..text import fold
from .sparse import entry_rows, masked, row_sums, scale_rows, sum_rows, with_data

YEARS_OF_SLACK = 3
"""An album so much older than all of an artist's styles is a namesake's."""
FIRST_RECORDING_YEAR = 1900


@dataclass(frozen=True)
class Credits:
    album: Ints
    artist: Ints
    year: Ints
    artist_hash: Ints
    """The same in every catalog. A compilation counts as one artist, as its tags were set together."""
    fold: Ints
    """Library-wide statistics exist once for each fold, counted without it."""

    def __len__(self) -> int:
        return len(self.album)


@dataclass(frozen=True)
class Groups:
    credit: Ints
    album: Ints
    size: Ints
    expert: Mask
    kept: Mask

    def __len__(self) -> int:
        return len(self.credit)


class TagTable:
    def __init__(
        self, catalog: Catalog, artists: Artists, analysed: Ints | None = None, more: Mapping[Token, str] | None = None
    ) -> None:
        """The rows `analysed` have audio features, and get a group each.

        `more` names tags that the rest of the library has, when the catalog is only a part of it.
        """
        self.catalog, self.artists, self.album_count = catalog, artists, len(catalog.album_names)
        tokens = Tokens.of(catalog, with_context=True)
        self.fields = list(tokens.tags)
        self.judged = list(tokens.judged)
        """The first of `fields`. The others, such as the decade, are evidence only."""

        self.genre_field = self.judged.index(GENRES) if GENRES in self.judged else -1

        first, credit = distinct_rows(catalog.album, catalog.artist)
        album, artist = catalog.album[first], catalog.artist[first]
        is_compilation = np.bincount(album)[album] > 1
        by_artist = checksums(one.key for one in catalog.artists)[artist]
        hashes = np.where(is_compilation, checksums(catalog.album_names)[album], by_artist)
        self.credits = Credits(album, artist, catalog.year[first], hashes, hashes % FOLDS)

        codes, own_group = [tags.codes for tags in tokens.tags.values()], np.zeros(len(catalog), np.int64)
        if analysed is not None:
            own_group[analysed] = analysed + 1
        marks = (catalog.expert, catalog.kept, *catalog.predicted.values())
        first, self.group_of = distinct_rows(credit, *marks, *codes, own_group)
        sizes = np.bincount(self.group_of)
        self.groups = Groups(credit[first], catalog.album[first], sizes, catalog.expert[first], catalog.kept[first])

        names = dict(zip(tokens.keys, tokens.names, strict=True)) | dict(more or {})
        self.used = len(names)
        """So many tags are in the library. Those after them come only from the sound or from the known artists."""
        if analysed is not None:
            names |= {key: name for key, name in starter_tags(self.judged).items() if key not in names}
        self.keys: list[Token] = list(names)
        self.names: list[str] = list(names.values())
        self.known = self.find_artists() if GENRES in self.judged else [None] * len(self.credits)
        """By credit."""
        self.known_genres = self.add_known_genres()
        """Credits by tags. A row sums to 1: each reference has the same weight, and gives most to its first genres."""
        self.field = np.array([self.fields.index(field) for field, _ in self.keys], np.int64)
        self.junk = [
            (field != DECADE and junk_reason(name, field == GENRES)) or ""
            for (field, _), name in zip(self.keys, self.names, strict=True)
        ]
        self.is_junk: Mask = np.array(self.junk, bool)

        self.tags: csr_array = tokens.held([column[first] for column in codes]).matrix(len(self)).astype(np.float32)
        """Groups by tags."""
        predicted = np.zeros((len(first), len(self.fields)), bool)
        predicted[:, : len(self.judged)] = np.transpose([catalog.predicted[name][first] for name in self.judged])
        held = self.tags.indices
        trusted = ~self.is_junk[held] & ~predicted[entry_rows(self.tags), self.field[held]]
        self.votes = with_data(self.tags, trusted)
        """As `tags`, without junk and without what the plugin predicted."""

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def genre_names(self) -> list[str]:
        """By tag. Empty for the tags of other fields."""
        return [name if field == GENRES else "" for (field, _), name in zip(self.keys, self.names, strict=True)]

    def find_artists(self) -> list[KnownArtist | None]:
        """What the references say of each credit: of its album, and of its artist or else of its album's artist."""
        catalog, artists, genres = self.catalog, self.artists, known_genres()
        by_artist = [artists.find("" if one.has_namesake else one.name, one.musicbrainz_id) for one in catalog.artists]
        find_album_artist = cache(artists.find)
        first_year_of = cache(lambda known: min(map(genres.first_year, known.genres)))
        found: list[KnownArtist | None] = []
        columns = (self.credits.artist, self.credits.album, self.credits.year)
        for number, album, year in zip(*(column.tolist() for column in columns), strict=True):
            artist, known, album_artist = catalog.artists[number], by_artist[number], catalog.album_artists[album]
            if not known and album_artist not in ("", artist.name):
                known = find_album_artist(album_artist)
                known = known and known._replace(name=album_artist)
            too_early = known and FIRST_RECORDING_YEAR < year < first_year_of(known) - YEARS_OF_SLACK
            if known and not known.by_id and (artist.has_namesake or too_early):
                known = None
            found.append(artists.with_album(known, artist.name, artist.musicbrainz_id, catalog.album_titles[album]))
        return found

    def add_known_genres(self) -> csr_array:
        """Makes a tag of each known genre that the library lacks, and of those above it. Other values are left out."""
        genres, columns = known_genres(), {key: tag for tag, (field, key) in enumerate(self.keys) if field == GENRES}

        def column(value: str) -> int:
            if fold(value) not in columns:
                columns[fold(value)] = len(self.keys)
                self.keys.append((GENRES, fold(value)))
                self.names.append(value)
            return columns[fold(value)]

        @cache
        def tags_of(value: str) -> list[int]:
            if junk_reason(value, genre=True) or non_genre_reason(value):
                return []
            for name in genres.resolve(value):
                for broader in genres.lineage(name):
                    column(broader)
            if not genres.resolve(value) and fold(value) in columns:
                return [column(value)]
            return list(map(column, genres.resolve(value)))

        def ranking(joined: str) -> list[int]:
            return list(dict.fromkeys(tag for value in joined.split(SEPARATOR) for tag in tags_of(value)))

        lists = dict.fromkeys(joined for known in self.known if known for joined in known.lists)
        ranked = Ragged.of(list(map(ranking, lists)))
        weights = (np.arange(len(ranked.indices)) - ranked.indptr[ranked.rows] + 1.0) ** -0.5
        weights /= totals(ranked.rows, weights, len(ranked))[ranked.rows]
        numbers = {joined: number for number, joined in enumerate(lists)}
        own = Ragged.of([[numbers[joined] for joined in known.lists] if known else [] for known in self.known])
        by_list = csr_array((weights, ranked.indices, ranked.indptr), (len(ranked), len(self)))
        summed = own.matrix(len(lists)) @ by_list
        return scale_rows(summed, 1 / row_sums(summed, summed.data).clip(1e-9))

    @cached_property
    def non_genres(self) -> list[str]:
        """By tag: what it is instead of a genre, if anything."""
        catalog, genres = self.catalog, known_genres()
        own: dict[str, str] = {}
        values = self.genre_names
        suspects = [tag for tag, value in enumerate(values) if value and fold(value) not in genres.names]
        holders, name_of = self.credit_tags(self.tags)[:, suspects].tocoo(), cache(name_key)
        for credit, place in zip(holders.row.tolist(), holders.col.tolist(), strict=True):
            value, album = values[suspects[place]], self.credits.album[credit]
            artist = catalog.artists[self.credits.artist[credit]].name
            if name_of(value) in (name_of(artist), name_of(catalog.album_artists[album])):
                own[value] = "the artist's name"
            elif not genres.resolve(value) and fold(value) == fold(catalog.album_titles[album]):
                own.setdefault(value, "the album's title")
        labels = {key for field, key in self.keys if field == "label"}

        def reason(value: str) -> str:
            if found := own.get(value) or non_genre_reason(value):
                return found
            if fold(value) in genres.names or not all(genres.by_name[g].occasion for g in genres.resolve(value)):
                return ""
            # Most single words are the name of some band.
            famous = " " in value and self.artists.listed([name_key(value)])
            return "a record label" if fold(value) in labels else "an artist's name" if famous else ""

        return [value and reason(value) for value in values]

    def credit_tags(self, tags: csr_array, among: Mask | None = None) -> csr_array:
        """From groups by tags to credits by tags: how many tracks hold each. `among` picks groups."""
        sizes = self.groups.size if among is None else self.groups.size * among
        counts = sum_rows(tags, self.groups.credit, len(self.credits), sizes)
        return masked(counts, counts.data > 0)

    @cached_property
    def credit_votes(self) -> csr_array:
        return self.credit_tags(self.votes)

    def has_field(self, tags: csr_array) -> Mask:
        """Rows by fields: whether the row has a tag of the field."""
        found = np.zeros((tags.shape[0], len(self.fields)), bool)
        found[entry_rows(tags), self.field[tags.indices]] = True
        return found

    def tagged_tracks(self, among: Mask | None = None) -> Floats:
        """Credits by fields: how many tracks have a vote in the field."""
        sizes = self.groups.size if among is None else self.groups.size * among
        return totals(self.groups.credit, sizes[:, None] * self.has_field(self.votes), len(self.credits))

    @cached_property
    def album_tracks(self) -> Floats:
        """As `tagged_tracks`, by album."""
        return totals(self.credits.album, self.tagged_tracks(), self.album_count)

    def places_in(self, keys: Sequence[Token]) -> Ints:
        """Each tag's place in another numbering, or -1."""
        places = {key: place for place, key in enumerate(keys)}
        return np.array([places.get(key, -1) for key in self.keys], np.int64)
