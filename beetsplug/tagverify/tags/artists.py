"""Whose music a track is, and which release it is from."""

from __future__ import annotations

import re
from functools import lru_cache

from .folding import fold

NOBODY = frozenset(
    fold(name)
    for name in [
        "Various Artists",
        " Various Artist",
        " Various",
        " VA",
        " Varios",
        " Varios Artistas",
        " Artistes divers",
        " Divers",
        " Artisti Vari",
        " Verschiedene",
        " Verschiedene Interpreten",
        " Diverse",
        " Разные исполнители",
        " ヴァリアス・アーティスト",
        " 群星",
        " Compilation",
        " Unknown",
        " Unknown Artist",
        " No Artist",
        " Artist",
        " Anonymous",
        " Traditional",
        " Soundtrack",
        " Original Soundtrack",
        " OST",
    ]
) | {""}
UNTITLED = frozenset({"unknown", "unknown album", "untitled", "album", "non-album", "non-album tracks", "singles"})
GUEST = re.compile(r"\s[(\[]?(?:feat|ft|featuring)\b.*", re.IGNORECASE)
ARTICLE = re.compile(r"^the\s+|,\s*the$", re.IGNORECASE)
PARTNER = re.compile(r"\s*(?:[,;/&+]|\s(?:and|with|vs|x)\b)", re.IGNORECASE)


@lru_cache(maxsize=1 << 16)
def artist_key(artist: str, album_artist: str) -> str:
    """The track's artist without guests, else the album's. Empty for "Various Artists" and its like."""
    if artist != album_artist and artist.startswith(album_artist) and PARTNER.match(artist, len(album_artist)):
        artist = album_artist or artist
    for name in (artist, album_artist):
        if (key := fold(ARTICLE.sub("", GUEST.sub("", name).strip()))) not in NOBODY:
            return key
    return ""


def title_key(title: str) -> str:
    """Empty where an album's title says nothing."""
    key = title.strip().casefold()
    return "" if key.strip("[]()") in UNTITLED else key


def release_key(title: str, year: int) -> str:
    """Empty without a year, since many albums are called Greatest Hits."""
    return f"{year} {key}" if year and (key := title_key(title)) else ""
