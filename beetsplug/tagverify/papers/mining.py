"""Frequent itemsets and association rules, mined by mlxtend and kept as plain arrays.

A set of tags is a row of column numbers in ascending order, padded on the right with `PAD`.
mlxtend and pandas load only when mining, so stored rules are quick to use.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ..arrays import Floats, Ints, Mask
from ..errors import UserError

PAD = -1
# A frequent set of k tags splits into 2**k - 2 rules, and each is weighed whatever the confidence asked for.
MAX_POSSIBLE_RULES = 2_000_000
# The most sets of one length, around one tag, that apriori may count. Each could make six rules or more.
MAX_CANDIDATES = MAX_POSSIBLE_RULES // 6


class TooManyRules(UserError):
    """The settings would mean weighing more than `MAX_POSSIBLE_RULES`."""


class MinedRule(NamedTuple):
    antecedent: tuple[int, ...]
    consequent: tuple[int, ...]
    support: float
    confidence: float
    lift: float


@dataclass(frozen=True, eq=False)
class Rules:
    """Rules A -> B, one a row, strongest first: by confidence, then lift, then support."""

    antecedents: Ints
    consequents: Ints
    support: Floats
    confidence: Floats
    lift: Floats

    def __len__(self) -> int:
        return len(self.support)

    def __getitem__(self, row: int) -> MinedRule:
        left, right = (tuple(tags[tags != PAD].tolist()) for tags in (self.antecedents[row], self.consequents[row]))
        return MinedRule(left, right, float(self.support[row]), float(self.confidence[row]), float(self.lift[row]))

    def __iter__(self) -> Iterator[MinedRule]:
        return (self[row] for row in range(len(self)))

    def where(self, chosen: Mask) -> Rules:
        return Rules(*(column[chosen] for column in vars(self).values()))

    def concluding(self, tags: Sequence[int]) -> Rules:
        """The rules whose whole consequent is among these tags, such as one field's."""
        return self.where(np.all(np.isin(self.consequents, [*tags, PAD]), axis=1))


def mine(transactions: csr_array, min_support: float, min_confidence: float, max_length: int) -> Rules:
    """Every rule that reaches both thresholds, with up to `max_length` tags (0: any) in A and B together.

    `transactions` is tracks by tags; empty rows count towards support, so leave untagged tracks out.
    Raises `TooManyRules` before the rules are made.
    """
    import pandas as pd
    from mlxtend.frequent_patterns import association_rules

    counts = _count_itemsets(transactions, min_support, max_length)
    if not counts:
        return Rules(_padded([]), _padded([]), np.empty(0), np.empty(0), np.empty(0))
    # Counts stand in for supports: 3/5 reaches a confidence of 0.6, where (3/n) / (5/n) may round below it.
    itemsets = pd.DataFrame({"itemsets": list(counts), "support": list(counts.values())})
    metrics = ["support", "confidence", "lift"]
    found = association_rules(itemsets, metric="confidence", min_threshold=min_confidence, return_metrics=metrics)
    held, confidence, lift = (found[metric].to_numpy(np.float64) for metric in metrics)
    antecedents, consequents = _padded(found["antecedents"].tolist()), _padded(found["consequents"].tolist())
    order = np.lexsort((*consequents.T[::-1], *antecedents.T[::-1], -held, -lift, -confidence))
    total = transactions.shape[0]
    return Rules(antecedents[order], consequents[order], held[order] / total, confidence[order], lift[order] * total)


def _count_itemsets(transactions: csr_array, min_support: float, max_length: int) -> dict[frozenset[int], int]:
    """Mines each set around its rarest tag.

    mlxtend works on dense tables. That of one tag's tracks by the commoner tags has no more cells than
    `transactions` has entries, however large the vocabulary, and the size of the result is known as it grows.
    """
    held = transactions.astype(bool)
    held.eliminate_zeros()
    least = _least_count(min_support, held.shape[0])
    totals = np.bincount(held.indices, minlength=held.shape[1])
    tags = np.argsort(totals, kind="stable")
    tags = tags[totals[tags] >= least]
    counts = {frozenset([tag]): int(totals[tag]) for tag in tags.tolist()}
    if max_length == 1:
        return counts
    by_track = held[:, tags]
    by_tag = by_track.tocsc()
    budget = MAX_POSSIBLE_RULES
    # From the commonest tag down, since the sets that exceed the budget are made of common tags.
    for rank in reversed(range(len(tags))):
        tracks = by_track[by_tag.indices[by_tag.indptr[rank] : by_tag.indptr[rank + 1]]]
        partners = np.flatnonzero(np.bincount(tracks.indices) >= least)
        partners = partners[partners > rank]
        if not len(partners):
            continue
        found = _partner_sets(tracks[:, partners].toarray(), least, (max_length or len(tags)) - 1, budget)
        if found is None:
            shorten = "lower paper.max_length" if max_length else "set paper.max_length to 3"
            raise TooManyRules(
                f"paper.min_support {min_support:g} with paper.max_length {max_length} means weighing more than "
                f"{MAX_POSSIBLE_RULES:,} rules, which is the limit. Raise paper.min_support or {shorten}."
            )
        budget -= _possible_rules(found)
        tag, names = int(tags[rank]), tags[partners].tolist()
        for columns, count in found.items():
            counts[frozenset([tag, *(names[column] for column in columns)])] = count
    return counts


def _partner_sets(table: Mask, least: int, longest: int, budget: int) -> dict[frozenset[int], int] | None:
    """The frequent sets of `table`'s columns, or None once they make more than `budget` rules.

    apriori cannot be stopped midway, so it is run for one more length at a time.
    """
    import pandas as pd
    from mlxtend.frequent_patterns import apriori

    rows = len(table)
    frame = pd.DataFrame(table)
    found = {frozenset([column]): count for column, count in enumerate(table.sum(axis=0).tolist())}
    for length in range(2, longest + 1):
        prefixes = Counter(tuple(sorted(tags)[:-1]) for tags in found if len(tags) == length - 1)
        candidates = sum(math.comb(siblings, 2) for siblings in prefixes.values())
        if candidates > MAX_CANDIDATES or _possible_rules(found) > budget:
            return None
        if not candidates:
            break
        # Half a track below the threshold, so that rounding cannot lose a set that just reaches it.
        mined = apriori(frame, (least - 0.5) / rows, max_len=length, low_memory=True)
        found = dict(zip(mined["itemsets"], (mined["support"] * rows).round().astype(int), strict=True))
    return found if _possible_rules(found) <= budget else None


def _possible_rules(partner_sets: Collection[frozenset[int]]) -> int:
    return sum((2 << len(tags)) - 2 for tags in partner_sets)


def _least_count(min_support: float, total: int) -> int:
    """The fewest tracks that reach `min_support`: 7 of 100 reach 0.07, though 0.07 * 100 > 7 in floats."""
    count = max(1, math.floor(min_support * total))
    return count + (count / max(total, 1) < min_support)


def _padded(sets: Sequence[Collection[int]]) -> Ints:
    lengths = np.fromiter(map(len, sets), np.int64, len(sets))
    filled = np.arange(lengths.max(initial=1)) < lengths[:, None]
    table = np.full(filled.shape, PAD, np.int32)
    table[filled] = np.fromiter(chain.from_iterable(map(sorted, sets)), np.int32)
    return table
