"""Learns a field's tags from the features of tagged tracks, and predicts by that model and the pretrained one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Mask, batches
from ..catalog import Catalog
from ..tags import FILLABLE, GENRES
from ..tags.encoding import Token
from . import NETWORK, SPEECH
from .cold_start import genre_probabilities, is_not_music, mood_probabilities, signs_in_rich
from .kernel import MOST_TAGS, MOST_TRACKS, Calibration, Ridge, Space, artist_votes, batches_of, sample
from .network import TAGS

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

TRACKS_AT_ONCE = 8192
ENOUGH_TRACKS = 0.9
"""More feature sets are preferred to fewer while this share of the tracks have them all."""
ALBUM_SHARE = 0.5
"""For suggesting a genre, the networks' tags of a track are moved this share of the way towards those of its album."""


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


class Refits(NamedTuple):
    """One of the paper's classifiers, fitted several times so that each track is scored without its fold."""

    space: Space
    tags: int
    models: list[Any]
    without_fold: dict[int, list[Any]]

    @classmethod
    def fit(cls, name: str, space: Space, features: Floats, labels: Mask, folds: Ints) -> Refits:
        from ..papers.classifiers import make_classifier

        seen, codes = np.unique(folds, return_inverse=True)
        parts = [codes % REFITS != part for part in range(min(REFITS, len(seen)))]
        models = [make_classifier(name).fit(features[rows], labels[rows]) for rows in parts]
        without_fold = {fold: [models[place % REFITS]] for place, fold in enumerate(seen.tolist())}
        return cls(space, labels.shape[1], models, without_fold)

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
        scorer = Refits.fit(classifier, space, features, examples.labels, folds)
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


@dataclass(frozen=True)
class AudioFeatures:
    """The cached features of some of a catalog's tracks."""

    rows: Ints
    sets: Mapping[str, Floats]
    """By name, `rows` by features. A track that lacks a set has NaN there."""

    def having(self, names: Sequence[str]) -> Mask:
        lacking = np.zeros(len(self.rows), bool)
        found: Mask = np.all([np.isfinite(self.sets[n][:, 0]) if n in self.sets else lacking for n in names], axis=0)
        return found

    def joined(self, names: Sequence[str], places: Ints) -> Floats:
        return np.hstack([self.sets[name][places] for name in names])

    @cached_property
    def not_music(self) -> Mask:
        found = np.zeros(len(self.rows), bool)
        if "rich" in self.sets:
            found |= is_not_music(signs_in_rich(self.sets["rich"]))
        if SPEECH.features in self.sets:
            found |= is_not_music(self.sets[SPEECH.features])
        return found

    def sets_to_learn_from(self) -> list[str]:
        names = [name for name in self.sets if name != SPEECH.features]
        options = [names, *([name] for name in reversed(names))]
        counts = [self.having(option).sum() for option in options]
        return next(own for own, count in zip(options, counts, strict=True) if count >= ENOUGH_TRACKS * max(counts))


@dataclass(frozen=True)
class AudioModel:
    """One field's learned model, the feature sets that it takes, and the tags that it knows."""

    model: SoundModel
    sets: list[str]
    keys: list[Token]
    names: list[str]

    @classmethod
    def fit(
        cls,
        catalog: Catalog,
        audio: AudioFeatures,
        labels: csr_array,
        tags: Sequence[tuple[Token, str]],
        pooled: bool = False,
        classifier: str = "auto",
    ) -> AudioModel | None:
        """`labels` is `audio.rows` by `tags`. None if no tag has enough examples."""
        if not len(audio.rows):
            return None
        sets = audio.sets_to_learn_from()
        places = np.flatnonzero(audio.having(sets) & (np.diff(labels.indptr) > 0))
        places = places[sample(artist_votes(catalog.artist[audio.rows[places]]), MOST_EXAMPLES)]
        rows = audio.rows[places]
        about = catalog.folds[rows], catalog.expert[rows], catalog.artist[rows], groups_of(catalog, rows) * pooled
        model = learn_sound(audio.joined(sets, places), audio.not_music[places], labels[places], *about, classifier)
        return cls(model, sets, [tags[t][0] for t in model.tags], [tags[t][1] for t in model.tags]) if model else None


def groups_of(catalog: Catalog, rows: Ints) -> list[Ints]:
    """The tracks that can be expected to sound alike: an artist's share of an album, and an artist's work."""
    artists = catalog.artist[rows]
    return [catalog.album[rows] * len(catalog.artists) + artists, artists]


@dataclass(frozen=True)
class AudioPredictions:
    """What the sound says of one field."""

    rows: Ints
    """Of the catalog. The table must have set them apart."""
    model: AudioModel | None
    learned: Floats
    """`rows` by the model's tags: probabilities. All are 0 for a track that it cannot judge."""
    pretrained: Floats
    """`rows` by the broad genres or the starter moods, likewise."""

    @classmethod
    def of(
        cls,
        field: str,
        model: AudioModel | None,
        catalog: Catalog,
        audio: AudioFeatures,
        folds: Ints,
        pooled: bool = False,
    ) -> AudioPredictions:
        """`folds` is by row of the catalog. If `pooled`, as the model must then be, a track's album counts too."""
        learned = np.zeros((len(audio.rows), len(model.keys) if model else 0), np.float32)
        if model and len(places := np.flatnonzero(audio.having(model.sets))):
            for batch in [places] if pooled else batches(places, TRACKS_AT_ONCE):
                rows, features = audio.rows[batch], audio.joined(model.sets, batch)
                groups = groups_of(catalog, rows) * pooled
                learned[batch] = model.model.predict(features, audio.not_music[batch], folds[rows], groups)

        music = np.flatnonzero(audio.having([NETWORK.features]) & ~audio.not_music & (field in FILLABLE))
        tags = np.square(audio.sets.get(NETWORK.features, np.zeros((0, len(TAGS))))[music, : len(TAGS)])
        if pooled and field == GENRES:
            tags += ALBUM_SHARE * pulls(tags, groups_of(catalog, audio.rows[music])[0])
        classes = genre_probabilities(tags) if field == GENRES else mood_probabilities(tags)
        pretrained = np.zeros((len(audio.rows), classes.shape[1]), np.float32)
        pretrained[music] = classes
        return cls(audio.rows, model, learned, pretrained)

    def __bool__(self) -> bool:
        """Whether either model judges any track."""
        return self.judges_any

    @cached_property
    def judges_any(self) -> bool:
        return bool(self.learned.any() or self.pretrained.any())

    @classmethod
    def join(cls, parts: Sequence[AudioPredictions]) -> AudioPredictions:
        learned = np.vstack([part.learned for part in parts])
        pretrained = np.vstack([part.pretrained for part in parts])
        return cls(np.concatenate([part.rows for part in parts]), parts[0].model, learned, pretrained)
