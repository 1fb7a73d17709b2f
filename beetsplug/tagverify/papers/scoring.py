"""The score and the four classes of "Verifying Tag Annotations through Association Analysis" (ISMIR 2013).

A track gains 1 for each rule A -> B that it satisfies. It loses 1 for each rule whose A it holds and whose
B it lacks, unless it satisfies another rule with the same A. Only numpy is needed.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from ..arrays import Ints, Mask, Ragged, find, offsets
from ..judgement import Flag
from .mining import PAD, Rules

NO_RULE = -1
# Tracks are scored in batches whose working arrays hold at most about this many entries.
BATCH_ENTRIES = 5_000_000


@dataclass(frozen=True, eq=False)
class PaperScores:
    """One entry a track."""

    score: Ints
    applied: Mask  # whether the track holds any rule's antecedent
    strongest_broken: Ints  # the row of the strongest rule that cost it a point, or NO_RULE

    def flags(self, gray_range: tuple[float, float]) -> Ints:
        """Each track's `Flag`. The paper's classes overlap, so they are tried as ZTA, GTA, STA, then PTA."""
        low, high = gray_range
        fits = [~self.applied, (low <= self.score) & (self.score <= high), self.score > 0]
        return np.select(fits, [Flag.ZTA, Flag.GTA, Flag.STA], Flag.PTA).astype(np.int8)


def score(rules: Rules, indptr: Ints, indices: Ints) -> PaperScores:
    """PaperScores tracks given as CSR arrays. Tags may be unsorted, repeated, or unknown to the rules (-1 too).

    For one field's scores, pass `rules.concluding(start, stop)`.
    """
    count = len(indptr) - 1
    if not len(rules) or not count:
        return PaperScores(np.zeros(count, np.int64), np.zeros(count, bool), np.full(count, NO_RULE))
    distinct, kinds = distinct_tracks(rules, Ragged(indptr, indices))
    scorer = _Scorer(rules)
    batches = [scorer.score(distinct.take(batch)) for batch in scorer.batches(distinct)]
    return PaperScores(*(np.concatenate(column)[kinds] for column in zip(*batches, strict=True)))


def distinct_tracks(rules: Rules, tracks: Ragged) -> tuple[Ragged, Ints]:
    """The tracks' different sets of tags, counting only tags in `rules`, and which set each track has."""
    count, width, tags = len(tracks), _width(rules), tracks.indices
    kept = (np.isin(tags, rules.antecedents) | np.isin(tags, rules.consequents)) & (tags != PAD)
    cells = np.repeat(np.arange(count) * width, tracks.sizes)[kept] + tags[kept]
    cells.sort()
    cells = cells[np.diff(cells, prepend=-1) > 0]
    tracks = _rows_of(cells, width, count)
    alike = SetIndex(tracks, width)
    examples = np.empty(alike.count, np.int64)
    examples[alike.numbers] = np.arange(count)
    return tracks.take(examples), alike.numbers


def explain(rules: Rules, tags: Iterable[int]) -> tuple[Rules, Rules]:
    """The rules that gain one track a point, and those that lose it one, each strongest first."""
    held = [PAD, *tags]
    applying = rules.where(np.all(np.isin(rules.antecedents, held), axis=1))
    satisfied = np.all(np.isin(applying.consequents, held), axis=1)
    antecedents = SetIndex(_as_sets(applying.antecedents), _width(applying)).numbers
    return applying.where(satisfied), applying.where(~np.isin(antecedents, antecedents[satisfied]))


def _width(rules: Rules) -> int:
    return int(max(rules.antecedents.max(initial=0), rules.consequents.max(initial=0))) + 1


def _as_sets(padded: Ints) -> Ragged:
    filled = padded != PAD
    return Ragged(offsets(filled.sum(axis=1)), padded[filled])


