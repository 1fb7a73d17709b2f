"""The 2013 paper's three simulations: their transactions, and the four rates by support and confidence."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Ragged
from ..catalog import Catalog, Column
from ..config import PaperSettings
from ..errors import UserError
from ..judgement import Flag
from ..tags import GENRES
from ..tags.encoding import Tokens
from ..tags.spellings import Spellings
from ..tags.values import Merger, Values, respelled
from .method import distinct_tracks, score
from .mining import Rules, TooManyRules, mine

THRESHOLDS = tuple(percent / 100 for percent in range(5, 100, 5))
RATES = {f"{flag.code}r": flag for flag in (Flag.STA, Flag.PTA, Flag.GTA, Flag.ZTA)}
EXPERT_SHARE = 0.3
FEWEST_TRACKS = 50
# One split of fewer tracks than this says too little, so the rates are averaged over several.
SMALL_LIBRARY = 2000
SPLITS_IF_SMALL = 10


class Split(NamedTuple):
    """Rules are mined from `experts` and judge `tested`. The splits of one series are averaged."""

    series: str
    experts: Ragged
    tested: Ragged


class Grid:
    """The paper's thresholds, and the configured ones if they are others."""

    def __init__(self, settings: PaperSettings) -> None:
        self.settings = settings
        self.supports = sorted({*THRESHOLDS, settings.min_support})
        self.confidences = sorted({*THRESHOLDS, settings.min_confidence})
        self.configured = self.supports.index(settings.min_support), self.confidences.index(settings.min_confidence)


class Series(NamedTuple):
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


def whole(versions: Mapping[str, Ragged], seed: int) -> list[Split]:
    """Simulations 2 and 3: 30% of the tracks judge the rest. Each version of their tags is split the same way."""
    return list(_splits(versions, _tagged(next(iter(versions.values()))), np.random.default_rng(seed)))


def across(theirs: Catalog, ours: Catalog) -> list[Split]:
    """Simulation 2 with another library's experts (all its tracks, if it marked none), on the tags that both use."""
    our_tags = Tokens.of(ours)
    their_tags = Tokens.of(theirs.take(np.flatnonzero(theirs.expert)) if theirs.expert.any() else theirs)
    experts = Ragged(their_tags.tracks.indptr, their_tags.places_in(our_tags.keys)[their_tags.tracks.indices])
    shared = np.intersect1d(experts.indices, our_tags.tracks.indices)
    if len(shared) < 2:
        raise UserError(f"a rule needs 2 tags that both libraries use, and they share {len(shared)}")
    experts, tracks = (side.where(np.isin(side.indices, shared)) for side in (experts, our_tags.tracks))
    expert_rows = _tagged(experts, kind="tracks with a shared tag among the other library's experts")
    rows = _tagged(tracks, kind="tracks with a tag that the other library uses")
    return [Split(f"{len(shared):,} shared tags", experts.take(expert_rows), tracks.take(rows))]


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


def simulate(splits: Sequence[Split], grid: Grid, progress: Callable[[range], Iterable[int]] = iter) -> list[Series]:
    """Mines each split once, at the lowest thresholds. The rules at any higher ones are a part of those."""
    counts = np.zeros((len(splits), len(grid.supports), len(grid.confidences)))
    rates = np.zeros((*counts.shape, len(Flag)))
    for step in progress(range(len(splits) * len(grid.supports))):
        split, row = divmod(step, len(grid.supports))
        if row == 0:
            mined = _mine_loosest(splits[split].experts, grid)
            tracks, kinds = distinct_tracks(mined, splits[split].tested)
            shares = np.bincount(kinds) / len(kinds)
        supported = mined.where(mined.support >= grid.supports[row])
        for column, confidence in enumerate(grid.confidences):
            rules = supported.where(supported.confidence >= confidence)
            counts[split, row, column] = len(rules)
            if column == 0 or len(rules) < counts[split, row, column - 1]:  # else they are the rules just scored
                flags = score(rules, tracks).flags(grid.settings.gray_range)
            rates[split, row, column] = np.bincount(flags, shares, len(Flag))
    found = []
    for name, experts, tested in {each.series: each for each in splits}.values():
        own = np.array([each.series == name for each in splits])
        sizes = int(own.sum()), len(experts), len(tested)
        found.append(Series(name, *sizes, rates[own].mean(axis=0), counts[own].mean(axis=0)))
    return found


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
