"""Weighs every claim of a case, and finds the reason for each one in doubt."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from ...ragged import Floats, Ints, Mask
from .additive import design, odds_of
from .case import Case
from .evidence import Batch, Testimony, Witnesses
from .habits import Habits
from .model import Model
from .reasons import Reason, facts_of, objection
from .testimony import question

UNSUPPORTED_ODDS = 0.3
"""A doubt for which no source can give a count stays below these odds."""
WORTH_WORDING = 0.15


@dataclass(frozen=True)
class Weighed:
    batch: Batch
    testimonies: Mapping[str, Testimony]
    odds: Floats
    """That the claim is wrong."""
    terms: Mapping[str, Floats]
    """Each source's part in the log-odds of the likeliest kind of error."""

    def strongest_objections(self) -> Ints:
        """For each claim, the place in `testimonies` of the objecting source that weighs most, or -1."""
        terms = dict(self.terms)
        # The artist's albums of the same years only qualify what all of them say.
        terms["artist"], terms["era"] = terms["artist"] + terms["era"], np.full(len(self.batch), -np.inf)
        weights = np.array(
            [np.where(said.objects, terms[source], -np.inf) for source, said in self.testimonies.items()]
        )
        # The date is the reason of last resort.
        dated = ~np.isin(self.testimonies["tags"].facts["antecedent"], self.batch.knowledge.undated)
        weights[list(self.testimonies).index("tags"), dated] -= 1e3
        return np.where(np.isfinite(weights.max(axis=0)) & self.batch.known, weights.argmax(axis=0), -1)

    def objection(self, source: str, place: int) -> Reason:
        return objection(self.batch, place, source, facts_of(self.testimonies[source], place))

    def reason(self, source: str, place: int) -> Reason:
        """The source's objection, joined by the date's if that weighed more."""
        reason = self.objection(source, place)
        heavier = self.testimonies["tags"].objects[place] and self.terms["tags"][place] > self.terms[source][place]
        if heavier and (dated := self.objection("tags", place)).circumstantial:
            return reason._replace(text=f"{reason.text}, and {dated.text}")
        return reason


def weigh(case: Case, model: Model, wanted: Mask | None = None) -> Iterator[Weighed]:
    """`wanted` picks claims of the case's sheet."""
    for number, name in enumerate(case.tokens.judged):
        claims = case.sheet.claims_in(number)
        claims = claims if wanted is None else claims[wanted[claims]]
        if name not in model.weights or not len(claims):
            continue
        witnesses = Witnesses(case.around, model.knowledge, case.sheet, number)
        for batch, testimonies in question(witnesses, claims):
            layout, columns = design(testimonies)
            weights = model.weights[name][batch.fold]
            scores = weights @ columns
            parts = (layout.source == np.arange(len(layout.sources))[:, None]) * weights[:, None, :]
            terms = (parts @ columns)[scores.argmax(axis=0), :, np.arange(len(batch))].T
            odds = odds_of(scores).sum(axis=0)
            objected = batch.known & np.any(
                [said.objects for source, said in testimonies.items() if source != "era"], axis=0
            )
            odds = np.where(objected, odds, odds * UNSUPPORTED_ODDS / (odds + UNSUPPORTED_ODDS))
            named = dict(zip(layout.sources, terms, strict=True))
            yield Weighed(batch, testimonies, odds, named)


@dataclass
class Findings:
    """By claim of the case's sheet."""

    odds: Floats
    habits: Habits
    informed: Mask
    """Some source had something to go on."""
    overruled: Mask
    """The artist has expert albums, and this tag is near none of theirs."""
    lonely: Mask
    """It breaks a habit, and nothing else by the artist or on the release is like it."""
    reasons: dict[int, Reason] = field(default_factory=dict)
    expert_reasons: dict[int, Reason] = field(default_factory=dict)


def gather(case: Case, model: Model, wanted: Mask | None = None) -> Findings:
    size = len(case.sheet.claims)
    found = Findings(np.zeros(size), Habits(size), *np.zeros((3, size), bool))
    for weighed in weigh(case, model, wanted):
        batch, said = weighed.batch, weighed.testimonies
        claims, sources, strongest = batch.claims, list(said), weighed.strongest_objections()
        found.odds[claims] = weighed.odds
        agreeing = np.any([said[s].facts["agreeing"] > 0 for s in ("artist", "release", "colleagues")], axis=0)
        found.informed[claims] = (batch.known | agreeing) & np.any([source.speaks for source in said.values()], axis=0)
        overruled = said["experts"].speaks & ~said["experts"].facts["akin"] & batch.witnesses.genres
        found.overruled[claims] = overruled
        found.habits.note(claims, said)
        found.lonely[claims] = found.habits.broken(claims) & ~agreeing & ~said["artist"].facts["akin"]
        doubtful = (weighed.odds >= WORTH_WORDING) | found.lonely[claims]
        for place in np.flatnonzero(doubtful & (strongest >= 0)).tolist():
            found.reasons[int(claims[place])] = weighed.reason(sources[strongest[place]], place)
        for place in np.flatnonzero(overruled).tolist():
            found.expert_reasons[int(claims[place])] = weighed.objection("experts", place)
    return found
