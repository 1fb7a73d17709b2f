"""The library-wide rules: which tags go together on an album, and among an artist's albums.

Each table exists once for each fold of artists, counted without that fold, so that no statistic has seen
the album that it judges.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...catalog import FOLDS
from ...ragged import Floats, Ints, Mask, batches, summed
from ..tokens import DATES, Token
from .polls import Poll
from .relatives import WORD, Relatives
from .sheet import Sheet

MOST_COMMON = 400
"""Only so many tokens get rules, which bounds the tables whatever the vocabulary."""
FEWEST_ALBUMS = 3
MOST_PAIRS = 100
FEWEST_PAIR_ALBUMS = 15
LONGER_MARGIN = np.log(1.5)
BATCH = 4096
RIDGE, STIFF_RIDGE = 25.0, 150.0
TEMPER = 0.7
SIBLING_PRIOR = 5.0


@dataclass(frozen=True)
class Knowledge:
    """Tables have a row for each antecedent and a column for each common token."""

    keys: list[Token]
    """Every token, the common ones first."""
    names: list[str]
    albums: Ints
    """By token: the parts that hold it."""
    tagged: Ints
    """By token: the parts that have its field."""
    pairs: Ints
    """The frequent pairs of judged tokens. As antecedents they follow the single tokens."""
    holding: Ints
    """By antecedent and column: the parts that hold the antecedent and have the column's field."""
    together: Ints
    """Those of them that hold the column's token too."""
    lift: Floats
    """By fold: the log of the smoothed lift of each rule."""
    expected: Floats
    """By fold: how many parts would hold both by chance."""
    ridge: Floats
    """By fold: each token regressed on a track's others, the intercept last, as multiples of its base rate."""
    odds: Floats
    """By fold: the same as log-odds, from a stiffer regression."""
    base: Floats
    """By fold: each token's base rate."""
    kin: Mask
    """Which common tokens share a word."""
    siblings: Floats
    """By fold: the lift of a token on an album, given another on the artist's other albums."""

    @property
    def common(self) -> int:
        return int(self.together.shape[1])

    @cached_property
    def places(self) -> dict[Token, int]:
        return {key: place for place, key in enumerate(self.keys)}

    @cached_property
    def undated(self) -> Ints:
        """The antecedents that name no date."""
        singles = [field not in DATES for field, _ in self.keys[: self.common]]
        return np.flatnonzero(singles + [True] * len(self.pairs))

    def tagged_in(self, field: str) -> int:
        return next((int(self.tagged[place]) for place, key in enumerate(self.keys) if key[0] == field), 0)

    def antecedent(self, row: int) -> list[int]:
        """The common tokens that a row of the tables stands for."""
        return [row] if row < self.common else list(self.pairs[row - self.common].tolist())


def with_pairs(held: Floats, pairs: Ints) -> Floats:
    return np.hstack([held, held.take(pairs[:, 0], axis=1) * held.take(pairs[:, 1], axis=1)])


def learn_knowledge(sheet: Sheet, artists: Poll, relatives: Relatives) -> Knowledge:
    tokens, claims = sheet.tokens, sheet.claims
    albums = np.bincount(claims.token, minlength=len(tokens))
    order = np.argsort(-albums, kind="stable")
    size = min(MOST_COMMON, int((albums >= FEWEST_ALBUMS).sum()))
    counter = Counter(sheet, artists, order[:size])
    pairs = counter.frequent_pairs()
    counts = [counter.count(fold, pairs) for fold in range(FOLDS)]
    total = {name: sum(fold[name] for fold in counts) for name in counts[0]}
    fields = tokens.field[order[:size]]
    tables = [fold_tables({name: total[name] - fold[name] for name in total}, pairs, fields) for fold in counts]
    judged = np.flatnonzero(order[:size] < relatives.size)
    first, second = (grid.ravel() for grid in np.meshgrid(judged, judged))
    kin = np.zeros((size, size), bool)
    kin[first, second] = relatives.bits(order[first], order[second]) & WORD
    return Knowledge(
        keys=[tokens.keys[token] for token in order],
        names=[tokens.names[token] for token in order],
        albums=albums[order],
        tagged=(sheet.tagged > 0).sum(axis=0)[tokens.field[order]],
        pairs=pairs,
        kin=kin,
        holding=np.asarray(total["holding"], np.int32)[:-1, fields],
        together=np.asarray(total["together"], np.int32)[:-1],
        **{name: np.array([table[name] for table in tables], np.float32) for name in tables[0]},
    )


