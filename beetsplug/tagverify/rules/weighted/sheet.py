"""Albums as the weighted method sees them.

A *part* is one artist's share of one album, and casts one vote. A *unit* is those of a part's tracks that
are tagged alike. A *claim* is one tag on one part: the thing that can be wrong.
"""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from ...catalog import Catalog
from ...ragged import Floats, Ints, Mask, Ragged, distinct_rows
from ..tokens import Tokens


@dataclass(frozen=True)
class Parts:
    album: Ints
    artist: Ints
    release: Ints
    year: Ints
    fold: Ints
    home: Ints
    """The library's part that this one is or stands in for, whose vote must not count for it."""

    def __len__(self) -> int:
        return len(self.album)

    def take(self, rows: Ints) -> Parts:
        return Parts(*(getattr(self, column.name)[rows] for column in fields(self)))


@dataclass(frozen=True)
class Claims:
    """In order of part, then token. Context, such as the decade, is among them but is never judged."""

    part: Ints
    token: Ints
    tracks: Floats
    """How many of the part's tracks hold the token."""
    expert: Mask
    of_entry: Ints
    """The claim of each entry in `Sheet.held`."""

    def __len__(self) -> int:
        return len(self.part)


@dataclass(frozen=True)
class Sheet:
    tokens: Tokens
    parts: Parts
    part: Ints
    """Each unit's part. The rest go by unit too."""
    size: Ints
    expert: Mask
    held: Ragged
    origin: Ints
    """The library's unit that this one is or was copied from."""

    @cached_property
    def claims(self) -> Claims:
        units, width = self.held.rows, max(len(self.tokens), 1)
        keys, of_entry = np.unique(self.part[units] * width + self.held.indices, return_inverse=True)
        return Claims(
            *np.divmod(keys, width),
            tracks=np.bincount(of_entry, self.size[units], len(keys)),
            expert=np.bincount(of_entry, self.expert[units], len(keys)) > 0,
            of_entry=of_entry,
        )

    @cached_property
    def part_claims(self) -> Ragged:
        return Ragged.grouped(self.claims.part, np.arange(len(self.claims)), len(self.parts))

    @cached_property
    def holders(self) -> Ragged:
        """The units that hold each claim."""
        return Ragged.grouped(self.claims.of_entry, self.held.rows, len(self.claims))

    @cached_property
    def unit_tags(self) -> Ints:
        """Units by fields: how many tags."""
        width = len(self.tokens.tags)
        cells = self.held.rows * width + self.tokens.field[self.held.indices]
        return np.bincount(cells, minlength=len(self.part) * width).reshape(-1, width)

    @cached_property
    def tagged(self) -> Floats:
        """Parts by fields: how many tracks have a tag."""
        return np.stack([np.bincount(self.part, self.size * (n > 0), len(self.parts)) for n in self.unit_tags.T], 1)

    @cached_property
    def share(self) -> Floats:
        """For each claim, the share of the part's tagged tracks that hold it."""
        claims = self.claims
        share: Floats = claims.tracks / self.tagged[claims.part, self.tokens.field[claims.token]]
        return share

    def claims_in(self, field: int) -> Ints:
        return np.flatnonzero(self.tokens.field[self.claims.token] == field)

    def where(self, entries: Mask) -> Sheet:
        """The same albums with only these entries of `held`."""
        return self if entries.all() else replace(self, held=self.held.where(entries))

    @cached_property
    def album_units(self) -> Ragged:
        albums = self.parts.album
        return Ragged.grouped(albums[self.part], np.arange(len(self.part)), int(albums.max(initial=-1)) + 1)

    @cached_property
    def whole_albums(self) -> Sheet:
        """The same tracks with each album as one part, numbered as the albums are."""
        leaders = np.zeros(len(self.album_units), np.int64)
        leaders[self.parts.album] = np.arange(len(self.parts))
        return replace(self, parts=self.parts.take(leaders), part=self.parts.album[self.part])

    def copies(self, albums: Ints) -> Sheet:
        """These albums, each under a new number: its place in `albums`, which may repeat."""
        copy, places = self.album_units.spread(albums)
        units = self.album_units.indices[places]
        first, part = distinct_rows(copy, self.part[units])
        parts = replace(self.parts.take(self.part[units[first]]), album=copy[first])
        size, expert, origin = self.size[units], self.expert[units], self.origin[units]
        return Sheet(self.tokens, parts, part, size, expert, self.held.take(units), origin)


def lay_out(catalog: Catalog, tokens: Tokens) -> tuple[Sheet, Ints]:
    """The catalog's sheet, and each track's unit in it."""
    leaders, part = distinct_rows(catalog.album, catalog.artist)
    codes = [tags.codes for tags in tokens.tags.values()]
    first, unit = distinct_rows(part, catalog.expert, catalog.kept, *catalog.predicted.values(), *codes)
    about = (catalog.album, catalog.artist, catalog.release, catalog.year.clip(0, 9999), catalog.folds)
    parts = Parts(*(column[leaders] for column in about), home=np.arange(len(leaders)))  # type: ignore[misc]
    held = tokens.held([column[first] for column in codes])
    return Sheet(
        tokens, parts, part[first], np.bincount(unit), catalog.expert[first], held, np.arange(len(first))
    ), unit
