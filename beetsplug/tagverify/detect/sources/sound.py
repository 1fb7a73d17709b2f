"""What the tracks sound like."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from scipy.sparse import csr_array

from ...classifiers.calibration import logit
from ...ragged import Floats, Ints
from ..assignments import Assignments
from ..context import AudioPredictions
from ..sparse import entry_rows, one_per_row, row_sums, top_per_row
from .base import Evidence, Source

UNLIKELY = 0.25
LIKELIEST = 12
"""So many tags are candidates."""
DENYING_LIFT = np.log(8)
"""A tag that the sound makes so much less likely is contradicted in full."""


class Sound(Source):
    name, title = "sound", "sound"

    def heard(self, asked: Assignments, audio: AudioPredictions) -> tuple[Floats, Floats, Ints]:
        """By row: the mean probabilities and the number of analysed tracks. And by tag of the table, its column."""
        tracks = asked.tracks[:, self.table.group_of[audio.rows]]
        count = row_sums(tracks, tracks.data)
        return tracks @ audio.probabilities / count.clip(1)[:, None], count, self.table.places_in(audio.keys)

    def evidence(self, asked: Assignments, earlier: Mapping[str, Evidence]) -> Evidence | None:
        if not (audio := self.context.audio.get(asked.field)):
            return None
        means, count, columns = self.heard(asked, audio)
        rows, column = np.arange(len(asked)), columns[asked.tag]
        heard, own = (count > 0) & (column >= 0), means[rows, column]
        lift = heard * (logit(own.clip(1e-3, 1 - 1e-3)) - logit(audio.rates[column]))
        beside = columns[asked.beside.indices]
        means[rows, column] = means[entry_rows(asked.beside)[beside >= 0], beside[beside >= 0]] = 0
        rival, rival_chance = means.argmax(axis=1), means.max(axis=1) * heard

        def describe(row: int, against: bool) -> str:
            tag = f"{self.table.names[asked.tag[row]]} ({own[row]:.2f})"
            if against and rival_chance[row] > own[row]:
                return f"sounds like {audio.names[rival[row]]} ({rival_chance[row]:.2f}), not {tag}"
            return f"does not sound like {tag}" if against else f"sounds more like {tag} than most tracks do"

        objects = (lift < 0) & (own < UNLIKELY)
        features = {"heard": heard, "lift": lift, "rival": rival_chance}
        return Evidence(features, lift > 0, objects, describe, objects * (-lift / DENYING_LIFT).clip(0, 1))

    def candidates(self, asked: Assignments) -> csr_array | None:
        if not (audio := self.context.audio.get(asked.field)):
            return None
        means, _, columns = self.heard(asked, audio)
        tags = np.flatnonzero(columns >= 0)
        return top_per_row(csr_array(means[:, columns[tags]]), LIKELIEST) @ one_per_row(tags, len(self.table))
