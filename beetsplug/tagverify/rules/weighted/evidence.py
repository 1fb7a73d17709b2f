"""What the sources of evidence are asked about, and what they have to hand."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...ragged import Floats, Ints, Mask, summed, totals
from ...tags import GENRES
from .knowledge import FEWEST_ALBUMS, Knowledge, with_pairs
from .polls import Poll
from .relatives import Relatives
from .sheet import Sheet

ERA_YEARS = 4
SMALL_LIBRARY = 30
NEAR_LIFT = 2.0


@dataclass(frozen=True)
class Testimony:
    """One source's word on some claims."""

    features: Mapping[str, Floats]
    """The numbers that the additive model weighs."""
    speaks: Mask
    """The source knows something that bears on the claim."""
    objects: Mask
    """It has a count against the claim that a person could check."""
    facts: Mapping[str, Floats]
    """Those counts, and the tokens that they are about."""


@dataclass(frozen=True)
class Heard:
    """One field's sound evidence, by unit of the library."""

    names: Sequence[str]
    """The tags that the sound model knows."""
    column: Ints
    """Each token's place among them, or -1."""
    rates: Floats
    probabilities: Floats
    """Units by those tags: the mean over the unit's analysed tracks."""
    tracks: Floats
    """How many of each unit's tracks are analysed."""


class Surroundings:
    """The albums that claims are held against: a whole library, or the part of it that an import needs."""

    def __init__(self, sheet: Sheet) -> None:
        self.sheet, self.tokens = sheet, sheet.tokens
        self.heard: dict[int, Heard] = {}
        self.relatives = Relatives(sheet.tokens)
        parts = sheet.parts
        self.artists = Poll(sheet, parts.artist)
        self.experts = Poll(sheet, parts.artist, experts_only=True)
        self.eras = Poll(
            sheet, np.where(parts.year > 0, parts.artist * 10_000 + parts.year // ERA_YEARS, -1 - parts.home)
        )
        self.releases = Poll(sheet.whole_albums, sheet.whole_albums.parts.release)


class Witnesses:
    """All that bears on one field's claims on a sheet: the library's own, or a spoiled copy."""

    def __init__(self, around: Surroundings, knowledge: Knowledge, sheet: Sheet, field: int) -> None:
        self.around, self.knowledge, self.sheet, self.field = around, knowledge, sheet, field
        self.tokens = tokens = around.tokens
        self.genres = tokens.judged[field] == GENRES
        places = tokens.places_in(knowledge.places)
        self.column = np.where(places < knowledge.common, places, -1)
        """Each token's column in the knowledge's tables, or -1."""
        # A token that was not there to be learned has the place -1, and so no albums.
        self.albums = np.append(knowledge.albums, 0)[places]
        tagged = max(knowledge.tagged_in(tokens.judged[field]), SMALL_LIBRARY)
        self.rate = np.maximum(self.albums, FEWEST_ALBUMS) / (tagged + FEWEST_ALBUMS)
        self.claim_keys = sheet.claims.part * len(tokens) + sheet.claims.token
        self.colleagues = Poll(sheet, sheet.parts.album)


class Batch:
    """Claims whose artists are in one fold."""

    def __init__(self, witnesses: Witnesses, claims: Ints, fold: int) -> None:
        self.witnesses, self.claims, self.fold = witnesses, claims, fold
        self.sheet, self.knowledge = witnesses.sheet, witnesses.knowledge
        self.token = self.sheet.claims.token[claims]
        self.column = witnesses.column[self.token]
        self.parts, self.asker = np.unique(self.sheet.claims.part[claims], return_inverse=True)

    def __len__(self) -> int:
        return len(self.claims)

    @property
    def known(self) -> Mask:
        """A tag that is rare and not in the genre tree is never wrong."""
        known: Mask = (self.witnesses.albums[self.token] >= FEWEST_ALBUMS) | self.witnesses.around.relatives.in_tree[
            self.token
        ]
        return known

    def total(self, owners: Ints, values: Floats) -> Floats:
        return totals(owners, values, len(self))

    def lookup(self, table: Floats, others: Ints, owners: Ints, neutral: float) -> Floats:
        """The table's entry for each other token and its claim's token, where both are common."""
        rows, columns = self.witnesses.column[others], self.column[owners]
        padded = np.pad(table[self.fold, : self.knowledge.common], (1, 0), constant_values=neutral)
        found: Floats = padded.ravel()[(rows + 1) * len(padded) + columns + 1]
        return found

    @cached_property
    def holders(self) -> tuple[Ints, Ints]:
        """Pairs of a claim's place in the batch and a unit that holds it."""
        owners, places = self.sheet.holders.spread(self.claims)
        return owners, self.sheet.holders.indices[places]

    @cached_property
    def beside(self) -> Floats:
        """Claims by antecedents: the share of the claim's tracks that hold each, the claim's own token aside."""
        sheet, (holder, units) = self.sheet, self.holders
        owners, entries = sheet.held.spread(units)
        tokens, owner = sheet.held.indices[entries], holder[owners]
        columns = np.where(tokens == self.token[owner], -1, self.witnesses.column[tokens])
        shares = sheet.size[units[owners]] / sheet.claims.tracks[self.claims[owner]]
        return with_pairs(summed(owner, columns, shares, (len(self), self.knowledge.common)), self.knowledge.pairs)
