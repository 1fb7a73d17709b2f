"""What a track's surroundings say of a field that it lacks: its artist, its album and its other tags."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ..catalog import FOLDS, Catalog
from ..classifiers.calibration import logit
from ..classifiers.kernel import artist_votes
from ..ragged import Floats, Ints, Mask, distinct_rows
from .tokens import Token, Tokens

EXPERT_VOTE = 4.0
MOST_CUES = 400
# How many votes for the base rate a poll, or a cue's count, starts with.
POLL_PRIOR, CUE_PRIOR = 0.5, 5.0


class Tally(NamedTuple):
    votes: csr_array
    """Tracks by tags."""
    voters: Floats


class Polls:
    """How the others around a track are tagged. A track's own tags never count for it."""

    def __init__(self, catalog: Catalog, labels: csr_array) -> None:
        self.catalog, self.labels = catalog, labels.astype(np.float32)
        self.tagged = np.diff(labels.indptr) > 0
        self.albums = self.summed(catalog.album, np.ones(len(catalog)))
        # An artist's share of an album is one vote, whatever its length.
        self.part = distinct_rows(catalog.album, catalog.artist)[1]
        sizes = np.bincount(self.part, self.tagged).clip(1)
        votes = np.where(catalog.expert, EXPERT_VOTE, 1) / sizes[self.part]
        self.parts, self.artists = self.summed(self.part, votes), self.summed(catalog.artist, votes)

    def summed(self, groups: Ints, votes: Floats) -> Tally:
        members = csr_array((votes, (groups, np.arange(len(groups)))))
        return Tally(members @ self.labels, members @ self.tagged)

    def artist(self, rows: Ints) -> Tally:
        """The artist's other albums."""
        artist, part = self.catalog.artist[rows], self.part[rows]
        votes = self.artists.votes[artist] - self.parts.votes[part]
        votes.data[votes.data < 1e-6] = 0  # what rounding leaves of the album's own vote
        votes.eliminate_zeros()
        return Tally(votes, (self.artists.voters[artist] - self.parts.voters[part]).round(6))

    def album(self, rows: Ints) -> Tally:
        """The album's other tracks."""
        album = self.catalog.album[rows]
        return Tally(self.albums.votes[album] - self.labels[rows], self.albums.voters[album] - self.tagged[rows])


def poll_clues(tally: Tally, columns: Ints, rates: Floats) -> list[Floats]:
    """Tracks by columns: how far the poll moves the log odds, the tag's share, and whether it has any."""
    votes, voters = tally.votes[:, columns].toarray(), tally.voters[:, None]
    shift = logit((votes + POLL_PRIOR * rates) / (voters + POLL_PRIOR)) - logit(rates)
    return [shift, votes / voters.clip(1e-6), votes > 0]


def cue_table(catalog: Catalog, field: str) -> tuple[csr_array, list[Token]]:
    """Tracks by cues: their decade, label and style, and their tags in other fields unless predicted."""
    tokens = Tokens.of(catalog, with_context=True)
    held = tokens.tracks
    fields, trusted = tokens.field[held.indices], np.ones(len(held.indices), bool)
    for number, name in enumerate(tokens.judged):
        trusted &= (fields != number) | (~catalog.predicted[name][held.rows] & (name != field))
    return held.where(trusted).matrix(len(tokens)), tokens.keys


def with_columns(table: csr_array, keys: Sequence[object], wanted: Sequence[object]) -> csr_array:
    """The table with a column for each wanted key, empty if it has none."""
    places: Mapping[object, int] = {key: place for place, key in enumerate(wanted)}
    new = np.array([places.get(key, -1) for key in keys], np.int64)
    old = np.flatnonzero(new >= 0)
    return table @ csr_array((np.ones(len(old), np.float32), (old, new[old])), (len(keys), len(wanted)))


@dataclass(frozen=True)
class CueRules:
    """Rules from one cue to one tag, such as "Metal → Aggressive" or "1950s → Jazz"."""

    keys: Sequence[Token]
    shifts: Floats
    """Folds by cues by tags: how far the cue moves the log odds, counted without that fold."""

    @classmethod
    def learn(cls, catalog: Catalog, field: str, rows: Ints, labels: csr_array) -> CueRules:
        """`labels` are those of `rows`."""
        table, keys = cue_table(catalog, field)
        cues, folds, votes = table[rows], catalog.folds[rows], artist_votes(catalog.artist[rows])
        uses = votes @ cues
        chosen = np.argsort(-uses, kind="stable")[: min(MOST_CUES, np.count_nonzero(uses))]
        cues, shifts = cues[:, chosen], []
        for fold in range(FOLDS):
            others = votes * (folds != fold)
            rates = (others @ labels + 0.5) / (others.sum() + 1)
            together = ((cues.T * others) @ labels).toarray()
            shares = (together + CUE_PRIOR * rates) / ((others @ cues)[:, None] + CUE_PRIOR)
            shifts.append(logit(shares) - logit(rates))
        return cls([keys[cue] for cue in chosen], np.array(shifts, np.float32))

    def clue(self, cues: csr_array, folds: Ints) -> tuple[Floats, Mask]:
        """The joint shift of each track's cues, which overlap in what they say, and whether it has any."""
        joint, counts = np.zeros((len(folds), self.shifts.shape[2])), np.diff(cues.indptr)
        for fold in np.unique(folds):
            joint[folds == fold] = cues[folds == fold] @ self.shifts[fold]
        return joint / np.sqrt(counts.clip(1))[:, None], counts > 0
