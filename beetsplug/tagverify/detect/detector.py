"""The default method: fits a library, and judges and explains its tracks."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np

from ..arrays import Ints, Mask
from ..audio.model import AudioFeatures, AudioModel, AudioPredictions
from ..catalog import Catalog
from ..judgement import STRONGEST_RULES, Explanation, Judgement, Rule
from ..knowledge.artists import Artists
from ..tags import GENRES
from ..tags.encoding import Token
from ..text import plural
from .assignments import held_tags
from .context import Context, Statistics
from .model import FieldModel
from .scoring import FaultFinder, Scores
from .sources import Learned, Sources
from .sources.rules import AssociationRules
from .sources.sound import labels_to_learn_from
from .sources.votes import OtherAlbums
from .sparse import in_threads
from .table import TagTable
from .training import fit_field
from .verdicts import assign_verdicts


def fit_audio_models(context: Context, audio: AudioFeatures) -> dict[str, AudioModel]:
    table, votes, models = context.table, context.table.votes, {}
    pretrained = AudioPredictions.of(GENRES, None, table.catalog, audio, table.catalog.folds)
    if pretrained and GENRES in table.judged:
        votes = labels_to_learn_from(context, pretrained)
    for number, field in enumerate(table.judged):
        tags = np.flatnonzero(table.field[: table.used] == number)
        labels = votes[table.group_of[audio.rows]][:, tags] > 0
        if model := AudioModel.fit(table.catalog, audio, labels, [(table.keys[t], table.names[t]) for t in tags]):
            models[field] = model
    return models


@dataclass(frozen=True)
class LibraryModel:
    """All that was learned from a library."""

    statistics: Statistics
    by_source: Learned
    by_field: Mapping[str, FieldModel]
    audio: Mapping[str, AudioModel]
    basis: str
    """A sentence that says what it was learned from."""


class Detector:
    def __init__(self, model: LibraryModel, artists: Artists, latest: Sources | None = None) -> None:
        self.model, self.artists, self.latest = model, artists, latest
        self.fault_finder = FaultFinder(model.statistics)

    @classmethod
    def fit(cls, catalog: Catalog, artists: Artists, audio: AudioFeatures | None = None) -> Detector:
        context = Context(TagTable(catalog, artists, audio.rows if audio else None))
        audio_models = fit_audio_models(context, audio) if audio else {}
        predict_audio(context, audio_models, audio)
        sources = Sources(context)
        judged = context.table.judged
        models = dict(zip(judged, in_threads(partial(fit_field, sources), range(len(judged))), strict=True))
        basis = basis_of(context.table, audio if context.audio else None)
        return cls(LibraryModel(context.statistics, sources.learned, models, audio_models, basis), artists, sources)

    def sources_for(self, catalog: Catalog, audio: AudioFeatures | None) -> Sources:
        """Those of the last catalog are kept, with its audio."""
        if not self.latest or self.latest.table.catalog is not catalog:
            statistics, analysed = self.model.statistics, audio.rows if audio else None
            table = TagTable(catalog, self.artists, analysed, statistics.common_tags(catalog.tags))
            context = Context(table, statistics)
            predict_audio(context, self.model.audio, audio)
            self.latest = Sources(context, self.model.by_source)
        return self.latest

    def judge(
        self, catalog: Catalog, audio: AudioFeatures | None = None, rows: Ints | None = None, trust_experts: bool = True
    ) -> Judgement:
        """With `rows`, the other tracks are evidence only."""
        sources, albums = self.sources_for(catalog, audio), None if rows is None else catalog.albums_of(rows)
        faults = self.fault_finder.faults(sources.table)
        judgement = assign_verdicts(sources, self.model.by_field, faults, albums, trust_experts)
        if rows is not None:
            return replace(judgement, basis=self.model.basis).only(catalog.ids[rows])
        return replace(judgement, basis=self.model.basis, rules=self.rules(catalog, most=STRONGEST_RULES))

    def explain(self, catalog: Catalog, audio: AudioFeatures | None, rows: Ints) -> Iterator[Explanation]:
        """One for each tag on each album among these rows."""
        sources = self.sources_for(catalog, audio)
        table, rules = sources.table, sources.get(AssociationRules)
        faults, wanted = self.fault_finder.faults(table), np.isin(np.arange(len(table.groups)), table.group_of[rows])
        for number, field in enumerate(table.judged):
            for asked in held_tags(table, number, catalog.albums_of(rows)).batches():
                scores = Scores(sources, self.model.by_field[field], asked, faults)
                for decision in np.unique(asked.decision[asked.tracks @ wanted > 0]).tolist():
                    row = asked.first_rows[decision]
                    album, score = int(asked.album[row]), 1 / (1 + float(scores.odds[decision]))
                    about = album, catalog.album_names[album], table.names[asked.tag[row]]
                    yield Explanation(*about, score, scores.statements(decision), rules.rules_met(asked, row))

    def rules(self, catalog: Catalog, about: Collection[str] | None = None, most: int | None = None) -> list[Rule]:
        """The rules about an artist's albums, then those between tags. `about` holds folded keys."""

        def wanted(keys: Sequence[Token]) -> Mask | None:
            return None if about is None else np.array([key in about for _, key in keys], bool)

        sources = self.sources_for(catalog, None)
        between = list(islice(sources.get(AssociationRules).rules(wanted(self.model.statistics.keys)), most))
        by_artist = sources.get(OtherAlbums).rules(wanted(sources.table.keys))
        return [*islice(by_artist, most and max(most // 4, most - len(between))), *between][:most]


def predict_audio(context: Context, models: Mapping[str, AudioModel], audio: AudioFeatures | None) -> None:
    catalog = context.table.catalog
    for number, field in enumerate(context.table.judged):
        if audio and (found := AudioPredictions.of(field, models.get(field), catalog, audio, catalog.folds)):
            context.audio[number] = found


def basis_of(table: TagTable, audio: AudioFeatures | None) -> str:
    tagged = table.has_field(table.votes)[:, : len(table.judged)].any(axis=1)
    known = np.array([known is not None for known in table.known], bool)[table.groups.credit]
    albums, experts, by_known = (
        len(np.unique(table.groups.album[tagged & among])) for among in (True, table.groups.expert, known)
    )
    source = f"{plural(albums, 'album')}, {experts:,} of them expert"
    if not experts:
        source = f"the whole library ({plural(albums, 'album')}), as no track is marked expert"
    sound = f", and from the sound of {plural(len(audio.rows), 'track')}" if audio else ""
    artists = f" The artists of {by_known / albums:.0%} of them are known." if by_known else ""
    return f"Learned from {source}{sound}.{artists}"
