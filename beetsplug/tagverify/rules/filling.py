"""Blends sound and rules into the probability of each tag, for tracks that lack a field.

The blend is a logistic model whose weights all tags share. It is fitted on tagged tracks, each with its own
tags hidden, once for every combination of sources that a track can have.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array

from ..catalog import Catalog
from ..classifiers.calibration import SURE, logistic, logit
from ..classifiers.kernel import artist_votes, sample
from ..classifiers.limits import MOST_TAGS
from ..ragged import Floats, Ints, Mask, batches, find
from ..tags.vocabulary import FieldTags
from .clues import CueRules, Polls, cue_table, poll_clues, with_columns

SOURCES = ("sound", "the artist's other albums", "the rest of the album", "other tags")
SOUND, ARTIST, ALBUM, CUES, ALWAYS = range(5)
# For each clue: its source, and its weight if the sources were independent and no example said otherwise.
SOURCE_OF = np.array([ALWAYS, ALWAYS, SOUND, ARTIST, ARTIST, ARTIST, ALBUM, ALBUM, ALBUM, CUES])
PRIOR_WEIGHTS = np.array([0, 1, 1, 1, 0, 0, 1, 0, 0, 0.5])
PRIOR_PRECISION = 4.0
ARTIST_HOLDS, ALBUM_HOLDS = 5, 8
# A source counts as a reason from this many log odds. Being common in the library is no reason.
LEAST_SUPPORT = np.array([0.1, 0.1, 0.1, 1.0])
# Where this share of the tracks hold one tag only, a track's probabilities sum to 1 at most.
ONE_TAG_SHARE = 0.95
EXAMPLES = 2000
UNLIKELY_TAGS_AN_EXAMPLE = 20
BATCH = 1024


class Sounds(NamedTuple):
    """What the sound says of the tracks that it can speak for."""

    rows: Ints
    """Ascending."""
    shifts: Floats
    """`rows` by the sound model's tags: the log odds, less those of the base rate."""


class Opinions(NamedTuple):
    """Tables of tracks by `names`."""

    rows: Ints
    names: Sequence[str]
    probabilities: Floats
    """NaN for a rare tag that nothing around the track holds."""
    support: Mask
    """By source first: it is a reason for the tag."""

    @property
    def proposed(self) -> Mask:
        proposed: Mask = (self.probabilities >= SURE) & self.support.any(axis=0)
        return proposed


class Clues(NamedTuple):
    columns: Ints
    values: Floats
    """Clues by tracks by columns."""
    sources: Mask
    """Tracks by sources: it has something to say."""


class Filler:
    """Learned from one catalog; it can then be asked about any."""

    def __init__(
        self,
        catalog: Catalog,
        field: str,
        tags: FieldTags,
        labels: csr_array,
        teachers: Ints,
        sounds: Sounds,
        heard_tags: Ints,
    ) -> None:
        """`labels` has a row for every track, empty unless it can be trusted, and `teachers` is not empty."""
        self.field = field
        tagged = np.flatnonzero(np.diff(labels.indptr))
        votes = artist_votes(catalog.artist[tagged])
        uses = votes @ labels[tagged]
        ranked = np.argsort(-uses, kind="stable")[: np.count_nonzero(uses)]
        common = np.concatenate([heard_tags, ranked[~np.isin(ranked, heard_tags)]])[:MOST_TAGS]
        self.names = {tags.keys[tag]: tags.names[tag] for tag in common}
        self.rates = (uses[common] + 0.5) / (votes.sum() + 1)
        self.rare_rate = 1 / (votes.sum() + 1)
        self.rivals = np.mean(np.diff(labels.indptr)[tagged] == 1) >= ONE_TAG_SHARE
        self.cues = CueRules.learn(catalog, field, tagged, labels[tagged][:, common])
        chosen = [rows[sample(artist_votes(catalog.artist[rows]), EXAMPLES)] for rows in (teachers, sounds.rows)]
        self.examples = Examples.of(Survey(self, catalog, tags, labels), np.union1d(*chosen), sounds)
        self._weights: dict[bytes, Floats] = {}

    def opinions(
        self, catalog: Catalog, tags: FieldTags, labels: csr_array, rows: Ints, sounds: Sounds
    ) -> Iterator[Opinions]:
        survey = Survey(self, catalog, tags, labels)
        for batch in batches(rows, BATCH):
            columns, values, sources = survey.clues(batch, sounds)
            patterns, codes = np.unique(sources, axis=0, return_inverse=True)
            terms = values * np.array(list(map(self.weights, patterns)), np.float32)[codes.ravel()].T[..., None]
            probabilities = logistic(terms.sum(axis=0, dtype=float))
            held = (values[ARTIST_HOLDS] + values[ALBUM_HOLDS]) > 0
            probabilities[(columns >= len(self.rates)) & ~held] = np.nan
            if self.rivals:
                probabilities /= np.nansum(probabilities, axis=1, keepdims=True).clip(1)
            support = [terms[s == SOURCE_OF].sum(axis=0) >= least for s, least in enumerate(LEAST_SUPPORT)]
            yield Opinions(batch, [survey.names[column] for column in columns], probabilities, np.array(support))

    def weights(self, sources: Mask) -> Floats:
        if sources.tobytes() not in self._weights:
            self._weights[sources.tobytes()] = self.examples.fit(sources)
        return self._weights[sources.tobytes()]


