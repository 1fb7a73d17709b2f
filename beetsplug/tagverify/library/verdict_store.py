"""Writes verdicts to the items' flexible fields, by SQL and without events: no tag changes."""

from __future__ import annotations

import json
from collections.abc import Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING

import numpy as np

from ..catalog import Catalog
from ..judgement import Flag, Judgement
from ..ragged import Ints, find
from ..text import printable
from .fields import EXPERT, FLAG, KEPT, PAPER_SCORE, REVIEWED, SCORE, VERDICT_FIELDS, WHY
from .sql import IN_LIST, as_list, numbers
from .watching import unwatched

if TYPE_CHECKING:
    from beets.dbcore.db import Transaction

BULK = 200
UPSERT = (
    "INSERT INTO item_attributes (entity_id, key, value) SELECT CAST(key AS INTEGER), ?, value FROM json_each(?)"
    " WHERE true ON CONFLICT (entity_id, key) DO UPDATE SET value = excluded.value WHERE value IS NOT excluded.value"
)


def store_verdicts(tx: Transaction, judgement: Judgement, catalog: Catalog) -> None:
    ids = judgement.ids
    scored = ~np.isnan(judgement.scores)
    score_field, form = (SCORE, "{:.4f}") if judgement.method == "weighted" else (PAPER_SCORE, "{:.0f}")
    distinct, codes = np.unique(judgement.scores[scored], return_inverse=True)
    whys = {item: printable(doubt.why) for doubt in reversed(judgement.doubts) for item in doubt.ids}
    texts = {
        FLAG: (ids, np.array([flag.code for flag in Flag], object)[judgement.flags].tolist()),
        score_field: (ids[scored], np.array([form.format(s) for s in distinct.tolist()], object)[codes].tolist()),
        WHY: (np.array(list(whys), np.int64), list(whys.values())),
    }
    stored = stored_ids(tx, ids, [*VERDICT_FIELDS, REVIEWED, KEPT])
    # First, since removing a mark drops the track's verdict.
    drop_lapsed_marks(tx, catalog, stored)
    with unwatched(tx) if len(ids) > BULK else nullcontext():
        for field in VERDICT_FIELDS:
            owners, values = texts.get(field, (ids[:0], []))
            delete(tx, without(stored[field], owners), [field])
            tx.mutate(UPSERT, [field, json.dumps(dict(zip(owners.tolist(), values, strict=True)))])


def stored_ids(tx: Transaction, ids: Ints, fields: list[str]) -> dict[str, Ints]:
    rows = tx.query(
        f"SELECT key, group_concat(entity_id) FROM item_attributes WHERE +key {IN_LIST} AND entity_id {IN_LIST}"
        " GROUP BY key",
        [as_list(fields), as_list(ids)],
    )
    return dict.fromkeys(fields, ids[:0]) | {field: numbers(joined) for field, joined in rows}


def drop_lapsed_marks(tx: Transaction, catalog: Catalog, stored: dict[str, Ints]) -> None:
    """A review's answer was about tags that the track no longer has."""
    delete(tx, without(stored[KEPT], catalog.ids[catalog.kept]), [KEPT])
    lapsed = without(stored[REVIEWED], catalog.ids[catalog.expert])
    delete(tx, lapsed, [REVIEWED])
    tx.mutate(
        f"DELETE FROM item_attributes WHERE key = ? AND value = '1' AND entity_id {IN_LIST}", [EXPERT, as_list(lapsed)]
    )


def without(ids: Ints, others: Ints) -> Ints:
    return ids[~find(np.sort(others), ids)[1]]


def delete(tx: Transaction, ids: Ints, fields: Sequence[str]) -> None:
    if len(ids):
        tx.mutate(
            f"DELETE FROM item_attributes WHERE +key {IN_LIST} AND entity_id {IN_LIST}", [as_list(fields), as_list(ids)]
        )
