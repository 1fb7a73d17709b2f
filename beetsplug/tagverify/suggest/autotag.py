"""`audio.auto`: analyses imported tracks, and fills their empty genres and moods."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np
from beets import ui
from beets.library import Item, Library

from ..arrays import Ints, Mask
from ..audio.workers import MissingExtra
from ..catalog import Catalog
from ..config import Settings
from ..edit.changes import PredictedChanges, TagEditor
from ..edit.committing import Skip
from ..library.audio_analysis import Analyser, Progress, Setup
from ..library.cache import GROWTH_BEFORE_RELEARNING
from ..library.models import Method, audio_of, learn_method
from ..library.neighbourhood import ALBUMS_AT_IMPORT, Neighbourhood
from ..library.reading import read_catalog
from .suggester import Suggester, examples_to_analyse, fillable_fields, gaps, training_tracks


class AutoTagger:
    """Serves one import, with one set of workers and one run for `beet tagundo`.

    It learns when a track first lacks a field, and again only once the library has grown by a quarter.
    """

    def __init__(self, lib: Library, settings: Settings, tell: Callable[[str], None], progress: Progress) -> None:
        """`tell` gets lines for the user, which hold tags and file names as they are."""
        self.lib, self.settings, self.tell = lib, replace(settings, method="weighted"), tell
        self.setup = Setup.of(settings.audio)
        if self.setup.problem:
            tell(self.setup.problem)
        self.analyser: Analyser | None = Analyser(lib, self.on_skip, progress, self.setup.model)
        self.editor = TagEditor(lib, "import", ui.should_write(), lambda skip: tell(str(skip)))
        self.suggester: Suggester | None = None
        self.detector: Method | None = None
        self.learned_from = 0
        self.imported_since = 0
        self.unreported: set[int] = set()
        """The items being imported, until they are reported as unusable."""

    @cached_property
    def neighbourhood(self) -> Neighbourhood:
        return Neighbourhood(self.lib)

    def tag(self, items: Iterable[Item]) -> None:
        by_id = {item.id: item for item in items if item.id}
        ids = np.array(sorted(by_id), np.int64)
        self.imported_since += len(ids)
        self.unreported = set(by_id)
        self.analyse(ids)
        around = self.neighbourhood.around(ids, most=ALBUMS_AT_IMPORT)
        album = read_catalog(self.lib, self.settings, ids)
        if not (fields := list(gaps(album, fillable_fields(self.settings), ids))):
            return
        suggester = self.learn(fields)
        catalog = read_catalog(self.lib, self.settings, around)
        sources = suggester.sources_for(catalog, self.doubted(catalog))
        proposals: dict[int, dict[str, Iterable[str]]] = defaultdict(dict)
        for field, rows in gaps(catalog, fields, ids).items():
            for row, suggestion in zip(rows, suggester.suggest(sources, field, rows), strict=True):
                if suggestion.proposed:
                    proposals[row][field] = suggestion.proposed
        changes = list(PredictedChanges(self.lib, catalog).changes(proposals.items()))
        self.editor.apply(changes)
        stored = [change for change in changes if change.id in self.editor.outcome.changed]
        if stored:  # the importer goes on with these objects, and a new tag may have moved the whole album
            for item in by_id.values():
                item.load()
        counts = Counter(tag for change in stored for tags in change.new.values() for tag in tags)
        if counts:
            tags = ", ".join(f"{tag} ({count} of {len(ids)})" for tag, count in counts.most_common())
            self.tell(f"tagged {album.album_names[0]}: {tags}")

    def learn(self, fields: list[str]) -> Suggester:
        outgrown = self.learned_from + self.imported_since > GROWTH_BEFORE_RELEARNING * self.learned_from
        if self.suggester and not outgrown and self.suggester.training.keys() >= set(fields):
            return self.suggester
        catalog = read_catalog(self.lib, self.settings)
        if catalog.has_tags:
            self.detector = learn_method(self.lib, self.settings, catalog)
        self.learned_from, self.imported_since, doubts = len(catalog), 0, self.doubted(catalog)
        fields = [*fields, *(self.suggester.training if self.suggester else ())]
        training = {field: training_tracks(catalog, field, doubts) for field in fields}
        for own in training.values():
            self.analyse(examples_to_analyse(catalog, own))
        self.suggester = Suggester(self.lib, self.settings, catalog, training, doubts)
        return self.suggester

    def doubted(self, catalog: Catalog) -> Mask:
        """Judged afresh, as by `tagsuggest`, since the library may never have been verified."""
        if not self.detector:
            return np.zeros(len(catalog), bool)
        judgement = self.detector.judge(catalog, audio_of(self.lib, self.settings, catalog))
        return np.isin(catalog.ids, judgement.doubted_ids)

    def analyse(self, ids: Ints) -> None:
        try:
            if self.analyser and len(ids):
                self.analyser.analyse(ids, self.setup.recipes)
        except MissingExtra as missing:
            self.analyser = None
            self.tell(f"audio.auto goes on without the sound: {missing}")

    def on_skip(self, skipped: Skip) -> None:
        """Names only the files that are being imported, each once."""
        if skipped.id in self.unreported:
            self.unreported.remove(skipped.id)
            self.tell(str(skipped))
