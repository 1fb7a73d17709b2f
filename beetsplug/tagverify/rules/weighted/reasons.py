"""Puts a source's testimony into words: counts that the user can check."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ...tags import GENRES, MOOD
from ..tokens import DATES, DECADE, YEAR, Token
from .evidence import Batch, Testimony
from .knowledge import Knowledge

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
    circumstantial: bool = False
    """It rests on the date alone. Any genre can be played in any year, so that is never proof."""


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
        antecedent = int(facts["antecedent"])
        text = rule_text(knowledge, antecedent, int(witnesses.column[token]), against=True)
        dated = all(knowledge.keys[given][0] in DATES for given in knowledge.antecedent(antecedent))
        return Reason(text, knowledge.names[rival] if rival >= 0 else "", dated)
    voters, other = int(facts["voters"]), witnesses.tokens.names[rival]
    if rival >= 0 and 2 * facts["rival_parts"] >= voters:
        return Reason(count_text(source, int(facts["rival_parts"]), voters, other), other)
    return Reason(count_text(source, int(facts["agreeing"]), voters, tag, against=True))


def support(batch: Batch, place: int, source: str, facts: Mapping[str, float]) -> str:
    """What a source that does not object has seen."""
    tag = batch.witnesses.tokens.names[batch.token[place]]
    if source == "sound":
        return f"the sound gives {tag} a probability of {facts['own']:.2f}"
    if source == "tags":
        return "the tracks' other tags, taken together"
    text = count_text(source, int(facts["agreeing"]), int(facts["voters"]), tag)
    return f"{text}, but some are near it" if not facts["agreeing"] and facts.get("akin") else text


def count_text(source: str, count: int, voters: int, tag: str, against: bool = False) -> str:
    one, several = VOTERS[source]
    if voters == 1:
        return f"{one} is {'' if count else 'not '}{tag}"
    return some_of(count, several.format(f"{voters:,}"), tag, against)


def rule_text(knowledge: Knowledge, antecedent: int, column: int, against: bool) -> str:
    phrases = [described(knowledge.keys[token], knowledge.names[token]) for token in knowledge.antecedent(antecedent)]
    given = " and ".join(sorted(phrases))
    if all(phrase.startswith("tagged ") for phrase in phrases):
        given = given.replace(" and tagged ", " and ")
    albums = f"the {knowledge.holding[antecedent, column]:,} albums {given}"
    text = some_of(int(knowledge.together[antecedent, column]), albums, knowledge.names[column], against)
    return f"{text} ({percent(knowledge.albums[column] / knowledge.tagged[column])} of all are)"


def some_of(count: int, whole: str, tag: str, against: bool) -> str:
    number = "none" if not count else f"only {count:,}" if against else f"{count:,}"
    return f"{number} of {whole} {'are' if count > 1 else 'is'} {tag}"


def described(token: Token, name: str) -> str:
    forms = {DECADE: "from the", YEAR: "from", GENRES: "tagged", MOOD: "tagged"}
    return f"{forms.get(token[0], f'with {token[0]}')} {name}"


def percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.01 else f"{np.ceil(share * 1000) / 1000:.1%}"
