"""Values that are no tag at all, such as addresses and placeholders, and values that are no genre."""

from __future__ import annotations

import re
import unicodedata
from contextlib import suppress
from functools import lru_cache

from ..knowledge import word_lists
from ..knowledge.genres import known_genres
from ..text import fold

_WORD = re.compile(r"[^\s!-/:-@\[-`{-~]+")
_EMAIL = re.compile(r"[\w.+-]@[\w-]+\.[a-z]{2}", re.IGNORECASE)
_LINK = re.compile(r"\b(?:(?:https?|ftp|irc)://|www\d?[. ]\w|t\.me/)", re.IGNORECASE)
_DOMAIN = re.compile(
    r"""(?: \w \s? [.] (?:com|net|org|info|biz|xyz|name|site|online|website|blog|shop|store|top|app|club|blogspot|рф)
          | [a-z0-9-]{3} (?<!sci) (?<!low) (?:[.]co)? [.] [a-z]{2}  # any country, but not Sci.Fi
          | \d [.] [a-z]{3,}
        ) (?![.]?\w)""",
    re.IGNORECASE | re.VERBOSE,
)
_CREDIT = re.compile(
    r"\b(?:ripped|rip|encoded|uploaded|upped|tagged|shared|downloaded|converted|created)\s(?:by|from|with|using)\b|^[@©℗]",
    re.IGNORECASE,
)
# Text read in the wrong encoding: lost characters, runs of accented letters, or symbols among them.
_GARBLED = re.compile(r"[\ufffd\x80-\x9f]|\?{3}|[À-ÿ]{4}|^[À-ÿ]{3}$|[À-ÿ][¤¦¨©ª¬¯±²³¶¸¹¼½¾]|[¤¦¨¬¯±¶¸¼½¾][À-ÿ]")
_LEGACY_ENCODINGS = ("utf-8", "cp1251", "cp932", "gbk", "big5", "cp949")
_LABEL = re.compile(r"\w\s+(?:records|recordings|label|productions|entertainment|schallplatten|discos)\W*$", re.I)
_YEAR = r"(?:1[89]|20)\d\d"
_NUMBERS = (
    (re.compile(r"(?:\(\d{1,3}\))+"), "an unknown ID3 code"),
    (re.compile(rf"\W*{_YEAR}(?:\W+{_YEAR})?\W*"), "a year"),
    (re.compile(rf"{_YEAR}(?:[-./]\d\d?){{1,2}}(?:T[\d:]+Z?)?|(?:\d\d?[-./]){{2}}{_YEAR}"), "a date"),
    (re.compile(r"[\d\W_]+"), "a bare number"),
    (re.compile(r"(?=.*\d)[0-9a-f]{8}(?:-?[0-9a-f]{4})*", re.IGNORECASE), "an identifier"),
)
_CATALOGUE = re.compile(
    r"[\[(]?\d{0,2}(?P<letters>[A-Z]{2,8})(?P<gap>[-_. ]{0,3})(?P<digits>\d(?:[-. ]?\d)+)"
    r"(?:[-~/ ]?(?:[A-Z]{1,2}|CD\d|\d+))?[\])]?",
    re.IGNORECASE,
)
_NOTE = re.compile(
    r"""\b(?:seen|saw|see)\s(?:\w+\s)?(?:live|in\sconcert)\b
      | \bi\s(?:own|have|love|like|hate|want|need|saw|dig)\b
      | ^my\s(?!\w+\s(?:pop|rock|music)$) | \bfavou?rites?$ | ^favou?rite\b
      | ^(?:to|must|need\sto|want\sto)\s?(?:listen|buy|check|hear|sort|tag|get|see|do|delete|review)\b
      | \bcheck\s(?:it\s|this\s)?out\b | \blisten\s(?:to\s)?later\b | \blove\s(?:it|this|at\sfirst\slisten)$
      | ^\d+(?:\s\d+|\sof\s\d+)?\s?stars?$ | \d\slisteners$ | ^best\sof\s\d+$ | \bguilty\spleasures?\b""",
    re.VERBOSE,
)


