"""The OLD=NEW of `--merge`: tags that the user renames by hand."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

from ..errors import UserError
from .respelling import Values, identity, replaced, tidied
from .splitting import split_value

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
