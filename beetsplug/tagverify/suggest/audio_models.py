"""Learns a field's tags from the library's cached features."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..audio.evidence import Hearing, SoundModel, learn_sound
from ..audio.examples import MOST_EXAMPLES
from ..catalog import Catalog
from ..classifiers.kernel import artist_votes, sample
from ..library.audio_features import cached_features, cached_ids, features_version
from ..library.reading import read_catalog
from ..ragged import Ints
from .training import TrainingTracks, training_tracks

if TYPE_CHECKING:
    from beets.library import Library
    from scipy.sparse import csr_array

    from ..evaluation.tagging import TaggingAccuracy
    from ..settings import AudioSettings, Settings


@dataclass(frozen=True)
class FittedAudio:
    """A model, and the tracks that it learned from."""

    model: SoundModel
    rows: Ints
    labels: csr_array
    hearing: Hearing
    """What the model says of those tracks, each with its artist held out."""


def fit_audio(lib: Library, audio: AudioSettings, catalog: Catalog, training: TrainingTracks) -> FittedAudio | None:
    """None if too few of the training tracks have cached features."""
    cached = catalog.rows_of(cached_ids(lib, audio, catalog.ids[training.rows]))
    chosen = cached[sample(artist_votes(catalog.artist[cached]), MOST_EXAMPLES)]
    ids, features = cached_features(lib, audio, catalog.ids[chosen])
    rows = catalog.rows_of(ids)
    labels, folds, groups = training.trusted[rows], catalog.folds[rows], groups_of(catalog, rows)
    model = learn_sound(features, labels, folds, catalog.expert[rows], catalog.artist[rows], groups, audio.classifier)
    return FittedAudio(model, rows, labels, model.hear(features, folds, groups)) if model else None


def groups_of(catalog: Catalog, rows: Ints) -> list[Ints]:
    """The tracks that can be expected to sound alike: an artist's share of an album, and an artist's work."""
    artists = catalog.artist[rows]
    return [catalog.album[rows] * len(catalog.artists) + artists, artists]


def tagging_accuracy(lib: Library, settings: Settings) -> list[TaggingAccuracy]:
    """For each field that the cached features can teach. Analyses nothing."""
    from ..evaluation.tagging import measure_tagging

    if not features_version(lib, settings.audio):
        return []
    catalog, results = read_catalog(lib, settings), []
    for field in settings.fields:
        training = training_tracks(catalog, field)
        if fitted := fit_audio(lib, settings.audio, catalog, training):
            artists = catalog.artist[fitted.rows]
            results.append(
                measure_tagging(
                    field, training.names, fitted.labels, artists, fitted.model, fitted.hearing.probabilities
                )
            )
    return results
