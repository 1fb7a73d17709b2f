"""Learns a field's tags from the features of tagged tracks. Loading a model and using it need numpy alone."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..papers.classifiers.base import MOST_TAGS, MOST_TRACKS
from .kernel import Calibration, Ridge, Space, artist_votes, batches_of, sample

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MOST_EXAMPLES = 20_000
# A tag needs this many examples, and as many that lack it. With fewer, it cannot be tried on new artists.
LEAST_TRACKS = 5
LEAST_ARTISTS = 3
UNMARKED_VOTE = 0.7
EXPERT_ARTISTS = 3
"""Beside the pretrained model, an artist with expert tracks counts as so many."""
LANDMARKS = 1000
REFITS = 3
# A track is an outlier if it is well farther from the examples than all but a few of them are from each other.
OUTLIER_SHARE, OUTLIER_MARGIN = 0.02, 1.15
POOLING_SHARES = (0.0, 0.25, 0.5, 0.75, 0.9)
USUAL_PULLS = 0.9
"""The quantile of the examples' distances from their groups that becomes `Pooling.limit`."""


class AudioExamples(NamedTuple):
    rows: Ints
    """The rows of the given labels that were chosen."""
    tags: Ints
    """Their columns that can be learned."""
    labels: Mask
    """`rows` by `tags`."""
    votes: Floats


def choose_examples(labels: csr_array, artists: Ints, expert: Mask, most: int) -> AudioExamples:
    """A sample that favours experts and spreads over artists, and its commonest tags. Every row must hold a tag."""
    trust = np.where(expert | ~expert.any(), 1, UNMARKED_VOTE)
    rows = sample(artist_votes(artists) * trust, most)
    held = labels[rows]
    tags = learnable_tags(held, artists[rows])
    return AudioExamples(rows, tags, held[:, tags].toarray() > 0, artist_votes(artists[rows]) * trust[rows])


def learnable_tags(labels: csr_array, artists: Ints) -> Ints:
    """Ascending. Every row must hold a tag."""
    _, artists, sizes = np.unique(artists, return_inverse=True, return_counts=True)
    width = labels.shape[1]
    owners = np.repeat(artists, np.diff(labels.indptr))
    pairs, uses = np.unique(owners * width + labels.indices, return_counts=True)
    pair_artists, pair_tags = np.divmod(pairs, max(width, 1))
    tracks = np.bincount(labels.indices, minlength=width)
    holders = np.bincount(pair_tags, minlength=width)
    lackers = len(sizes) - np.bincount(pair_tags[uses == sizes[pair_artists]], minlength=width)
    enough = np.minimum(tracks, len(artists) - tracks) >= LEAST_TRACKS
    tags = np.flatnonzero(enough & (np.minimum(holders, lackers) >= LEAST_ARTISTS))
    return np.sort(tags[np.argsort(-holders[tags], kind="stable")[:MOST_TAGS]])


class Pooling(NamedTuple):
    """Moves a track's scores towards those of its album or its artist, as far as that helps on the examples."""

    share: float
    """How much of the way to the group's mean a track is moved. Genres go by album; moods seldom do."""
    limit: float
    """The longest distance that counts, so that a track quite unlike its group is judged on its own."""

    @classmethod
    def fit(cls, scores: Floats, groups: Ints, examples: AudioExamples) -> Pooling:
        lengths = np.linalg.norm(pulls(scores, groups), axis=1)
        limit = float(np.quantile(lengths[lengths > 0], USUAL_PULLS)) if lengths.any() else 0.0
        whole = cls(1, limit)(scores, groups) - scores
        return cls(max(POOLING_SHARES, key=lambda share: explained(scores + share * whole, examples)), limit)

    def __call__(self, scores: Floats, groups: Ints) -> Floats:
        pull = pulls(scores, groups)
        lengths = np.linalg.norm(pull, axis=1, keepdims=True)
        pooled: Floats = scores + self.share * pull * np.minimum(self.limit / (lengths + 1e-9), 1)
        return pooled


def pulls(scores: Floats, groups: Ints) -> Floats:
    """From each track's scores to its group's mean."""
    _, codes, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    sums = np.zeros((len(sizes), scores.shape[1]), scores.dtype)
    np.add.at(sums, codes, scores)
    ways: Floats = (sums / sizes[:, None].astype(scores.dtype))[codes] - scores
    return ways


