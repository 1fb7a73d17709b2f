"""Stored values: the tags in one, edits to a track's list of them, and the user's merges."""

import html
import re
import unicodedata
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence

from mutagen.id3 import TCON

from ..errors import UserError
from ..text import fold
from . import GENRES

ID3_GENRES: tuple[str, ...] = tuple(TCON.GENRES)

_CODE_NAMES = {str(code): name for code, name in enumerate(ID3_GENRES)} | {"RX": "Remix", "CR": "Cover"}
_CODE = r"\(([0-9]{1,3}|RX|CR)\)\s*"
_LEADING_CODES = re.compile(f"(?:{_CODE})+")
_SEPARATOR = re.compile(r"[;；\0]|\\?␀")
_COMPOUND_SEPARATOR = re.compile(r"[/,|\\／，、]|\s[-–—>+]\s")
_ENTITY = re.compile(r"&(?:amp|apos|quot|nbsp|[A-Za-z](?:acute|grave|circ|uml|tilde|cedil)|#x?[0-9a-fA-F]{2,4});")
_INVISIBLE = "\ufeff\u200b\u200e\u200f"

Values = tuple[str, ...]
Renames = Mapping[Values, Values]
"""A stored value, or the pieces of one that was cut, to the values that take its place."""
LONGEST_CUT = 4
"""The most pieces of a cut value that are joined again."""
# What only joins words. At the start of a tag, it may be there to sort it.
_JOINING = re.compile(r"(?<=.)[-‐‑–—_.'’`´&＆・]|\s")

LONGEST_TAG = 500
_ARROW = re.compile(r"([^=]+?)\s*(?:=+>+|==+|:=|<=+)\s*([^=\s][^=]*)")


def split_value(value: str, genre: bool) -> tuple[str, ...]:
    """The tags that `value` surely stands for, trimmed, in order and without exact repeats.

    It is cut at semicolons, NUL and beets' own delimiter, and never at `/`, `,` or `&`.
    A bare number, or an ID3 code that no table knows, stays as it is. A blank value gives no tags.
    """
    # The semicolon of `R&amp;B` separates nothing.
    unescaped = _ENTITY.sub(lambda entity: html.unescape(entity[0]), value)
    pieces = [piece.strip().strip(_INVISIBLE).strip() for piece in _SEPARATOR.split(unescaped)]
    if genre:
        pieces = [name for piece in pieces for name in _resolve_codes(piece)]
    return tuple(dict.fromkeys(piece for piece in pieces if piece))


def compound_parts(value: str) -> tuple[str, ...]:
    """The parts of `Hip-Hop/Rap` or `Rock, Pop`, as evidence only. Empty unless there are several."""
    parts = (part.strip().removeprefix("& ").removeprefix("and ") for part in _COMPOUND_SEPARATOR.split(value))
    # Single characters belong to an abbreviation, such as R/B.
    distinct = tuple(dict.fromkeys(part for part in parts if len(part) > 1))
    return distinct if len(distinct) > 1 else ()


def bare_code_name(tag: str) -> str | None:
    """The genre that a bare number is as an ID3v2.4 code. It may as well be a tempo or a year; 50 to 90 are decades."""
    return _CODE_NAMES.get(tag) if tag.isdigit() and not re.fullmatch("[5-9]0", tag) else None


def has_doubtful_code(value: str) -> bool:
    """Whether a bracketed number adds a genre to words, as in `(01) Rock` and `Dubstep; (140)`: it may be no code."""
    words = re.sub(_CODE, "", value)
    without = set(map(fold, split_value(words, False)))
    return bool(without) and words != value and set(map(fold, split_value(value, True))) != without


def _resolve_codes(piece: str) -> list[str]:
    codes = _LEADING_CODES.match(piece)
    if not codes:
        return [piece]
    text = piece[codes.end() :]
    found = [code.lstrip("0") or "0" for code in re.findall(_CODE, codes[0])]
    names = [_CODE_NAMES.get(code, f"({code})") for code in found]
    if not text:
        return names
    # Taggers put Other or 255 before a genre that the table lacks, and repeat one that it has.
    kept = [name for name in names if name not in ("Other", "(255)") and fold(name) != fold(text)]
    return [*kept, *_resolve_codes(text)]


def keys_of(values: Sequence[str], field: str) -> set[str]:
    """The folded tags that a list of stored values stands for."""
    return {fold(name) for value in values for name in split_value(value, field == GENRES)} - {""}


def cut_runs(values: Values) -> Iterator[Values]:
    """What is left of `Folk, World, & Country` or `Rock (Hard, Soft)` after a cut at each comma."""
    for end, value in enumerate(values[1:], 2):
        if value.lstrip().lower().startswith(("& ", "and ")):
            yield values[max(0, end - 3) : end]
        elif ")" in value and "(" not in value:
            opened = [i for i in range(max(0, end - LONGEST_CUT), end) if values[i].count("(") > values[i].count(")")]
            yield from (values[start:end] for start in opened[-1:])


def respelled(values: Sequence[str], renames: Renames) -> Values:
    """With the renames applied. A longer run of values goes before a shorter one."""
    mended: list[str] = []
    start = 0
    while start < len(values):
        runs = (tuple(values[start : start + size]) for size in range(LONGEST_CUT, 1, -1))
        run = next((run for run in runs if run in renames), (values[start],))
        mended += renames.get(run, run)
        start += len(run)
    return distinct(mended)


def replaced(values: Sequence[str], replacements: Callable[[str], Values | None], genre: bool) -> Values:
    """Put `replacements(text)` in the place of a stored value, or else of each tag in it, unless it is None."""
    mended: list[str] = []
    for value in values:
        whole = replacements(value)
        tags = [(value, whole)] if whole is not None else [(t, replacements(t)) for t in split_value(value, genre)]
        if any(new is not None for _, new in tags):
            mended += (name for tag, new in tags for name in ((tag,) if new is None else new))
        else:
            mended.append(value)
    if mended == list(values):
        return tuple(values)
    spellings: dict[tuple[str, str], str] = {}
    for value in distinct(mended):
        spellings.setdefault(identity(value), value)
    return tuple(spellings.values())


def distinct(values: Iterable[str]) -> Values:
    return tuple(dict.fromkeys(value for value in values if value.strip()))


def single_spaced(name: str) -> str:
    """With single spaces, and accents joined to their letters."""
    return " ".join(unicodedata.normalize("NFC", name).split())


def identity(name: str) -> tuple[str, str]:
    """The folded key, and the signs that folding drops but that may matter, as in `Epic, Drama` and `Rock ★★★`."""
    signs = "".join(char for char in _JOINING.sub("", name.strip()) if unicodedata.category(char)[0] in "PS")
    return fold(name), signs + "|".join(map(fold, compound_parts(name)))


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
    tags = tuple(map(single_spaced, split_value(text, genre=False)))
    if any("\ud800" <= char <= "\udfff" or char < " " or "\x7f" <= char <= "\x9f" for tag in tags for char in tag):
        raise UserError(f"'{text}' holds control characters or bytes that are not text")
    if any(len(tag) > LONGEST_TAG for tag in tags):
        raise UserError(f"a tag may have at most {LONGEST_TAG} characters")
    return tags


class Merger:
    """Applies OLD=NEW merges. OLD stands for a tag in any of its spellings and codes, or for an exact stored value."""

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
