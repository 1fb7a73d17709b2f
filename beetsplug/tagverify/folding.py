"""What makes two spellings one tag."""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache

# Only Latin letters lose their marks: in other scripts a mark makes another letter.
LATIN_MARKS = re.compile("(?<=[a-z])[\u0300-\u036f]+")
PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
ASCII_WORD = re.compile("[a-z0-9]+")


def words(value: str) -> list[str]:
    """The words of a value, without case, accents or punctuation. `&`, `and` and `'n'` all give `n`."""
    if value.isascii():
        found = ASCII_WORD.findall(value.lower().replace("&", " n "))
    else:
        text = LATIN_MARKS.sub("", unicodedata.normalize("NFKD", value).casefold()).translate(PLAIN_LETTERS)
        text = unicodedata.normalize("NFC", text.replace("&", " n "))
        found = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in text).split()
    return ["n" if word == "and" else word for word in found]


@lru_cache(maxsize=1 << 16)
def fold(value: str) -> str:
    """The key by which values are compared. One of punctuation alone, such as `???`, is its own key."""
    return "".join(words(value)) or value.strip()