class Counter:
    """Sums of products over the common tokens, a batch of albums at a time."""

    def __init__(self, sheet: Sheet, artists: Poll, common: Ints) -> None:
        self.sheet, self.artists, self.size = sheet, artists, len(common)
        self.column = np.full(len(sheet.tokens), -1)
        self.column[common] = np.arange(len(common))
        self.judged = sheet.tokens.field[common] < len(sheet.tokens.judged)
        self.unit_votes = sheet.size / np.bincount(sheet.part, sheet.size)[sheet.part]

    def held(self, parts: Ints) -> Floats:
        rows, claims = self.sheet.part_claims.spread(parts)
        return summed(rows, self.column[self.sheet.claims.token[claims]], np.ones(len(rows)), (len(parts), self.size))

    def frequent_pairs(self) -> Ints:
        together = np.zeros((self.size, self.size), np.float32)
        for held in map(self.held, batches(np.arange(len(self.sheet.parts)), BATCH)):
            together += held.T @ held
        counts = np.triu(together * self.judged * self.judged[:, None], 1).ravel()
        top = np.argsort(-counts, kind="stable")[:MOST_PAIRS]
        return np.stack(np.divmod(top[counts[top] >= FEWEST_PAIR_ALBUMS], max(self.size, 1)), axis=1)

    def count(self, fold: int, pairs: Ints) -> dict[str, Floats]:
        """One fold's sums. The last row of each is for the empty antecedent."""
        sheet, size, tokens = self.sheet, self.size, self.sheet.tokens
        rows, fields = size + len(pairs) + 1, len(tokens.tags)
        shapes = {"together": (rows, size), "holding": (rows, fields), "gram": (size + 1, size + 1)}
        shapes |= {"siblings": (size, size), "sibling_voters": (size, fields)}
        sums = {name: np.zeros(shape) for name, shape in shapes.items()}
        for parts in batches(np.flatnonzero(sheet.parts.fold == fold), BATCH):
            held, has = self.held(parts), (sheet.tagged[parts] > 0).astype(np.float32)
            antecedents = with_one(with_pairs(held, pairs)).T
            sums["together"] += antecedents @ held
            sums["holding"] += antecedents @ has
            tally = self.artists.others(parts)
            profile = summed(
                tally.tokens.rows, self.column[tally.tokens.indices], tally.shares(tokens.field), held.shape
            )
            sums["siblings"] += profile.T @ held
            sums["sibling_voters"] += profile.T @ has
        for units in batches(np.flatnonzero(sheet.parts.fold[sheet.part] == fold), BATCH):
            entries = sheet.held.take(units)
            held = summed(entries.rows, self.column[entries.indices], np.ones(len(entries.rows)), (len(units), size))
            weighted = with_one(held) * np.sqrt(self.unit_votes[units], dtype=np.float32)[:, None]
            sums["gram"] += weighted.T @ weighted
        return sums


def with_one(table: Floats) -> Floats:
    return np.hstack([table, np.ones((len(table), 1), np.float32)])


def fold_tables(sums: dict[str, Floats], pairs: Ints, fields: Ints) -> dict[str, Floats]:
    size = len(fields)
    together, own = sums["together"][:-1], np.arange(size)
    rate = (sums["together"][-1] + 0.5) / (sums["holding"][-1, fields] + 1)
    # A rule cannot conclude a token of its own antecedent.
    free = np.ones(together.shape)
    free[own, own] = 0
    free[size + np.arange(len(pairs))[:, None], pairs] = 0
    # Chance deals out the tags seen beside the antecedent, so one genre an album yields no rule against a second.
    same_field = (fields[:, None] == fields).astype(float)
    expected = (together * free) @ same_field * (free * rate) / np.maximum((free * rate) @ same_field, 1e-9)
    gram = sums["gram"]
    base = (gram[-1, :size] + 0.5) / (gram[-1, -1] + 1)
    siblings = (sums["siblings"] / rate + SIBLING_PRIOR) / (sums["sibling_voters"][:, fields] + SIBLING_PRIOR)
    lift = np.log((together * free + 1) / (expected + 1))
    # A longer rule stands only where it says clearly more than either of its halves.
    sign = np.sign(lift[size:])
    lift[size:] *= sign * lift[size:] >= np.maximum(sign * lift[pairs[:, 0]], sign * lift[pairs[:, 1]]) + LONGER_MARGIN
    return {
        "lift": lift,
        "expected": expected,
        "ridge": regressions(gram, RIDGE) / base,
        "odds": discriminants(gram, base),
        "base": base,
        "siblings": siblings,
    }


def regressions(gram: Floats, penalty: float) -> Floats:
    """Every token on all the others, from one inverse."""
    size = len(gram) - 1
    inverse = np.linalg.inv(gram + np.diag([*[penalty] * size, 1e-3]))
    weights: Floats = -inverse[:, :size] / np.diag(inverse)[:size]
    np.fill_diagonal(weights, 0)
    return weights


def discriminants(gram: Floats, base: Floats) -> Floats:
    """Rescales the regressions to log-odds, taking each one's output as normal with and without its token."""
    weights, count = regressions(gram, STIFF_RIDGE), gram[-1, -1] + 1
    moments = gram @ weights
    mean, with_token = (moments[-1] + 0.5) / count, (np.diag(moments) + 0.5 * base) / (base * count)
    without = (mean - base * with_token) / (1 - base)
    between = base * with_token**2 + (1 - base) * without**2
    spread = ((weights * moments).sum(axis=0) / count - between).clip(0) + base * (1 - base) / count
    slope = TEMPER * (with_token - without).clip(0) / spread
    odds: Floats = weights * slope
    odds[-1] += np.log(base / (1 - base)) - slope * (with_token + without) / 2
    return odds
