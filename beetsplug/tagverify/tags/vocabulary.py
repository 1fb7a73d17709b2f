"""Turns a field's stored values into numbered tags."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ..catalog import Catalog, Column
from ..folding import fold
from ..ragged import Ints, Mask, Ragged
from . import GENRES
from .splitting import split_value

if TYPE_CHECKING:
    from scipy.sparse import csr_array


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

    def matrix(self) -> csr_array:
        """Tracks by tags, true where the track holds the tag."""
        return self.tracks.matrix(len(self.keys))


def keys_of(values: Sequence[str], field: str) -> set[str]:
    """The folded tags that a list of stored values stands for."""
    return {fold(name) for value in values for name in split_value(value, field == GENRES)} - {""}


def encode(catalog: Catalog, field: str) -> FieldTags:
    return encode_column(catalog.tags[field], field, catalog.expert)


def encode_column(column: Column, field: str, expert: Mask) -> FieldTags:
    values: dict[str, int] = {}
    stored = Ragged.of([[values.setdefault(value, len(values)) for value in held] for held in column.lists])
    spellings: dict[str, int] = {}
    meanings = Ragged.of(
        [
            [spellings.setdefault(name, len(spellings)) for name in split_value(value, field == GENRES) if fold(name)]
            for value in values
        ]
    )
    entries, places = meanings.spread(stored.indices)
    lists, spelled = stored.rows[entries], meanings.indices[places]

    def uses(codes: Ints) -> list[float]:
        tracks = np.bincount(codes, minlength=len(stored))
        return list(np.bincount(spelled, tracks[lists], len(spellings)).tolist())

    ranked = sorted(
        zip(uses(column.codes[expert]), uses(column.codes), spellings, strict=True),
        key=lambda row: (-row[0], -row[1], row[2]),
    )
    shown = {fold(name): name for *_, name in reversed(ranked)}
    keys = sorted(shown)
    numbers = {key: number for number, key in enumerate(keys)}
    tags = np.array([numbers[fold(name)] for name in spellings], np.int64)[spelled]
    return FieldTags(keys, [shown[key] for key in keys], Ragged.of_sets(lists, tags, len(stored)), column.codes)
