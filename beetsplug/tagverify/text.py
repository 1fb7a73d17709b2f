"""Text: what makes two spellings one tag, and wording that every layer shares."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

# Only Latin letters lose their marks: in other scripts a mark makes another letter.
LATIN_MARKS = re.compile("(?<=[a-z])[\u0300-\u036f]+")
PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
ASCII_WORD = re.compile("[a-z0-9]+")

# Controls, line breaks, direction overrides, and the surrogates that stand for undecodable bytes.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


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


def printable(text: str) -> str:
    """Shows control characters as escapes, so that they cannot drive the terminal."""
    return UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str]) -> str:
    """A, B and C."""
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def album_query(album_id: int, items: Iterable[int]) -> str:
    """A query for an album, or for singletons. It holds ids alone, so no name or tag can reach a shell."""
    return f"album_id:{album_id}" if album_id else " , ".join(f"id:{item}" for item in items)
