"""Proposes tags for the tracks that lack a field, and chooses the tracks and tags to learn that from."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from beets.library import Library
from scipy.sparse import csr_array

from ..arrays import Floats, Ints, Mask, batches
from ..audio import NETWORK
from ..audio.kernel import UNSEEN, artist_votes, sample
from ..audio.model import MOST_EXAMPLES, AudioModel, AudioPredictions, learnable_tags
from ..catalog import Catalog
from ..config import AudioSettings, Settings
from ..detect.context import Context
from ..detect.scoring import FaultFinder
from ..detect.sources import Sources
from ..detect.table import TagTable
from ..edit.journal import merges_by_field
from ..library.audio_features import cache_token, cached_ids, usable_recipes
from ..library.models import load_features
from ..library.references import known_artists
from ..tags import FILLABLE, GENRES
from ..tags.encoding import FieldTags, Token, encode
from ..tags.junk import junk_reason
from ..tags.values import Merges
from .predictor import Predictions, TagPredictor

# Only the experts are learned from once they are this many artists, and their tags cover this share of the tracks.
ENOUGH_EXPERT_ARTISTS = 30
ENOUGH_COVERAGE = 0.9

# Examples are analysed on demand up to this many. Any others that are cached are learned from too.
EXAMPLES_TO_ANALYSE = 3000
ARTISTS_AT_ONCE, ROWS_AT_ONCE = 500, 20_000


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

    Junk values and predicted tags are left out.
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
        learnable = learnable_tags(labels[experts], catalog.artist[experts])
        alone |= bool(np.mean(np.diff(labels[everyone][:, learnable].indptr) > 0) >= ENOUGH_COVERAGE)
    return TrainingTracks(experts if alone else everyone, tags, labels, alone)


def fit_audio(
    lib: Library, audio: AudioSettings, catalog: Catalog, field: str, training: TrainingTracks
) -> AudioPredictions:
    """The predictions for a sample of the training tracks, each with its artist held out, and the model if any."""
    ids = cached_ids(lib, usable_recipes(audio), catalog.ids[training.rows])
    votes = artist_votes(catalog.artist[catalog.rows_of(ids)])
    features = load_features(lib, audio, catalog, ids[sample(votes, MOST_EXAMPLES)])
    tags = [((field, key), name) for key, name in zip(training.tags.keys, training.names, strict=True)]
    model = AudioModel.fit(catalog, features, training.trusted[features.rows], tags, True, audio.classifier)
    return AudioPredictions.of(field, model, catalog, features, catalog.folds, pooled=True)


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
        return dict(zip([self.names[tag] for tag in order], self.probabilities[order].round(4).tolist(), strict=True))


def fillable_fields(settings: Settings) -> list[str]:
    return [field for field in settings.fields if field in FILLABLE]


def gaps(catalog: Catalog, fields: Sequence[str], ids: Ints) -> dict[str, Ints]:
    """By field, the rows of those items that lack it. A field that none lacks is left out."""
    rows = catalog.rows_of(ids)
    return {field: empty for field in fields if len(empty := rows[~catalog.tags[field].filled[rows]])}


def examples_to_analyse(catalog: Catalog, training: TrainingTracks) -> Ints:
    """Item ids. Empty if no tag could be learned from the sound anyway."""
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
        self.training, self.merges = training, merges_by_field(lib, training)
        self.recipes = usable_recipes(self.audio)
        self.audio_fits = {field: fit_audio(lib, self.audio, catalog, field, own) for field, own in training.items()}
        """What the sound says of the examples."""
        self.audio_models = {field: fit.model for field, fit in self.audio_fits.items() if fit.model}
        self.example_artists = {
            field: {catalog.artists[artist].key for artist in np.unique(catalog.artist[fit.rows])}
            for field, fit in self.audio_fits.items()
        }
        self.sources = sources = Sources(Context(self.table_of(catalog, doubts)))
        self.fault_finder = FaultFinder(sources.context.statistics)
        self.predictors = {}
        for field, own in training.items():
            number, rows = sources.table.judged.index(field), [own.rows]
            if fit := self.audio_fits[field]:
                sources.context.audio[number] = fit
                rows.append(fit.rows)
            self.predictors[field] = TagPredictor(sources, number, rows, self.fault_finder.faults(sources.table))

    def table_of(self, catalog: Catalog, doubts: Mask, more: Mapping[Token, str] | None = None) -> TagTable:
        # As predicted tags do, doubted ones cast no vote.
        untrusted = {field: predicted | (doubts & ~catalog.expert) for field, predicted in catalog.predicted.items()}
        analysed = catalog.rows_of(cached_ids(self.lib, self.recipes, catalog.ids))
        return TagTable(replace(catalog, predicted=untrusted), self.artists, analysed if len(analysed) else None, more)

    def has_pretrained(self) -> bool:
        """Whether the pretrained model has been run on any track."""
        return NETWORK in self.recipes and bool(cache_token(self.lib, [NETWORK]))

    def has_something_to_go_by(self, field: str) -> bool:
        known = field == GENRES and self.sources.table.known_genres.nnz
        return bool(len(self.training[field].rows) or known or self.has_pretrained())

    def sources_for(self, part: Catalog, doubts: Mask) -> Sources:
        """For tracks that came after the learning. `part` must hold their albums, and their artists' others."""
        statistics = self.sources.context.statistics
        table = self.table_of(part, doubts, statistics.common_tags(part.tags))
        return Sources(Context(table, statistics), self.sources.learned)

    def suggest(self, sources: Sources, field: str, rows: Ints) -> Iterator[Suggestion]:
        """One for each row, in their order."""
        table = sources.table
        if len(rows) and (field in self.audio_models or self.has_pretrained()):
            sources.context.audio[table.judged.index(field)] = self.predict_audio(field, table.catalog, rows)
        faults = self.fault_finder.faults(table)
        for batch in batches(rows, ROWS_AT_ONCE):
            groups, group_of = np.unique(table.group_of[batch], return_inverse=True)
            predictions = self.predictors[field].predict(sources, groups, faults)
            found = [each for part in predictions for each in suggestions(table, part, self.merges[field])]
            yield from (found[group] for group in group_of.tolist())

    def predict_audio(self, field: str, catalog: Catalog, rows: Ints) -> AudioPredictions:
        """For all the analysed tracks of these rows' artists."""
        known = np.array([artist.key in self.example_artists[field] for artist in catalog.artists])
        folds, model, parts = np.where(known[catalog.artist], catalog.folds, UNSEEN), self.audio_models.get(field), []
        for artists in batches(np.unique(catalog.artist[rows]), ARTISTS_AT_ONCE):
            features = load_features(self.lib, self.audio, catalog, catalog.ids[np.isin(catalog.artist, artists)])
            parts.append(AudioPredictions.of(field, model, catalog, features, folds, pooled=True))
        return AudioPredictions.join(parts)


def suggestions(table: TagTable, predictions: Predictions, merges: Merges) -> Iterator[Suggestion]:
    names = [table.names[tag] for tag in predictions.tags.tolist()]
    for group, (likely, chosen) in enumerate(zip(predictions.probabilities, predictions.proposed, strict=True)):
        tags = sorted(np.flatnonzero(chosen).tolist(), key=lambda tag: -likely[tag])
        reasons = [title for title, gave_reason in predictions.reasons.items() if gave_reason[group]]
        proposed: dict[str, float] = {}
        for tag in tags:  # a tag that the user has merged away must not come back
            proposed |= {name: float(likely[tag]) for name in merges.merged((names[tag],)) if name not in proposed}
        yield Suggestion(names, likely, proposed, reasons)
