"""`method: paper` on a catalog: every rule that the expert tracks give counts the same."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arrays import Ints, Ragged, distinct_rows
from ..catalog import Catalog
from ..errors import UserError
from ..judgement import STRONGEST_RULES, Doubt, Explanation, Flag, Judgement, Rule, Statement
from ..tags.encoding import Token, Tokens, labelled
from ..text import plural
from . import mining, scoring

if TYPE_CHECKING:
    from ..config import PaperSettings


class PaperMethod:
    def __init__(
        self, mined: mining.Rules, keys: list[Token], names: list[str], experts: int, gray: tuple[int, int]
    ) -> None:
        self.mined, self.keys, self.names, self.experts, self.gray = mined, keys, names, experts, gray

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
        mined = mining.mine(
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

        def verdicts(rules: mining.Rules) -> tuple[scoring.PaperScores, Ints]:
            scores = scoring.score(rules, tracks.indptr, tracks.indices)
            return scores, np.where(trusted, Flag.STA, scores.flags(self.gray)).astype(np.int8)

        scores, flags = verdicts(self.mined)
        field_flags = {}
        for field in tokens.judged:
            own = [token for token, (held_in, _) in enumerate(self.keys) if held_in == field] or [-1]
            field_flags[field] = verdicts(self.mined.concluding(own[0], own[-1] + 1))[1]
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

    def doubts(self, catalog: Catalog, tokens: Tokens, scores: scoring.PaperScores, flags: Ints) -> list[Doubt]:
        """The tag in doubt is the one that set off the strongest broken rule."""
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
            if broken[place] != scoring.NO_RULE:
                rule = self.mined[broken[place]]
                field, tag = self.keys[rule.antecedent[0]][0], self.names[rule.antecedent[0]]
                reason = f"{self.sentence(rule)}, but this is not"
            album, lowest = int(catalog.album[row]), int(scores.score[members].min())
            about = (album, int(catalog.album_ids[row]), catalog.album_names[album], catalog.ids[members].tolist())
            doubts.append(Doubt(*about, field, tag, Flag(flags[row]), lowest, reason))
        return sorted(doubts, key=Doubt.rank)

    def counts(self, rule: mining.MinedRule) -> tuple[int, int]:
        agreeing = round(rule.support * self.experts)
        return agreeing, round(agreeing / rule.confidence)

    def sentence(self, rule: mining.MinedRule) -> str:
        given, implied = (" and ".join(self.names[token] for token in side) for side in rule[:2])
        return "{:,} of the {:,} expert tracks tagged {} are also {}".format(*self.counts(rule), given, implied)

    def explain(self, catalog: Catalog, audio: object, rows: Ints) -> list[Explanation]:
        """One for each distinct set of tags on each album."""
        catalog = catalog.take(rows)
        tokens = Tokens.of(catalog)
        tracks, found = self.tracks(tokens), []
        for row in distinct_rows(catalog.album, *(tags.codes for tags in tokens.tags.values()))[0].tolist():
            satisfied, broken = scoring.explain(self.mined, tracks[row].tolist())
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

    def readable(self, rule: mining.MinedRule) -> Rule:
        given, implied = (tuple(labelled(self.keys[token], self.names[token]) for token in side) for side in rule[:2])
        agreeing, holding = self.counts(rule)
        return Rule(given, implied, rule.support, rule.confidence, rule.lift, holding, agreeing)

    def pack(self) -> tuple[dict[str, Any], dict[str, Any]]:
        return {"keys": self.keys, "names": self.names, "experts": self.experts, "gray": self.gray}, self.mined.arrays()

    @classmethod
    def unpack(cls, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> PaperMethod:
        keys = list(map(tuple, header["keys"]))
        return cls(mining.Rules.from_arrays(arrays), keys, header["names"], header["experts"], tuple(header["gray"]))
