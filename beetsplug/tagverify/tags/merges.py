"""Tags that the user renames: the OLD=NEW of `--merge`, and what earlier renames add up to."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence

from ..errors import UserError
from ..folding import fold
from . import GENRES
from .respelling import Renames, Values, distinct, identity, replaced, respelled, tidied
from .splitting import split_value
from .vocabulary import keys_of

LONGEST_TAG = 500
_ARROW = re.compile(r"([^=]+?)\s*(?:=+>+|==+|:=|<=+)\s*([^=\s][^=]*)")


def parse_merges(texts: Iterable[str]) -> dict[str, Values]:
    """Each OLD with its NEW tags, of which there may be several, or none."""
    merges: dict[str, Values] = {}
    for text in texts:
        if mistaken := _ARROW.fullmatch(text):
            raise UserError(f"--merge takes OLD=NEW, with one plain =. Did you mean '{mistaken[1]}={mistaken[2]}'?")
        old, _, new = text.rpartition("=")
        if not old.strip():
            raise UserError(f"--merge takes OLD=NEW, such as 'Hip Hop=Hip-Hop', not '{text}'")
        tags = typed_tags(new)
        if any(identity(other) == identity(old) and merges[other] != tags for other in merges):
            raise UserError(f"--merge gives two new names for {old.strip()}; for both, write 'OLD=One; Two'")
        merges[old.strip()] = tags
    return merges


def typed_tags(text: str) -> Values:
    """The tags in what a user typed, between semicolons."""
    tags = tuple(map(tidied, split_value(text, genre=False)))
    if any("\ud800" <= char <= "\udfff" or char < " " or "\x7f" <= char <= "\x9f" for tag in tags for char in tag):
        raise UserError(f"'{text}' holds control characters or bytes that are not text")
    if any(len(tag) > LONGEST_TAG for tag in tags):
        raise UserError(f"a tag may have at most {LONGEST_TAG} characters")
    return tags


class Merger:
    """OLD stands for a tag in any of its spellings and codes, or for a stored value to the letter."""

    def __init__(self, merges: Mapping[str, Values], genre: bool) -> None:
        self.literal = merges
        self.genre = genre
        self.by_identity = {identity(old): new for old, new in merges.items()}

    def matches(self, value: str) -> bool:
        names = split_value(value, self.genre)
        return value.strip() in self.literal or any(identity(name) in self.by_identity for name in names)

    def merged(self, values: Values) -> Values:
        return replaced(values, self._replacements, self.genre)

    def _replacements(self, tag: str) -> Values | None:
        whole = len(split_value(tag, self.genre)) == 1
        return self.literal.get(tag.strip(), self.by_identity.get(identity(tag)) if whole else None)


class Merges:
    """What a series of renames in one field adds up to. After A -> B and B -> C, both A and B give C."""

    def __init__(self, renames: Sequence[tuple[Values, Values]], genre: bool) -> None:
        final: dict[Hashable, tuple[Values, Values]] = {}
        chosen: dict[Hashable, str] = {}
        for old, new in reversed(renames):
            if (key := rename_key(old)) in chosen:  # a tag that was chosen later is no longer renamed
                final.setdefault(key, (old, (chosen[key],)))
            elif key not in final:
                results = (final[identity(tag)][1] if identity(tag) in final else (tag,) for tag in new)
                final[key] = old, distinct(tag for result in results for tag in result)
                for tag in new:
                    chosen.setdefault(identity(tag), tag)
        self.renames: Renames = dict(final.values())
        single = [(old, new[0]) for old, new in self.renames.items() if len(new) == 1]
        self.spellings = {tag for _, tag in single}
        """The spellings that the user has chosen."""
        self.names = {fold(tag) for old, tag in single if keys_of(old, GENRES) != {fold(tag)}}
        """The folded genres that the user has preferred to another name."""
        self._merger = Merger({old[0].strip(): new for old, new in final.values() if len(old) == 1}, genre)
        self._cut = {old: new for old, new in final.values() if len(old) > 1}

    def merged(self, values: Values) -> Values:
        """A removal leaves a track's only tag where it is."""
        joined = respelled(values, self._cut) if self._cut and len(values) > 1 else values
        return self._merger.merged(joined) or values


def rename_key(old: Values) -> Hashable:
    """Equal for the spellings of one tag."""
    return identity(old[0]) if len(old) == 1 else old
