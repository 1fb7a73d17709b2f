"""From weighed claims to each track's verdict, and to the list of doubts."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ...ragged import Floats, Ints, Ragged, find, largest, totals
from ...tags import GENRES
from ...tags.kinship import OCCASIONS
from ..verdicts import Doubt, Flag, Judgement
from .case import Case
from .reasons import Reason
from .weighing import Findings

PROBLEMATIC_FROM, GRAY_FROM = 0.6, 0.3
"""The probability of being wrong at which a tag is `pta`, and `gta`."""
JUNK_ODDS, TYPO_ODDS, OVERRULED_ODDS = 1e6, 1.0, 0.05


class Charge(NamedTuple):
    flag: Flag
    reason: Reason
    sure: bool = False


def flag_of(odds: Floats) -> Ints:
    wrong = odds / (1 + odds)
    return np.select([wrong >= PROBLEMATIC_FROM, wrong >= GRAY_FROM], [Flag.PTA, Flag.GTA], Flag.STA)


class Sentencing:
    """Works on the claims of `case.everything`, which unlike the weighed ones include junk."""

    def __init__(self, case: Case, findings: Findings, typos: Mapping[int, str], trust_experts: bool = True) -> None:
        """`typos` holds what was meant, by token. Without `trust_experts`, they are judged like the rest."""
        self.case, self.findings, self.typos = case, findings, typos
        self.sheet = sheet = case.everything
        self.claims, width = sheet.claims, len(case.tokens)
        weighed = case.sheet.claims
        self.place, found = find(weighed.part * width + weighed.token, self.claims.part * width + self.claims.token)
        self.place[~found] = -1
        self.field = case.tokens.field[self.claims.token]
        self.judged = self.field < len(case.tokens.judged)
        self.junk, self.typo = ~found & self.judged, np.isin(self.claims.token, list(typos))
        self.kept = np.zeros(len(sheet.part), bool)
        self.kept[case.unit] = case.catalog.kept
        self.vouched = self.claims.expert & trust_experts
        self.odds = np.maximum(self.found(findings.odds), self.typo * TYPO_ODDS) * ~self.vouched
        self.odds[self.junk] = JUNK_ODDS
        self.overruled = self.far_from_experts()
        self.odds[self.overruled] = self.odds[self.overruled].clip(OVERRULED_ODDS)

    def found(self, values: Floats) -> Floats:
        """A finding by claim. Zero for junk."""
        return np.append(values, values.dtype.type(0))[self.place]

    def judgement(self, basis: str) -> Judgement:
        case, sheet, entries = self.case, self.sheet, self.claims.of_entry
        units, fields = sheet.held.rows, len(case.tokens.judged)
        unit_odds = totals(units, self.odds[entries] * ~self.kept[units], len(sheet.part))
        tagged = sheet.unit_tags[:, :fields].any(axis=1)
        scores = np.where(tagged, 1 / (1 + unit_odds), np.nan).round(4)
        charges = self.charges(unit_odds)

        flags = np.where(self.found(self.findings.informed) | self.vouched, Flag.STA, Flag.ZTA)
        flags[list(charges)] = [charge.flag for charge in charges.values()]
        by_field = np.zeros((len(case.tokens.tags), len(sheet.part)), np.int8)
        np.maximum.at(
            by_field, (self.field[entries], units), np.where(self.kept[units], Flag.STA, flags[entries]).astype(np.int8)
        )
        return Judgement(
            method="weighted",
            ids=case.catalog.ids,
            albums=case.catalog.album,
            album_ids=case.catalog.album_ids,
            flags=by_field[:fields].max(axis=0)[case.unit],
            scores=scores[case.unit],
            field_flags={name: by_field[field][case.unit] for field, name in enumerate(case.tokens.judged)},
            doubts=self.doubts(charges, scores),
            basis=basis,
        )

    def charges(self, unit_odds: Floats) -> dict[int, Charge]:
        findings, entries, units = self.findings, self.claims.of_entry, self.sheet.held.rows
        worded = np.isin(self.place, list(findings.reasons)) & ~self.vouched
        # A track's doubts add up, and its most doubtful tag answers for them.
        _, leading = largest(units, (self.odds * worded)[entries], len(unit_odds))
        odds = self.odds * worded
        answering = (leading >= 0) & (unit_odds < JUNK_ODDS)
        np.maximum.at(odds, entries[leading[answering]], unit_odds[answering])
        flags, sure = flag_of(odds), findings.habits.sure_tags(findings.odds)
        # Where such breaks are common the model takes them for the library's way, but each is still worth a look.
        flags[(flags < Flag.GTA) & worded & self.found(findings.lonely)] = Flag.GTA
        charges = {
            claim: Charge(Flag.GTA, findings.expert_reasons[self.place[claim]]) for claim in self.overruled.tolist()
        }
        for claim in np.flatnonzero(flags >= Flag.GTA).tolist():
            reason, habit = findings.reasons[self.place[claim]], int(sure[self.place[claim]])
            flag, (field, key) = Flag(flags[claim]), self.case.tokens.keys[self.claims.token[claim]]
            if reason.circumstantial and flag is Flag.GTA:
                continue
            if reason.circumstantial or (field == GENRES and key in OCCASIONS):
                charges[claim] = Charge(Flag.GTA, reason)
            else:
                restores = habit >= 0 and self.case.tokens.names[habit] == reason.replacement
                charges[claim] = Charge(flag, reason, sure=restores)
        for claim in np.flatnonzero(self.typo & ~self.vouched).tolist():
            meant = self.typos[self.claims.token[claim]]
            charges[claim] = Charge(Flag(max(flags[claim], Flag.GTA)), Reason(f"looks like a typo for {meant}", meant))
        junk = np.flatnonzero(self.junk)
        for claim, usual in zip(junk.tolist(), self.usual_tags(junk), strict=True):
            charges[claim] = Charge(Flag.PTA, Reason(self.case.junk[self.claims.token[claim]], usual))
        return charges

    def far_from_experts(self) -> Ints:
        """The claims of each album whose genres are all far from those on its artist's expert albums."""
        far, part = self.found(self.findings.overruled) & ~self.vouched, self.claims.part
        fields = np.unique(self.field[far])
        near = totals(part, np.isin(self.field, fields) & ~far & ~self.junk, len(self.sheet.parts)) > 0
        return np.flatnonzero(far & ~near[part])

    def usual_tags(self, claims: Ints) -> list[str]:
        """For each claim, the tag that most of the artist's other albums have in its field, if any."""
        tally, tokens = self.case.around.artists.others(self.claims.part[claims]), self.case.tokens
        askers, field = tally.tokens.rows, self.field[claims]
        most = (tokens.field[tally.tokens.indices] == field[askers]) & (
            2 * tally.parts > tally.voters[askers, field[askers]]
        )
        _, best = largest(askers, tally.parts * most, len(claims))
        return [tokens.names[tally.tokens.indices[place]] if place >= 0 else "" for place in best.tolist()]

    def doubts(self, charges: Mapping[int, Charge], scores: Floats) -> list[Doubt]:
        """A compilation's artists who share a tag and a charge make one doubt."""
        catalog, tokens = self.case.catalog, self.case.tokens
        tracks = Ragged.grouped(self.case.unit, np.arange(len(catalog)), len(self.sheet.part))
        charged = np.array(list(charges), np.int64)
        owners, places = self.sheet.holders.spread(charged)
        units = self.sheet.holders.indices[places]
        owners, units = owners[~self.kept[units]], units[~self.kept[units]]
        holder, places = tracks.spread(units)
        rows: dict[tuple[int, int, Charge], list[int]] = {}
        albums, held = (self.sheet.parts.album[self.claims.part[charged]].tolist(), self.claims.token[charged].tolist())
        keys = list(zip(albums, held, charges.values(), strict=True))
        for owner, row in zip(owners[holder].tolist(), tracks.indices[places].tolist(), strict=True):
            rows.setdefault(keys[owner], []).append(row)
        ids, album_ids, track_scores = (
            catalog.ids.tolist(),
            catalog.album_ids.tolist(),
            scores[self.case.unit].tolist(),
        )
        doubts = [
            Doubt(
                album=album,
                album_id=album_ids[found[0]],
                name=catalog.album_names[album],
                ids=sorted(ids[row] for row in found),
                field=tokens.keys[token][0],
                tag=tokens.names[token],
                flag=charge.flag,
                score=min(track_scores[row] for row in found),
                reason=charge.reason.text,
                replacement=charge.reason.replacement,
                sure=charge.sure,
                in_value=bool(self.case.junk[token]) or token in self.typos,
            )
            for (album, token, charge), found in rows.items()
        ]
        return sorted(doubts, key=Doubt.rank)
