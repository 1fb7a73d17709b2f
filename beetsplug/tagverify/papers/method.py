"""`method: paper`, from "Verifying Tag Annotations through Association Analysis" (ISMIR 2013).

A track gains 1 for each rule A -> B that it satisfies. It loses 1 for each rule whose A it holds and whose
B it lacks, unless it satisfies another rule with the same A.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ..arrays import Ints, Mask, Ragged, batches, distinct_rows
from ..catalog import Catalog
from ..config import PaperSettings
from ..errors import UserError
from ..judgement import STRONGEST_RULES, Doubt, Explanation, Flag, Judgement, Rule, Statement
from ..tags.encoding import Token, Tokens, labelled
from ..text import plural
from .mining import PAD, MinedRule, Rules, mine

NO_RULE = -1
TRACKS_AT_ONCE = 512
BATCH_ENTRIES = 5_000_000
"""With very many rules, fewer tracks are scored at once, so that no table has more entries than this."""


class PaperScores(NamedTuple):
    """One entry a track."""

    score: Ints
    applied: Mask  # whether the track holds any rule's antecedent
    strongest_broken: Ints  # the row of the strongest rule that cost it a point, or NO_RULE

    def flags(self, gray_range: tuple[float, float]) -> Ints:
        """Each track's `Flag`. The paper's classes overlap, so they are tried as ZTA, GTA, STA, then PTA."""
        low, high = gray_range
        fits = [~self.applied, (low <= self.score) & (self.score <= high), self.score > 0]
        return np.select(fits, [Flag.ZTA, Flag.GTA, Flag.STA], Flag.PTA).astype(np.int8)


def score(rules: Rules, tracks: Ragged) -> PaperScores:
    """A track's tags may be unsorted, repeated, or unknown to the rules (-1 too)."""
    tracks, kinds = distinct_tracks(rules, tracks)
    scores, applied, broken = np.zeros((3, len(tracks)), np.int64)
    strongest, antecedent = number_sets(rules.antecedents)
    first, consequent = number_sets(rules.consequents)
    antecedents, consequents = rules.antecedents[strongest].T, rules.consequents[first].T
    # By antecedent: how many rules it has, and its strongest rule's place from the end, which leaves 0 for no rule.
    rule_counts = np.bincount(antecedent).astype(np.int32)
    strength = (len(rules) - strongest[:, None]).astype(np.int32)
    ones = np.ones(len(rules), np.min_scalar_type(rule_counts.max(initial=0)))  # a narrow type adds up quickest
    leads_to = csr_array((ones, (antecedent, consequent)), (len(strongest), len(first)))
    width = max(antecedents.max(initial=0), consequents.max(initial=0)) + 2
    for batch in batches(np.arange(len(tracks)), min(TRACKS_AT_ONCE, BATCH_ENTRIES // max(width, *leads_to.shape) + 1)):
        # Tags by tracks. Every track holds the padding, which is the last tag.
        part, holds = tracks.take(batch), np.zeros((width, len(batch)), bool)
        holds[part.indices, part.rows] = holds[PAD] = True
        # Antecedents by tracks, eight to a byte. Those that no track of the batch holds are then left out.
        bits = np.bitwise_and.reduce(np.packbits(holds, axis=1).take(antecedents, axis=0))
        live = np.flatnonzero(bits.any(axis=1))
        applies = np.unpackbits(bits[live], axis=1, count=len(batch)).view(bool)
        hits = leads_to[live] @ holds[consequents].all(axis=0) * applies
        missed = applies & (hits == 0)
        scores[batch] = hits.sum(axis=0, dtype=np.int32) - np.einsum("a,at->t", rule_counts[live], missed)
        applied[batch] = applies.any(axis=0)
        broken[batch] = (missed * strength[live]).max(axis=0, initial=0)
    return PaperScores(scores[kinds], applied[kinds] > 0, np.where(broken, len(rules) - broken, NO_RULE)[kinds])


def number_sets(sets: Ints) -> tuple[Ints, Ints]:
    """The first row of each distinct set of tags, and each row's number among those sets."""
    return distinct_rows(*(sets - PAD).T)


def distinct_tracks(rules: Rules, tracks: Ragged) -> tuple[Ragged, Ints]:
    """The tracks' different sets of tags, counting only tags in `rules`, and which set each track has."""
    tags = tracks.indices
    kept = (np.isin(tags, rules.antecedents) | np.isin(tags, rules.consequents)) & (tags != PAD)
    tracks = Ragged.of_sets(tracks.rows[kept], tags[kept], len(tracks))
    kinds, rows, sizes = np.zeros(len(tracks), np.int64), np.arange(len(tracks)), tracks.sizes
    # After each round, two tracks have the same number if their tags are the same up to this place.
    for place in range(sizes.max(initial=0)):
        rows = rows[sizes[rows] > place]
        prefixes = kinds[rows] * (tags.max() + 1) + tracks.indices[tracks.indptr[rows] + place]
        kinds[rows] = kinds.max() + 1 + np.unique(prefixes, return_inverse=True)[1]
    # One track for each number that is in use.
    examples = np.full(kinds.max(initial=0) + 1, -1)
    examples[kinds] = np.arange(len(tracks))
    return tracks.take(examples[examples >= 0]), (np.cumsum(examples >= 0) - 1)[kinds]


def rules_met(rules: Rules, tags: Iterable[int]) -> tuple[Rules, Rules]:
    """The rules that gain one track a point, and those that lose it one, each strongest first."""
    held = [PAD, *tags]
    applying = rules.where(np.all(np.isin(rules.antecedents, held), axis=1))
    satisfied = np.all(np.isin(applying.consequents, held), axis=1)
    _, antecedents = number_sets(applying.antecedents)
    return applying.where(satisfied), applying.where(~np.isin(antecedents, antecedents[satisfied]))


@dataclass(frozen=True)
class PaperMethod:
    """The rules that the expert tracks give, over the tags that `keys` and `names` number."""

    mined: Rules
    keys: list[Token]
    names: list[str]
    experts: int
    gray: tuple[int, int]

    @classmethod
    def learn(cls, catalog: Catalog, settings: PaperSettings) -> PaperMethod:
        tokens = Tokens.of(catalog)
        predicted = np.stack(list(catalog.predicted.values()), axis=1)
        real = tokens.tracks.where(~predicted[tokens.tracks.rows, tokens.field[tokens.tracks.indices]])
        rows = np.flatnonzero(catalog.expert & (real.sizes > 0))
        if not len(rows):
            raise UserError(
                "the paper's method learns from expert tracks, and no tagged track is one. Mark some with"
                " `beet tagexpert QUERY`, set tagverify.expert_query, or use `method: weighted`, which needs none."
            )
        transactions = real.take(rows)
        mined = mine(
            transactions.matrix(len(tokens)), settings.min_support, settings.min_confidence, settings.max_length
        )
        if not len(mined):
            advice = (
                f"Lower paper.min_support ({settings.min_support:g})"
                f" or paper.min_confidence ({settings.min_confidence:g})"
                if transactions.sizes.max() > 1
                else "A rule needs two tags on one track: add moods or list more tagverify.fields"
            )
            raise UserError(f"{plural(len(rows), 'expert track')} gave no rule. {advice}, or use `method: weighted`.")
        return cls(mined, tokens.keys, tokens.names, len(rows), settings.gray_range)

    def tracks(self, tokens: Tokens) -> Ragged:
        """Each track's tags, in the rules' numbering."""
        return Ragged(tokens.tracks.indptr, tokens.places_in(self.keys)[tokens.tracks.indices])

    def judge(
        self, catalog: Catalog, audio: object = None, rows: Ints | None = None, trust_experts: bool = True
    ) -> Judgement:
        catalog = catalog if rows is None else catalog.take(rows)
        tokens = Tokens.of(catalog)
        tracks = self.tracks(tokens)
        trusted = (catalog.kept | (catalog.expert & trust_experts)) & (tracks.sizes > 0)

        def flags_of(scores: PaperScores) -> Ints:
            return np.where(trusted, Flag.STA, scores.flags(self.gray)).astype(np.int8)

        scores, field_flags = score(self.mined, tracks), {}
        flags = flags_of(scores)
        for field in tokens.judged:
            own = [token for token, (held_in, _) in enumerate(self.keys) if held_in == field]
            field_flags[field] = flags_of(score(self.mined.concluding(own), tracks))
        return Judgement(
            method="paper",
            ids=catalog.ids,
            albums=catalog.album,
            album_ids=catalog.album_ids,
            flags=flags,
            scores=scores.score,
            tagged=tokens.tracks.sizes > 0,
            field_flags=field_flags,
            doubts=self.doubts(catalog, tokens, scores, flags),
            basis=f"Mined {plural(len(self.mined), 'rule')} from {plural(self.experts, 'expert track')}.",
            rules=self.rules(catalog, most=STRONGEST_RULES),
        )

    def doubts(self, catalog: Catalog, tokens: Tokens, scores: PaperScores, flags: Ints) -> list[Doubt]:
        """The tag in doubt is the one in the antecedent of the strongest broken rule."""
        rows = np.flatnonzero(flags >= Flag.GTA)
        broken, first_tag = scores.strongest_broken[rows], tokens.tracks.indices[tokens.tracks.indptr[rows]]
        first, group = distinct_rows(
            catalog.album[rows], flags[rows], np.where(broken < 0, first_tag, len(tokens) + broken)
        )
        groups, doubts = Ragged.grouped(group, rows, len(first)), []
        for number, place in enumerate(first.tolist()):
            members, row = groups[number], rows[place]
            field, tag = tokens.keys[first_tag[place]][0], tokens.names[first_tag[place]]
            reason = "satisfies too few of the experts' rules"
            if broken[place] != NO_RULE:
                rule = self.mined[broken[place]]
                field, tag = self.keys[rule.antecedent[0]][0], self.names[rule.antecedent[0]]
                reason = f"{self.sentence(rule)}, but this is not"
            album, lowest = int(catalog.album[row]), int(scores.score[members].min())
            about = (album, int(catalog.album_ids[row]), catalog.album_names[album], catalog.ids[members].tolist())
            doubts.append(Doubt(*about, field, tag, Flag(flags[row]), lowest, reason))
        return sorted(doubts, key=Doubt.rank)

    def counts(self, rule: MinedRule) -> tuple[int, int]:
        """The expert tracks that hold both sides, and those that hold the antecedent."""
        agreeing = round(rule.support * self.experts)
        return agreeing, round(agreeing / rule.confidence)

    def sentence(self, rule: MinedRule) -> str:
        given, implied = (" and ".join(self.names[token] for token in side) for side in rule[:2])
        return "{:,} of the {:,} expert tracks tagged {} are also {}".format(*self.counts(rule), given, implied)

    def explain(self, catalog: Catalog, audio: object, rows: Ints) -> list[Explanation]:
        """One for each distinct set of tags on each album."""
        catalog = catalog.take(rows)
        tokens = Tokens.of(catalog)
        tracks, found = self.tracks(tokens), []
        for row in distinct_rows(catalog.album, *(tags.codes for tags in tokens.tags.values()))[0].tolist():
            satisfied, broken = rules_met(self.mined, tracks[row].tolist())
            said = [
                Statement(point, self.sentence(rule))
                for point, rules in ((-1, broken), (1, satisfied))
                for rule in rules
            ]
            album, tags = (int(catalog.album[row]), "; ".join(tokens.names[token] for token in tokens.tracks[row]))
            if tags:
                found.append(Explanation(album, catalog.album_names[album], tags, len(satisfied) - len(broken), said))
        return found

    def rules(self, catalog: Catalog, about: Collection[str] | None = None, most: int | None = None) -> list[Rule]:
        mined = self.mined
        if about is not None:
            named = [token for token, (_, key) in enumerate(self.keys) if key in about]
            mined = mined.where(np.any(np.isin(np.hstack([mined.antecedents, mined.consequents]), named), axis=1))
        return list(map(self.readable, islice(mined, most)))

    def readable(self, rule: MinedRule) -> Rule:
        given, implied = (tuple(labelled(self.keys[token], self.names[token]) for token in side) for side in rule[:2])
        agreeing, holding = self.counts(rule)
        return Rule(given, implied, rule.support, rule.confidence, rule.lift, holding, agreeing)
