"""How near two tokens are by their names alone."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ...ragged import Ints, Mask
from ...tags import GENRES, kinship
from ...tags.folding import words
from ..tokens import Tokens

WORD, LINE, FAMILY = 1, 2, 4
"""Bits: they share a word; one descends from the other in the genre tree; they have an ancestor in common."""
MOST_FACETS = 8
TABLE_UP_TO = 1000


class Facets:
    def __init__(self, members: Ints) -> None:
        self.members = members
        self.signatures = np.bitwise_or.reduce((members > 0) << (members % 63).astype(np.int64), axis=0)


class Relatives:
    def __init__(self, tokens: Tokens) -> None:
        self.size = int(tokens.starts[len(tokens.judged)])
        named = [(field, name) for (field, _), name in zip(tokens.keys[: self.size], tokens.names, strict=False)]
        genres = [name if field == GENRES else "" for field, name in named]
        stems = facets(
            [kinship.stems(name) if f == GENRES else frozenset(f"{f} {w}" for w in words(name)) for f, name in named]
        )
        self.stems = Facets(stems)
        lineages = [kinship.lineage(name) for name in genres]
        tree = facets([*lineages, *(kinship.nodes(name) - kinship.broad_nodes() for name in genres)])
        self.lineages, self.nodes = Facets(tree[:, : self.size]), Facets(tree[:, self.size :])
        self.asked = 0
        self.in_tree = np.array([bool(lineage) for lineage in lineages], bool)

    def bits(self, first: Ints, second: Ints) -> Ints:
        """For pairs of judged tokens. A token is not its own relative."""
        self.asked += len(first)
        if self.size <= TABLE_UP_TO and self.asked > self.size**2:
            bits: Ints = self.table[first * self.size + second]
            return bits
        return self.compare(first, second)

    @cached_property
    def table(self) -> Ints:
        return self.compare(*np.divmod(np.arange(self.size**2), max(self.size, 1)))

    def compare(self, first: Ints, second: Ints) -> Ints:
        word = meet(self.stems, first, self.stems, second)
        line = meet(self.nodes, first, self.lineages, second) | meet(self.lineages, first, self.nodes, second)
        family = meet(self.lineages, first, self.lineages, second)
        bits: Ints = ((word * WORD | line * LINE | family * FAMILY) * (first != second)).astype(np.uint8)
        return bits


def facets(sets: Sequence[frozenset[str]]) -> Ints:
    """A column for each set, holding the numbers of those members that another set has too, padded with 0."""
    counts = Counter(member for members in sets for member in members)
    shared = [sorted((m for m in members if counts[m] > 1), key=lambda m: (-counts[m], m)) for members in sets]
    numbers = {member: number for number, member in enumerate(counts, 1)}
    table = np.zeros((min(max(map(len, shared), default=0), MOST_FACETS), len(sets)), np.int32)
    for column, members in enumerate(shared):
        table[: len(members), column] = [numbers[member] for member in members[:MOST_FACETS]]
    return table


def meet(ours: Facets, first: Ints, theirs: Facets, second: Ints) -> Mask:
    """Whether each pair has a member in common. The signatures rule out most pairs at a glance."""
    found = np.zeros(len(first), bool)
    maybe = np.flatnonzero(ours.signatures[first] & theirs.signatures[second])
    others = theirs.members[:, second[maybe]]
    for row in ours.members[:, first[maybe]]:
        found[maybe] |= (row > 0) & (others == row).any(axis=0)
    return found
