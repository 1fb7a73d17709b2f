"""Which replacements are sure enough to apply unasked: those that restore an unbroken habit."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from ...ragged import Floats, Ints, Mask
from .evidence import Testimony

UNANIMOUS = 3
SURE_FROM = 0.95
EARNEST = 0.0015
"""The share of albums taken to break a habit in earnest, as a jazz band's one metal album does. No count tells
these from errors, so where breaks are about this rare, none is sure."""


class Habit:
    """By claim: whether it keeps to a tag that all its peers have, or breaks with it."""

    def __init__(self, size: int) -> None:
        self.keeps, self.breaks = np.zeros((2, size), bool)
        self.tag = np.full(size, -1)

    def note(self, claims: Ints, facts: Mapping[str, Floats], peers: Floats, applies: Mask) -> None:
        applies = applies & (peers >= UNANIMOUS)
        self.keeps[claims] = applies & (facts["agreeing"] == facts["voters"])
        self.breaks[claims] = applies & (facts["rival_parts"] >= peers)
        self.tag[claims] = facts["rival"]

    def sure_tags(self, odds: Floats) -> Ints:
        """The habit's tag where it is sure, else -1. The claim must be wrong, and the habit right about the truth."""
        right = 1 / (1 + odds)
        kept, broken = right @ self.keeps, right @ self.breaks
        loyalty = (kept + 0.5) / (kept + broken + 1)
        unmeant = 1 - EARNEST * self.keeps.sum() / max(self.breaks.sum(), 1)
        return np.where(self.breaks & ((1 - right) * loyalty * unmeant >= SURE_FROM), self.tag, -1)


class Habits:
    """An artist's one genre on all albums, and an album's one genre on all tracks."""

    def __init__(self, size: int) -> None:
        self.artist, self.album = Habit(size), Habit(size)

    def note(self, claims: Ints, said: Mapping[str, Testimony]) -> None:
        artist, album = said["artist"].facts, said["album"].facts
        self.artist.note(claims, artist, artist["voters"], album["sole"] & ~said["album"].speaks)
        self.album.note(claims, album, album["voters"] - 1, album["sole"])

    def broken(self, claims: Ints) -> Mask:
        broken: Mask = self.artist.breaks[claims] | self.album.breaks[claims]
        return broken

    def sure_tags(self, odds: Floats) -> Ints:
        tags: Ints = np.maximum(self.artist.sure_tags(odds), self.album.sure_tags(odds))
        return tags
