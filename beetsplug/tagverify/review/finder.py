"""Finds what there is to decide in a library, and finds it again where answers have changed the tags."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import repeat, takewhile
from typing import TYPE_CHECKING

import numpy as np

from ..arrays import Ints, Mask
from ..catalog import Catalog
from ..edit.changes import declined_offers
from ..edit.remembered import merges_by_field
from ..edit.rows import holds_text
from ..judgement import Doubt
from ..library.lastgenre import genre_rules
from ..library.models import audio_of, current_method
from ..library.reading import read_catalog
from ..library.verifying import verify
from ..tags import GENRES, MOOD
from ..tags.tidying import GenreRules, Tidying
from ..tags.values import Merger, distinct
from ..tags.vocabulary import Node, tree_of
from ..text import fold
from . import findings
from .questions import Finding, Step, grouped

if TYPE_CHECKING:
    from beets.library import Library

    from ..config import Settings
    from ..library.models import Method
    from ..suggest.suggester import Suggester

TEACHING_ALBUMS = 10
"""So many albums are asked for a mood with nothing to propose."""


class Finder:
    """The whole library decides what is right. Only the items `ids` get findings, and only in `fields`."""

    def __init__(self, lib: Library, settings: Settings, ids: Ints, fields: Sequence[str]) -> None:
        self.lib, self.settings, self.fields = lib, settings, fields
        self.catalog = read_catalog(lib, settings)
        self.scope: Mask = np.isin(self.catalog.ids, ids)
        self.albums = findings.Albums(self.catalog)
        self.rules, self.declined = genre_rules(), declined_offers(lib)
        self.doubted: Mask = np.zeros(len(self.catalog), bool)
        self.method: Method | None = None
        self.suggester: Suggester | None = None
        self.teaching: dict[int, float] = {}
        """The albums that are asked for a mood with nothing to propose, each with what the answer is worth."""
        self.tidyings: dict[str, Tidying] = {}
        self.worker, self.is_closed = ThreadPoolExecutor(1), False

    def reread(self, ids: Collection[int]) -> Mask:
        """Takes in the present tags and marks of these items. Gives the albums whose findings may differ now."""
        part = read_catalog(self.lib, self.settings, np.fromiter(ids, np.int64))
        self.catalog, self.tidyings = self.catalog.updated(part), {}
        return self.albums.around(self.catalog.albums_of(self.catalog.rows_of(part.ids)))

    def settle(self, ids: Collection[int]) -> None:
        """The doubts about these items have been answered."""
        self.doubted = self.doubted & ~np.isin(self.catalog.ids, list(ids))

    def tidying(self, field: str) -> Tidying:
        if field not in self.tidyings:
            rules, merges = self.rules if field == GENRES else GenreRules(), merges_by_field(self.lib, [field])[field]
            self.tidyings[field] = Tidying(
                field, self.catalog.tags[field], self.catalog.expert, self.scope, merges, rules
            )
        return self.tidyings[field]

    def in_own_words(self, finding: Finding) -> Finding:
        if finding.step in (Step.DOUBTS, Step.GAPS) and (finding.new or finding.choices) and not finding.chosen:
            return findings.renamed(finding, self.tidying(finding.field).preferred)
        return finding

    def names(self) -> list[Finding]:
        found: list[Finding] = []
        for field in filter(holds_text, self.fields):
            found += findings.renames(self.catalog, own := self.tidying(field), own.groups(self.declined[field]))
        return found

    def trees(self, offers: Sequence[Finding], doubts: Sequence[Doubt]) -> dict[str, Node]:
        """By field, the vocabulary. A value is marked with what `names` offers for it, or with its fault."""
        trees = {}
        for field in self.fields:
            own = self.tidying(field)
            same = {f.old[0]: f.new for f in reversed(offers) if f.field == field and f.new and len(f.old) == 1}
            by_key = {fold(d.tag): d.reason for d in doubts if d.field == field and d.in_value}
            names = {value: own.spellings.names(value) for value in own.spellings.values}
            marks = {value: by_key.get(fold(tags[0]), "") for value, tags in names.items() if len(tags) == 1}
            trees[field] = tree_of(self.catalog, self.scope, own, same, {v: mark for v, mark in marks.items() if mark})
        return trees

    def merges(self, field: str, merger: Merger) -> Iterator[Finding]:
        """One for each list of values that the merger changes."""
        spellings, column = self.tidying(field).spellings, self.catalog.tags[field]
        rows = spellings.rows((value,) for value in spellings.values if merger.matches(value))
        for own in grouped(rows.tolist(), column.__getitem__):
            if (new := merger.merged(old := column[own[0]])) != old:
                ids = self.catalog.ids[own].tolist()
                yield Finding(Step.NAMES, "Merges", field, ids, distinct(old), new, owner=new, is_whole=True)

    def doubts(self, store: bool, step: Callable[[str], object]) -> list[Finding]:
        return list(findings.doubted(self.catalog, self.albums, self.verified(store, step)))

    def verified(self, store: bool, step: Callable[[str], object]) -> list[Doubt]:
        """By a fresh verification of the whole library."""
        if not self.catalog.has_tags:
            return []
        judgement = verify(self.lib, self.settings, store, step=step)
        self.doubted = np.isin(self.catalog.ids, judgement.doubted_ids)
        return [doubt for doubt in judgement.only(self.catalog.ids[self.scope]).doubts if doubt.field in self.fields]

    def odd_ones(self) -> list[Finding]:
        if GENRES not in self.fields:
            return []
        in_doubt = self.catalog.albums_of(np.flatnonzero(self.doubted))[self.catalog.album]
        found = findings.odd_ones(self.catalog, self.albums, self.scope & ~in_doubt)
        return [finding for finding in found if not findings.is_declined(finding, self.declined)]

    def gaps(self, every_album: bool) -> Callable[[], list[Finding]]:
        """Starts on the proposals in another thread, and gives a function that waits for them. Call `doubts` first.

        Without `every_album`, only a few albums are asked for a mood that nothing proposes.
        """
        fillable = [field for field in self.fields if field in (GENRES, MOOD)]
        empty = {field: self._empty(field, self.scope) for field in fillable}
        # Junk that the review removes leaves gaps in the genres too.
        empty = {field: rows for field, rows in empty.items() if len(rows) or (field == GENRES and self.doubted.any())}
        return self.worker.submit(self._propose, self.catalog, self.doubted, empty, every_album).result

    def close(self) -> None:
        """Cuts the proposals short and waits for their thread. Python may abort if it exits while scipy runs there."""
        self.is_closed = True
        self.worker.shutdown()

    def _propose(self, catalog: Catalog, doubted: Mask, empty: Mapping[str, Ints], every_album: bool) -> list[Finding]:
        from ..suggest.suggester import Suggester, training_tracks

        if not empty:
            return []
        training = {field: training_tracks(catalog, field, doubted) for field in empty}
        self.suggester = suggester = Suggester(self.lib, self.settings, catalog, training, doubted)
        found: list[Finding] = []
        for field, rows in empty.items():
            can_propose = len(rows) and suggester.has_something_to_go_by(field)
            said = suggester.suggest(suggester.sources, field, rows) if can_propose else repeat(None)
            found += findings.gaps(self.albums, field, rows, takewhile(lambda _: not self.is_closed, said))
        unproposed = [id_ for gap in found if gap.field == MOOD and gap.new is None for id_ in gap.ids]
        if len(rows := catalog.rows_of(np.array(unproposed, np.int64))):
            best = findings.teaching_albums(catalog, self.albums, MOOD, rows, TEACHING_ALBUMS)
            self.teaching = dict.fromkeys(catalog.album[rows].tolist() if every_album else (), 1.0)
            self.teaching |= {album: len(catalog) * (1.0 + place) for place, album in enumerate(reversed(best))}
        return self._asked(found)

    def prepare(self) -> None:
        """Loads what `again` needs, so that no question waits for it."""
        if self.doubted.any():
            self.method = current_method(self.lib, self.settings, self.catalog)

    def again(self, step: Step, albums: Mask) -> list[Finding]:
        """The doubts or the gaps on these albums as they are now, by what was learned at the start."""
        catalog, wanted = self.catalog, self.scope & albums[self.catalog.album]
        around = self.albums.around(albums)[catalog.album]
        part = read_catalog(self.lib, self.settings, catalog.ids[around])
        if step == Step.DOUBTS:
            assert self.method
            audio = audio_of(self.lib, self.settings, part)
            judgement = self.method.judge(part, audio, part.rows_of(catalog.ids[wanted]))
            self.doubted = np.where(wanted, np.isin(catalog.ids, judgement.doubted_ids), self.doubted)
            return list(findings.doubted(catalog, self.albums, [d for d in judgement.doubts if d.field in self.fields]))
        if not self.suggester:
            return []
        sources, found = self.suggester.sources_for(part, self.doubted[catalog.rows_of(part.ids)]), list[Finding]()
        for field in self.suggester.training:
            if len(ids := np.intersect1d(catalog.ids[self._empty(field, wanted)], part.ids)):
                said = self.suggester.suggest(sources, field, part.rows_of(ids))
                found += findings.gaps(self.albums, field, catalog.rows_of(ids), said)
        return self._asked(found)

    def emptied(self, ids: Collection[int]) -> list[Finding]:
        """Those of these items that have no genre, without proposals."""
        rows = self._empty(GENRES, np.isin(self.catalog.ids, list(ids))) if GENRES in self.fields else None
        return [] if rows is None else list(findings.gaps(self.albums, GENRES, rows, repeat(None)))

    def _empty(self, field: str, among: Mask) -> Ints:
        declined = np.isin(self.catalog.ids, list(self.declined[field].get(findings.LEFT_EMPTY, ())))
        return np.flatnonzero(among & ~self.catalog.tags[field].filled & ~declined)

    def _asked(self, gaps: Sequence[Finding]) -> list[Finding]:
        return [
            gap if gap.field == GENRES or gap.new else replace(gap, weight=self.teaching[gap.album] / len(gap.ids))
            for gap in gaps
            if gap.field == GENRES or gap.new or gap.album in self.teaching
        ]
