"""What one stored value means: the separate tags in it, with ID3 codes resolved."""

from __future__ import annotations

import html
import re

from mutagen.id3 import TCON

from ..folding import fold

ID3_GENRES: tuple[str, ...] = tuple(TCON.GENRES)

_CODE_NAMES = {str(code): name for code, name in enumerate(ID3_GENRES)} | {"RX": "Remix", "CR": "Cover"}
_CODE = r"\(([0-9]{1,3}|RX|CR)\)\s*"
_LEADING_CODES = re.compile(f"(?:{_CODE})+")
_SEPARATOR = re.compile(r"[;；\0]|\\?␀")
_COMPOUND_SEPARATOR = re.compile(r"[/,|\\／，、]|\s[-–—>+]\s")
_ENTITY = re.compile(r"&(?:amp|apos|quot|nbsp|[A-Za-z](?:acute|grave|circ|uml|tilde|cedil)|#x?[0-9a-fA-F]{2,4});")
_INVISIBLE = "\ufeff\u200b\u200e\u200f"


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
    telling = [name for name in names if name not in ("Other", "(255)") and fold(name) != fold(text)]
    return [*telling, *_resolve_codes(text)]
