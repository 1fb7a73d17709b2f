"""Proposes tags for the tracks that lack a field."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from ..audio.examples import learnable_tags
from ..catalog import Catalog
from ..classifiers.kernel import UNSEEN, artist_votes, sample
from ..detect.context import AudioPredictions, Context
from ..detect.faults import FaultFinder
from ..detect.sources import Sources
from ..detect.table import TagTable
from ..library.audio_features import cached_features, cached_ids
from ..library.references import known_artists
from ..ragged import Floats, Ints, Mask, batches
from ..tags import GENRES, MOOD
from .audio_models import fit_audio, groups_of
from .predictor import Predictions, TagPredictor
from .training import TrainingTracks

if TYPE_CHECKING:
    from beets.library import Library

    from ..audio.evidence import Hearing
    from ..settings import Settings
    from ..tags.tokens import Token

# Examples are analysed on demand up to this many. Any others that are cached are learned from too.
EXAMPLES_TO_ANALYSE = 3000
ARTISTS_AT_ONCE, ROWS_AT_ONCE = 500, 20_000


@dataclass(frozen=True, slots=True)
class Suggestion:
    """For one field of one track."""

    names: Sequence[str]
    probabilities: Floats
    """For each of `names`. NaN for a tag that is no candidate."""
    proposed: Mapping[str, float]
    """The likeliest first. Empty for "not sure"."""
    reasons: Sequence[str]

    def ranked(self, most: int | None = None) -> dict[str, float]:
        order = np.argsort(-self.probabilities, kind="stable")[: np.isfinite(self.probabilities).sum()][:most]
        return dict(
            zip([self.names[t] for t in order.tolist()], self.probabilities[order].round(4).tolist(), strict=True)
        )


def fillable_fields(settings: Settings) -> list[str]:
    return [field for field in settings.fields if field in (GENRES, MOOD)]


def gaps(catalog: Catalog, fields: Sequence[str], ids: Ints) -> dict[str, Ints]:
    """By field, the rows of those items that lack it. A field that none lacks is left out."""
    rows = catalog.rows_of(ids)
    return {field: empty for field in fields if len(empty := rows[~catalog.tags[field].filled[rows]])}


def examples_to_analyse(catalog: Catalog, training: TrainingTracks) -> Ints:
    """Item ids. Empty if the sound could teach no tag anyway."""
    artists = catalog.artist[training.rows]
    wanted = EXAMPLES_TO_ANALYSE if len(learnable_tags(training.labels, artists)) else 0
    ids = catalog.ids[training.rows]
    return ids[sample(artist_votes(artists), wanted, ids=ids)]


def with_album_mates(catalog: Catalog, rows: Ints) -> Ints:
    return np.flatnonzero(np.isin(catalog.album, catalog.album[rows]))


class Suggester:
    """The models of some fields. Analyse `examples_to_analyse` first, and `with_album_mates` of the gaps."""

    def __init__(
        self, lib: Library, settings: Settings, catalog: Catalog, training: Mapping[str, TrainingTracks], doubts: Mask
    ) -> None:
        """`doubts` are the tracks whose tags must not be spread."""
        self.lib, self.audio, self.artists = lib, settings.audio, known_artists(lib, settings)
        self.training = training
        self.audio_models = {
            field: fitted for field in training if (fitted := fit_audio(lib, self.audio, catalog, training[field]))
        }
        self.heard_artists = {
            field: {catalog.artists[artist].key for artist in np.unique(catalog.artist[fitted.rows])}
            for field, fitted in self.audio_models.items()
        }
        self.sources = sources = Sources(Context(self.table_of(catalog, doubts)))
        self.fault_finder = FaultFinder(sources.context.statistics)
        self.predictors = {}
        for field, own in training.items():
            number, rows = sources.table.judged.index(field), [own.rows]
            if fitted := self.audio_models.get(field):
                sources.context.audio[number] = self.predictions(field, [(fitted.rows, fitted.hearing)])
                rows.append(fitted.rows)
            self.predictors[field] = TagPredictor(sources, number, rows, self.fault_finder.faults(sources.table))

    def table_of(self, catalog: Catalog, doubts: Mask, more: Mapping[Token, str] | None = None) -> TagTable:
        # As predicted tags do, doubted ones cast no vote.
        untrusted = {field: predicted | (doubts & ~catalog.expert) for field, predicted in catalog.predicted.items()}
        analysed = catalog.rows_of(cached_ids(self.lib, self.audio, catalog.ids)) if self.audio_models else None
        return TagTable(replace(catalog, predicted=untrusted), self.artists, analysed, more)

    def has_something_to_go_by(self, field: str) -> bool:
        return bool(len(self.training[field].rows) or (field == GENRES and self.sources.table.known_genres.nnz))

    def sources_for(self, part: Catalog, doubts: Mask) -> Sources:
        """For tracks that came after the learning. `part` must hold their albums, and their artists' others."""
        statistics = self.sources.context.statistics
        return Sources(
            Context(self.table_of(part, doubts, statistics.common_tags(part.tags)), statistics), self.sources.learned
        )

    def suggest(self, sources: Sources, field: str, rows: Ints) -> Iterator[Suggestion]:
        """One for each row, in their order."""
        table = sources.table
        if field in self.audio_models:
            sources.context.audio[table.judged.index(field)] = self.listen(field, table.catalog, rows)
        faults = self.fault_finder.faults(table)
        for batch in batches(rows, ROWS_AT_ONCE):
            groups, group_of = np.unique(table.group_of[batch], return_inverse=True)
            found = [
                each
                for part in self.predictors[field].predict(sources, groups, faults)
                for each in suggestions(table, part)
            ]
            yield from (found[group] for group in group_of.tolist())

    def listen(self, field: str, catalog: Catalog, rows: Ints) -> AudioPredictions:
        known = np.array([artist.key in self.heard_artists[field] for artist in catalog.artists])
        folds, found = np.where(known[catalog.artist], catalog.folds, UNSEEN), []
        for artists in batches(np.unique(catalog.artist[rows]), ARTISTS_AT_ONCE):
            ids, features = cached_features(self.lib, self.audio, catalog.ids[np.isin(catalog.artist, artists)])
            heard = catalog.rows_of(ids)
            found.append(
                (heard, self.audio_models[field].model.hear(features, folds[heard], groups_of(catalog, heard)))
            )
        return self.predictions(field, found)

    def predictions(self, field: str, heard: Sequence[tuple[Ints, Hearing]]) -> AudioPredictions:
        """Leaves out the tracks that sound unlike anything learned."""
        model, tags = self.audio_models[field].model, self.training[field].tags
        rows = np.concatenate([rows[~hearing.strange] for rows, hearing in heard])
        probabilities = np.vstack([hearing.probabilities[~hearing.strange] for _, hearing in heard])
        keys, names = [(field, tags.keys[tag]) for tag in model.tags], [tags.names[tag] for tag in model.tags]
        return AudioPredictions(rows, keys, names, model.rates, probabilities)


def suggestions(table: TagTable, predictions: Predictions) -> Iterator[Suggestion]:
    names = [table.names[tag] for tag in predictions.tags.tolist()]
    for group, (likely, chosen) in enumerate(zip(predictions.probabilities, predictions.proposed, strict=True)):
        tags = sorted(np.flatnonzero(chosen).tolist(), key=lambda tag: -likely[tag])
        reasons = [title for title, spoke in predictions.reasons.items() if spoke[group]]
        yield Suggestion(names, likely, {names[tag]: float(likely[tag]) for tag in tags}, reasons)
