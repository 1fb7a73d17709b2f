"""Numbers the tags of each field, and then those of all fields together, so that a rule can cross fields."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Ints, Mask, Ragged
from ..catalog import Catalog, Column
from ..text import fold
from . import GENRES
from .values import split_value

DECADE = "release decade"
Token = tuple[str, str]
"""A field and a folded key: how a stored model names a tag."""


@dataclass(frozen=True)
class FieldTags:
    """One field's tags, numbered in the order of their folded keys."""

    keys: Sequence[str]
    names: Sequence[str]
    """The spelling to show: the experts' commonest, else the library's, else the first in code-point order."""
    lists: Ragged
    """The tags of each distinct stored list, ascending."""
    codes: Ints
    """Each track's row in `lists`."""

    @cached_property
    def tracks(self) -> Ragged:
        """The tags of each track, ascending."""
        return self.lists.take(self.codes)


def encode(catalog: Catalog, field: str) -> FieldTags:
    return encode_column(catalog.tags[field], field, catalog.expert)


def encode_column(column: Column, field: str, expert: Mask) -> FieldTags:
    # A stored list holds values, a value holds spellings, and a spelling is that of one tag.
    values: dict[str, int] = {}
    list_values = Ragged.of([[values.setdefault(value, len(values)) for value in held] for held in column.lists])
    spellings: dict[str, int] = {}
    names = (filter(fold, split_value(value, field == GENRES)) for value in values)
    value_spellings = Ragged.of([[spellings.setdefault(name, len(spellings)) for name in own] for own in names])
    entries, places = value_spellings.spread(list_values.indices)
    lists, spelled = list_values.rows[entries], value_spellings.indices[places]

    def uses(codes: Ints) -> list[float]:
        tracks = np.bincount(codes, minlength=len(column.lists))
        return list(np.bincount(spelled, tracks[lists], len(spellings)).tolist())

    counts = zip(uses(column.codes[expert]), uses(column.codes), spellings, strict=True)
    ranked = sorted((-by_experts, -by_all, name) for by_experts, by_all, name in counts)
    shown = {fold(name): name for *_, name in reversed(ranked)}
    keys = sorted(shown)
    numbers = {key: number for number, key in enumerate(keys)}
    tags = np.array([numbers[fold(name)] for name in spellings], np.int64)[spelled]
    return FieldTags(keys, [shown[key] for key in keys], Ragged.of_sets(lists, tags, len(column.lists)), column.codes)


@dataclass(frozen=True)
class Tokens:
    """The fields' tags side by side. The judged fields come first."""

    tags: Mapping[str, FieldTags]
    judged: Sequence[str]

    @classmethod
    def of(cls, catalog: Catalog, with_context: bool = False) -> Tokens:
        context = {**catalog.context, DECADE: decades(catalog.year)} if with_context else {}
        columns = {**catalog.tags, **context}
        return cls({f: encode_column(column, f, catalog.expert) for f, column in columns.items()}, list(catalog.tags))

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def keys(self) -> list[Token]:
        return [(field, key) for field, tags in self.tags.items() for key in tags.keys]

    @cached_property
    def names(self) -> list[str]:
        return [name for tags in self.tags.values() for name in tags.names]

    @cached_property
    def field(self) -> Ints:
        """Each token's field number."""
        return np.repeat(np.arange(len(self.tags)), [len(tags.keys) for tags in self.tags.values()])

    def places_in(self, keys: Sequence[Token]) -> Ints:
        """Each token's place in another numbering, or -1."""
        places = {key: place for place, key in enumerate(keys)}
        return np.array([places.get(key, -1) for key in self.keys], np.int64)

    def held(self, codes: Sequence[Ints]) -> Ragged:
        """The tokens, ascending, of rows that are given by a list code in each field."""
        lists = [tags.lists.take(rows) for tags, rows in zip(self.tags.values(), codes, strict=True)]
        starts = np.searchsorted(self.field, range(len(lists)))
        return Ragged.grouped(
            np.concatenate([held.rows for held in lists]),
            np.concatenate([held.indices + start for held, start in zip(lists, starts, strict=True)]),
            len(codes[0]),
        )

    @cached_property
    def tracks(self) -> Ragged:
        """The tokens of each track: the paper's transactions."""
        return self.held([tags.codes for tags in self.tags.values()])


def decades(years: Ints) -> Column:
    distinct, codes = np.unique(years // 10 * 10, return_inverse=True)
    return Column(codes, [(f"{year}s",) if 1000 <= year < 3000 else () for year in distinct.tolist()])


def labelled(token: Token, name: str) -> str:
    """A tag in a list of rules, where its field would otherwise be unclear."""
    return name if token[0] in (GENRES, DECADE) else f"{token[0]}:{name}"
