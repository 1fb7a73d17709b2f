"""Judges a few tracks by the stored model, with their artists' albums read afresh."""

from __future__ import annotations

from collections.abc import Collection
from functools import cached_property
from typing import TYPE_CHECKING

from ..judgement import Judgement
from ..ragged import Ints
from .cache import GROWTH_BEFORE_RELEARNING
from .fields import FLAG, VERDICT_FIELDS
from .models import Stored, learn_method, save_model, sound_of
from .neighbourhood import ALBUMS_AT_IMPORT, Neighbourhood
from .reading import read_catalog, read_snapshot
from .selection import expert_query_ids
from .sql import count_items, data_version, read_in_pieces, write_in_pieces
from .verdict_store import Changes, delete, store_verdicts

if TYPE_CHECKING:
    from beets.library import Library

    from ..settings import Settings


class Checker:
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
            catalog = read_catalog(self.lib, self.settings)
            method = learn_method(self.lib, catalog, self.settings, sound_of(self.lib, self.settings, catalog))
            self.stored = Stored(method, tracks)
            save_model(self.lib, self.settings, self.stored)
        return self.check(self.stored, ids, ALBUMS_AT_IMPORT) if self.stored else None

    def refresh(self, ids: Ints, left: Collection[bytes] = ()) -> Judgement | None:
        """Judges edited items again, with their neighbourhood. With no model, these lose their verdicts."""
        any_verdict = "SELECT max(id) FROM item_attributes WHERE key = ? AND id"
        if not self.stored and not any(
            row[0] for row in read_in_pieces(self.lib, any_verdict, [FLAG], table="item_attributes")
        ):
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
        judgement = stored.method.judge(catalog, sound_of(lib, settings, catalog), catalog.rows_of(ids))
        store_verdicts(lib, judgement, catalog, Changes(lib, settings, snapshot), version)
        return judgement
