"""Chooses the tracks and tags that a model of the sound may learn from, and fits it to their cached features."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ..audio.model import MOST_EXAMPLES, learnable_tags
from ..audio.predictions import AudioFeatures, AudioModel, AudioPredictions
from ..catalog import Catalog
from ..classifiers.kernel import artist_votes, sample
from ..library.audio_features import cached_ids, cached_sets, features_version, usable_recipes
from ..library.reading import read_catalog
from ..ragged import Ints, Mask
from ..tags import GENRES
from ..tags.junk import junk_reason
from ..tags.vocabulary import FieldTags, encode

if TYPE_CHECKING:
    from beets.library import Library
    from scipy.sparse import csr_array

    from ..evaluation.tagging import TaggingAccuracy
    from ..settings import AudioSettings, Settings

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


def load_features(lib: Library, audio: AudioSettings, catalog: Catalog, rows: Ints) -> AudioFeatures:
    ids, sets = cached_sets(lib, audio, catalog.ids[rows])
    return AudioFeatures(catalog.rows_of(ids), sets)


def fit_audio(
    lib: Library, audio: AudioSettings, catalog: Catalog, field: str, training: TrainingTracks
) -> AudioPredictions:
    """The predictions for a sample of the training tracks, each with its artist held out, and the model if any."""
    cached = catalog.rows_of(cached_ids(lib, usable_recipes(audio), catalog.ids[training.rows]))
    features = load_features(lib, audio, catalog, cached[sample(artist_votes(catalog.artist[cached]), MOST_EXAMPLES)])
    tags = [((field, key), name) for key, name in zip(training.tags.keys, training.names, strict=True)]
    model = AudioModel.fit(catalog, features, training.trusted[features.rows], tags, True, audio.classifier)
    return AudioPredictions.of(field, model, catalog, features, catalog.folds, pooled=True)


def tagging_accuracy(lib: Library, settings: Settings) -> list[TaggingAccuracy]:
    """Of the learned model, for each field that the cached features can teach. Analyses nothing."""
    from ..evaluation.tagging import measure_tagging

    if not features_version(lib, settings.audio):
        return []
    catalog, results = read_catalog(lib, settings), []
    for field in settings.fields:
        training = training_tracks(catalog, field)
        found = fit_audio(lib, settings.audio, catalog, field, training)
        if found.model:
            model, labels, artists = found.model.model, training.trusted[found.rows], catalog.artist[found.rows]
            chances = np.where(found.learned.any(axis=1, keepdims=True), found.learned, model.rates)
            results.append(measure_tagging(field, training.names, labels, artists, model, chances))
    return results
