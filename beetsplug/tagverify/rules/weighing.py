"""Weighs every claim of a case, and finds the reason for each one in doubt."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from ..ragged import Floats, Ints, Mask
from .additive import design, odds_of
from .case import Case
from .evidence import Testimony, Witnesses
from .model import Model
from .reasons import Reason, facts_of, objection

UNSUPPORTED_ODDS = 0.3
"""A doubt for which no source can give a count stays below these odds."""
WORTH_WORDING = 0.08
UNANIMOUS = 3


@dataclass(frozen=True)
class Weighed:
    """A batch of one field's claims."""

    witnesses: Witnesses
    fold: int
    claims: Ints
    testimonies: Mapping[str, Testimony]
    odds: Floats
    """That the claim is wrong."""
    terms: Mapping[str, Floats]
    """Each source's part in the log-odds of the likeliest kind of error."""
    known: Mask

    def strongest_objections(self) -> Ints:
        """For each claim, the place in `testimonies` of the objecting source that weighs most, or -1."""
        terms = dict(self.terms)
        # The artist's albums of the same years only qualify what all of them say.
        terms["artist"], terms["era"] = terms["artist"] + terms["era"], np.full(len(self.claims), -np.inf)
        weights = np.array(
            [np.where(said.objects, terms[source], -np.inf) for source, said in self.testimonies.items()]
        )
        return np.where(np.isfinite(weights.max(axis=0)) & self.known, weights.argmax(axis=0), -1)

    def objection(self, source: str, place: int) -> Reason:
        token = int(self.witnesses.sheet.claims.token[self.claims[place]])
        return objection(self.witnesses, source, facts_of(self.testimonies[source], place), token)


def weigh(case: Case, model: Model, wanted: Mask | None = None) -> Iterator[Weighed]:
    """`wanted` picks claims of the case's sheet."""
    for number, name in enumerate(case.tokens.judged):
        claims = case.sheet.claims_in(number)
        claims = claims if wanted is None else claims[wanted[claims]]
        if name not in model.weights or not len(claims):
            continue
        witnesses = Witnesses(case.around, model.knowledge, case.sheet, number)
        for fold, places, testimonies in witnesses.question(claims):
            layout, columns = design(testimonies)
            weights = model.weights[name][fold]
            scores = weights @ columns
            parts = (layout.source == np.arange(len(layout.sources))[:, None]) * weights[:, None, :]
            terms = (parts @ columns)[scores.argmax(axis=0), :, np.arange(len(places))].T
            known, odds = witnesses.is_known(claims[places]), odds_of(scores).sum(axis=0)
            objected = known & np.any(
                [said.objects for source, said in testimonies.items() if source != "era"], axis=0
            )
            odds = np.where(objected, odds, odds * UNSUPPORTED_ODDS / (odds + UNSUPPORTED_ODDS))
            named = dict(zip(layout.sources, terms, strict=True))
            yield Weighed(witnesses, fold, claims[places], testimonies, odds, named, known)


@dataclass
class Findings:
    """By claim of the case's sheet."""

    odds: Floats
    informed: Mask
    """Some source had something to go on."""
    overruled: Mask
    """The artist has expert albums, and this tag is near none of theirs."""
    loyal: Floats
    """Where several other albums of the artist all have one tag: 1 if the claim is that tag, 0 if not. Else NaN."""
    outvoted: Mask
    """The reason is that all the artist's other albums, or all this album's other tracks, have one other tag."""
    reasons: dict[int, Reason] = field(default_factory=dict)
    expert_reasons: dict[int, Reason] = field(default_factory=dict)


def gather(case: Case, model: Model, wanted: Mask | None = None) -> Findings:
    size = len(case.sheet.claims)
    found = Findings(
        np.zeros(size),
        np.zeros(size, bool),
        np.zeros(size, bool),
        np.full(size, np.nan),
        np.zeros(size, bool),
    )
    for batch in weigh(case, model, wanted):
        claims, said = batch.claims, batch.testimonies
        found.odds[claims] = batch.odds
        agreeing = np.any(
            [said[source].facts["agreeing"] > 0 for source in ("artist", "release", "colleagues")], axis=0
        )
        found.informed[claims] = (batch.known | agreeing) & np.any(
            [source.speaks for source in said.values()], axis=0
        )
        experts, artist, album = (said[source].facts for source in ("experts", "artist", "album"))
        found.overruled[claims] = overruled = (
            said["experts"].speaks & ~experts["akin"] & batch.witnesses.genres
        )
        sole = said["album"].features["company"] == 0
        for_it, against = (
            sole & (artist["voters"] >= UNANIMOUS) & (artist[n] == artist["voters"])
            for n in ("agreeing", "rival_parts")
        )
        found.loyal[claims] = np.where(for_it | against, for_it, np.nan)
        sources, strongest = list(said), batch.strongest_objections()
        stray = (
            sole
            & (album["rival_parts"] >= UNANIMOUS)
            & (album["agreeing"] == 1)
            & (album["rival_parts"] + 1 == album["voters"])
        )
        by_artist = np.isin(strongest, [sources.index("artist"), sources.index("experts")])
        found.outvoted[claims] = (against & by_artist & ~said["album"].speaks) | (
            stray & (strongest == sources.index("album"))
        )
        for place in np.flatnonzero((batch.odds >= WORTH_WORDING) & (strongest >= 0)).tolist():
            found.reasons[int(claims[place])] = batch.objection(sources[strongest[place]], place)
        for place in np.flatnonzero(overruled).tolist():
            found.expert_reasons[int(claims[place])] = batch.objection("experts", place)
    return found
