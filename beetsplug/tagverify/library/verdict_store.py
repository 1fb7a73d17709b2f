"""Writes verdicts and expert marks to the items' flexible fields, by SQL and without events: no tag changes."""

import json
from collections.abc import Mapping, Sequence
from contextlib import nullcontext

import numpy as np
from beets.dbcore.db import Transaction
from beets.library import Library

from ..arrays import Ints, find
from ..catalog import Catalog
from ..config import Settings
from ..judgement import Flag, Judgement
from ..text import printable
from .fields import EXPERT, FLAG, KEPT, PAPER_SCORE, REVIEWED, SCORE, VERDICT_FIELDS, WHY
from .reading import Snapshot, read_catalog, read_snapshot
from .sql import IN_LIST, as_list, atomic, data_version, numbers, read_ids, write_in_pieces, write_slices
from .watching import unwatched

BULK = 200
"""From so many tracks on, removing the triggers saves more time than it takes."""
STORE = (
    "INSERT OR REPLACE INTO item_attributes (entity_id, key, value) SELECT CAST(key AS INTEGER), ?1, value"
    " FROM json_each(?2) AS new"
)
IF_DIFFERENT = (
    " WHERE NOT EXISTS (SELECT 1 FROM item_attributes AS old"
    " WHERE old.entity_id = CAST(new.key AS INTEGER) AND old.key = ?1 AND old.value = new.value)"
)

SET_MARK = "INSERT INTO item_attributes (entity_id, key, value) SELECT value, ?, ? FROM json_each(?)"
UNMARK_ALBUMS = f"DELETE FROM album_attributes WHERE key = ? AND entity_id {IN_LIST}"


class Changes:
    """Tells which tracks are no longer as a snapshot has them."""

    def __init__(self, lib: Library, settings: Settings, snapshot: Snapshot) -> None:
        self.lib, self.settings = lib, settings
        self.ids, self.hashes = snapshot.ids, snapshot.hashes()

    def split(self, ids: Ints | None = None) -> tuple[Ints, Ints]:
        """Those of the items, or of all, that are as they were; and those that are changed or new."""
        now = read_snapshot(self.lib, self.settings, ids)
        places, same = find(self.ids, now.ids)
        same[same] = self.hashes[places[same]] == now.hashes()[same]
        return now.ids[same], now.ids[~same]


def store_verdicts(lib: Library, judgement: Judgement, catalog: Catalog, changes: Changes, version: int) -> None:
    """Leaves out the tracks that have changed since they were read. `version` is the `data_version` before that."""
    codes = np.array([flag.code for flag in Flag], object)
    score_field, form = (SCORE, "{:.4f}") if judgement.method == "weighted" else (PAPER_SCORE, "{:.0f}")
    whys = {item: printable(doubt.why) for doubt in reversed(judgement.doubts) for item in doubt.ids}
    kept, expert = catalog.ids[catalog.kept], catalog.ids[catalog.expert]
    for piece in write_slices(len(judgement.ids)):
        ids, scores = judgement.ids[piece], judgement.scores[piece]
        scored = ~np.isnan(scores)
        distinct, places = np.unique(scores[scored], return_inverse=True)
        score_texts = np.array([form.format(score) for score in distinct.tolist()], object)[places]
        texts = {
            FLAG: dict(zip(ids.tolist(), codes[judgement.flags[piece]].tolist(), strict=True)),
            score_field: dict(zip(ids[scored].tolist(), score_texts.tolist(), strict=True)),
            WHY: {item: whys[item] for item in ids.tolist() if item in whys},
        }
        with atomic(lib) as tx:
            if data_version(lib) != version:
                ids, _ = changes.split(ids)
                same = set(ids.tolist())
                texts = {field: {i: own[i] for i in own if i in same} for field, own in texts.items()}
            stored = stored_ids(tx, ids, [*VERDICT_FIELDS, REVIEWED, KEPT])
            # First, since removing a mark drops the track's verdict.
            drop_lapsed_marks(tx, without(stored[KEPT], kept), without(stored[REVIEWED], expert))
            with unwatched(tx) if len(ids) > BULK else nullcontext():
                for field in VERDICT_FIELDS:
                    replace_field(tx, field, texts.get(field, {}), stored[field])


def replace_field(tx: Transaction, field: str, texts: Mapping[int, str], holders: Ints) -> None:
    """Stores the texts that differ, and removes the field from those of its holders that get none."""
    delete(tx, np.setdiff1d(holders, np.fromiter(texts, np.int64), assume_unique=True), [field])
    tx.mutate(STORE + IF_DIFFERENT if len(holders) else STORE, [field, json.dumps(texts)])


def stored_ids(tx: Transaction, ids: Ints, fields: list[str]) -> dict[str, Ints]:
    rows = tx.query(
        f"SELECT key, group_concat(entity_id) FROM item_attributes WHERE +key {IN_LIST} AND entity_id {IN_LIST}"
        " GROUP BY key",
        [as_list(fields), as_list(ids)],
    )
    return dict.fromkeys(fields, ids[:0]) | {field: numbers(joined) for field, joined in rows}


def drop_lapsed_marks(tx: Transaction, kept: Ints, reviewed: Ints) -> None:
    """Removes review answers that were about tags which the tracks no longer have."""
    delete(tx, kept, [KEPT])
    delete(tx, reviewed, [REVIEWED])
    tx.mutate(
        f"DELETE FROM item_attributes WHERE key = ? AND value = '1' AND entity_id {IN_LIST}",
        [EXPERT, as_list(reviewed)],
    )


def without(ids: Ints, ascending: Ints) -> Ints:
    return ids[~find(ascending, ids)[1]]


def delete(tx: Transaction, ids: Ints, fields: Sequence[str]) -> None:
    if len(ids):
        tx.mutate(
            f"DELETE FROM item_attributes WHERE +key {IN_LIST} AND entity_id {IN_LIST}", [as_list(fields), as_list(ids)]
        )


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
