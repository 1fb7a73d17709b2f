"""A catalog made ready for the weighted method."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ...catalog import Catalog
from ...ragged import Floats, Ints, batches
from ..tokens import DATES, Token, Tokens
from .evidence import Heard, Surroundings
from .faults import junk_in
from .sheet import lay_out

if TYPE_CHECKING:
    from ...audio.evidence import SoundModel

HEARING_BATCH = 8192


@dataclass(frozen=True)
class Sound:
    """The cached audio features of some of a catalog's tracks."""

    rows: Ints
    features: Floats


@dataclass(frozen=True)
class Ear:
    """One field's model of the sound, and the tags that it knows."""

    model: SoundModel
    keys: list[Token]
    names: list[str]


class Case:
    def __init__(self, catalog: Catalog, sound: Sound | None) -> None:
        self.catalog, self.sound = catalog, sound
        self.tokens = tokens = Tokens.of(catalog, with_context=True, with_years=True)
        named = zip(tokens.keys, tokens.names, strict=True)
        self.junk = ["" if field in DATES else junk_in(field, name) for (field, _), name in named]
        self.everything, self.unit = lay_out(catalog, tokens)
        self.sheet = self.everything.where(~np.array(self.junk, bool)[self.everything.held.indices])
        """What is weighed: all but junk."""
        predicted = np.zeros((len(self.sheet.part), len(tokens.tags)), bool)
        for field, name in enumerate(tokens.judged):
            predicted[self.unit, field] = catalog.predicted[name]
        held = self.sheet.held
        self.around = Surroundings(self.sheet.where(~predicted[held.rows, tokens.field[held.indices]]))
        """What it is weighed against: all but junk and the plugin's own predictions."""

    def train_ears(self) -> dict[str, Ear]:
        if self.sound is None:
            return {}
        from ...audio.evidence import learn_sound

        catalog, tokens, rows = self.catalog, self.tokens, self.sound.rows
        labels = self.around.sheet.held.take(self.unit[rows]).matrix(len(tokens))
        ears = {}
        for field, start, stop in zip(tokens.judged, tokens.starts, tokens.starts[1:], strict=False):
            about = catalog.folds[rows], catalog.expert[rows], catalog.artist[rows]
            if model := learn_sound(self.sound.features, labels[:, start:stop], *about):
                known = (model.tags + start).tolist()
                ears[field] = Ear(model, [tokens.keys[t] for t in known], [tokens.names[t] for t in known])
        return ears

    def listen(self, ears: Mapping[str, Ear]) -> None:
        """Adds the sound to the evidence."""
        if self.sound is None:
            return
        units, folds = self.unit[self.sound.rows], self.catalog.folds[self.sound.rows]
        tracks = np.bincount(units, minlength=len(self.sheet.part))
        for field, ear in ears.items():
            sums = np.zeros((len(tracks), len(ear.keys)), np.float32)
            for rows in batches(np.arange(len(units)), HEARING_BATCH):
                np.add.at(sums, units[rows], ear.model.probabilities(self.sound.features[rows], folds[rows]))
            sums /= tracks.clip(1)[:, None]
            heard = Heard(ear.names, self.tokens.places_in(ear.keys), ear.model.rates, sums, tracks)
            self.around.heard[self.tokens.judged.index(field)] = heard
