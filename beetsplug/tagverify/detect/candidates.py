"""The tags that the sources offer for some tracks, to fill a gap or to replace a wrong tag."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from ..arrays import Floats, Ints, Mask, any_of, largest, logistic, totals
from .assignments import Assignments
from .nearness import NEAR
from .sources import Sources
from .sources.base import feature_matrix, shipped_weights, supported
from .sparse import entry_rows, lookup, sum_rows

LIKELY = 0.5
CHOICES = 3


@dataclass(frozen=True)
class Candidates:
    """Pairs of a decision and a tag, in order of decision."""

    decision: Ints
    tag: Ints
    weights: dict[str, float]
    """The shipped weights, whose sum over `features` is the log-odds that the owner would choose the tag."""
    features: Floats
    offered: dict[str, Mask]
    """By source: it offered the pair."""
    reasons: dict[str, Mask]
    """By source: it offered the pair, and has a fact for it. Being common in the library is no reason."""
    denied: Mask
    """The artist is known for something far from it, it misfits other artists, or it is an occasion of other albums."""

    @classmethod
    def of(cls, sources: Sources, asked: Assignments, excluded: Collection[int]) -> Candidates:
        """`excluded` are tags that are never candidates."""
        table, shape = sources.table, (len(asked.first_rows), len(sources.table))
        offers = {
            name: sum_rows(offer > 0, asked.decision, shape[0]) for name, offer in sources.candidates(asked).items()
        }
        union = sum(offers.values(), csr_array(shape, dtype=np.float32))
        decision, tag = entry_rows(union), union.indices
        first_rows = asked.first_rows[decision]
        fits = (table.field[tag] == asked.field) & ~np.isin(tag, list(excluded)) & (tag != asked.tag[first_rows])
        fits &= lookup(asked.beside, first_rows, tag) == 0
        decision, tag = decision[fits], tag[fits]

        weights = shipped_weights()["fill_genres" if asked.is_genre else "fill_tags"]
        pairs = asked.with_tags(decision, tag)
        evidence = sources.evidence(pairs)
        offered = {name: lookup(offer, decision, tag) > 0 for name, offer in offers.items()}
        reasons = {name: offered[name] & pairs.mostly(evidence[name].supports) for name in offered}
        denied = pairs.mostly(evidence["known"].objects) | pairs.mostly(evidence["reliability"].objects)
        is_known = np.diff(table.known_genres.indptr)[pairs.credit] > 0
        unsupported = pairs.mostly(is_known & ~supported(evidence, "known", "album", "title"))
        denied |= sources.context.similarity.occasion[tag] & unsupported
        return cls(decision, tag, weights, feature_matrix(pairs, evidence, list(weights)), offered, reasons, denied)

    @property
    def has_reason(self) -> Mask:
        return any_of(self.reasons.values(), len(self.tag))


def replacements(sources: Sources, doubted: Assignments, excluded: Collection[int]) -> Ints:
    """Decisions by `1 + CHOICES`: the tag to propose in its place, then the owner's likeliest choices.

    -1 stands for none. Every tag given has a reason.
    """
    table, size = sources.table, len(doubted.first_rows)
    found = Candidates.of(sources, doubted, excluded)
    chances = logistic(found.features @ np.array(list(found.weights.values())))
    first_rows = doubted.first_rows[found.decision]
    eligible = found.has_reason & ~found.denied
    if doubted.is_genre:
        # A near genre would be as wrong, unless the fault is in the wording.
        near = sources.context.similarity.nearness(doubted.fold[first_rows], found.tag, doubted.tag[first_rows]) >= NEAR
        eligible &= ~near | np.isin(doubted.tag[first_rows], list(excluded))
    # Where other tags remain, one more is added only if it is likely in itself.
    in_field = table.field[doubted.beside.indices] == doubted.field
    has_others = totals(entry_rows(doubted.beside), in_field, len(doubted)) > 0
    ranked = [largest(found.decision, chances * (eligible & (~has_others[first_rows] | (chances >= LIKELY))), size)[1]]
    for _ in range(CHOICES):
        ranked.append(best := largest(found.decision, chances * eligible, size)[1])
        eligible[best[best >= 0]] = False
    tags: Ints = np.concatenate([found.tag, [-1]])[np.transpose(ranked)]
    return tags
