"""Finds a field's variant spellings, codes, repeats, and wrongly joined or cut values."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Ints, Mask, Ragged
from ..catalog import Column
from ..knowledge import word_lists
from ..knowledge.genres import known_genres
from ..text import fold, words
from . import GENRES
from .junk import junk_reason, repaired
from .values import (
    ID3_GENRES,
    Renames,
    Values,
    bare_code_name,
    compound_parts,
    cut_runs,
    distinct,
    has_doubtful_code,
    identity,
    single_spaced,
    split_value,
)

REPEATS = "repeated or blank values"
SPELLING, GARBLED, CUT, CODE = "spelling", "garbled text", "cut in pieces", "perhaps an ID3 code"
ONE_TAG, SEVERAL_TAGS = "perhaps one tag", "perhaps several tags"
SPELLING_KINDS = (SPELLING, REPEATS, GARBLED, CUT, CODE, SEVERAL_TAGS)


@dataclass(frozen=True)
class Group:
    """Stored values that one answer mends."""

    field: str
    kind: str
    """What is the matter with them, for people to read."""
    renames: Renames
    sure: bool
    """No reasonable owner would object, so it may be applied unasked."""
    choices: Values = ()
    """Other names that the values could get, the best first."""


class Spellings:
    """One field's values. The whole library decides the right spellings; `scope` limits what is mended."""

    def __init__(
        self, field: str, column: Column, expert: Mask, scope: Mask, is_chosen: Callable[[str], bool] = lambda _: False
    ) -> None:
        """`is_chosen` tells the spellings that the user has preferred before. They outrank the standard ones."""
        self.field, self.genre = field, field == GENRES
        inside = np.flatnonzero(scope)
        self._rows = Ragged.grouped(column.codes[inside], inside, len(column.lists))
        self._lists = {code: column.lists[code] for code in np.flatnonzero(self._rows.sizes).tolist()}
        self.values: dict[str, list[int]] = {}
        """The stored values within the scope, each with the codes of the lists that hold it."""
        for code, values in self._lists.items():
            for value in set(values):
                self.values.setdefault(value, []).append(code)

        self._names = {
            value: tuple(map(single_spaced, split_value(value, self.genre)))
            for value in {value for values in column.lists for value in values}
        }
        self.uses, self.expert_uses = self._count(column, column.codes), self._count(column, column.codes[expert])
        """How many tracks of the library, and how many expert ones, have a tag in just this spelling."""
        self._chosen = set(filter(is_chosen, self.uses))
        self._standard = {name for name in self.uses if self.genre and is_standard(name)}
        cased = set(filter(has_standard_case, self._standard))
        is_usual = 2 * sum(self.uses[name] for name in cased) > sum(self.uses[name] for name in self._standard)
        self._cased = cased if is_usual else set()
        """The names in the standard case, if the library mostly uses that."""
        self._by_identity: dict[tuple[str, str], list[str]] = defaultdict(list)
        for name in sorted(self.uses, key=lambda name: self.rank([name])):
            self._by_identity[identity(name)].append(name)
        self.variants: dict[str, list[str]] = {}
        """By folded key, a tag's spellings, the best first. Of `Jazz Funk` and `Jazz+Funk`, only the better one's."""
        for names in sorted(self._by_identity.values(), key=self.rank):
            self.variants.setdefault(fold(names[0]), names)

    def names(self, value: str) -> Values:
        """The tags in a stored value."""
        return self._names[value]

    def usual(self, name: str) -> str:
        """The experts' commonest spelling of a tag, else the standard one if the library has it, else its commonest."""
        return self._by_identity.get(identity(name), [name])[0]

    def rank(self, names: Sequence[str]) -> tuple[int, bool, bool, bool, int, str]:
        """Sorts the spellings of one tag, or lists of them, the best first."""
        by_experts, by_all = (sum(uses[name] for name in names) for uses in (self.expert_uses, self.uses))
        chosen, standard, cased = (not own.isdisjoint(names) for own in (self._chosen, self._standard, self._cased))
        return -by_experts, not chosen, not standard, not cased, -by_all, names[0]

    def rows(self, runs: Iterable[Values]) -> Ints:
        """The tracks within the scope that hold any of these values, or runs of values."""
        codes: set[int] = set()
        for run in runs:
            with_rarest = min((self.values.get(value, ()) for value in run), key=len)
            codes.update(code for code in with_rarest if _holds(self._lists[code], run))
        return np.sort(self._rows.take(np.array(sorted(codes), np.int64)).indices)

    def groups(self) -> list[Group]:
        found: dict[tuple[bool, str, Values], dict[Values, Values]] = defaultdict(dict)
        for value in sorted(self.values):
            for sure, kind, stored, new in self._offers(value):
                found[sure, kind, new] |= {(old,): new for old in stored if (old,) != new}
        for pieces in sorted({run for values in self._lists.values() for run in cut_runs(values)}):
            whole = (self.usual(", ".join(piece.strip() for piece in pieces)),)
            found[False, CUT, whole][pieces] = whole
        found[True, REPEATS, ()] = {old: new for old in self._lists.values() if (new := distinct(old)) and new != old}
        groups = []
        for (sure, kind, new), renames in found.items():
            has_choices = kind in (SPELLING, ONE_TAG) and len(new) == 1
            choices = self._by_identity.get(identity(new[0]), []) if has_choices else []
            if renames:
                groups.append(Group(self.field, kind, renames, sure, tuple(choices)))
        return groups

    def _offers(self, value: str) -> Iterator[tuple[bool, str, Values, Values]]:
        """For each: whether it is sure, its kind, the values to replace, and their replacements."""
        names = self._names[value]
        if self.genre and len(names) == 1 and (coded := bare_code_name(names[0])) and not junk_reason(coded, True):
            yield False, CODE, (value,), (self.usual(coded),)
        if len(names) == 1 and (meant := repaired(names[0])):
            yield False, GARBLED, (value,), (self.usual(meant),)
        if all(junk_reason(name, self.genre) for name in names):
            return  # junk is a matter for the review, however it is spelled
        respelled = distinct(map(self._sure_spelling, names))
        if self.genre and has_doubtful_code(value):
            yield False, CODE, (value,), respelled
            return
        yield True, SPELLING, (value,), respelled
        if len(respelled) == 1:
            [name] = respelled
            likely = self.variants[fold(name)][0]
            if likely == name:
                likely = self._singular_or_plural(name) or name
            parts = self._separate_parts(name)
            is_one_genre = fold(name) in known_genres().names and not compound_parts(likely) and "," not in name
            if likely != name and (is_one_genre or not parts):
                yield False, ONE_TAG, (value, name), (likely,)
            elif parts:
                yield False, SEVERAL_TAGS, (value, name), parts

    def _sure_spelling(self, name: str) -> str:
        if identity(name)[1]:
            return name
        usual = self.usual(name)
        other = self._singular_or_plural(usual)
        if other and self.genre:
            singular, plural = sorted((fold(usual), fold(other)), key=len)
            names = known_genres().names
            # Blues, Breaks and Classics are no plurals of Blue, Break and Classic.
            if names.get(plural) in (None, names.get(singular)) and not plural.endswith("ics") and len(plural) > 4:
                return other
        return usual

    def _singular_or_plural(self, name: str) -> str | None:
        """The singular or plural of `name`, if the library prefers it."""
        key, signs = identity(name)
        others = []
        for singular, plural in (("", "s"), ("y", "ies")):
            if key.endswith(plural) and _has_plural(stem := key.removesuffix(plural) + singular):
                others.append(stem)
            if key.endswith(singular) and _has_plural(key):
                others.append(key.removesuffix(singular) + plural)
        found = [self._by_identity[other, signs] for other in others if (other, signs) in self._by_identity]
        best = min([self._by_identity[key, signs], *found], key=self.rank)
        return best[0] if best in found else None

    def _separate_parts(self, name: str) -> Values:
        """The parts of `Rock, Pop`, if each is a tag of the library or a known genre."""
        parts, genres = compound_parts(name), known_genres().names if self.genre else {}
        whole = genres.get(fold(name), "")
        if "& " in name.rpartition(",")[2][:3] or "/" in whole or fold(whole) not in ("", fold(name)):
            return ()  # one genre, such as `Folk, World, & Country` or `Hip-Hop/Rap`
        noun = parts[-1].rpartition(" ")[2] if parts and " " in parts[-1] else ""
        found = []
        for part in parts:
            if fold(part) in word_lists()["adjectives"] and fold(f"{part} {noun}") in genres:  # as in Garage/Hard Rock
                part = f"{part} {noun}".strip()
            if junk_reason(part, self.genre) or not (identity(part) in self._by_identity or fold(part) in genres):
                return ()
            found.append(self._sure_spelling(part) if identity(part) in self._by_identity else standard_spelling(part))
        return distinct(found)

    def _count(self, column: Column, codes: Ints) -> Counter[str]:
        uses: Counter[str] = Counter()
        tracks = np.bincount(codes)
        for code in np.flatnonzero(tracks).tolist():
            for name in {name for value in column.lists[code] for name in self._names[value]}:
                uses[name] += int(tracks[code])
        return uses


def standard_spelling(name: str) -> str:
    """If `name` is a known genre's own name, its standard spelling. A synonym or an unknown name stays as it is."""
    known = known_genres().names.get(fold(name), "")
    return known if fold(known) == fold(name) else name


def is_standard(name: str) -> bool:
    """Whether it is a known genre's own spelling, case and `&` aside. ID3's hyphen, as in Hip-Hop, is standard too."""
    known = known_genres().names.get(fold(name), "")
    same_letters = name.casefold().replace(" and ", " & ") == known.casefold().replace(" and ", " & ")
    return same_letters or (words(name) == words(known) and name.title() in ID3_GENRES)


def has_standard_case(name: str) -> bool:
    return len({re.sub(r"\W|\band\b", "", text) for text in (name, known_genres().names[fold(name)])}) == 1


def label(old: Values, new: Values) -> str:
    """A change as text. A change that the user declines is stored under it."""
    return f"{'; '.join(old)} -> {'; '.join(new)}"


def _has_plural(key: str) -> bool:
    return len(key) > 2 and key[-1].isalpha() and key[-1] != "s"


def _holds(values: Values, run: Values) -> bool:
    return len(run) == 1 or any(values[start : start + len(run)] == run for start in range(len(values)))
