"""How well the sound alone predicts each tag, on artists that the model has not learned from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from ..arrays import Floats, Ints, Mask
from ..audio.kernel import SURE
from ..audio.model import SoundModel


@dataclass(frozen=True)
class TagAccuracy:
    tag: str
    tracks: int
    auc: float
    """The chance that a track with the tag is ranked above one without. Guessing gives 0.5."""
    average_precision: float
    precision: float | None
    """The share of its proposals that were right. None if it was never proposed."""
    recall: float
    """The share of its tracks for which it was proposed."""


@dataclass(frozen=True)
class TaggingAccuracy:
    field: str
    tracks: int
    artists: int
    auc: float
    """The mean over the tags."""
    answered: float
    """The share of the tracks that got a proposal. The others got "not sure"."""
    precision: float | None
    """The share of all proposals that were right. None if there were none."""
    tags: Sequence[TagAccuracy]
    """The commonest first."""


def measure_tagging(
    field: str, names: Sequence[str], labels: csr_array, artists: Ints, model: SoundModel, chances: Floats
) -> TaggingAccuracy:
    """`chances` are the model's probabilities for the rows of `labels`, each with its fold held out."""
    from sklearn.metrics import average_precision_score, roc_auc_score

    truth = labels[:, model.tags].toarray() > 0
    proposed = (chances >= SURE) & (chances > model.rates)
    tags = [
        TagAccuracy(
            names[tag],
            int(held.sum()),
            float(roc_auc_score(held, scores)),
            float(average_precision_score(held, scores)),
            share_right(held, chosen),
            float(chosen[held].mean()),
        )
        for tag, held, scores, chosen in zip(model.tags, truth.T, chances.T, proposed.T, strict=True)
    ]
    return TaggingAccuracy(
        field,
        len(truth),
        len(np.unique(artists)),
        float(np.mean([tag.auc for tag in tags])),
        float(proposed.any(axis=1).mean()),
        share_right(truth, proposed),
        sorted(tags, key=lambda tag: (-tag.tracks, tag.tag)),
    )


def share_right(truth: Mask, proposed: Mask) -> float | None:
    return float(truth[proposed].mean()) if proposed.any() else None
