"""Wording that every layer shares."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

# Controls, line breaks, direction overrides, and the surrogates that stand for undecodable bytes.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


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
