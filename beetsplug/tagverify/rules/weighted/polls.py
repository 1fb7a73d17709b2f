"""How the rest of a group, such as an artist's other albums, is tagged."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...ragged import Floats, Ints, Mask, Ragged, offsets, totals
from .sheet import Sheet

VOTE_STEPS = 16


@dataclass(frozen=True)
class Tally:
    """For each asker, the tokens that the others in its group hold."""

    tokens: Ragged
    votes: Floats
    """By entry of `tokens`. A part that holds a token on few of its tracks gives less than one."""
    parts: Floats
    """By entry of `tokens`: how many parts hold it at all."""
    voters: Floats
    """Askers by fields: how many of the others have the field."""

    def shares(self, fields: Ints) -> Floats:
        """Each entry's votes as a share of the voters, held back where these are few."""
        shares: Floats = self.votes / (self.voters[self.tokens.rows, fields[self.tokens.indices]] + 0.5)
        return shares


class Poll:
    def __init__(self, sheet: Sheet, group: Ints, experts_only: bool = False) -> None:
        """`group` numbers each part's group."""
        claims, tokens = sheet.claims, sheet.tokens
        voting: Mask = tokens.field[claims.token] < len(tokens.judged)
        if experts_only:
            voting &= claims.expert
        part, token = claims.part[voting], claims.token[voting]
        groups, self.group = np.unique(group, return_inverse=True)
        keys, self.own_places = np.unique(self.group[part] * len(tokens) + token, return_inverse=True)
        owners, held = np.divmod(keys, max(len(tokens), 1))
        self.held = Ragged(offsets(np.bincount(owners, minlength=len(groups))), held)
        self.own = Ragged(offsets(np.bincount(part, minlength=len(group))), token)
        # In binary fractions, so that taking a part's own vote back out leaves no trace of it.
        self.own_votes = np.ceil(np.sqrt(sheet.share[voting]) * VOTE_STEPS) / VOTE_STEPS
        self.votes = totals(self.own_places, self.own_votes, len(keys))
        self.parts = np.bincount(self.own_places, minlength=len(keys))
        self.own_fields = np.zeros((len(group), len(tokens.judged)), np.float32)
        self.own_fields[part, tokens.field[token]] = 1
        self.voters = np.stack([totals(self.group, has, len(groups)) for has in self.own_fields.T], axis=1)

    def others(self, parts: Ints) -> Tally:
        """What each part's group holds without that part."""
        groups = self.group[parts]
        askers, places = self.held.spread(groups)
        votes, holding = self.votes[places], self.parts[places]
        starts = offsets(np.bincount(askers, minlength=len(parts)))
        asker, own = self.own.spread(parts)
        mine = starts[asker] + self.own_places[own] - self.held.indptr[groups[asker]]
        votes[mine] -= self.own_votes[own]
        holding[mine] -= 1
        left = holding > 0
        tokens = Ragged(starts, self.held.indices[places]).where(left)
        return Tally(tokens, votes[left], holding[left], self.voters[groups] - self.own_fields[parts])
