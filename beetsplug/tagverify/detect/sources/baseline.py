"""What makes a tag more or less likely to be wrong before any evidence: its kind, and how it lies on the album."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from ...arrays import Floats, logit, totals
from ..assignments import Assignments
from ..context import Context
from ..sparse import entry_rows, row_sums
from .base import Evidence, Source

USUAL_RATE = 0.05


class Baseline(Source):
    name = "baseline"

    def __init__(self, context: Context, learned: Mapping[str, Floats]) -> None:
        super().__init__(context, learned)
        table = self.table
        tagged = table.tagged_tracks()
        self.tagged = np.transpose([totals(table.credits.album, n, len(table.catalog.album_names)) for n in tagged.T])

    def evidence(self, asked: Assignments, earlier: Mapping[str, Evidence]) -> Evidence:
        table, similarity, beside = self.table, self.context.similarity, asked.beside
        folds, own = table.credits.fold[asked.credit], asked.summed(asked.size)
        tagged = np.maximum(self.tagged[asked.album, asked.field], own)
        in_field = table.field[beside.indices] == asked.field
        features = {
            "intercept": np.ones(len(asked)),
            "part_of_album": 1 - own / tagged,
            "lone_track": (own == 1) & (tagged > 1),
            "tracks": np.log(own),
            "other_tags": np.log1p(row_sums(beside, beside.data * in_field)),
            "several_artists": np.log(asked.summed(np.ones(len(asked)))),
            "rate": logit(self.context.rate[folds, asked.tag].clip(max=0.95)) - logit(np.array(USUAL_RATE)),
            "unused": self.context.other_owners[folds, asked.tag] == 0,
        }
        if asked.field == table.genre_field:
            features |= {
                "occasion": similarity.occasion[asked.tag],
                "breadth": similarity.breadth[asked.tag],
            }
        else:
            sharing = similarity.share_a_word(asked.tag[entry_rows(beside)[in_field]], beside.indices[in_field])
            features["shares_a_word"] = totals(entry_rows(beside)[in_field], sharing, len(asked)) > 0
        silent = np.zeros(len(asked), bool)
        return Evidence(features, silent, silent, lambda row, against: "")
