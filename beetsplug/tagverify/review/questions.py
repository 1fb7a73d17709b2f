"""Findings, and how those with one cause are grouped into questions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from itertools import zip_longest
from typing import TypeVar

from ..detect.candidates import CHOICES
from ..tags import GENRES
from ..tags.spellings import label
from ..tags.values import Values, distinct, replaced, split_value
from ..text import fold

T = TypeVar("T")
MIN_OWNERS = 3
"""A tag that is in doubt for so many artists gets one question."""


class Step(IntEnum):
    """The order of the review. Each step's proposals draw on the tags that those before it have mended."""

    NAMES = 0
    DOUBTS = 1
    ODD_ONES = 2
    GAPS = 3


@dataclass(frozen=True, eq=False)
class Finding:
    """One stored value in the library, or one tag or gap on one album."""

    step: Step
    cause: str
    """The title of the question that covers all findings with this cause. Empty to go by tag and artist."""
    field: str
    ids: Sequence[int]
    old: Values
    """Stored values in a row; the doubted tag; an odd track's values; or nothing."""
    new: Values | None
    """None if there is no proposal."""
    owner: Hashable
    """The artist or the compilation. For a stored value, the name that it is to get."""
    owner_name: str = ""
    album: int = -1
    album_name: str = ""
    reason: str = ""
    choices: Sequence[Values] = ()
    weight: float = 1
    """For each of its tracks. The question with the largest sum comes first."""
    sure: bool = False
    """It may be applied unasked."""
    everywhere: bool = False
    """The change is one of wording, which would be as right on any other track."""
    is_whole: bool = False
    """For `Step.NAMES`: `old` is all of a track's values."""
    chosen: bool = False
    """The user typed or picked `new`."""

    @cached_property
    def keys(self) -> frozenset[Hashable]:
        """What identifies it when it is found again."""
        if self.step == Step.NAMES:
            return frozenset([(self.cause, self.field, self.old)])
        return frozenset((self.step, self.field, self.old, id_) for id_ in self.ids)

    @property
    def label(self) -> str:
        """What Keep stores, so that the offer is not made again."""
        return label(self.old, (self.new or ()) if self.step == Step.NAMES else ())

    def mended(self, values: Values) -> Values:
        """Not for the renames of single values, which apply all at once."""
        if self.new is None:
            return values
        if self.step != Step.DOUBTS:
            return self.new if distinct(values) == self.old else values
        genre, key = self.field == GENRES, fold(self.old[0])

        def replacement(tag: str) -> Values | None:
            return self.new if fold(tag) == key and split_value(tag, genre) == (tag,) else None

        return replaced(values, replacement, genre)


@dataclass(frozen=True)
class Question:
    title: str
    findings: Sequence[Finding]

    @property
    def step(self) -> Step:
        return self.findings[0].step

    @property
    def ids(self) -> set[int]:
        return ids_of(self.findings)

    @property
    def has_one_owner(self) -> bool:
        return len({finding.owner for finding in self.findings}) == 1

    @property
    def can_apply(self) -> bool:
        return any(finding.new is not None for finding in self.findings)

    @property
    def is_safe(self) -> bool:
        """Enter may apply it: every change is sure, or is the user's own."""
        return self.can_apply and all(f.sure or f.chosen for f in self.findings if f.new is not None)

    @cached_property
    def members(self) -> list[list[Finding]]:
        """The lines that it shows, the most valuable first: artists or names, or else one artist's albums."""
        if self.has_one_owner:
            lines = [[finding] for finding in self.findings]
        elif self.step == Step.NAMES:
            lines = grouped(self.findings, lambda f: (f.field, f.owner))
        else:
            lines = grouped(self.findings, lambda f: (f.field, f.owner, f.old, f.new))
        return sorted(lines, key=lambda line: -value_of(line))

    @property
    def subjects(self) -> list[list[Finding]]:
        """The findings that one typed answer serves: those of one new name, or of one old tag."""
        return grouped(self.findings, lambda f: (f.field, f.owner if self.step == Step.NAMES else f.old))

    @property
    def choices(self) -> list[Values]:
        """The best replacements, where one will do for all the findings."""
        if not self.has_one_owner or len(self.subjects) > 1:
            return []
        offers = ([*filter(None, [f.new]), *f.choices] for line in self.members for f in line)
        return list(dict.fromkeys(choice for rank in zip_longest(*offers) for choice in rank if choice))[:CHOICES]

    def replacing(self, findings: Sequence[Finding], new: Values) -> Question:
        """With the user's own replacement for some of the findings."""
        picked = set(findings)
        return replace(self, findings=[replace(f, new=new, chosen=True) if f in picked else f for f in self.findings])


def ids_of(findings: Iterable[Finding]) -> set[int]:
    return {id_ for finding in findings for id_ in finding.ids}


def keys_in(findings: Iterable[Finding]) -> set[Hashable]:
    return {key for finding in findings for key in finding.keys}


def value_of(findings: Iterable[Finding]) -> float:
    return sum(finding.weight * len(finding.ids) for finding in findings)


def without(findings: Sequence[Finding], others: Iterable[Finding]) -> list[Finding]:
    unwanted = set(others)
    return [finding for finding in findings if finding not in unwanted]


def grouped(things: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    """In the order of each group's first."""
    groups: dict[Hashable, list[T]] = defaultdict(list)
    for thing in things:
        groups[key(thing)].append(thing)
    return list(groups.values())


def without_swaps(findings: Iterable[Finding]) -> list[Finding]:
    """Of two albums by one artist that would take each other's tag, the later gets no proposal for now."""
    moves, kept = set[tuple[Hashable, str, str, str]](), []
    for finding in findings:
        if finding.step == Step.DOUBTS and finding.new and not finding.chosen:
            old, new = fold(finding.old[0]), fold(finding.new[0])
            if (finding.owner, finding.field, new, old) in moves:
                finding = replace(finding, new=None)
            else:
                moves.add((finding.owner, finding.field, old, new))
        kept.append(finding)
    return kept


def questions_of(findings: Sequence[Finding]) -> list[Question]:
    """Step by step. Names keep their order; otherwise the most valuable come first, and gaps with a proposal."""
    owners: dict[tuple[str, Values], set[Hashable]] = defaultdict(set)
    for finding in findings:
        if finding.step == Step.DOUBTS and not finding.cause:
            owners[finding.field, finding.old].add(finding.owner)

    def cause(finding: Finding) -> tuple[object, ...]:
        if finding.cause:
            return finding.step, finding.field, finding.cause, finding.sure
        if finding.step == Step.GAPS:
            return finding.step, finding.field, finding.owner
        is_common = len(owners[finding.field, finding.old]) >= MIN_OWNERS
        return (finding.step, finding.field, finding.old) if is_common else (finding.step, finding.owner)

    def titled(own: Sequence[Finding]) -> Question:
        question = Question(own[0].cause or own[0].owner_name, own)
        return question if own[0].cause or question.has_one_owner else Question(f"Doubts about {own[0].old[0]}", own)

    def rank(question: Question) -> tuple[object, ...]:
        gap = question.step == Step.GAPS and (question.findings[0].field != GENRES, not question.can_apply)
        return question.step, gap, 0 if question.step == Step.NAMES else -value_of(question.findings)

    return sorted(map(titled, grouped(findings, cause)), key=rank)
