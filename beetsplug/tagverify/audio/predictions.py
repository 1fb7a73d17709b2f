"""The features of a library's tracks, and what the learned and the pretrained model make of them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ..arrays import Floats, Ints, Mask, batches
from ..catalog import Catalog
from ..tags import GENRES, MOOD
from ..tags.encoding import Token
from .cache import NETWORK, SPEECH
from .cold_start import genre_probabilities, is_not_music, mood_probabilities, signs_in_rich
from .kernel import artist_votes, sample
from .model import MOST_EXAMPLES, SoundModel, learn_sound, pulls
from .network import TAGS

if TYPE_CHECKING:
    from scipy.sparse import csr_array


TRACKS_AT_ONCE = 8192
ENOUGH_TRACKS = 0.9
"""More feature sets are preferred to fewer while this share of the tracks have them all."""
ALBUM_SHARE = 0.5
"""For suggesting a genre, the networks' tags of a track are moved this share of the way towards those of its album."""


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
        """`folds` is by row of the catalog. If `pooled`, as the model must then be, a track's album has a say."""
        learned = np.zeros((len(audio.rows), len(model.keys) if model else 0), np.float32)
        if model and len(places := np.flatnonzero(audio.having(model.sets))):
            for batch in [places] if pooled else batches(places, TRACKS_AT_ONCE):
                rows, features = audio.rows[batch], audio.joined(model.sets, batch)
                groups = groups_of(catalog, rows) * pooled
                learned[batch] = model.model.predict(features, audio.not_music[batch], folds[rows], groups)

        music = np.flatnonzero(audio.having([NETWORK.features]) & ~audio.not_music & (field in (GENRES, MOOD)))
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
