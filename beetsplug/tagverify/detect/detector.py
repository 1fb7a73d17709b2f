"""The default method: fits a library, judges and explains its tracks, and is stored as plain arrays."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import fields, replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from ..arrays import Ints, Mask
from ..audio.model import SoundModel
from ..audio.predictions import AudioFeatures, AudioModel, AudioPredictions
from ..catalog import Catalog
from ..judgement import STRONGEST_RULES, Explanation, Judgement, Rule
from ..knowledge.artists import Artists
from ..tags import GENRES
from ..tags.encoding import Token
from ..text import plural
from .assignments import held_tags
from .context import Context
from .model import FieldModel, fit_field
from .scoring import FaultFinder, Scores
from .sources import Learned, Sources
from .sources.rules import AssociationRules
from .sources.sound import labels_to_learn_from
from .sources.votes import OtherAlbums
from .sparse import in_threads
from .statistics import Statistics
from .table import TagTable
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


class Detector:
    def __init__(
        self,
        artists: Artists,
        statistics: Statistics,
        learned: Learned,
        models: Mapping[str, FieldModel],
        audio_models: Mapping[str, AudioModel],
        basis: str,
    ) -> None:
        self.artists, self.statistics, self.learned = artists, statistics, learned
        self.models, self.audio_models, self.basis = models, audio_models, basis
        self.fault_finder = FaultFinder(statistics)
        self.latest: Sources | None = None

    @classmethod
    def fit(cls, catalog: Catalog, artists: Artists, audio: AudioFeatures | None = None) -> Detector:
        context = Context(TagTable(catalog, artists, audio.rows if audio else None))
        audio_models = fit_audio_models(context, audio) if audio else {}
        predict_audio(context, audio_models, audio)
        sources = Sources(context)
        judged = context.table.judged
        models = dict(zip(judged, in_threads(partial(fit_field, sources), range(len(judged))), strict=True))
        basis = basis_of(context.table, audio if context.audio else None)
        detector = cls(artists, context.statistics, sources.learned, models, audio_models, basis)
        detector.latest = sources
        return detector

    def sources_for(self, catalog: Catalog, audio: AudioFeatures | None) -> Sources:
        """Those of the last catalog are kept, with its audio."""
        if not self.latest or self.latest.table.catalog is not catalog:
            more = self.statistics.common_tags(catalog.tags)
            context = Context(TagTable(catalog, self.artists, audio.rows if audio else None, more), self.statistics)
            predict_audio(context, self.audio_models, audio)
            self.latest = Sources(context, self.learned)
        return self.latest

    def judge(
        self, catalog: Catalog, audio: AudioFeatures | None = None, rows: Ints | None = None, trust_experts: bool = True
    ) -> Judgement:
        """With `rows`, the other tracks are evidence only."""
        sources, albums = self.sources_for(catalog, audio), None if rows is None else catalog.albums_of(rows)
        faults = self.fault_finder.faults(sources.table)
        judgement = assign_verdicts(sources, self.models, faults, albums, trust_experts)
        if rows is not None:
            return replace(judgement, basis=self.basis).only(catalog.ids[rows])
        return replace(judgement, basis=self.basis, rules=self.rules(catalog, most=STRONGEST_RULES))

    def explain(self, catalog: Catalog, audio: AudioFeatures | None, rows: Ints) -> Iterator[Explanation]:
        """One for each tag on each album among these rows."""
        sources = self.sources_for(catalog, audio)
        table, rules = sources.table, sources.get(AssociationRules)
        faults, wanted = self.fault_finder.faults(table), np.isin(np.arange(len(table.groups)), table.group_of[rows])
        for number, field in enumerate(table.judged):
            for asked in held_tags(table, number, catalog.albums_of(rows)).batches():
                scores = Scores(sources, self.models[field], asked, faults)
                for decision in np.unique(asked.decision[asked.tracks @ wanted > 0]).tolist():
                    row = asked.leaders[decision]
                    album, score = int(asked.album[row]), 1 / (1 + float(scores.odds[decision]))
                    about = album, catalog.album_names[album], table.names[asked.tag[row]]
                    yield Explanation(*about, score, scores.statements(decision), rules.rules_met(asked, row))

    def rules(self, catalog: Catalog, about: Collection[str] | None = None, most: int | None = None) -> list[Rule]:
        """The rules about an artist's albums, then those between tags. `about` holds folded keys."""

        def wanted(keys: Sequence[Token]) -> Mask | None:
            return None if about is None else np.array([key in about for _, key in keys], bool)

        sources = self.sources_for(catalog, None)
        between = list(islice(sources.get(AssociationRules).rules(wanted(self.statistics.keys)), most))
        by_artist = sources.get(OtherAlbums).rules(wanted(sources.table.keys))
        return [*islice(by_artist, most and max(most // 4, most - len(between))), *between][:most]

    def pack(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Plain data: a header for JSON, and arrays."""
        statistics = {field.name: getattr(self.statistics, field.name) for field in fields(Statistics)}
        models = {field: model.pack() for field, model in self.models.items()}
        header = {
            "keys": statistics.pop("keys"),
            "names": statistics.pop("names"),
            "basis": self.basis,
            "models": {field: plain for field, (plain, _) in models.items()},
            "audio": {field: [model.sets, model.keys, model.names] for field, model in self.audio_models.items()},
        }
        groups = {"statistics": statistics, **{f"source {name}": arrays for name, arrays in self.learned.items()}}
        groups |= {f"model {field}": arrays for field, (_, arrays) in models.items()}
        groups |= {f"audio {field}": model.model.arrays() for field, model in self.audio_models.items()}
        return header, {f"{group}/{name}": array for group, held in groups.items() for name, array in held.items()}

    @classmethod
    def unpack(cls, artists: Artists, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> Detector:
        groups: dict[str, dict[str, Any]] = {}
        for key, array in arrays.items():
            group, _, name = key.rpartition("/")
            groups.setdefault(group, {})[name] = array
        audio_models = {
            field: AudioModel(SoundModel.from_arrays(groups[f"audio {field}"]), sets, list(map(tuple, keys)), names)
            for field, (sets, keys, names) in header["audio"].items()
        }
        statistics = Statistics(keys=list(map(tuple, header["keys"])), names=header["names"], **groups["statistics"])
        learned = {group.removeprefix("source "): held for group, held in groups.items() if group.startswith("source ")}
        models = {
            field: FieldModel.unpack(plain, groups[f"model {field}"]) for field, plain in header["models"].items()
        }
        return cls(artists, statistics, learned, models, audio_models, header["basis"])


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
