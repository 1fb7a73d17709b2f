"""What a track's sound says of its tags. Loading a model and using it need numpy alone."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..classifiers.calibration import Calibration
from ..classifiers.kernel import Ridge, Space, sample
from ..classifiers.limits import MOST_TRACKS
from ..classifiers.refits import Refits
from ..ragged import Floats, Ints, Mask
from .examples import MOST_EXAMPLES, choose_examples
from .pooling import Pooling
from .speech import is_not_music

if TYPE_CHECKING:
    from scipy.sparse import csr_array

LANDMARKS = 1000
# A track is strange if it is well farther from the examples than all but a few of them are from each other.
STRANGE_SHARE = 0.02
STRANGE_MARGIN = 1.15


class Hearing(NamedTuple):
    probabilities: Floats
    """Tracks by `SoundModel.tags`."""
    strange: Mask
    """The track sounds unlike anything learned, or is not music, so it has been given the base rates."""


@dataclass(frozen=True)
class SoundModel:
    tags: Ints
    """The label columns that had enough examples, ascending."""
    rates: Floats
    """Each tag's probability before hearing anything."""
    scorer: Ridge | Refits
    calibration: Calibration
    poolings: Sequence[Pooling]
    reach: float
    """The distance from the nearest example beyond which a track is strange."""
    spoken: Mask
    """By tag: most of its examples are not music, as for Audiobook."""

    def probabilities(self, features: Floats, folds: Ints, groups: Sequence[Ints] = ()) -> Floats:
        return self.hear(features, folds, groups).probabilities

    def hear(self, features: Floats, folds: Ints, groups: Sequence[Ints] = ()) -> Hearing:
        """No track is judged by weights that saw its fold. `groups` are of the kinds it learned with."""
        scores, nearest = self.scorer.judge(features, folds)
        for pooling, group in zip(self.poolings, groups, strict=True):
            scores = pooling(scores, group)
        probabilities, strange = self.calibration(scores), nearest > self.reach
        # Speech and noise get no music tag, however near they are to some example.
        not_music = is_not_music(features)
        probabilities[np.ix_(not_music, ~self.spoken)] = 0
        strange |= not_music & (probabilities.max(axis=1) < 0.5)
        probabilities[strange] = self.rates
        return Hearing(probabilities, strange)

    def arrays(self) -> dict[str, Any]:
        assert isinstance(self.scorer, Ridge), "the paper's classifiers are refitted, not stored"
        return {
            **{name: np.asarray(getattr(self, name)) for name in ("tags", "rates", "poolings", "reach", "spoken")},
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
            [Pooling(*pair) for pair in arrays["poolings"].tolist()],
            float(arrays["reach"]),
            arrays["spoken"],
        )


def learn_sound(
    features: Floats,
    labels: csr_array,
    folds: Ints,
    expert: Mask,
    artists: Ints,
    groups: Sequence[Ints] = (),
    classifier: str = "auto",
) -> SoundModel | None:
    """Learns from the rows that hold a tag. None if no tag has enough examples.

    Each of `groups` numbers tracks that tend to share their tags, such as an album's. Smallest first.
    """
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
    scores, poolings = scorer.judge(features, folds).values, []
    for group in groups:
        poolings.append(Pooling.fit(scores, group[rows], examples))
        scores = poolings[-1](scores, group[rows])
    apart = space.distances(features[landmarks])
    apart[folds[landmarks, None] == folds[landmarks]] = apart.max()
    reach = STRANGE_MARGIN * float(np.quantile(apart.min(axis=1), 1 - STRANGE_SHARE))
    rates = (votes @ examples.labels / votes.sum()).astype(np.float32)
    calibration = Calibration.fit(scores, examples.labels, votes)
    spoken = (votes * is_not_music(features)) @ examples.labels > votes @ examples.labels / 2
    return SoundModel(examples.tags, rates, scorer, calibration, poolings, reach, spoken)
