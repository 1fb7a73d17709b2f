"""What either method concludes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from .arrays import Floats, Ints, Mask, distinct, find

STRONGEST_RULES = 60


class Flag(IntEnum):
    """The paper's four classes. Of a track's fields, the highest flag stands for the track."""

    ZTA = 0
    STA = 1
    GTA = 2
    PTA = 3

    @property
    def code(self) -> str:
        return self.name.lower()

    @property
    def meaning(self) -> str:
        return ("too little to go on", "looks right", "worth a look", "probably wrong")[self]


@dataclass(frozen=True)
class Doubt:
    """One doubtful tag on one album."""

    album: int
    """As in `Judgement.albums`."""
    album_id: int
    """beets' album id; 0 for a singleton."""
    name: str
    """The album as beets would list it, or the singleton."""
    ids: Sequence[int]
    """The items that hold the tag."""
    field: str
    tag: str
    """In the library's usual spelling; `keys_of` tells which stored values stand for it."""
    flag: Flag
    score: float | int
    """The lowest score of those items. The paper's is whole."""
    reason: str
    replacement: str = ""
    sure: bool = False
    """The replacement is safe to apply unasked."""
    in_value: bool = False
    """The fault is in the value itself, so every album that holds it has the same reason."""
    corrected: bool = False
    """The replacement is what the value itself was meant to say, as for a typo."""
    choices: tuple[str, ...] = ()
    """The tags that the owner would most likely put in its place, the likeliest first."""

    @property
    def why(self) -> str:
        return f"{self.tag}: {self.reason}"

    def rank(self) -> tuple[int, float, int]:
        return -self.flag, self.score, self.ids[0]


class Share(NamedTuple):
    """The tracks that have one verdict."""

    code: str
    meaning: str
    tracks: int
    share: float


class Statement(NamedTuple):
    weight: float
    """Positive for the tags, negative against."""
    text: str


@dataclass(frozen=True)
class Explanation:
    """All that was said for and against a tag on an album; in the paper's method, a set of tags."""

    album: int
    name: str
    tag: str
    score: float
    statements: Sequence[Statement]
    rules: Sequence[Statement] = ()
    """The single rules behind the statement on other tags, each with the log of its lift."""


@dataclass(frozen=True)
class Rule:
    """A rule for people to read. One whose lift is below 1 is evidence against its consequent."""

    antecedent: tuple[str, ...]
    consequent: tuple[str, ...]
    support: float
    confidence: float
    lift: float
    holding: int
    """How many albums (tracks, in the paper's method) have the antecedent."""
    agreeing: int
    """How many of those have the consequent too."""
    experts_holding: int = 0
    experts_agreeing: int = 0
    """The same two counts among the experts alone."""


@dataclass(frozen=True)
class Judgement:
    """The verdicts on some tracks. Each array has one entry a track, in order of item id."""

    method: str
    ids: Ints
    albums: Ints
    """Tracks of one album share a number; a singleton has its own."""
    album_ids: Ints
    """beets' own; 0 for a singleton."""
    flags: Ints
    scores: Floats
    """Weighted: the probability that the tags are right, NaN if there are none. Paper: its whole score."""
    tagged: Mask
    """The track has a tag in some judged field."""
    field_flags: Mapping[str, Ints]
    doubts: Sequence[Doubt]
    """Worst first. An album can have several."""
    basis: str
    """A sentence that says what was learned from."""
    rules: Sequence[Rule] = ()
    """The strongest few."""

    @property
    def doubted_ids(self) -> Ints:
        """The tracks that are `gta` or `pta`."""
        return self.ids[self.flags >= Flag.GTA]

    def only(self, ids: Ints) -> Judgement:
        """The verdicts on these items alone."""
        places, found = find(self.ids, distinct(ids))
        rows = places[found]
        if len(rows) == len(self.ids):
            return self
        wanted = set(self.ids[rows].tolist())
        doubts = [doubt for doubt in self.doubts if not wanted.isdisjoint(doubt.ids)]
        return replace(
            self,
            **{name: getattr(self, name)[rows] for name in ("ids", "albums", "album_ids", "flags", "scores", "tagged")},
            field_flags={field: flags[rows] for field, flags in self.field_flags.items()},
            doubts=[replace(doubt, ids=[item for item in doubt.ids if item in wanted]) for doubt in doubts],
        )

    def by_album(self) -> list[list[Doubt]]:
        """The doubts of each doubtful album, worst album first."""
        albums: dict[int, list[Doubt]] = {}
        for doubt in self.doubts:
            albums.setdefault(doubt.album, []).append(doubt)
        return list(albums.values())

    def alike(self) -> list[list[list[Doubt]]]:
        """`by_album`, in groups: the albums with one kind of fault in a value, and an artist's with one doubt."""
        groups: dict[object, list[list[Doubt]]] = {}
        for doubts in self.by_album():
            worst, artist = doubts[0], doubts[0].name.partition(" - ")[0]
            groups.setdefault(worst.reason if worst.in_value else (artist, worst.why), []).append(doubts)
        return list(groups.values())

    def shares(self, flags: Ints) -> list[Share]:
        """Of `flags` or of one of `field_flags`, worst first. The `zta` tracks that have no tag come last, apart."""
        counts = np.bincount(flags[self.tagged], minlength=len(Flag)).tolist()
        rows = [(flag.code, flag.meaning, counts[flag]) for flag in reversed(Flag)]
        rows.append((Flag.ZTA.code, "no tag to check", len(flags) - sum(counts)))
        return [Share(code, meaning, tracks, tracks / len(flags)) for code, meaning, tracks in rows]

    def field_shares(self) -> dict[str, list[Share]]:
        """Nothing unless several fields have verdicts."""
        fields = {field: self.shares(flags) for field, flags in self.field_flags.items() if flags.any()}
        return fields if len(fields) > 1 else {}
