"""A catalog's tags as the simulations want them: as typed, folded, or with equivalent tags merged."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..catalog import Catalog, Column
from ..ragged import Ragged
from ..tags import GENRES
from ..tags.merges import Merger
from ..tags.respelling import Values, respelled
from ..tags.spellings import Spellings
from ..tags.tokens import Tokens


def unpredicted(catalog: Catalog) -> Catalog:
    """Without the tags that the plugin predicted, which are nobody's annotation."""
    tags = {
        field: Column(np.where(catalog.predicted[field], len(column.lists), column.codes), [*column.lists, ()])
        for field, column in catalog.tags.items()
    }
    return replace(catalog, tags=tags)


def as_typed(catalog: Catalog) -> Ragged:
    """Each spelling is a tag of its own."""
    numbers: dict[tuple[str, str], int] = {}
    fields = [
        Ragged.of(
            [
                [numbers.setdefault((field, value), len(numbers)) for value in dict.fromkeys(values) if value.strip()]
                for values in column.lists
            ]
        ).take(column.codes)
        for field, column in catalog.tags.items()
    ]
    rows = np.concatenate([held.rows for held in fields])
    return Ragged.grouped(rows, np.concatenate([held.indices for held in fields]), len(catalog))


def merged(catalog: Catalog, merges: Mapping[str, Values]) -> Ragged:
    """After `merges`, and then every spelling group, sure or not."""
    tags = {}
    for field, column in catalog.tags.items():
        lists = list(map(Merger(merges, field == GENRES).merged, column.lists))
        spellings = Spellings(field, Column(column.codes, lists), catalog.expert, np.ones(len(catalog), bool))
        groups = spellings.groups()
        for sure in (True, False):
            renames = {old: new for group in groups if group.sure == sure for old, new in group.renames.items()}
            lists = [respelled(values, renames) for values in lists]
        tags[field] = Column(column.codes, lists)
    return Tokens.of(replace(catalog, tags=tags)).tracks


def side_by_side(theirs: Catalog, ours: Catalog) -> tuple[Ragged, Ragged]:
    """Their experts (all their tracks, if they marked none) and our tracks, in our numbering of the tags."""
    if theirs.expert.any():
        theirs = theirs.take(np.flatnonzero(theirs.expert))
    our_tags, their_tags = Tokens.of(ours), Tokens.of(theirs)
    experts = their_tags.tracks
    return Ragged(experts.indptr, their_tags.places_in(our_tags.keys)[experts.indices]), our_tags.tracks
