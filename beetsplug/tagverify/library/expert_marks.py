"""Sets and removes the expert mark."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..ragged import Ints
from .fields import EXPERT, KEPT, REVIEWED
from .reading import read_catalog
from .sql import IN_LIST, as_list, atomic
from .verdict_store import delete

if TYPE_CHECKING:
    from beets.library import Library

    from ..settings import Settings

SET_MARK = "INSERT INTO item_attributes (entity_id, key, value) SELECT value, ?, ? FROM json_each(?)"


def mark(lib: Library, ids: Ints) -> None:
    """Unlike a mark made in a review, this one does not lapse when the tags change."""
    with atomic(lib) as tx:
        delete(tx, ids, [REVIEWED, KEPT])
        tx.mutate(SET_MARK, [EXPERT, "1", as_list(ids)])


def unmark(lib: Library, settings: Settings, ids: Ints) -> None:
    """A track that would still be an expert, through its album or `expert_query`, gets a 0."""
    with atomic(lib) as tx:
        delete(tx, ids, [EXPERT, REVIEWED])
        tx.mutate(
            f"DELETE FROM album_attributes WHERE key = ?"
            f" AND entity_id IN (SELECT album_id FROM items WHERE id {IN_LIST})"
            f" AND entity_id NOT IN (SELECT album_id FROM items WHERE album_id AND NOT id {IN_LIST})",
            [EXPERT, as_list(ids), as_list(ids)],
        )
        catalog = read_catalog(lib, settings, ids)
        tx.mutate(SET_MARK, [EXPERT, "0", as_list(catalog.ids[np.flatnonzero(catalog.expert)])])
