"""A library's tracks as columns: all that the models know of beets."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple
from zlib import crc32

import numpy as np

from .arrays import Ints, Mask, find, numbered

FOLDS = 10


@dataclass(frozen=True)
class Column:
    """One field's values as stored. Tracks that hold the same list share a code."""

    codes: Ints
    lists: Sequence[tuple[str, ...]]

    @classmethod
    def of(cls, rows: Iterable[Sequence[str]]) -> Column:
        return cls(*numbered(list(map(tuple, rows))))

    def __getitem__(self, row: int) -> tuple[str, ...]:
        return self.lists[int(self.codes[row])]

    @property
    def filled(self) -> Mask:
        holds = np.array([any(value.strip() for value in values) for values in self.lists], bool)
        filled: Mask = holds[self.codes]
        return filled

    def take(self, rows: Ints) -> Column:
        used, codes = np.unique(self.codes[rows], return_inverse=True)
        return Column(codes, [self.lists[code] for code in used.tolist()])

    def appended(self, other: Column) -> Column:
        renumbered, lists = numbered([*self.lists, *other.lists])
        return Column(renumbered[np.concatenate([self.codes, len(self.lists) + other.codes])], lists)

    def updated(self, rows: Ints, other: Column) -> Column:
        """With the values of `other` in these rows."""
        both, size = self.appended(other), len(self.codes)
        both.codes[rows] = both.codes[size:]
        return Column(both.codes[:size], both.lists)


class Artist(NamedTuple):
    key: str
    """Its MusicBrainz id, else its folded name. A track with no real artist has a key of its album's own."""
    name: str
    musicbrainz_id: str = ""
    has_namesake: bool = False
    """The library has another artist of this name."""


@dataclass(frozen=True)
class Catalog:
    """Each array has one entry a track, in order of item id."""

    ids: Ints
    album_ids: Ints
    """beets' album id; 0 for a singleton."""
    album: Ints
    """Index into `album_names`. Singletons of one artist and album title are one album; others are one each."""
    album_names: Sequence[str]
    album_titles: Sequence[str]
    album_artists: Sequence[str]
    """By album, as `album_names`. Empty for "Various Artists" and its like."""
    artist: Ints
    """Index into `artists`."""
    artists: Sequence[Artist]
    year: Ints
    expert: Mask
    kept: Mask
    """The user reviewed these tags and let them stand."""
    tags: Mapping[str, Column]
    """The judged fields."""
    predicted: Mapping[str, Mask]
    """By judged field: the plugin wrote these tags, so nothing may learn from them."""
    context: Mapping[str, Column]
    """Fields that are evidence but are not judged, such as the label."""

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def folds(self) -> Ints:
        """A number below `FOLDS` that depends on the artist alone."""
        return (checksums(artist.key for artist in self.artists) % FOLDS)[self.artist]

    @property
    def has_tags(self) -> bool:
        return any(column.filled.any() for column in self.tags.values())

    def albums_of(self, rows: Ints) -> Mask:
        """By album: one of these rows is on it."""
        return np.bincount(self.album[rows], minlength=len(self.album_names)) > 0

    def rows_of(self, ids: Ints) -> Ints:
        """The rows of those item ids that are here."""
        rows, found = find(self.ids, np.asarray(ids, np.int64))
        return rows[found]

    def take(self, rows: Ints) -> Catalog:
        """Only these rows, which must ascend."""
        arrays = ("ids", "album_ids", "album", "artist", "year", "expert", "kept")
        return replace(
            self,
            **{name: getattr(self, name)[rows] for name in arrays},
            tags={field: column.take(rows) for field, column in self.tags.items()},
            predicted={field: mask[rows] for field, mask in self.predicted.items()},
            context={field: column.take(rows) for field, column in self.context.items()},
        )

    def updated(self, part: Catalog) -> Catalog:
        """With the tags and marks that `part`, a later reading of some of these tracks, gives them."""
        rows = self.rows_of(part.ids)

        def merged(mask: Mask, own: Mask) -> Mask:
            mask = mask.copy()
            mask[rows] = own
            return mask

        return replace(
            self,
            expert=merged(self.expert, part.expert),
            kept=merged(self.kept, part.kept),
            tags={field: column.updated(rows, part.tags[field]) for field, column in self.tags.items()},
            predicted={field: merged(mask, part.predicted[field]) for field, mask in self.predicted.items()},
        )


def checksums(texts: Iterable[str]) -> Ints:
    """Unlike `hash`, the same in every process."""
    return np.fromiter((crc32(text.encode(errors="replace")) for text in texts), np.int64)
