"""Which tracks, and which of their tags, a model of the sound may learn from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..audio.examples import learnable_tags
from ..catalog import GENRES, Catalog
from ..ragged import Ints, Mask
from ..tags.junk import junk_reason
from ..tags.vocabulary import encode

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# The experts teach alone once they are this many artists, and their tags cover this share of the tracks.
ENOUGH_EXPERT_ARTISTS = 30
ENOUGH_COVERAGE = 0.9


@dataclass(frozen=True)
class Teachers:
    rows: Ints
    """Rows of the catalog, ascending. Each holds a tag."""
    labels: csr_array
    """`rows` by all the field's tags, numbered as `encode` does."""
    keys: Sequence[str]
    names: Sequence[str]
    experts_only: bool


def teachers(catalog: Catalog, field: str, doubted: Mask | None = None) -> Teachers:
    """The experts, joined while they are few by every track that is not doubted.

    Junk values and predicted tags teach nothing.
    """
    tags = encode(catalog, field)
    junk = np.array([junk_reason(name, field == GENRES) is not None for name in tags.names], bool)
    labels = tags.matrix().copy()
    labels.data[junk[labels.indices]] = False
    labels.eliminate_zeros()
    usable = (np.diff(labels.indptr) > 0) & ~catalog.predicted[field]
    if doubted is not None:
        usable &= catalog.expert | ~doubted
    everyone, experts = np.flatnonzero(usable), np.flatnonzero(usable & catalog.expert)
    alone = len(experts) == len(everyone)
    if len(np.unique(catalog.artist[experts])) >= ENOUGH_EXPERT_ARTISTS:
        taught = learnable_tags(labels[experts], catalog.artist[experts])
        alone |= bool(np.mean(np.diff(labels[everyone][:, taught].indptr) > 0) >= ENOUGH_COVERAGE)
    rows = experts if alone else everyone
    return Teachers(rows, labels[rows], tags.keys, tags.names, alone)
