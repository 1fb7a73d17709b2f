"""Which tracks, and which of their tags, a model of the sound may learn from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ..audio.examples import learnable_tags
from ..catalog import Catalog
from ..ragged import Ints, Mask
from ..tags import GENRES
from ..tags.junk import junk_reason
from ..tags.vocabulary import FieldTags, encode

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# The experts teach alone once they are this many artists, and their tags cover this share of the tracks.
ENOUGH_EXPERT_ARTISTS = 30
ENOUGH_COVERAGE = 0.9


@dataclass(frozen=True)
class TrainingTracks:
    rows: Ints
    """Rows of the catalog, ascending. Each holds a tag."""
    tags: FieldTags
    trusted: csr_array
    """All tracks by `tags`, without what is doubted, predicted or junk."""
    experts_only: bool

    @cached_property
    def labels(self) -> csr_array:
        """`rows` by `tags`."""
        return self.trusted[self.rows]

    @property
    def names(self) -> Sequence[str]:
        return self.tags.names


def training_tracks(catalog: Catalog, field: str, doubted: Mask | None = None) -> TrainingTracks:
    """The experts, joined while they are few by every track that is not doubted.

    Junk values and predicted tags teach nothing.
    """
    tags = encode(catalog, field)
    junk = np.array([junk_reason(name, field == GENRES) is not None for name in tags.names], bool)
    usable = ~catalog.predicted[field] & (True if doubted is None else catalog.expert | ~doubted)
    held = tags.tracks
    labels = held.where(usable[held.rows] & ~junk[held.indices]).matrix(len(junk))
    everyone = np.flatnonzero(np.diff(labels.indptr))
    experts = everyone[catalog.expert[everyone]]
    alone = len(experts) == len(everyone)
    if len(np.unique(catalog.artist[experts])) >= ENOUGH_EXPERT_ARTISTS:
        training = learnable_tags(labels[experts], catalog.artist[experts])
        alone |= bool(np.mean(np.diff(labels[everyone][:, training].indptr) > 0) >= ENOUGH_COVERAGE)
    return TrainingTracks(experts if alone else everyone, tags, labels, alone)