def _rows_of(cells: Ints, width: int, count: int) -> Ragged:
    """From the ascending places of a table's filled cells."""
    return Ragged(offsets(np.bincount(cells // width, minlength=count)), cells % width)


class _Scorer:
    """Gives each distinct consequent a bit. The rules of an antecedent that a track satisfies are then the
    bits common to the consequents that the track holds and those that the antecedent leads to."""

    def __init__(self, rules: Rules) -> None:
        self._antecedents = SetIndex(_as_sets(rules.antecedents), _width(rules))
        self._consequents = SetIndex(_as_sets(rules.consequents), _width(rules))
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
        self._mask_words = _rows_of(cells, self._words, self._antecedents.count)

    def batches(self, tracks: Ragged) -> list[Ints]:
        depth = max(self._antecedents.depth, self._consequents.depth)
        lengths = tracks.sizes.astype(np.float64)
        subsets = np.minimum(lengths**depth, self._rule_total)
        entries = subsets * lengths + np.minimum(subsets * self._words, len(self._masks)) + self._words
        edges = np.flatnonzero(np.diff(np.cumsum(entries) // BATCH_ENTRIES)) + 1
        return np.split(np.arange(len(tracks)), edges)

    def score(self, tracks: Ragged) -> tuple[Ints, Mask, Ints]:
        count = len(tracks)
        held = np.zeros(count * self._words, np.uint64)
        for rows, consequents in self._consequents.held_by(tracks):
            words, bits = _word_and_bit(consequents)
            np.add.at(held, rows * self._words + words, bits)

        scores, applied = np.zeros(count, np.int64), np.zeros(count, bool)
        strongest = np.full(count, self._rule_total)
        for rows, antecedents in self._antecedents.held_by(tracks):
            pairs, cells = self._mask_words.spread(antecedents)
            common = held[(rows * self._words)[pairs] + self._mask_words.indices[cells]] & self._masks[cells]
            hits = np.bincount(pairs, np.bitwise_count(common), len(rows)).astype(np.int64)
            missed = hits == 0
            np.add.at(scores, rows, np.where(missed, -self._rule_counts[antecedents], hits))
            np.minimum.at(strongest, rows[missed], self._strongest[antecedents[missed]])
            applied[rows] = True
        return scores, applied, np.where(strongest < self._rule_total, strongest, NO_RULE)


def _word_and_bit(numbers: Ints) -> tuple[Ints, Ints]:
    return numbers >> 6, np.uint64(1) << (numbers & 63).astype(np.uint64)


class SetIndex:
    """A prefix tree of sets whose tags are below `width`. Equal sets share one of `count` numbers."""

    def __init__(self, sets: Ragged, width: int) -> None:
        self._width = width
        # Node 0 is the root. Nodes are numbered level by level, so the keys (parent * width + tag) ascend.
        keys: list[Ints] = [np.full(1, -1, np.int64)]
        node_count, sizes = 1, sets.sizes
        ends = np.zeros(len(sets), np.int64)
        rows = np.flatnonzero(sizes)
        while len(rows):
            depth = len(keys)
            steps = ends[rows] * width + sets.indices[sets.indptr[rows] + depth - 1]
            level, nodes = np.unique(steps, return_inverse=True)
            ends[rows] = node_count + nodes
            keys.append(level)
            node_count += len(level)
            rows = rows[sizes[rows] > depth]
        self.depth = len(keys) - 1
        self._keys = np.concatenate(keys)
        is_set = np.bincount(ends, minlength=node_count) > 0
        self._set_at = np.where(is_set, np.cumsum(is_set) - 1, -1)
        self.count = int(is_set.sum())
        self.numbers: Ints = self._set_at[ends]

    def held_by(self, tracks: Ragged) -> Iterator[tuple[Ints, Ints]]:
        """For each size of set, the pairs (track, number of a set that it holds), in track order."""
        rows: Ints = np.arange(len(tracks))
        nodes, starts = np.zeros_like(rows), tracks.indptr[:-1]
        for _ in range(self.depth):
            # Each match so far is tried with each of the track's later tags.
            later = tracks.indptr[rows + 1] - starts
            places = np.repeat(starts - offsets(later)[:-1], later) + np.arange(later.sum())
            nodes, known = find(self._keys, np.repeat(nodes * self._width, later) + tracks.indices[places])
            rows, nodes, starts = np.repeat(rows, later)[known], nodes[known], places[known] + 1
            numbers = self._set_at[nodes]
            yield rows[numbers >= 0], numbers[numbers >= 0]
