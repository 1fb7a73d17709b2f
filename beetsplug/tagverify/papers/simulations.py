"""The 2013 paper's three simulations: their transactions, and the four rates by support and confidence."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from ..arrays import Floats, Ints, Ragged
from ..catalog import Catalog, Column
from ..errors import UserError
from ..judgement import Flag
from ..tags import GENRES
from ..tags.encoding import Tokens
from ..tags.spellings import Spellings
from ..tags.values import Merger, Values, respelled
from . import scoring
from .mining import Rules, TooManyRules, mine

if TYPE_CHECKING:
    from ..config import PaperSettings

THRESHOLDS = tuple(percent / 100 for percent in range(5, 100, 5))
RATES = {f"{flag.code}r": flag for flag in (Flag.STA, Flag.PTA, Flag.GTA, Flag.ZTA)}
EXPERT_SHARE = 0.3
FEWEST_TRACKS = 50
# One split of fewer tracks than this says too little, so the rates are averaged over several.
SMALL_LIBRARY = 2000
SPLITS_IF_SMALL = 10


@dataclass(frozen=True)
class Split:
    """Rules are mined from `experts` and judge `tested`. The splits of one series are averaged."""

    series: str
    experts: Ragged
    tested: Ragged


@dataclass(frozen=True)
class Grid:
    """The paper's thresholds, and the configured ones if they are others."""

    settings: PaperSettings

    @property
    def supports(self) -> list[float]:
        return sorted({*THRESHOLDS, self.settings.min_support})

    @property
    def confidences(self) -> list[float]:
        return sorted({*THRESHOLDS, self.settings.min_confidence})

    @property
    def configured(self) -> tuple[int, int]:
        """The place of the configured thresholds."""
        support, confidence = self.settings.min_support, self.settings.min_confidence
        return self.supports.index(support), self.confidences.index(confidence)


@dataclass(frozen=True)
class Series:
    name: str
    splits: int
    experts: int
    tested: int
    rates: Floats
    """Supports by confidences by `Flag`."""
    rules: Floats
    """Supports by confidences: how many rules there were."""


def halves(tracks: Ragged, seed: int) -> list[Split]:
    """Simulation 1: two random halves, each split 30/70 on its own."""
    random = np.random.default_rng(seed)
    first, second = np.array_split(random.permutation(_tagged(tracks, 2 * FEWEST_TRACKS)), 2)
    return [*_splits({"half 1": tracks}, first, random), *_splits({"half 2": tracks}, second, random)]


def whole(tracks: Ragged, seed: int) -> list[Split]:
    """Simulation 2: 30% of the tracks judge the rest."""
    return list(_splits({"library": tracks}, _tagged(tracks), np.random.default_rng(seed)))


def across(experts: Ragged, tracks: Ragged) -> list[Split]:
    """Simulation 2 with another library's experts. Both come in one numbering, -1 for a tag outside it."""
    shared = np.setdiff1d(np.intersect1d(experts.indices, tracks.indices), [-1])
    if len(shared) < 2:
        raise UserError(f"a rule needs 2 tags that both libraries use, and they share {len(shared)}")
    experts, tracks = (side.where(np.isin(side.indices, shared)) for side in (experts, tracks))
    expert_rows = _tagged(experts, kind="tracks with a shared tag among the other library's experts")
    rows = _tagged(tracks, kind="tracks with a tag that the other library uses")
    return [Split(f"{len(shared):,} shared tags", experts.take(expert_rows), tracks.take(rows))]


def adjusted(before: Ragged, after: Ragged, seed: int) -> list[Split]:
    """Simulation 3: the same tracks, split the same way, before and after equivalent tags are merged."""
    return list(_splits({"before": before, "after": after}, _tagged(before), np.random.default_rng(seed)))


def _tagged(tracks: Ragged, fewest: int = FEWEST_TRACKS, kind: str = "tagged tracks") -> Ints:
    rows = np.flatnonzero(tracks.sizes)
    if len(rows) < fewest:
        raise UserError(f"this simulation needs {fewest} {kind}, and found {len(rows)}")
    return rows


def _splits(versions: Mapping[str, Ragged], rows: Ints, random: np.random.Generator) -> Iterator[Split]:
    for _ in range(SPLITS_IF_SMALL if len(rows) < SMALL_LIBRARY else 1):
        experts, tested = np.split(random.permutation(rows), [round(EXPERT_SHARE * len(rows))])
        for series, tracks in versions.items():
            yield Split(series, tracks.take(experts), tracks.take(tested))


