"""The tracks and tags of one field on which classifiers are compared."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..audio.model import choose_examples
from ..catalog import Catalog
from ..classifiers.base import LEAST_TAGS
from ..ragged import Ints, Mask
from ..suggest.training import training_tracks


@dataclass(frozen=True)
class Sample:
    field: str
    ids: Ints
    """Item ids, ascending."""
    labels: Mask
    artists: Ints
    experts_only: bool
    tracks_on_offer: int
    tags_on_offer: int

    def where(self, rows: Mask) -> Sample:
        return replace(self, ids=self.ids[rows], labels=self.labels[rows], artists=self.artists[rows])


def draw_sample(catalog: Catalog, field: str, most_tracks: int, most_tags: int) -> Sample:
    """Some of the tracks that `tagsuggest` would learn from, and their commonest learnable tags."""
    offered = training_tracks(catalog, field)
    examples = choose_examples(offered.labels, catalog.artist[offered.rows], catalog.expert[offered.rows], most_tracks)
    rows = offered.rows[examples.rows]
    commonest = np.argsort(-examples.labels.sum(axis=0), kind="stable")[:most_tags]
    sample = Sample(
        field,
        catalog.ids[rows],
        examples.labels[:, commonest],
        catalog.artist[rows],
        offered.experts_only,
        len(offered.rows),
        len(np.unique(offered.labels.indices)),
    )
    # With too few tags, the tracks stay, so that the refusal names the tags as the cause.
    return sample.where(sample.labels.sum(axis=1) > 0) if len(commonest) >= LEAST_TAGS else sample
