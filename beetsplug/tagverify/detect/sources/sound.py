"""What the tracks sound like, by the pretrained model and by the one learned from the library."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ...arrays import Floats, Ints, Mask, logit
from ...audio.cold_start import Translation, starter_tags
from ...audio.model import AudioPredictions
from ...tags import GENRES
from ..assignments import Assignments, held_tags
from ..context import Context
from ..sparse import entry_rows, one_per_row, top_per_row
from .base import AllEvidence, Evidence, Source

UNLIKELY = 0.25
LIKELIEST, LEAST_CANDIDATE = 12, 0.02
"""So many tags are candidates. One that was not learned must have this probability."""
DENYING_LIFT = np.log(8)
"""A tag that the sound makes so much less likely is contradicted in full."""
CONTRADICTING_LIFT = np.log(4)
"""A genre that the pretrained model makes so much less likely is about `gta` on that alone."""
PRETRAINED_ARTISTS = 10
"""For each tag, the pretrained model counts as much as examples by so many artists."""
CLEAR_LIFT = np.log(2)
"""The pretrained model knows only broad genres, so a lesser lift from it alone is no fact for a tag or against it."""


class Means(NamedTuple):
    """`AudioPredictions`, averaged over the tracks of each row that the model can judge."""

    learned: Floats
    pretrained: Floats

    @classmethod
    def of(cls, tracks: csr_array, audio: AudioPredictions) -> Means:
        tables = (audio.learned, audio.pretrained)
        return cls(*((tracks @ own / (tracks @ own.any(axis=1)).clip(1)[:, None]).astype(np.float32) for own in tables))


class Blend:
    """One field's two models, in terms of the table's tags. The learned one takes over as its examples grow.

    `tags` below is a column with a tag for each row, or one row of tags to be tried on all.
    """

    def __init__(self, context: Context, field: int, audio: AudioPredictions) -> None:
        table, model = context.table, audio.model
        self.column = table.places_in(model.keys if model else [])
        """By tag: its column of `Means.learned`, or -1."""
        artists, rates = (model.model.artists, model.model.rates) if model else (np.zeros(0), np.zeros(0))
        weights = artists / (artists + PRETRAINED_ARTISTS)
        self.weight, self.rate = (np.pad(values, (0, 1)).astype(np.float32)[self.column] for values in (weights, rates))
        self.usual_weight = float(weights @ rates / rates.sum()) if model else 0.0
        self.translation = translation_of(context, field)
        choice = self.translation.choice
        self.offered = np.union1d(
            np.flatnonzero((self.column >= 0) | (choice.max(axis=1) > 0.1)), choice.argmax(axis=0)
        )
        """The learned tags, and the usual names of each class."""

    def learned(self, means: Means, tags: Ints) -> tuple[Floats, Mask]:
        """The learned probabilities, and where there is one."""
        padded = np.pad(means.learned, ((0, 0), (0, 1)))
        judged = means.learned.any(axis=1, keepdims=True) & (self.column[tags] >= 0)
        return np.take_along_axis(padded, self.column[tags], axis=1), judged

    def shares(self, means: Means, tags: Ints) -> tuple[Floats, Floats]:
        """The weight of the learned model and of the pretrained one. Both are 0 where neither knows."""
        _, judged = self.learned(means, tags)
        pretrained = means.pretrained.any(axis=1, keepdims=True)
        learned = judged * np.where(pretrained & self.translation.known[tags], self.weight[tags], 1)
        return learned, pretrained * (1 - learned)

    def probabilities(self, means: Means, tags: Ints) -> Floats:
        """That the owner would choose each tag."""
        own, judged = self.learned(means, tags)
        if not means.pretrained.any():
            return own
        learned, pretrained = self.shares(means, tags)
        # The more examples there are of other tags, the less likely is one that has too few.
        pretrained *= 1 - self.usual_weight * (means.learned.any(axis=1, keepdims=True) & ~judged)
        blended: Floats = learned * own + pretrained * product(means.pretrained, self.translation.choice[tags])
        return blended

    def lifts(self, means: Means, tags: Ints) -> Floats:
        """The log of how much likelier the sound makes it that each tag is right."""
        (own, _), (learned, pretrained), to_tags = self.learned(means, tags), self.shares(means, tags), self.translation
        rest = 1 - means.pretrained.sum(axis=1, keepdims=True)
        lift = np.log((product(means.pretrained, to_tags.lift[tags]) + rest * to_tags.neutral[tags]).clip(1e-3))
        lift = np.where(to_tags.known[tags], lift, lift.clip(max=0))
        blended: Floats = learned * (logit(own.clip(1e-3, 1 - 1e-3)) - logit(self.rate[tags])) + pretrained * lift
        return blended


def product(classes: Floats, by_tag: Floats) -> Floats:
    """From rows by classes, and rows (or one row) by tags by classes, to rows by tags."""
    return np.asarray((by_tag.astype(np.float32) @ classes[..., None])[..., 0])


def translation_of(context: Context, field: int) -> Translation:
    table, similarity = context.table, context.similarity
    names = [name if own == field else "" for name, own in zip(table.names, table.field, strict=True)]
    artists = context.other_artists.max(axis=0)
    if field != table.genre_field:
        return Translation.of_moods(names, artists)
    classes = np.array([table.keys.index(key) for key in starter_tags([GENRES])])
    nearness = similarity.nearness_table(np.arange(len(table)), classes)
    return Translation.of_genres(names, artists, nearness * similarity.is_style[0, :, None])


class Sound(Source):
    name, title = "sound", "sound"

    def __init__(self, context: Context, learned: Mapping[str, Floats]) -> None:
        super().__init__(context, learned)
        self.blends: dict[int, Blend] = {}

    def estimate(self, asked: Assignments) -> tuple[Blend, Means] | None:
        """None if nothing is known of the sound."""
        if not (audio := self.context.audio.get(asked.field)):
            return None
        if asked.field not in self.blends:
            self.blends[asked.field] = Blend(self.context, asked.field, audio)
        return self.blends[asked.field], Means.of(asked.tracks[:, self.table.group_of[audio.rows]], audio)

    def evidence(self, asked: Assignments, earlier: AllEvidence) -> Evidence | None:
        if not (found := self.estimate(asked)):
            return None
        (blend, means), tags, names = found, asked.tag[:, None], self.table.names
        own, lift = blend.probabilities(means, tags)[:, 0], blend.lifts(means, tags)[:, 0]
        learned, pretrained = (share[:, 0] for share in blend.shares(means, tags))
        judged = (learned > 0) | ((pretrained > 0) & (lift != 0))
        chances = blend.probabilities(means, blend.offered[None])
        others, beside = chances * (blend.offered != tags), asked.beside[:, blend.offered]
        others[entry_rows(beside), beside.indices] = 0
        likeliest, highest = blend.offered[chances.argmax(axis=1)], chances.max(axis=1)
        rival, rival_chance = blend.offered[others.argmax(axis=1)], others.max(axis=1) * judged

        def describe(row: int, against: bool) -> str:
            tag = f"{names[asked.tag[row]]} ({own[row]:.2f})"
            if against and rival_chance[row] > max(own[row], UNLIKELY):
                return f"sounds like {names[rival[row]]} ({rival_chance[row]:.2f}), not {tag}"
            if not against and not learned[row] and highest[row] > UNLIKELY > own[row]:
                return f"sounds like {names[likeliest[row]]} ({highest[row]:.2f}), which goes with it"
            return f"does not sound like {tag}" if against else f"sounds more like {tag} than most tracks do"

        margin = CLEAR_LIFT * (learned == 0) * asked.is_genre
        objects = (lift < -margin) & (own < UNLIKELY)
        odds = judged * logit(own.clip(1e-3, 1 - 1e-3))
        features = {"judged": judged, "lift": lift, "rival": rival_chance, "odds": odds}
        evidence = Evidence(features, lift > margin, objects, describe)
        evidence.contradiction = objects * (-lift / DENYING_LIFT).clip(0, 1)
        return evidence

    def candidates(self, asked: Assignments) -> csr_array | None:
        if not (found := self.estimate(asked)):
            return None
        blend, means = found
        chances = blend.probabilities(means, blend.offered[None])
        chances *= (blend.column[blend.offered] >= 0) | (chances >= LEAST_CANDIDATE)
        return top_per_row(csr_array(chances), LIKELIEST) @ one_per_row(blend.offered, len(self.table))


def labels_to_learn_from(context: Context, pretrained: AudioPredictions) -> csr_array:
    """`TagTable.votes`, less the genres that the pretrained model contradicts.

    Else a few albums that are wrong alike would train the model on their mistake. The genres of
    experts stay, and so does a genre that many artists have.
    """
    table = context.table
    asked = held_tags(table, table.genre_field)
    means = Means.of(asked.tracks[:, table.group_of[pretrained.rows]], pretrained)
    lifts = Blend(context, asked.field, pretrained).lifts(means, asked.tag[:, None])[:, 0]
    denied = (lifts < -CONTRADICTING_LIFT) & (asked.tracks @ (table.groups.expert | table.groups.kept) == 0)
    pairs = np.unique([asked.tag[denied], asked.artist[denied]], axis=1)
    denied &= np.bincount(pairs[0], minlength=len(table))[asked.tag] < PRETRAINED_ARTISTS
    dropped = asked.tracks.T @ one_per_row(asked.tag, len(table), 1.0 * denied)
    return table.votes > dropped
