"""Sets and removes the expert mark."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..ragged import Ints
from .fields import EXPERT, KEPT, REVIEWED
from .reading import read_catalog
from .sql import IN_LIST, as_list, read_ids, write_in_pieces
from .verdict_store import delete

if TYPE_CHECKING:
    from beets.dbcore.db import Transaction
    from beets.library import Library

    from ..settings import Settings

SET_MARK = "INSERT INTO item_attributes (entity_id, key, value) SELECT value, ?, ? FROM json_each(?)"
UNMARK_ALBUMS = f"DELETE FROM album_attributes WHERE key = ? AND entity_id {IN_LIST}"


def mark(lib: Library, ids: Ints) -> None:
    """Unlike a mark made in a review, this one does not lapse when the tags change."""

    def write(tx: Transaction, piece: Ints) -> None:
        delete(tx, piece, [REVIEWED, KEPT])
        tx.mutate(SET_MARK, [EXPERT, "1", as_list(piece)])

    write_in_pieces(lib, ids, write)


def unmark(lib: Library, settings: Settings, ids: Ints) -> None:
    """A track that would still be an expert, through its album or `expert_query`, gets a 0."""
    albums = read_ids(lib, "album_id", "id", ids)
    others = np.setdiff1d(read_ids(lib, "id", "album_id", albums), ids)
    whole_albums = np.setdiff1d(albums, read_ids(lib, "album_id", "id", others))
    write_in_pieces(lib, whole_albums, lambda tx, piece: tx.mutate(UNMARK_ALBUMS, [EXPERT, as_list(piece)]))
    write_in_pieces(lib, ids, lambda tx, piece: delete(tx, piece, [EXPERT, REVIEWED]))
    catalog = read_catalog(lib, settings, ids)
    still_experts = catalog.ids[catalog.expert]
    write_in_pieces(lib, still_experts, lambda tx, piece: tx.mutate(SET_MARK, [EXPERT, "0", as_list(piece)]))
