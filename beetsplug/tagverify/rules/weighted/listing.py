"""The weighted method's rules, and its weighing of single tags, for people to read."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ...ragged import Ints, Mask, totals
from ..tokens import labelled
from ..verdicts import Explanation, Rule, Statement
from .case import Case
from .evidence import Batch
from .knowledge import Knowledge
from .model import Model
from .reasons import facts_of, rule_text, support
from .tag_rules import FEWEST_EXPECTED, SLIGHTEST_LIFT
from .weighing import Weighed, weigh

FEWEST_AGREEING = 3


def rules_between(
    knowledge: Knowledge, judged: list[str], about: Mask | None = None, most: int | None = None
) -> list[Rule]:
    """The rules that conclude a judged tag, most telling first. `about` picks common tokens that they must name."""
    common, pairs = knowledge.common, knowledge.pairs
    lift, expected = knowledge.lift.mean(axis=0), knowledge.expected.mean(axis=0)
    shown = np.where(lift > 0, knowledge.together >= FEWEST_AGREEING, expected >= FEWEST_EXPECTED)
    shown &= (np.abs(lift) >= SLIGHTEST_LIFT) & np.array(
        [field in judged for field, _ in knowledge.keys[:common]], bool
    )
    if about is not None:
        shown &= about | np.concatenate([about, about[pairs].any(axis=1)])[:, None]
    rows, columns = np.nonzero(shown)
    telling = np.abs((knowledge.together - expected) * lift)[rows, columns]
    order = np.argsort(-telling, kind="stable")[:most]
    names = [labelled(key, name) for key, name in zip(knowledge.keys[:common], knowledge.names, strict=False)]
    return [
        Rule(
            antecedent=tuple(names[token] for token in knowledge.antecedent(row)),
            consequent=(names[column],),
            support=together / int(knowledge.tagged[column]),
            confidence=together / max(holding, 1),
            lift=float(np.exp(lift[row, column])),
            holding=holding,
            agreeing=together,
        )
        for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True)
        for together, holding in [(int(knowledge.together[row, column]), int(knowledge.holding[row, column]))]
    ]


def artist_rules(case: Case, about: Mask | None = None, most: int | None = None) -> list[Rule]:
    """A tag on another of the artist's albums leads to the same tag. `about` picks tokens."""
    poll, tokens = case.around.artists, case.tokens
    held, width = poll.held.indices, len(tokens)
    voters = poll.voters[poll.held.rows, tokens.field[held]]
    albums, tagged = totals(held, poll.parts, width), poll.own_fields.sum(axis=0)
    holding = totals(held, voters - (poll.parts == 1), width).astype(int).tolist()
    agreeing = totals(held, poll.parts * (poll.parts > 1), width).astype(int)
    chosen = np.flatnonzero((agreeing >= FEWEST_AGREEING) & (True if about is None else about))
    rules = []
    for token in chosen[np.argsort(-agreeing[chosen], kind="stable")][:most].tolist():
        name, both = labelled(tokens.keys[token], tokens.names[token]), int(agreeing[token])
        total, confidence = float(tagged[tokens.field[token]]), both / holding[token]
        lift = confidence * total / float(albums[token])
        rules.append(
            Rule(
                (f"{name} on the artist's other albums",), (name,), both / total, confidence, lift, holding[token], both
            )
        )
    return rules


def explanations(case: Case, model: Model, rows: Ints) -> Iterator[Explanation]:
    """One for each tag on each album among these rows of the catalog."""
    sheet, catalog = case.sheet, case.catalog
    wanted = np.zeros(len(sheet.claims), bool)
    wanted[sheet.claims.of_entry[np.isin(sheet.held.rows, case.unit[rows])]] = True
    for weighed in weigh(case, model, wanted):
        batch = weighed.batch
        for place, claim in enumerate(batch.claims.tolist()):
            album, odds = int(sheet.parts.album[sheet.claims.part[claim]]), float(weighed.odds[place])
            said = sorted(statements(weighed, place))
            # What is left of the log-odds: how rare errors are here, and how the album is laid out.
            rest = Statement(
                -np.log(odds) - sum(weight for weight, _ in said),
                "before this evidence" if said else "nothing to go on",
            )
            name, tag = catalog.album_names[album], case.tokens.names[batch.token[place]]
            yield Explanation(album, name, tag, 1 / (1 + odds), [rest, *said], rules_met(batch, place))


def statements(weighed: Weighed, place: int) -> Iterator[Statement]:
    for source, testimony in weighed.testimonies.items():
        weight = -float(weighed.terms[source][place])
        if testimony.objects[place]:
            yield Statement(weight, weighed.objection(source, place).text)
        elif testimony.speaks[place]:
            yield Statement(weight, support(weighed.batch, place, source, facts_of(testimony, place)))


def rules_met(batch: Batch, place: int) -> list[Statement]:
    knowledge, column = batch.knowledge, int(batch.column[place])
    if column < 0:
        return []
    lifts, antecedents = knowledge.lift[batch.fold, :, column], np.flatnonzero(batch.beside[place])
    return sorted(
        Statement(lift, rule_text(knowledge, antecedent, column, against=lift < 0))
        for antecedent, lift in zip(antecedents.tolist(), lifts[antecedents].tolist(), strict=True)
        if abs(lift) >= SLIGHTEST_LIFT
    )
