"""Values that are no tag at all, such as addresses and placeholders, values that are no genre, and likely typos."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, lru_cache

from jellyfish import damerau_levenshtein_distance

from ..knowledge import word_lists
from ..knowledge.genres import known_genres
from ..text import fold
from .values import ID3_GENRES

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

_ID3_KEYS = {fold(name): name for name in ID3_GENRES if name != "Other"}
_LONGEST_KEY = 40  # beyond this a value is a sentence
_FEW_ALBUMS = 3
_ENDINGS = "aeiosy"  # Latino, Jazzy and Electronica are words of their own
_KEYBOARD = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_ADJACENT = {frozenset(row[i : i + 2]) for row in _KEYBOARD for i in range(len(row) - 1)}
_SOUNDS = str.maketrans("eiouykz", "aaaaacs", "h")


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
