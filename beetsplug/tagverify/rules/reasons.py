"""Puts a source's testimony into words: counts that the user can check."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..catalog import GENRES, MOOD
from .evidence import Batch, Testimony
from .knowledge import Knowledge
from .tokens import DECADE, Token

# For each source that votes: how to speak of one voter, and of several.
VOTERS = {
    "artist": ("this artist's other album", "this artist's {} other albums"),
    "experts": ("this artist's expert album", "this artist's {} expert albums"),
    "era": ("this artist's other album of those years", "this artist's {} other albums of those years"),
    "release": ("the other album of this title and year", "the {} other albums of this title and year"),
    "colleagues": ("the other artist on this album", "the {} other artists on this album"),
    "album": ("this album's one track", "this album's {} tracks"),
}


class Reason(NamedTuple):
    text: str
    replacement: str = ""


def facts_of(testimony: Testimony, place: int) -> dict[str, float]:
    return {name: float(values[place]) for name, values in testimony.facts.items()}


def objection(batch: Batch, place: int, source: str, facts: Mapping[str, float]) -> Reason:
    """Why a source doubts a token, and what it would have instead."""
    witnesses, token = batch.witnesses, batch.token[place]
    tag, rival = witnesses.tokens.names[token], int(facts["rival"])
    if source == "sound":
        other = witnesses.around.heard[witnesses.field].names[rival]
        if facts["rival_chance"] <= facts["own"]:
            return Reason(f"does not sound like {tag} ({facts['own']:.2f})")
        text = f"sounds like {other} ({facts['rival_chance']:.2f}), not {tag} ({facts['own']:.2f})"
        return Reason(text, other if facts["rival_chance"] >= 0.5 else "")
    if source == "tags":
        knowledge = witnesses.knowledge
        text = rule_text(knowledge, int(facts["antecedent"]), int(witnesses.column[token]), against=True)
        return Reason(text, knowledge.names[rival] if rival >= 0 else "")
    voters, other = int(facts["voters"]), witnesses.tokens.names[rival]
    if rival >= 0 and 2 * facts["rival_parts"] >= voters:
        return Reason(count_text(source, int(facts["rival_parts"]), voters, other), other)
    return Reason(count_text(source, int(facts["agreeing"]), voters, tag))


def support(batch: Batch, place: int, source: str, facts: Mapping[str, float]) -> str:
    """What a source that does not object has seen."""
    tag = batch.witnesses.tokens.names[batch.token[place]]
    if source == "sound":
        return f"the sound gives {tag} a probability of {facts['own']:.2f}"
    if source == "tags":
        return "the tracks' other tags, taken together"
    text = count_text(source, int(facts["agreeing"]), int(facts["voters"]), tag)
    return f"{text}, but some are near it" if not facts["agreeing"] and facts.get("akin") else text


def count_text(source: str, count: int, voters: int, tag: str) -> str:
    one, several = VOTERS[source]
    if voters == 1:
        return f"{one} is {'' if count else 'not '}{tag}"
    return f"{f'{count:,}' if count else 'none'} of {several.format(f'{voters:,}')} {'are' if count > 1 else 'is'} {tag}"


def rule_text(knowledge: Knowledge, antecedent: int, column: int, against: bool) -> str:
    together, holding = (
        int(knowledge.together[antecedent, column]),
        int(knowledge.holding[antecedent, column]),
    )
    given = " and ".join(
        described(knowledge.keys[t], knowledge.names[t]) for t in knowledge.antecedent(antecedent)
    )
    given = given.replace(" and tagged ", " and ") if given.startswith("tagged ") else given
    count = "none" if not together else f"only {together:,}" if against else f"{together:,}"
    overall = knowledge.albums[column] / knowledge.tagged[column]
    verb = "are" if together > 1 else "is"
    return f"{count} of the {holding:,} albums {given} {verb} {knowledge.names[column]} ({percent(overall)} of all are)"


def described(token: Token, name: str) -> str:
    field = token[0]
    return (
        f"from the {name}"
        if field == DECADE
        else f"tagged {name}"
        if field in (GENRES, MOOD)
        else f"with {field} {name}"
    )


def labelled(token: Token, name: str) -> str:
    """A tag in a list of rules, where its field would otherwise be unclear."""
    return name if token[0] in (GENRES, DECADE) else f"{token[0]}:{name}"


def percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.01 else f"{np.ceil(share * 1000) / 1000:.1%}"
