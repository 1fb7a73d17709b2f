"""Likely typos, told apart from rare tags and from genres with similar names."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import cache

from jellyfish import damerau_levenshtein_distance

from ..knowledge import word_lists
from ..knowledge.genres import known_genres
from ..text import fold
from .values import ID3_GENRES

_ID3_KEYS = {fold(name): name for name in ID3_GENRES if name != "Other"}
_LONGEST_KEY = 40  # beyond this a value is a sentence
_FEW_ALBUMS = 3
_ENDINGS = "aeiosy"  # Latino, Jazzy and Electronica are words of their own
_KEYBOARD = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_ADJACENT = {frozenset(row[i : i + 2]) for row in _KEYBOARD for i in range(len(row) - 1)}
_SOUNDS = str.maketrans("eiouykz", "aaaaacs", "h")


class Typos:
    def __init__(self, albums: Mapping[str, int], genre: bool) -> None:
        """`albums` counts the albums that hold each folded key."""
        self.albums, self.genre, self.listed = albums, genre, listed_genres() if genre else {}
        self.unindexed: dict[int, list[str]] = defaultdict(list)
        """By length, the keys that may be meant. Each length is indexed when it is first needed."""
        self.by_form: dict[str, list[str]] = defaultdict(list)
        common = (key for key, count in albums.items() if count >= _FEW_ALBUMS)
        for target in filter(_is_checked, {*self.listed, *common}):
            self.unindexed[len(target)].append(target)

    def meant(self, key: str) -> str:
        """The key that was meant, or nothing. It is in `albums` or `listed_genres()`, and is never itself a typo."""
        if not _is_checked(key) or (self.genre and key in known_genres().names):
            return ""
        target = self.likeliest(key)
        return "" if target and target not in self.listed and self.likeliest(target) else target

    def likeliest(self, key: str) -> str:
        for length in range(len(key) - 2, len(key) + 3):
            for target in self.unindexed.pop(length, ()):
                for form in _forms(target):
                    self.by_form[form].append(target)
        albums, near = self.albums, {target for form in _forms(key) for target in self.by_form.get(form, ())} - {key}
        count = albums.get(key, 1)
        likely = []
        for target in near:
            if target in self.listed:
                is_rarer = count <= max(_FEW_ALBUMS, albums.get(target, 0))
            else:
                is_rarer = count <= _FEW_ALBUMS and 3 * count <= albums[target]
            if is_rarer and _is_typo(key, target, familiar=self.genre and (target in albums or target in _ID3_KEYS)):
                likely.append(target)
        if not likely or (self.genre and _is_made_of_genre_words(key)):
            return ""
        return min(likely, key=lambda target: (-albums.get(target, 0), target))


@cache
def listed_genres() -> dict[str, str]:
    """What a typo may have meant: the genres in the tree and those of ID3, by folded key."""
    return _ID3_KEYS | {fold(name): name for name in known_genres().by_name}


def _is_checked(key: str) -> bool:
    return 3 <= len(key) <= _LONGEST_KEY and key.isascii()


def _forms(key: str) -> Iterator[str]:
    """Two keys that are one edit apart, or sound alike, share one of these."""
    yield key
    yield from (key[:i] + key[i + 1 :] for i in range(len(key)))
    if len(key) >= 8:
        yield "~" + re.sub(r"(.)\1+", r"\1", key.translate(_SOUNDS))


def _is_typo(key: str, target: str, familiar: bool) -> bool:
    """The shorter the word, the fewer edits are typos. A well-known genre allows a few more."""
    start = _shared_start(key, target)
    end = _shared_start(key[start:][::-1], target[start:][::-1])
    typed, meant = key[start : len(key) - end], target[start : len(target) - end]
    if any(char.isdigit() for char in typed + meant) or (key[0] != target[0] and key[-1] != target[-1]):
        return False
    length = len(target) + 2 * familiar
    if len(typed) == 2 and typed == meant[::-1]:
        return length >= 6
    if len(typed + meant) == 1 and start and key[start - 1] == typed + meant:  # a letter doubled, or not
        return length >= 5 and len(target) >= 4
    if not start:  # Trap and Rap, K-Pop and J-Pop
        return not typed and len(meant) == 1 and length >= 11
    if not end and typed and typed[-1] in _ENDINGS and frozenset(typed + meant) not in _ADJACENT:
        return False
    if len(typed + meant) == 1:
        return length >= 7 and not (not end and "s" in (typed, meant))
    if len(typed) == len(meant) == 1:
        pair = frozenset(typed + meant)
        return pair != frozenset("ck") and length >= (7 if pair in _ADJACENT or pair < set("aeiou") else 8)
    return length >= 10 and end > 0 and damerau_levenshtein_distance(key, target) == 2


def _shared_start(one: str, other: str) -> int:
    differences = (i for i, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other)))


def _is_made_of_genre_words(key: str) -> bool:
    """Punk Metal is no typo for Funk Metal, nor Dark Trap for Dark Rap."""
    words = _genre_words()
    starts = [0]
    for end in range(2, len(key) + 1):
        if any(key[start:end] in words for start in starts):
            starts.append(end)
    return starts[-1] == len(key)


@cache
def _genre_words() -> frozenset[str]:
    """The words of all listed genres. Very short ones count only if several genres have them."""
    seen = Counter(fold(word) for name in listed_genres().values() for word in re.split(r"[\s/-]+", name))
    shared = {word for word, count in seen.items() if len(word) >= (3 if count > 2 else 4)}
    return frozenset(shared | word_lists()["genre_words"])