def sweep(splits: Iterable[Split], grid: Grid) -> Iterator[tuple[Floats, Floats]]:
    """For each split and each support in turn: the rates and the number of rules at each confidence.

    A split is mined once, at the lowest thresholds. The rules at any higher ones are a part of those.
    """
    for split in splits:
        rules = _mine_loosest(split.experts, grid)
        tracks, kinds = scoring.distinct_tracks(rules, split.tested)
        shares = np.bincount(kinds) / len(kinds)
        for support in grid.supports:
            supported = rules.where(rules.support >= support)
            counts = [int((supported.confidence >= confidence).sum()) for confidence in grid.confidences]
            rates = {}
            for count, confidence in dict(zip(counts, grid.confidences, strict=True)).items():
                confident = supported.where(supported.confidence >= confidence)
                flags = scoring.score(confident, tracks.indptr, tracks.indices).flags(grid.settings.gray_range)
                rates[count] = np.bincount(flags, shares, len(Flag))
            yield np.array([rates[count] for count in counts]), np.array(counts)


def _mine_loosest(experts: Ragged, grid: Grid) -> Rules:
    matrix = experts.matrix(int(experts.indices.max(initial=0)) + 1)
    try:
        return mine(matrix, grid.supports[0], grid.confidences[0], grid.settings.max_length)
    except TooManyRules:
        if grid.settings.min_support < THRESHOLDS[0]:
            raise
        raise UserError(
            f"the simulations start at {THRESHOLDS[0]:.0%} support, where paper.max_length "
            f"{grid.settings.max_length} makes millions of rules; set a shorter paper.max_length"
        ) from None


def averaged(splits: Sequence[Split], swept: Iterable[tuple[Floats, Floats]]) -> list[Series]:
    """Gathers what `sweep` gave for these splits."""
    rates, rules = (np.array(np.split(np.array(part), len(splits))) for part in zip(*swept, strict=True))
    found = []
    for name, split in {split.series: split for split in splits}.items():
        own = np.array([other.series == name for other in splits])
        sizes = int(own.sum()), len(split.experts), len(split.tested)
        found.append(Series(name, *sizes, rates[own].mean(axis=0), rules[own].mean(axis=0)))
    return found


def gaps(first: Series, second: Series) -> Floats:
    """The second's rates less the first's, by `Flag`, at each setting where either has a rule."""
    differences: Floats = second.rates - first.rates
    return differences[first.rules + second.rules > 0]


def unpredicted(catalog: Catalog) -> Catalog:
    """Without the tags that the plugin predicted, which are nobody's annotation."""
    tags = {
        field: Column(np.where(catalog.predicted[field], len(column.lists), column.codes), [*column.lists, ()])
        for field, column in catalog.tags.items()
    }
    return replace(catalog, tags=tags)


def as_typed(catalog: Catalog) -> Ragged:
    """Each spelling is a tag of its own."""
    numbers: dict[tuple[str, str], int] = {}
    fields = [
        Ragged.of(
            [
                [numbers.setdefault((field, value), len(numbers)) for value in dict.fromkeys(values) if value.strip()]
                for values in column.lists
            ]
        ).take(column.codes)
        for field, column in catalog.tags.items()
    ]
    rows = np.concatenate([held.rows for held in fields])
    return Ragged.grouped(rows, np.concatenate([held.indices for held in fields]), len(catalog))


def merged(catalog: Catalog, merges: Mapping[str, Values]) -> Ragged:
    """After `merges`, and then every spelling group, sure or not."""
    tags = {}
    for field, column in catalog.tags.items():
        lists = list(map(Merger(merges, field == GENRES).merged, column.lists))
        spellings = Spellings(field, Column(column.codes, lists), catalog.expert, np.ones(len(catalog), bool))
        groups = spellings.groups()
        for sure in (True, False):
            renames = {old: new for group in groups if group.sure == sure for old, new in group.renames.items()}
            lists = [respelled(values, renames) for values in lists]
        tags[field] = Column(column.codes, lists)
    return Tokens.of(replace(catalog, tags=tags)).tracks


def side_by_side(theirs: Catalog, ours: Catalog) -> tuple[Ragged, Ragged]:
    """Their experts (all their tracks, if they marked none) and our tracks, in our numbering of the tags."""
    if theirs.expert.any():
        theirs = theirs.take(np.flatnonzero(theirs.expert))
    our_tags, their_tags = Tokens.of(ours), Tokens.of(theirs)
    experts = their_tags.tracks
    return Ragged(experts.indptr, their_tags.places_in(our_tags.keys)[experts.indices]), our_tags.tracks