def explained(scores: Floats, examples: AudioExamples) -> float:
    """How much of the labels' variance a rising straight line through each tag's scores accounts for."""
    votes = examples.votes
    centred = scores - votes @ scores / votes.sum()
    return float(np.sum((votes @ (centred * examples.labels)).clip(0) ** 2 / (votes @ centred**2 + 1e-12)))


class Refits:
    """One of the paper's classifiers, fitted several times so that each track is scored without its fold."""

    def __init__(self, name: str, space: Space, features: Floats, labels: Mask, folds: Ints) -> None:
        from ..papers.multilabel import make_classifier

        seen, codes = np.unique(folds, return_inverse=True)
        parts = [codes % REFITS != part for part in range(min(REFITS, len(seen)))]
        self.space, self.tags = space, labels.shape[1]
        self.models = [make_classifier(name).fit(features[rows], labels[rows]) for rows in parts]
        self.without_fold = {fold: [self.models[place % REFITS]] for place, fold in enumerate(seen.tolist())}

    def judge(self, features: Floats, folds: Ints) -> tuple[Floats, Floats]:
        """As `Ridge.judge`."""
        values, nearest = np.empty((len(features), self.tags), np.float32), np.empty(len(features), np.float32)
        for fold in np.unique(folds).tolist():
            models = self.without_fold.get(fold, self.models)
            for rows in batches_of(folds == fold):
                values[rows] = np.mean([model.predict(features[rows]).scores for model in models], axis=0)
                nearest[rows] = self.space.distances(features[rows]).min(axis=1)
        return values, nearest


@dataclass(frozen=True)
class SoundModel:
    tags: Ints
    """The label columns that had enough examples, ascending."""
    rates: Floats
    """Each tag's probability whatever the sound."""
    scorer: Ridge | Refits
    calibration: Calibration
    poolings: Sequence[Pooling]
    reach: float
    """The distance from the nearest example beyond which a track is an outlier."""
    spoken: Mask
    """By tag: most of its examples are not music, as for Audiobook."""
    artists: Ints
    """By tag: how many artists its examples are by, with the experts' counted `EXPERT_ARTISTS` times."""

    def predict(self, features: Floats, not_music: Mask, folds: Ints, groups: Sequence[Ints] = ()) -> Floats:
        """Probabilities, as tracks by `tags`. All are 0 for a track that sounds unlike any example.

        No track is judged by weights that saw its fold. `groups` are of the kinds that it learned with.
        """
        scores, nearest = self.scorer.judge(features, folds)
        for pooling, group in zip(self.poolings, groups, strict=True):
            scores = pooling(scores, group)
        probabilities = self.calibration(scores)
        # Speech and noise get no music tag, however near they are to some example.
        probabilities[np.ix_(not_music, ~self.spoken)] = 0
        probabilities[(nearest > self.reach) | (not_music & (probabilities.max(axis=1) < 0.5))] = 0
        return probabilities

    def arrays(self) -> dict[str, Any]:
        assert isinstance(self.scorer, Ridge), "the paper's classifiers are refitted, not stored"
        names = ("tags", "rates", "poolings", "reach", "spoken", "artists")
        return {
            **{name: np.asarray(getattr(self, name)) for name in names},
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
            arrays["artists"],
        )


def learn_sound(
    features: Floats,
    not_music: Mask,
    labels: csr_array,
    folds: Ints,
    expert: Mask,
    artists: Ints,
    groups: Sequence[Ints] = (),
    classifier: str = "auto",
) -> SoundModel | None:
    """Every row must hold a tag. None if no tag has enough examples.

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
        scorer = Refits(classifier, space, features, examples.labels, folds)
    scores, poolings = scorer.judge(features, folds)[0], []
    for group in groups:
        poolings.append(Pooling.fit(scores, group[rows], examples))
        scores = poolings[-1](scores, group[rows])
    apart = space.distances(features[landmarks])
    apart[folds[landmarks, None] == folds[landmarks]] = apart.max()
    reach = OUTLIER_MARGIN * float(np.quantile(apart.min(axis=1), 1 - OUTLIER_SHARE))
    rates = (votes @ examples.labels / votes.sum()).astype(np.float32)
    calibration = Calibration.fit(scores, examples.labels, votes)
    spoken = (votes * not_music[rows]) @ examples.labels > votes @ examples.labels / 2
    by_tag = [rows[held] for held in examples.labels.T]
    holders = np.array([len(set(artists[own])) for own in by_tag])
    holders += [(EXPERT_ARTISTS - 1) * len(set(artists[own[expert[own]]])) for own in by_tag]
    return SoundModel(examples.tags, rates, scorer, calibration, poolings, reach, spoken, holders)
