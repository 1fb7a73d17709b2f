"""The score and the four classes of "Verifying Tag Annotations through Association Analysis" (ISMIR 2013).

A track gains 1 for each rule A -> B that it satisfies. It loses 1 for each rule whose A it holds and whose B it
lacks, unless it satisfies another rule with the same A. Only numpy is needed.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from .mining import PAD, Rules
from .subsets import Ints, SetIndex, Sets, spans
from .verdicts import Flag

if TYPE_CHECKING:
    from collections.abc import Iterable

    from numpy.typing import NDArray

NO_RULE = -1
# Tracks are scored in batches whose working arrays hold at most about this many entries.
BATCH_ENTRIES = 2_000_000


@dataclass(frozen=True, eq=False)
class Scores:
    """One entry a track."""

    score: Ints
    applied: NDArray[np.bool_]  # whether the track holds any rule's antecedent
    strongest_broken: Ints  # the row of the strongest rule that cost it a point, or NO_RULE

    def flags(self, gray_range: tuple[float, float]) -> NDArray[np.int8]:
        """Each track's `Flag`. The paper's classes overlap, so the first that fits wins: ZTA, GTA, STA, PTA."""
        low, high = gray_range
        fits = [~self.applied, (low <= self.score) & (self.score <= high), self.score > 0]
        return np.select(fits, [Flag.ZTA, Flag.GTA, Flag.STA], Flag.PTA).astype(np.int8)


def score(rules: Rules, indptr: NDArray[np.integer[Any]], indices: NDArray[np.integer[Any]]) -> Scores:
    """Scores tracks given as CSR arrays. Their tags may be in any order, repeated, or unknown to the rules (-1 too).

    For one field's scores, pass `rules.concluding(start, stop)`.
    """
    count = len(indptr) - 1
    if not len(rules) or not count:
        return Scores(np.zeros(count, np.int64), np.zeros(count, bool), np.full(count, NO_RULE))
    scorer = _Scorer(rules)
    tracks = scorer.relevant_tags(indptr, indices)
    alike = SetIndex(tracks, scorer.width)
    examples = np.empty(alike.count, np.int64)
    examples[alike.numbers] = np.arange(count)
    distinct = tracks.take(examples)
    batches = [scorer.score(distinct.take(batch)) for batch in scorer.batches(distinct)]
    return Scores(*(np.concatenate(column)[alike.numbers] for column in zip(*batches, strict=True)))


def explain(rules: Rules, tags: Iterable[int]) -> tuple[Rules, Rules]:
    """The rules that gain one track a point, and those that lose it one, each strongest first."""
    held = [PAD, *tags]
    applying = rules.where(np.isin(rules.antecedents, held).all(axis=1))
    satisfied = np.isin(applying.consequents, held).all(axis=1)
    antecedents = SetIndex(_as_sets(applying.antecedents), max(held) + 1).numbers
    return applying.where(satisfied), applying.where(~np.isin(antecedents, antecedents[satisfied]))


def _as_sets(padded: NDArray[np.int32]) -> Sets:
    filled = padded != PAD
    return Sets.of_lengths(filled.sum(axis=1), padded[filled].astype(np.int64))


class _Scorer:
    """Gives each distinct consequent a bit. The rules of an antecedent that a track satisfies are then the bits
    common to the consequents that the track holds and those that the antecedent leads to."""

    def __init__(self, rules: Rules) -> None:
        antecedents, consequents = _as_sets(rules.antecedents), _as_sets(rules.consequents)
        self._in_rules = np.bincount(np.concatenate([antecedents.tags, consequents.tags])) > 0
        self.width = len(self._in_rules)
        self._antecedents = SetIndex(antecedents, self.width)
        self._consequents = SetIndex(consequents, self.width)
        self._rule_total = len(rules)
        _, self._strongest, self._rule_counts = np.unique(
            self._antecedents.numbers, return_index=True, return_counts=True
        )
        # Only the 64-bit words of an antecedent's bitset that have a bit set are kept.
        self._words = self._consequents.count // 64 + 1
        words, bits = _word_and_bit(self._consequents.numbers)
        cells, cell_of_rule = np.unique(self._antecedents.numbers * self._words + words, return_inverse=True)
        self._masks = np.zeros(len(cells), np.uint64)
        np.add.at(self._masks, cell_of_rule, bits)
        self._mask_words = Sets.of_lengths(np.bincount(cells // self._words), cells % self._words)

    def relevant_tags(self, indptr: NDArray[np.integer[Any]], indices: NDArray[np.integer[Any]]) -> Sets:
        """The tracks without the tags that no rule mentions, which makes many more of them alike."""
        count = len(indptr) - 1
        tags = indices[indptr[0] : indptr[-1]]
        kept = np.isin(tags, np.flatnonzero(self._in_rules))
        cells = np.repeat(np.arange(count) * self.width, np.diff(indptr))[kept] + tags[kept]
        cells.sort()
        cells = cells[np.diff(cells, prepend=-1) > 0]
        return Sets.of_lengths(np.bincount(cells // self.width, minlength=count), cells % self.width)

    def batches(self, tracks: Sets) -> list[slice]:
        depth = max(self._antecedents.depth, self._consequents.depth)
        lengths = tracks.lengths.astype(np.float64)
        subsets = np.minimum(lengths**depth, self._rule_total)
        entries = subsets * lengths + np.minimum(subsets * self._words, len(self._masks)) + self._words
        edges = np.flatnonzero(np.diff(np.cumsum(entries) // BATCH_ENTRIES, prepend=-1, append=-1))
        return [slice(start, stop) for start, stop in pairwise(edges.tolist())]

    def score(self, tracks: Sets) -> tuple[Ints, NDArray[np.bool_], Ints]:
        count = len(tracks.lengths)
        held = np.zeros(count * self._words, np.uint64)
        for rows, consequents in self._consequents.held_by(tracks):
            words, bits = _word_and_bit(consequents)
            np.add.at(held, rows * self._words + words, bits)

        scores, applied = np.zeros(count, np.int64), np.zeros(count, bool)
        strongest = np.full(count, self._rule_total)
        for rows, antecedents in self._antecedents.held_by(tracks):
            starts, lengths, words = self._mask_words.take(antecedents)
            cells = spans(starts, lengths)
            common = held[np.repeat(rows * self._words, lengths) + words[cells]] & self._masks[cells]
            hits = np.add.reduceat(np.bitwise_count(common), np.cumsum(lengths) - lengths, dtype=np.int64)
            missed = hits == 0
            np.add.at(scores, rows, np.where(missed, -self._rule_counts[antecedents], hits))
            np.minimum.at(strongest, rows[missed], self._strongest[antecedents[missed]])
            applied[rows] = True
        return scores, applied, np.where(strongest < self._rule_total, strongest, NO_RULE)


def _word_and_bit(numbers: Ints) -> tuple[Ints, NDArray[np.uint64]]:
    return numbers >> 6, np.uint64(1) << (numbers & 63).astype(np.uint64)
