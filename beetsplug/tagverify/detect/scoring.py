"""Scores the tags on tracks by the model, fixed rules and faults in the values, and words the evidence."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Mask, any_of
from ..judgement import Statement
from ..knowledge.artists import ARTICLE
from ..knowledge.genres import known_genres
from ..tags import GENRES
from ..tags.junk import Typos, listed_genres, repaired
from ..tags.values import compound_parts
from ..text import fold
from .assignments import Assignments
from .context import Statistics
from .model import FieldModel, saturated
from .sources import Sources
from .table import TagTable

JUNK_ODDS, NON_GENRE_ODDS, TYPO_ODDS = 1e6, 1.0, 0.35

UNSUPPORTED_ODDS = 0.15
"""A doubt for which no source has a fact stays below these odds, and so is not shown."""
NAMESAKE_ODDS = 1.0
NARROW = np.log(20)
"""A genre with fewer subgenres is narrow."""
SOME_ARTISTS = 0.3
"""A source objects to a compilation's tag if it does for this share of the artists."""
CONFIRMED_ODDS = 0.05
"""A tag that one source supports and another objects to is `sta` only below these odds."""
SECOND_OPINION = 5.0
"""The factor on an outlier's least odds where another source has called it one too."""


class Fault(NamedTuple):
    odds: float
    """That the tag is wrong."""
    reason: str
    correction: str = ""


class TypoFinder:
    """Finds one field's typos by how often the learned library has each spelling."""

    def __init__(self, statistics: Statistics, field: str) -> None:
        self.genres = field == GENRES
        self.albums: Counter[str] = Counter()
        self.spelling: dict[str, str] = {}
        for key, name, albums in zip(statistics.keys, statistics.names, statistics.albums.tolist(), strict=True):
            for piece in self.pieces(name) if key[0] == field and albums else ():
                self.albums[fold(piece)] += albums
                self.spelling.setdefault(fold(piece), piece)
        self.meant = cache(Typos(self.albums, self.genres).meant)

    def pieces(self, name: str) -> tuple[str, ...]:
        if not self.genres:
            return (name,)
        halves = tuple(name.split(" & "))
        return compound_parts(name) or (
            halves if all(fold(half) in known_genres().names for half in halves) else (name,)
        )

    def corrections(self, names: Iterable[str]) -> dict[str, str]:
        """Those of the names that hold a typo, each with what was probably meant."""
        found: dict[str, str] = {}
        for name in names:
            for piece in self.pieces(name):
                if key := self.meant(fold(piece)):
                    found[name] = found.get(name, name).replace(piece, self.spelling.get(key) or listed_genres()[key])
        return found


class FaultFinder:
    def __init__(self, statistics: Statistics) -> None:
        self.typo_finder = cache(partial(TypoFinder, statistics))

    def faults(self, table: TagTable) -> dict[int, Fault]:
        """By tag. Such a tag is doubted wherever it stands, and is never proposed."""
        found = {}
        for number, field in enumerate(table.judged):
            tags = {table.names[tag]: tag for tag in range(table.used) if table.field[tag] == number}
            typos = self.typo_finder(field).corrections(tags)
            for name, tag in tags.items():
                if table.junk[tag]:
                    found[tag] = Fault(JUNK_ODDS, table.junk[tag], repaired(name))
                elif table.non_genres[tag]:
                    found[tag] = Fault(NON_GENRE_ODDS, f"{table.non_genres[tag]}, not a genre")
                elif name in typos:
                    found[tag] = Fault(TYPO_ODDS, f"looks like a typo for {typos[name]}", typos[name])
        return found