@lru_cache(maxsize=1 << 16)
def junk_reason(value: str, genre: bool) -> str | None:
    """What `value` is instead of a tag, such as "a web address", or None if it may be one.

    `value` is one tag, as `split_value` gives it. Outside genres less is junk: a year, a code or
    an opinion may be just what that field holds.
    """
    text = unicodedata.normalize("NFC", value).strip()
    if not text or (genre and fold(text) in known_genres().names):
        return None
    if _EMAIL.search(text):
        return "an e-mail address"
    if _LINK.search(text) or (genre and _DOMAIN.search(text)):
        return "a web address"
    if _GARBLED.search(text) or repaired(text):
        return "garbled text"
    if _is_placeholder(text, genre):
        return "a placeholder"
    if _CREDIT.search(text):
        return "a ripper's credit"
    if not genre:
        return None
    for pattern, reason in _NUMBERS if any(map(str.isdigit, text)) else ():
        if pattern.fullmatch(text):
            return reason
    if fold(text) in word_lists()["sources"]:
        return "the name of a shop or a program"
    if _describes_file(text):
        return "a file format or bitrate"
    if _is_catalogue_number(text):
        return "a catalogue number"
    if _is_made_of(text, "opinions", padding="praised") or _NOTE.search(" ".join(_WORD.findall(text.casefold()))):
        return "a personal note, not a genre"
    return None


def repaired(text: str) -> str:
    """What text said before it was read in the wrong encoding. Empty if it is not garbled, or cannot be repaired."""
    if text.isascii():
        return ""
    # A genre is too short to tell its encoding by, unless one reading is the name of a genre.
    for encoding in _LEGACY_ENCODINGS:
        with suppress(UnicodeError):
            if fold(reading := text.encode("latin-1").decode(encoding)) in known_genres().names:
                return reading
    from ftfy import fix_encoding

    return fixed if (fixed := fix_encoding(text)) != text else ""


@lru_cache(maxsize=1 << 16)
def non_genre_reason(value: str) -> str | None:
    """What `value` names instead of a genre, such as "a place". Unlike junk, an owner may have meant it."""
    lists, key = word_lists(), fold(value)
    if known_genres().names.get(key) in known_genres().by_name:
        return None
    kinds = {
        "a place": key in lists["places"],
        "a nationality or language": key in lists["nationalities"],
        "a record label": key in lists["labels"] or _LABEL.search(value),
        "a kind of performer": _is_made_of(value, "performers"),
        "a kind of release": _is_made_of(value, "releases"),
        "a remark": _is_made_of(value, "remarks"),
    }
    return next((kind for kind, holds in kinds.items() if holds), None)


def _is_placeholder(text: str, genre: bool) -> bool:
    if all(unicodedata.category(char).startswith("P") for word in _WORD.findall(text) for char in word):
        return True  # it has only punctuation
    if not genre:
        return text.casefold() == "n/a" or _is_made_of(text, "absent")
    return fold(text) in word_lists()["default_genres"] or _is_made_of(text, "absent", "absent_genre")


def _is_made_of(text: str, *names: str, padding: str = "filler") -> bool:
    """Whether some words are in the word lists of these names, and the rest are numbers or in the list `padding`."""
    lists, words = word_lists(), list(map(fold, _WORD.findall(text)))
    rest = [word for word in words if not any(word in lists[name] for name in names)]
    return len(rest) < len(words) and all(word in lists[padding] or word.isdigit() for word in rest)


def _describes_file(text: str) -> bool:
    # 8-bit and 16-bit are genres until a format stands beside them.
    plain = re.sub(r"(?:24|32)\W?bits?|kb(?:it)?/s|hi\Wres", " hq ", text.casefold())
    words = re.findall(r"mp3|m4a|v[02]|[^\W\d_]+", re.sub(r"\d\W?bits?", " ", plain))
    return bool(words) and all(word in word_lists()["formats"] for word in words) and not re.fullmatch("k|2k", plain)


def _is_catalogue_number(text: str) -> bool:
    """ABCD-0001 and Warp092 are; Top 100, UK82 and POP 2010 are not."""
    found = _CATALOGUE.fullmatch(text)
    if not found:
        return False
    letters, digits = found["letters"], found["digits"]
    if fold(letters) in known_genres().names or letters.upper() in ("TOP", "HOT", "DANCE", "HITS"):
        return False
    if digits.startswith("0") and not text.endswith(("s", "er")):
        return True
    looks_like_code = letters.isupper() or found["gap"] != " "
    return looks_like_code and len(digits) >= 3 and not text.endswith(("s", "S", "er"))
