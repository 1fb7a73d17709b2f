"""The library's model: learns it, caches it, and uses it to judge or explain a few tracks."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from beets.library import Library

from ..arrays import Ints, Mask
from ..audio.model import AudioFeatures
from ..catalog import Catalog
from ..config import AudioSettings, Settings
from ..detect.detector import Detector, LibraryModel
from ..judgement import Explanation, Judgement
from .audio_features import cached_features, usable_recipes
from .cache import GROWTH_BEFORE_RELEARNING, load_cache, model_file, save_cache
from .fields import FLAG, VERDICT_FIELDS
from .last_run import files_state, outside_state, recall
from .neighbourhood import ALBUMS_AT_IMPORT, Neighbourhood
from .reading import read_catalog, read_snapshot, require_tags, with_experts_from
from .references import known_artists, signature
from .selection import expert_query_ids
from .sql import count_items, data_version, read_in_pieces, write_in_pieces
from .verdict_store import Changes, delete, store_verdicts

if TYPE_CHECKING:
    from ..papers.method import PaperMethod


Method: TypeAlias = "Detector | PaperMethod"


@dataclass(frozen=True)
class Stored:
    method: Method
    tracks: int
    """How many the library had when the model was learned."""


def audio_of(lib: Library, settings: Settings, catalog: Catalog) -> AudioFeatures | None:
    if settings.method != "weighted":
        return None
    features = load_features(lib, settings.audio, catalog, catalog.ids)
    return features if len(features.rows) else None


def load_features(lib: Library, audio: AudioSettings, catalog: Catalog, ids: Ints) -> AudioFeatures:
    ids, sets = cached_features(lib, usable_recipes(audio), ids)
    return AudioFeatures(catalog.rows_of(ids), sets)


def learn_method(lib: Library, settings: Settings, catalog: Catalog) -> Method:
    if settings.method == "paper":
        # Imported on demand, since every import and edit pays for what this module loads.
        from ..papers.method import PaperMethod

        return PaperMethod.learn(catalog, settings.paper)
    return Detector.fit(catalog, known_artists(lib, settings), audio_of(lib, settings, catalog))


def save_model(lib: Library, settings: Settings, stored: Stored) -> None:
    model = stored.method.model if isinstance(stored.method, Detector) else stored.method
    save_cache(model_file(lib), signature(lib, settings), (model, stored.tracks))


def load_model(lib: Library, settings: Settings) -> Stored | None:
    """None unless a whole model of this version, learned under these settings, is there."""
    path, state = model_file(lib), signature(lib, settings)
    if settings.method == "paper":
        from ..papers.method import PaperMethod

        paper = load_cache(path, state, tuple[PaperMethod, int])
        return Stored(*paper) if paper else None
    found = load_cache(path, state, tuple[LibraryModel, int])
    return Stored(Detector(found[0], known_artists(lib, settings)), found[1]) if found else None


class Checker:
    """Judges a few tracks by the stored model, and stores their verdicts."""

    def __init__(self, lib: Library, settings: Settings, stored: Stored | None) -> None:
        self.lib, self.settings, self.stored = lib, settings, stored
        self.learned_at = self.stored.tracks if self.stored else 0
        self.tracks = 0

    @cached_property
    def neighbourhood(self) -> Neighbourhood:
        return Neighbourhood(self.lib)

    def check_imported(self, ids: Ints) -> Judgement | None:
        """Learns first if there is no model, or if the library has outgrown it."""
        self.tracks = tracks = self.tracks + len(ids) if self.tracks else count_items(self.lib)
        if tracks > GROWTH_BEFORE_RELEARNING * self.learned_at:
            # Set first, so that a refusal is not met again with every album.
            self.learned_at = tracks
            self.stored = Stored(learn_method(self.lib, self.settings, read_catalog(self.lib, self.settings)), tracks)
            save_model(self.lib, self.settings, self.stored)
        return self.check(self.stored, ids, ALBUMS_AT_IMPORT) if self.stored else None

    def refresh(self, ids: Ints, left: Collection[bytes] = ()) -> Judgement | None:
        """Judges edited items again, with their neighbourhood. With no model, these lose their verdicts."""
        statement = "SELECT max(id) FROM item_attributes WHERE key = ? AND id"
        verdicts = read_in_pieces(self.lib, statement, [FLAG], table="item_attributes")
        if not self.stored and not any(found for (found,) in verdicts):
            return None
        affected = self.neighbourhood.around(ids, left)
        self.neighbourhood.save()
        if self.stored and len(affected):
            return self.check(self.stored, affected)
        write_in_pieces(self.lib, affected, lambda tx, piece: delete(tx, piece, VERDICT_FIELDS))
        return None

    def check(self, stored: Stored, ids: Ints, most_albums: int | None = None) -> Judgement:
        lib, settings = self.lib, self.settings
        version, around = data_version(lib), self.neighbourhood.around(ids, most=most_albums)
        snapshot = read_snapshot(lib, settings, around)
        catalog = snapshot.catalog(expert_query_ids(lib, settings, around))
        judgement = stored.method.judge(catalog, audio_of(lib, settings, catalog), catalog.rows_of(ids))
        store_verdicts(lib, judgement, catalog, Changes(lib, settings, snapshot), version)
        return judgement


def explain(
    lib: Library, settings: Settings, other: Catalog | None, judgement: Judgement, albums: list[int]
) -> dict[int, list[Explanation]]:
    """For each of these albums, its tags' explanations, the most doubtful first."""
    catalog = read_catalog(lib, settings)
    rows = catalog.rows_of(judgement.ids[np.isin(judgement.albums, albums)])
    if other is None:
        method, audio = current_method(lib, settings, catalog), audio_of(lib, settings, catalog)
    else:
        catalog = with_experts_from(catalog, other)
        method, audio = learn_method(lib, settings, catalog), None  # it keeps the audio that it has learned from
    explained: dict[int, list[Explanation]] = {album: [] for album in albums}
    for explanation in sorted(method.explain(catalog, audio, rows), key=lambda found: found.score):
        explained.setdefault(explanation.album, []).append(explanation)
    return explained


def current_method(lib: Library, settings: Settings, catalog: Catalog) -> Method:
    """The model that `verify` would judge by now. Stores nothing."""
    if last_judgement(lib, settings) and (stored := load_model(lib, settings)):
        return stored.method
    require_tags(catalog)
    return learn_method(lib, settings, catalog)


def doubted_tracks(lib: Library, settings: Settings, catalog: Catalog) -> Mask:
    """By row of the whole library's catalog: `verify` would doubt the track now. Stores nothing."""
    if not catalog.has_tags:
        return np.zeros(len(catalog), bool)
    require_tags(catalog)
    judgement = last_judgement(lib, settings) or learn_method(lib, settings, catalog).judge(catalog)
    return np.isin(catalog.ids, judgement.doubted_ids)


def last_judgement(lib: Library, settings: Settings) -> Judgement | None:
    """None if anything that it depends on has changed."""
    return recall(lib, outside_state(lib, settings, expert_query_ids(lib, settings)) + files_state(lib))
