"""The evidence of a track's other tags, date, label and style, singly and in pairs."""

from __future__ import annotations

import numpy as np

from ...ragged import Floats, Ints, largest
from .evidence import NEAR_LIFT, Batch, Testimony

FEWEST_EXPECTED = 3.0
"""A rule against needs so many albums that would hold both sides by chance."""
SLIGHTEST_LIFT = np.log(1.5)


def other_tags(batch: Batch) -> Testimony:
    knowledge, known = batch.knowledge, batch.column >= 0
    width = max(batch.beside.shape[1], 1)
    cells = np.flatnonzero(batch.beside > 0)
    owners, antecedents = np.divmod(cells[known[cells // width]], width)
    share, rules = batch.beside[owners, antecedents], (batch.fold, antecedents, batch.column[owners])
    lift, expected = share * knowledge.lift[rules], knowledge.expected[rules]
    single = antecedents < knowledge.common
    vouching = np.isin(antecedents, knowledge.undated)
    # The user is shown the counts of all folds, so these must bear the objection out too.
    rate = (knowledge.albums / knowledge.tagged.clip(1))[rules[2]]
    plain = knowledge.together[rules[1:]] * np.exp(SLIGHTEST_LIFT) < rate * knowledge.holding[rules[1:]]
    objection = -lift * ((expected >= FEWEST_EXPECTED) & (share >= 0.5) & plain)
    # Among rules that object, one from a tag is a better reason than one from the date.
    strength, against = largest(
        owners, objection * np.where(vouching & (objection > SLIGHTEST_LIFT), 10, 1), len(batch)
    )
    regressed, rival = regressions(batch)
    features = {
        "lift": batch.total(owners, lift * single) / np.sqrt(batch.total(owners, share * single) + 0.5),
        "against": -largest(owners, -lift * single, len(batch))[0],
        "for": largest(owners, lift * single, len(batch))[0],
        "long_against": -largest(owners, -lift * ~single, len(batch))[0],
        "long_for": largest(owners, lift * ~single, len(batch))[0],
        **{name: values * known for name, values in regressed.items()},
    }
    # The date alone can cast doubt on a tag, but does not vouch for one.
    speaks = batch.total(owners, ((expected >= 1) | (lift > 0)) & vouching) > 0
    facts = {"antecedent": np.append(antecedents, -1)[against], "rival": rival}
    return Testimony(features, speaks, strength > SLIGHTEST_LIFT, facts)


def regressions(batch: Batch) -> tuple[dict[str, Floats], Ints]:
    """How much the other tags, taken together, call for this tag and for absent ones; and the one most called for."""
    knowledge, rows = batch.knowledge, np.arange(len(batch))
    field = batch.witnesses.tokens.judged[batch.witnesses.field]
    targets = np.flatnonzero([name == field for name, _ in knowledge.keys[: knowledge.common]])
    if not len(targets):
        return dict.fromkeys(
            ["rate", "ridge", "odds", "called_for", "missing", "all_missing"], rows * 0.0
        ), rows * 0 - 1
    own = np.searchsorted(targets, batch.column)
    base, absent = knowledge.base[batch.fold, targets], batch.beside.take(targets, axis=1) == 0

    def predicted(table: Floats) -> Floats:
        weights = table[batch.fold].take(targets, axis=1)
        found: Floats = batch.beside[:, : knowledge.common] @ weights[:-1] + weights[-1]
        return found

    ratios = predicted(knowledge.ridge)
    ratio = ratios[rows, own]
    missing = ratios * base * absent
    missing[rows, own] = 0
    strong = missing * ((missing >= 0.5) & (ratios >= NEAR_LIFT))
    # Had this tag been put in by mistake, it would stand in place of an unrelated one that the rest call for.
    odds = np.exp(predicted(knowledge.odds).clip(-12, 4))
    called_for = (odds * (absent & ~knowledge.kin[np.ix_(targets, targets)][own])).sum(axis=1)
    features = {
        "rate": np.log1p(base[own] * 10),
        "ridge": np.log((ratio + np.sqrt(ratio**2 + 0.04)) / 2 + 0.02),
        "odds": np.log(odds[rows, own] / base[own]),
        "called_for": np.log((called_for + 1e-6) / base.sum()),
        "missing": missing.max(axis=1),
        "all_missing": (missing.clip(0) ** 2).sum(axis=1),
    }
    return features, np.where(strong.any(axis=1), targets[strong.argmax(axis=1)], -1)
