"""Scores the tags that are on tracks, applies the fixed rules, and words the evidence."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np

from ..judgement import Flag, Statement
from ..ragged import Floats, Mask
from .assignments import Assignments
from .faults import Fault
from .features import by_decision
from .model import OUTLIER_ODDS, FieldModel, saturated
from .sources import Sources
from .statistics import FEWEST_ALBUMS

UNSUPPORTED_ODDS = 0.15
"""A doubt for which no source has a fact stays below these odds, and so is not shown."""
FAULT_ODDS = {Flag.PTA: 1e6, Flag.GTA: 1.0}
SOME_ARTISTS = 0.3
"""A source objects to a compilation's tag if it does for this share of the artists."""
CONFIRMED_ODDS = 0.05
"""A tag is `sta` only below these odds."""


class Scores:
    """Each array has one entry for each decision of some assignments."""

    def __init__(self, sources: Sources, model: FieldModel, asked: Assignments, faults: Mapping[int, Fault]) -> None:
        self.sources, self.asked, self.faults = sources, asked, faults
        self.evidence = evidence = sources.evidence(asked)
        table, context = sources.table, sources.context
        self.tag, folds = asked.tag[asked.leaders], table.credits.fold[asked.credit[asked.leaders]]
        odds, self.terms = model.predict(asked, evidence, folds)

        # A value that is rare here and unknown elsewhere is never wrong, and neither is an occasion.
        similarity = context.similarity
        familiar = similarity.is_style[folds, self.tag] | (context.other_owners[folds, self.tag] >= FEWEST_ALBUMS - 1)
        doubtable = familiar & ~similarity.occasion[self.tag]
        self.objects = {
            name: doubtable & (by_decision(asked, said.objects) >= SOME_ARTISTS) for name, said in evidence.items()
        }
        # Where a reference supports the genre, the rest of the library shows at most that it is worded otherwise.
        known = by_decision(asked, evidence["known"].supports) >= 0.5 if "known" in evidence else False
        for name in self.objects.keys() - {"experts", "sound"}:
            self.objects[name] &= ~np.array(known)
        self.supports = {name: by_decision(asked, said.supports) >= 0.5 for name, said in evidence.items()}
        self.objected = self.any_of({name: mask for name, mask in self.objects.items() if sources.by_name[name].title})
        self.model_odds = odds = np.where(self.objected, odds, saturated(odds, UNSUPPORTED_ODDS))
        for name, said in evidence.items():
            if said.outlier is not None:
                outlier = self.objects[name] & (by_decision(asked, said.outlier) >= 0.5)
                raised = np.where(outlier, odds.clip(model.outlier_odds.get(name, OUTLIER_ODDS)), odds)
                term = self.terms.get(name, 0 * odds)
                self.terms[name], odds = np.where(raised > odds, term.clip(0) + np.log(raised / odds), term), raised
        self.faultless_odds = odds
        floors = np.zeros(len(table))
        floors[list(faults)] = [FAULT_ODDS[fault.flag] for fault in faults.values()]
        self.odds: Floats = np.maximum(odds, floors[self.tag])
        self.faulty: Mask = floors[self.tag] > 0
        confirming = {name: mask for name, mask in self.supports.items() if sources.by_name[name].title}
        self.confirmed: Mask = self.any_of(confirming) & (self.odds < CONFIRMED_ODDS)

    def any_of(self, masks: Mapping[str, Mask]) -> Mask:
        found: Mask = np.any([np.zeros(len(self.tag), bool), *masks.values()], axis=0)
        return found

    def sentence(self, source: str, decision: int, against: bool) -> str:
        """For a compilation, about the first artist of whom it is true."""
        said, asked, table = self.evidence[source], self.asked, self.sources.table
        start = asked.leaders[decision]
        stop = asked.leaders[decision + 1] if decision + 1 < len(asked.leaders) else len(asked)
        rows = start + np.flatnonzero((said.objects if against else said.supports)[start:stop])
        text = said.describe(rows[0], against)
        if stop - start == 1 or not self.sources.by_name[source].by_artist:
            return text
        name = table.catalog.artists[table.credits.artist[asked.credit[rows[0]]]].name
        others = f", and likewise for {len(rows) - 1:,} of the album's other artists" if len(rows) > 1 else ""
        return text.replace("this artist's", f"{name}'s") + others

    def reason(self, decision: int) -> str:
        """The fault in the value, else the objection that weighs most, and then the tag's record if that objects too."""
        if fault := self.faults.get(int(self.tag[decision])):
            return fault.reason
        weights = {name: self.terms[name][decision] for name, mask in self.objects.items() if mask[decision]}
        main = max((name for name in weights if self.sources.by_name[name].title), key=weights.__getitem__)
        return ", and ".join(
            self.sentence(name, decision, True) for name in (main, "record") if name == main or weights.get(name, 0) > 0
        )

    def statements(self, decision: int) -> list[Statement]:
        """Weights that add up to the log-odds that the tag is right. The first is the rest, which no fact bears out."""
        said = sorted(self.facts(decision))
        rest = -np.log(self.odds[decision]) - sum(weight for weight, _ in said)
        return [Statement(rest, "before this evidence" if said else "nothing to go on"), *said]

    def facts(self, decision: int) -> Iterator[Statement]:
        if fault := self.faults.get(int(self.tag[decision])):
            yield Statement(min(np.log(self.faultless_odds[decision] / self.odds[decision]), -0.1), fault.reason)
        for name, terms in self.terms.items():
            if (
                name in self.evidence
                and (self.objects if terms[decision] > 0 else self.supports)[name][decision]
                and terms[decision]
            ):
                yield Statement(-float(terms[decision]), self.sentence(name, decision, terms[decision] > 0))
