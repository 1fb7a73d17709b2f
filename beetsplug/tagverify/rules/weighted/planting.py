"""Spoils copies of albums, so that the model can learn what a wrong tag looks like in this library."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import Enum

import numpy as np

from ...ragged import Floats, Ints, Ragged, find, offsets
from ...tags import GENRES
from .relatives import WORD, Relatives
from .sheet import Sheet

DRAWS = 12
"""New tags tried for each album, of which the first that fits is taken."""
EVEN_SHARE = 0.05
"""Most wrong tags are drawn by frequency, so that rarity does not give them away; these are drawn evenly."""


class Kind(Enum):
    SWAP = "a wrong tag on a whole album"
    STRAY = "a wrong tag on one track"
    EXTRA = "one tag too many"
    CLASH = "a tag that denies another"


def kinds_of(field: str) -> list[Kind]:
    """Genres that share a word are kin, and no error. Elsewhere they may clash: `not Happy` beside `Happy`."""
    return [kind for kind in Kind if kind is not Kind.CLASH or field != GENRES]


@dataclass(frozen=True)
class Planting:
    sheet: Sheet
    """The copies."""
    spoiled: Ints
    """Those copies, by album number, that could take this kind of error."""
    old: Ints
    """By copy: the token that gave way, or -1."""
    new: Ints
    """By copy: the wrong token, or -1."""

    @property
    def claims(self) -> Ints:
        """The wrong claims."""
        claims = self.sheet.claims
        return np.flatnonzero(claims.token == self.new[self.sheet.parts.album[claims.part]])


def plant(
    library: Sheet, relatives: Relatives, albums: Ints, field: int, kind: Kind, rng: np.random.Generator
) -> Planting:
    """Copies albums that have the field, and puts one error in each copy that can take one."""
    copies, fields = library.copies(albums), library.tokens.field
    if kind is Kind.STRAY:
        copies, changing = with_lone_tracks(copies, field, rng)
    else:
        changing = copies.unit_tags[:, field] > 0
    album_of = copies.parts.album[copies.part]
    entry_album = album_of[copies.held.rows]
    in_field = fields[copies.held.indices] == field
    held = Ragged.of_sets(entry_album[in_field], copies.held.indices[in_field], len(albums))
    exposed = in_field & changing[copies.held.rows]
    candidates = Ragged.of_sets(entry_album[exposed], copies.held.indices[exposed], len(albums))
    picks = candidates.indptr[:-1] + (rng.random(len(albums)) * candidates.sizes).astype(np.int64)
    old = np.append(candidates.indices, -1)[np.where(candidates.sizes > 0, picks, -1)]
    new = np.where(old < 0, -1, draw_tokens(library, relatives, held, field, kind is Kind.CLASH, rng))
    old = np.where((new < 0) | (kind is Kind.EXTRA), -1, old)

    leaving = exposed & (copies.held.indices == old[entry_album])
    gaining = np.flatnonzero(changing & (new[album_of] >= 0)) if kind is Kind.EXTRA else copies.held.rows[leaving]
    rows = np.concatenate([copies.held.rows[~leaving], gaining])
    tokens = np.concatenate([copies.held.indices[~leaving], new[album_of[gaining]]])
    sheet = replace(copies, held=Ragged.of_sets(rows, tokens, len(copies.part)), expert=np.zeros_like(copies.expert))
    return Planting(sheet, np.flatnonzero(new >= 0), old, new)


def with_lone_tracks(sheet: Sheet, field: int, rng: np.random.Generator) -> tuple[Sheet, Floats]:
    """Gives one tagged track of each album a unit of its own, and tells which units those are."""
    tracks = sheet.size * (sheet.unit_tags[:, field] > 0)
    totals = np.bincount(sheet.parts.album[sheet.part], tracks).astype(np.int64)
    drawn = (offsets(totals)[:-1] + (rng.random(len(totals)) * totals).astype(np.int64))[totals > 1]
    chosen = np.searchsorted(np.cumsum(tracks), drawn, side="right")
    size = sheet.size.copy()
    size[chosen] -= 1
    rest = np.flatnonzero(size)
    units = np.concatenate([rest, chosen])
    split = replace(
        sheet,
        part=sheet.part[units],
        size=np.concatenate([size[rest], np.ones(len(chosen), np.int64)]),
        expert=sheet.expert[units],
        held=sheet.held.take(units),
        origin=sheet.origin[units],
    )
    return split, np.arange(len(units)) >= len(rest)


def draw_tokens(
    library: Sheet, relatives: Relatives, held: Ragged, field: int, kin: bool, rng: np.random.Generator
) -> Ints:
    """For each album a token that it lacks, and that shares a word with one of its own or with none. Else -1."""
    counts = np.bincount(library.claims.token[library.claims_in(field)], minlength=len(library.tokens))
    chances = (1 - EVEN_SHARE) * counts / counts.sum() + EVEN_SHARE * (counts > 0) / (counts > 0).sum()
    keys = held.rows * len(counts) + held.indices
    new, waiting = np.full(len(held), -1), np.arange(len(held))
    for _ in range(DRAWS):
        drawn = rng.choice(len(counts), len(waiting), p=chances)
        theirs = held.take(waiting)
        related = np.bincount(theirs.rows, relatives.bits(drawn[theirs.rows], theirs.indices) & WORD, len(waiting)) > 0
        fits = (related == kin) & ~find(keys, waiting * len(counts) + drawn)[1]
        new[waiting[fits]] = drawn[fits]
        waiting = waiting[~fits]
    return new