class Survey:
    """A catalog in a filler's terms: its common tags are the first columns, and any others follow."""

    def __init__(self, filler: Filler, catalog: Catalog, tags: FieldTags, labels: csr_array) -> None:
        names = filler.names | dict(zip(tags.keys, tags.names, strict=True)) | filler.names
        self.filler, self.names, self.folds = filler, list(names.values()), catalog.folds
        self.polls = Polls(catalog, with_columns(labels, tags.keys, list(names)))
        self.cues = with_columns(*cue_table(catalog, filler.field), filler.cues.keys)

    def clues(self, rows: Ints, sounds: Sounds) -> Clues:
        common = self.filler.rates
        artist, album = self.polls.artist(rows), self.polls.album(rows)
        columns = np.unique(np.concatenate([np.arange(len(common)), artist.votes.indices, album.votes.indices]))
        rates = np.pad(common, (0, len(columns) - len(common)), constant_values=self.filler.rare_rate)
        places, heard = find(sounds.rows, rows)
        shifts, cued = self.filler.cues.clue(self.cues[rows], self.folds[rows])
        values = np.zeros((len(SOURCE_OF), len(rows), len(columns)), np.float32)
        values[0], values[1] = 1, logit(rates)
        values[2, heard, : sounds.shifts.shape[1]] = sounds.shifts[places[heard]]
        values[SOURCE_OF == ARTIST] = poll_clues(artist, columns, rates)
        values[SOURCE_OF == ALBUM] = poll_clues(album, columns, rates)
        values[-1, :, : len(common)] = shifts
        return Clues(columns, values, np.column_stack([heard, artist.voters > 0, album.voters > 0, cued]))


@dataclass(frozen=True)
class Examples:
    """Pairs of a tagged track and a tag that might be proposed for it."""

    values: Floats
    held: Mask
    votes: Floats
    sources: Mask
    common: Mask

    @classmethod
    def of(cls, survey: Survey, rows: Ints, sounds: Sounds) -> Examples:
        random, parts = np.random.default_rng(0), []
        votes = artist_votes(survey.polls.catalog.artist[rows])
        for batch in batches(np.arange(len(rows)), BATCH):
            columns, values, sources = survey.clues(rows[batch], sounds)
            held = survey.polls.labels[rows[batch]][:, columns].toarray() > 0
            common = columns < len(survey.filler.rates)
            # Most pairs are plainly wrong, so a few of those stand for the rest.
            telling = held | (values[ARTIST_HOLDS] + values[ALBUM_HOLDS] > 0) | (values[1] + values[2] > -3)
            chance = np.where(telling, 1, common * min(1, UNLIKELY_TAGS_AN_EXAMPLE / common.sum()))
            track, tag = pairs = np.nonzero(random.random(held.shape) < chance)
            weights = votes[batch][track] / chance[pairs]
            parts.append((values[:, track, tag].T, held[pairs], weights, sources[track], common[tag]))
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def fit(self, sources: Mask) -> Floats:
        """The weights for tracks that have just these sources, from the examples that have at least these."""
        used = np.append(sources, True)[SOURCE_OF]
        offered = self.common | ((self.values * used)[:, [ARTIST_HOLDS, ALBUM_HOLDS]].sum(axis=1) > 0)
        rows = offered & self.sources[:, sources].all(axis=1)
        values, held, votes = self.values[rows][:, used].astype(float), self.held[rows], self.votes[rows]
        prior = PRIOR_WEIGHTS[used]

        def loss(weights: Floats) -> tuple[float, Floats]:
            logits, stray = values @ weights, weights - prior
            return (
                votes @ (np.logaddexp(0, logits) - held * logits) + PRIOR_PRECISION * stray @ stray / 2,
                (votes * (logistic(logits) - held)) @ values + PRIOR_PRECISION * stray,
            )

        def curvature(weights: Floats) -> Floats:
            guesses = logistic(values @ weights)
            steepness: Floats = (values.T * (votes * guesses * (1 - guesses))) @ values
            return steepness + PRIOR_PRECISION * np.eye(len(prior))

        fitted = np.zeros(len(used))
        fitted[used] = minimize(loss, prior, jac=True, hess=curvature, method="trust-exact", tol=0.01).x
        return fitted