class Scores:
    """Each array has one entry for each decision of some assignments. The dictionaries go by source."""

    def __init__(self, sources: Sources, model: FieldModel, asked: Assignments, faults: Mapping[int, Fault]) -> None:
        self.sources, self.asked, self.faults = sources, asked, faults
        self.tag = asked.tag[asked.first_rows]
        self.evidence = sources.evidence(asked)
        self.supports = {name: asked.mostly(said.supports) for name, said in self.evidence.items()}
        self.objects = self.objections()
        self.main_sources = [name for name in self.evidence if sources.by_name[name].title]
        self.objected = any_of((self.objects[name] for name in self.main_sources), len(self.tag))

        odds, self.terms = model.predict(asked, self.evidence)
        self.maybe_namesake = self.namesakes()
        odds = np.where(self.maybe_namesake, saturated(odds, NAMESAKE_ODDS), odds)
        self.model_odds = np.where(self.objected, odds, saturated(odds, UNSUPPORTED_ODDS))
        self.evidence_odds = self.with_outliers(self.model_odds, model)
        floors = np.zeros(len(sources.table))
        floors[list(faults)] = [fault.odds for fault in faults.values()]
        self.faulty: Mask = floors[self.tag] > 0
        self.odds: Floats = np.maximum(self.evidence_odds, floors[self.tag])
        supported = any_of((self.supports[name] for name in self.main_sources), len(self.tag))
        self.confirmed: Mask = supported & (~self.objected | (self.odds < CONFIRMED_ODDS))

    def objections(self) -> dict[str, Mask]:
        context = self.sources.context
        # An occasion is never wrong, and neither is a value that is rare here and unknown elsewhere.
        doubtable = (
            context.familiar[self.asked.fold[self.asked.first_rows], self.tag] & ~context.similarity.occasion[self.tag]
        )
        # Where a reference or the title supports a genre, the library shows at most that it is worded otherwise.
        unconfirmed = doubtable & ~self.supports["known"] & ~self.supports["title"]
        return {
            name: (self.asked.means(said.objects) >= SOME_ARTISTS)
            & (doubtable if name in ("experts", "sound") else unconfirmed)
            for name, said in self.evidence.items()
        }

    def namesakes(self) -> Mask:
        """A one-word name whose albums all have one narrow genre, which the library uses well, may be another act's."""
        context, credits = self.sources.context, self.asked.credit[self.asked.first_rows]
        table, agreeing = context.table, context.artists.agreeing(credits, self.tag)[0]
        artists = table.credits.artist[credits]
        unanimous = (agreeing > 0) & (agreeing >= context.artists.voters[artists, self.asked.field] - 1)
        is_narrow = context.similarity.breadth[self.tag] < NARROW
        found: Mask = self.objects["known"] & ~self.objects["reliability"] & unanimous & is_narrow
        for decision in np.flatnonzero(found).tolist():
            known, name = table.known[credits[decision]], table.catalog.artists[artists[decision]].name
            found[decision] = bool(known and not known.by_id) and " " not in ARTICLE.sub("", name)
        return found

    def with_outliers(self, odds: Floats, model: FieldModel) -> Floats:
        """Raises the odds of outliers, and adds the rise to the term of the source that found them."""
        before = np.zeros(len(odds), bool)
        for name, said in self.evidence.items():
            if said.outlier.any():
                outlier = self.objects[name] & self.asked.mostly(said.outlier)
                least = self.sources.by_name[name].outlier_odds * model.outlier_trust.get(name, 1)
                raised = np.where(outlier, odds.clip(least * np.where(before, SECOND_OPINION, 1)), odds)
                before |= outlier
                term = self.terms.get(name, 0 * odds)
                self.terms[name], odds = np.where(raised > odds, term.clip(0) + np.log(raised / odds), term), raised
        return odds

    def sentence(self, source: str, decision: int, against: bool) -> str:
        """For a compilation, about the first artist of whom it is true."""
        said, asked, table = self.evidence[source], self.asked, self.sources.table
        start, stop = np.searchsorted(asked.decision, [decision, decision + 1])
        rows = start + np.flatnonzero((said.objects if against else said.supports)[start:stop])
        text = said.describe(rows[0], against)
        if stop - start == 1 or not self.sources.by_name[source].by_artist:
            return text
        name = table.catalog.artists[asked.artist[rows[0]]].name
        others = f", and likewise for {len(rows) - 1:,} of the album's other artists" if len(rows) > 1 else ""
        return text.replace("this artist's", f"{name}'s") + others

    def reason(self, decision: int) -> str:
        """The fault in the value, else the objection that weighs most. That the tag misfits other artists is added."""
        if fault := self.faults.get(int(self.tag[decision])):
            return fault.reason
        weights = {name: self.terms[name][decision] for name, mask in self.objects.items() if mask[decision]}
        main = max((name for name in weights if name in self.main_sources), key=weights.__getitem__)
        named = [main, "reliability"] if weights.get("reliability", 0) > 0 else [main]
        text = ", and ".join(self.sentence(name, decision, against=True) for name in named)
        return f"{text}, unless this is a namesake" if main == "known" and self.maybe_namesake[decision] else text

    def statements(self, decision: int) -> list[Statement]:
        """Weights that add up to the log-odds that the tag is right. The first is the part that has no fact."""
        said = sorted(self.facts(decision))
        rest = -float(np.log(self.odds[decision])) - sum(weight for weight, _ in said)
        return [Statement(rest, "before this evidence" if said else "nothing to go on"), *said]

    def facts(self, decision: int) -> Iterator[Statement]:
        """A source's term is shown only with a fact that points the same way."""
        if fault := self.faults.get(int(self.tag[decision])):
            yield Statement(min(float(np.log(self.evidence_odds[decision] / self.odds[decision])), -0.1), fault.reason)
        for name in self.evidence.keys() & self.terms.keys():
            term = float(self.terms[name][decision])
            if term and (self.objects if term > 0 else self.supports)[name][decision]:
                yield Statement(-term, self.sentence(name, decision, against=term > 0))
