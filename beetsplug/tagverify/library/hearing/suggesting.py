"""Proposes tags for the tracks that lack a field."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ...audio.evidence import Hearing, SoundModel
from ...audio.examples import learnable_tags
from ...catalog import Catalog
from ...classifiers.calibration import logit
from ...classifiers.kernel import UNSEEN, artist_votes, sample
from ...ragged import Floats, Ints, Mask, batches
from ...rules.filling import SOURCES, Filler, Opinions, Sounds
from ...rules.verdicts import Flag
from ...tags import GENRES, MOOD
from ..fields import FLAG
from ..sql import IN_LIST, as_list, numbers
from .features import cached_features
from .lessons import groups_of, learn_field
from .teachers import Teachers

if TYPE_CHECKING:
    from beets.library import Library

    from ...settings import Settings

# Examples are analysed on demand up to this many. Any others that are cached are learned from too.
EXAMPLES_TO_ANALYSE = 3000
ARTISTS_AT_ONCE = 500
SILENT = Sounds(np.zeros(0, np.int64), np.zeros((0, 0), np.float32))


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


def doubted(lib: Library, catalog: Catalog) -> Mask:
    """By the stored verdicts."""
    with lib.transaction() as tx:
        [(ids,)] = tx.query(
            "SELECT group_concat(entity_id) FROM item_attributes"
            f" WHERE entity_id {IN_LIST} AND key = ? AND value IN (?, ?)",
            [as_list(catalog.ids), FLAG, Flag.PTA.code, Flag.GTA.code],
        )
    return np.isin(catalog.ids, numbers(ids))


def examples_to_analyse(catalog: Catalog, taught: Teachers) -> Ints:
    """Item ids. Empty if the sound could teach no tag anyway."""
    artists = catalog.artist[taught.rows]
    wanted = EXAMPLES_TO_ANALYSE if len(learnable_tags(taught.labels, artists)) else 0
    ids = catalog.ids[taught.rows]
    return ids[sample(artist_votes(artists), wanted, ids=ids)]


def with_album_mates(catalog: Catalog, rows: Ints) -> Ints:
    return np.flatnonzero(np.isin(catalog.album, catalog.album[rows]))


class Suggester:
    """One field's models. Analyse `examples_to_analyse` first, and `with_album_mates` before asking."""

    def __init__(self, lib: Library, settings: Settings, catalog: Catalog, field: str, taught: Teachers) -> None:
        self.lib, self.audio, self.field = lib, settings.audio, field
        lesson = learn_field(lib, settings.audio, catalog, taught)
        self.sound = lesson.model if lesson else None
        self.examples = lesson.rows if lesson else SILENT.rows
        self.heard_artists = {catalog.artist_keys[artist] for artist in np.unique(catalog.artist[self.examples])}
        self.filler = None
        if len(taught.rows):
            sounds = shifts(lesson.model, lesson.rows, lesson.hearing) if lesson else SILENT
            heard_tags = lesson.model.tags if lesson else SILENT.rows
            self.filler = Filler(catalog, field, taught.tags, taught.trusted, taught.rows, sounds, heard_tags)

    def suggest(self, catalog: Catalog, taught: Teachers, rows: Ints) -> Iterator[Suggestion]:
        """One for each row, in their order. The catalog must hold their albums and their artists' others."""
        if self.filler is None:
            yield from [Suggestion([], np.zeros(0), {}, [])] * len(rows)
            return
        sounds = self.listen(self.sound, catalog, rows) if self.sound else SILENT
        for opinions in self.filler.opinions(catalog, taught.tags, taught.trusted, rows, sounds):
            yield from suggestions(opinions)

    def listen(self, model: SoundModel, catalog: Catalog, rows: Ints) -> Sounds:
        known = np.array([key in self.heard_artists for key in catalog.artist_keys])
        folds = np.where(known[catalog.artist], catalog.folds, UNSEEN)
        found = []
        for artists in batches(np.unique(catalog.artist[rows]), ARTISTS_AT_ONCE):
            ids, features = cached_features(self.lib, self.audio, catalog.ids[np.isin(catalog.artist, artists)])
            heard = catalog.rows_of(ids)
            found.append(shifts(model, heard, model.hear(features, folds[heard], groups_of(catalog, heard))))
        heard, values = map(np.concatenate, zip(*found, strict=True))
        return Sounds(np.sort(heard), values[np.argsort(heard)])


def shifts(model: SoundModel, rows: Ints, hearing: Hearing) -> Sounds:
    familiar = ~hearing.strange
    return Sounds(rows[familiar], logit(hearing.probabilities[familiar]) - logit(model.rates))


def suggestions(opinions: Opinions) -> Iterator[Suggestion]:
    names, proposed = opinions.names, opinions.proposed
    reasons = np.transpose((opinions.support & proposed).any(axis=2)).tolist()
    for likely, chosen, speaks in zip(opinions.probabilities, proposed, reasons, strict=True):
        tags = sorted(np.flatnonzero(chosen).tolist(), key=lambda tag: -likely[tag])
        sources = [source for source, spoke in zip(SOURCES, speaks, strict=True) if spoke]
        yield Suggestion(names, likely, {names[tag]: float(likely[tag]) for tag in tags}, sources)
