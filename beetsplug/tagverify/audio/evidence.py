"""What a track's sound says of its tags. Loading a model and using it need numpy alone."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..classifiers.calibration import Calibration
from ..classifiers.kernel import Ridge, Space, sample
from ..classifiers.limits import MOST_TRACKS
from ..classifiers.refits import Refits
from ..ragged import Floats, Ints, Mask
from .examples import MOST_EXAMPLES, Examples, choose_examples

if TYPE_CHECKING:
    from scipy.sparse import csr_array

LANDMARKS = 1000
ALBUM_SHARES = (0.0, 0.25, 0.5, 0.75, 0.9)
# A track is strange if it is well farther from the examples than all but a few of them are from each other.
STRANGE_SHARE = 0.02
STRANGE_MARGIN = 1.15


class Hearing(NamedTuple):
    probabilities: Floats
    """Tracks by `SoundModel.tags`."""
    strange: Mask
    """The track sounds unlike anything learned, so it has been given the base rates."""


@dataclass(frozen=True)
class SoundModel:
    tags: Ints
    """The label columns that had enough examples, ascending."""
    rates: Floats
    """Each tag's probability before hearing anything."""
    scorer: Ridge | Refits
    calibration: Calibration
    album_share: float
    """How much of a track's score is its album's mean."""
    reach: float

    def probabilities(self, features: Floats, folds: Ints, albums: Ints | None = None) -> Floats:
        return self.hear(features, folds, albums).probabilities

    def hear(self, features: Floats, folds: Ints, albums: Ints | None = None) -> Hearing:
        """No track is judged by weights that saw its fold. Pass `albums` if the model learned with them."""
        scores, nearest = self.scorer.judge(features, folds)
        if albums is not None:
            scores += self.album_share * (album_means(scores, albums) - scores)
        probabilities, strange = self.calibration(scores), nearest > self.reach
        probabilities[strange] = self.rates
        return Hearing(probabilities, strange)

    def arrays(self) -> dict[str, Any]:
        assert isinstance(self.scorer, Ridge), "the paper's classifiers are refitted, not stored"
        return {
            **{name: np.asarray(getattr(self, name)) for name in ("tags", "rates", "album_share", "reach")},
            **vars(self.scorer.space),
            **vars(self.calibration),
            "weights": self.scorer.weights,
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any]) -> SoundModel:
        return cls(
            arrays["tags"],
            arrays["rates"],
            Ridge(Space(arrays["centre"], arrays["spread"], arrays["landmarks"]), arrays["weights"]),
            Calibration(arrays["mixing"], arrays["slopes"], arrays["offsets"]),
            float(arrays["album_share"]),
            float(arrays["reach"]),
        )


def learn_sound(
    features: Floats,
    labels: csr_array,
    folds: Ints,
    expert: Mask,
    artists: Ints,
    albums: Ints | None = None,
    classifier: str = "auto",
) -> SoundModel | None:
    """Learns from the rows that hold a tag. None if no tag has enough examples."""
    most = MOST_EXAMPLES if classifier == "auto" else MOST_TRACKS
    examples = choose_examples(labels, artists, expert, most)
    rows, votes = examples.rows, examples.votes
    features, folds = features[rows], folds[rows]
    if not len(examples.tags) or len(np.unique(folds)) < 2:
        return None
    landmarks = sample(votes, LANDMARKS, seed=1)
    space = Space.fit(features, landmarks)
    scorer: Ridge | Refits
    if classifier == "auto":
        scorer = Ridge.fit(space, features, examples.labels, folds, votes)
    else:
        scorer = Refits.fit(classifier, space, features, examples.labels, folds)
    scores, share = scorer.judge(features, folds).values, 0.0
    if albums is not None:
        pull = album_means(scores, albums[rows]) - scores
        share = max(ALBUM_SHARES, key=lambda share: explained(scores + share * pull, examples))
        scores += share * pull
    apart = space.distances(features[landmarks])
    apart[folds[landmarks, None] == folds[landmarks]] = apart.max()
    reach = STRANGE_MARGIN * float(np.quantile(apart.min(axis=1), 1 - STRANGE_SHARE))
    rates = (votes @ examples.labels / votes.sum()).astype(np.float32)
    calibration = Calibration.fit(scores, examples.labels, votes)
    return SoundModel(examples.tags, rates, scorer, calibration, share, reach)


def album_means(scores: Floats, albums: Ints) -> Floats:
    """For each track, the mean over its album."""
    _, codes, sizes = np.unique(albums, return_inverse=True, return_counts=True)
    sums = np.zeros((len(sizes), scores.shape[1]), scores.dtype)
    np.add.at(sums, codes, scores)
    means: Floats = (sums / sizes[:, None].astype(scores.dtype))[codes]
    return means


def explained(scores: Floats, examples: Examples) -> float:
    """How much of the labels' variance a rising straight line through each tag's scores accounts for."""
    votes = examples.votes
    centred = scores - votes @ scores / votes.sum()
    return float(np.sum((votes @ (centred * examples.labels)).clip(0) ** 2 / (votes @ centred**2 + 1e-12)))
