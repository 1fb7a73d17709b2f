"""The known genres: which ones a typed value stands for, their tree, and how near two of them are."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..text import fold, words
from . import DATA, read_pairs, word_lists

SEPARATOR = "; "
LONGEST_NAME, LONGEST_VALUE = 5, 24
"""In words. A longer value is no genre."""


class Genre(NamedTuple):
    name: str
    parent: str
    """Empty for a root."""
    also_in: tuple[str, ...]
    """Its other parents: the genres that it is a kind or a blend of."""
    occasion: bool
    """Soundtrack, Christmas and the like, which an artist of any style may record."""
    since: int
    """The year of its first records; 0 if unknown."""


class Genres:
    def __init__(
        self,
        genres: Sequence[Genre],
        names: Mapping[str, str],
        aliases: Mapping[str, str],
        translated: Collection[str] = (),
    ) -> None:
        """`names` maps the folded form of each name, synonym and translation to its genre.

        `aliases` maps looser names to one or more genres, and is used for whole values only.
        `translated` are those of `names` that are not English.
        """
        self.by_name = {genre.name: genre for genre in genres}
        self.names, self.aliases, self.translated = names, aliases, translated
        self.broader = cache(self._broader)
        self.resolve = lru_cache(maxsize=1 << 16)(self._resolve)

    def named(self, value: str) -> str:
        """The genre whose name, synonym or translation a value is; else nothing."""
        key = fold(value)
        forms = (key, key.removesuffix("music"), key.removeprefix("general"), key.removesuffix("s"))
        return next((self.names[form] for form in forms if self.names.get(form) in self.by_name), "")

    def _resolve(self, value: str) -> tuple[str, ...]:
        """The genres that a typed value stands for: by its whole name, else by the names inside it."""
        key = fold(value)
        if name := self.named(value):
            return (name,)
        if key in self.aliases:
            return tuple(self.aliases[key].split(SEPARATOR))
        found = dict(self.names_within(words(value)[:LONGEST_VALUE]))
        nouns = [name for text, name in found.items() if text not in word_lists()["adjectives"]]
        styles = [name for name in nouns if not self.by_name[name].occasion]
        if not nouns and "".join(reversed(found)) == key:  # the value has only adjectives
            return tuple(dict.fromkeys(found.values()))
        return tuple(dict.fromkeys(styles or nouns))

    def names_within(self, value_words: list[str]) -> Iterator[tuple[str, str]]:
        """The folded text and the genre of each name among some words, from the last word back."""
        end = len(value_words)
        while end:
            runs = ((start, "".join(value_words[start:end])) for start in range(max(0, end - LONGEST_NAME), end))
            start, text = next((run for run in runs if self.names.get(run[1]) in self.by_name), (end - 1, ""))
            yield from [(text, self.names[text])] if text else self.names_in_word(value_words[start])
            end = start

    def names_in_word(self, word: str) -> Iterator[tuple[str, str]]:
        """The name that ends a word such as `deutschpunk` or `日本語ラップ`, and the one before it, if any."""
        shortest = 3 if word.isascii() else 2
        for cut in range(max(1, len(word) - LONGEST_VALUE), len(word) - shortest + 1):
            head, tail = word[:cut], word[cut:]
            # Many short names of little-known genres end unrelated words by chance.
            if tail in self.common_endings or (not tail.isascii() and self.names.get(tail) in self.by_name):
                yield from ((text, self.names[text]) for text in (tail, head) if self.names.get(text) in self.by_name)
                return

    @cached_property
    def common_endings(self) -> frozenset[str]:
        """The folded names of the genres that have subgenres."""
        parents = {genre.parent for genre in self.by_name.values()}
        return frozenset({*map(fold, parents), "rap"} - word_lists()["adjectives"]) & self.names.keys()

    def is_occasion(self, value: str) -> bool:
        """Decades, such as `80s` and `90er`, count as occasions."""
        if found := self.resolve(value):
            return all(self.by_name[name].occasion for name in found)
        digits = fold(value).removesuffix("s").removesuffix("er")
        return digits != fold(value) and digits.isdigit() and digits.endswith("0")

    def lineage(self, name: str) -> list[str]:
        """A genre, its parent, and so on up to a root."""
        return [name, *self.lineage(self.by_name[name].parent)] if name else []

    def _broader(self, name: str) -> set[str]:
        """The genres that are true of any record in this one: its lineage, and that of their other parents."""
        lineage = self.lineage(name)
        return set(lineage).union(*(self.lineage(other) for genre in lineage for other in self.by_name[genre].also_in))

    @cached_property
    def sizes(self) -> Counter[str]:
        """How many genres each one has in its branch of the tree."""
        return Counter(above for name in self.by_name for above in self.lineage(name))

    def first_year(self, value: str) -> int:
        return min((self.by_name[name].since for name in self.resolve(value)), default=0)

    @cached_property
    def _vectors(self) -> dict[str, Floats]:
        return dict(zip(self.by_name, np.load(DATA / "genre_vectors.npy").astype(np.float32), strict=True))

    def vectors(self, meanings: Sequence[Sequence[str]]) -> Floats:
        """A row for each result of `resolve`, of zeros if that is empty.

        The product of two rows is their nearness: about 0.1 for Reggae and Classical, and 1 for the same genre.
        """
        table = np.zeros((len(meanings), len(self._vectors["Rock"])), np.float32)
        for row, names in zip(table, meanings, strict=True):
            for name in names:
                row += self._vectors[name]
        return normalised(table)


def normalised(vectors: Floats) -> Floats:
    scaled: Floats = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9)
    return scaled


@cache
def known_genres() -> Genres:
    rows = [line.split("\t") for line in (DATA / "genres.tsv").read_text(encoding="utf-8").splitlines()[1:]]
    genres = [
        Genre(name, parent, tuple(also_in.split(SEPARATOR)) if also_in else (), kind == "occasion", int(since or 0))
        for name, parent, also_in, kind, since in rows
    ]
    translations = read_pairs("genre_translations.tsv")
    names = read_pairs("genre_names.tsv") | translations
    return Genres(genres, names, read_pairs("wikipedia/genre_aliases.tsv"), translations)
