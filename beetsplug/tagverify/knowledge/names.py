"""Artists' names and album titles as people type them."""

from __future__ import annotations

import re
from functools import lru_cache

from ..folding import fold

NOBODY = frozenset(
    map(
        fold,
        [
            "",
            "Various Artists",
            "Various Artist",
            "Various",
            "VA",
            "Varios",
            "Varios Artistas",
            "Vários Intérpretes",
            "Artistes divers",
            "Divers",
            "Multi-interprètes",
            "Artisti Vari",
            "Verschiedene",
            "Verschiedene Interpreten",
            "Diverse",
            "Разные исполнители",
            "ヴァリアス・アーティスト",
            "群星",
            "Compilation",
            "Unknown",
            "Unknown Artist",
            "Unbekannter Interpret",
            "Artiste inconnu",
            "Artista desconocido",
            "Artista sconosciuto",
            "Неизвестный исполнитель",
            "No Artist",
            "Artist",
            "Anonymous",
            "Traditional",
            "Soundtrack",
            "Original Soundtrack",
            "OST",
        ],
    )
)
UNTITLED = frozenset({"unknown", "unknown album", "untitled", "album", "non-album", "non-album tracks", "singles"})
# In "10 Ft. Ganja Plant" it means feet.
GUESTS = re.compile(r"(?<!^\d\d)\s[(\[]?(?:feat|ft|featuring)\b.*", re.IGNORECASE)
ARTICLE = re.compile(r"^the\s+|,\s*the$|\s\(the\)$", re.IGNORECASE)
PARTNER = re.compile(
    r"\s*[,;/&+、]\s*|\s(?:and|with|vs\.?|versus|x|×|y|et|und|meets|presents|pres\.|aka|-)\s", re.IGNORECASE
)
MUSICBRAINZ_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
# What shops and rippers add to a title: "(Deluxe Edition)", "[2011 Remaster]", "CD2", "- EP".
EDITION = re.compile(
    r"\s[(\[][^()\[\]]*\b(?:edition|remaster(?:ed)?|deluxe|expanded|bonus|reissue|explicit|(?:cd|dis[ck])\s?\d+)\b"
    r"[^()\[\]]*[)\]]|\s(?:-\s)?(?:(?:cd|dis[ck])\s?\d+|ep)$|\s-\ssingle$",
    re.IGNORECASE,
)


def plain_name(name: str) -> str:
    """Without "The" and without guests."""
    return ARTICLE.sub("", GUESTS.sub("", name).strip())


def name_key(name: str) -> str:
    return fold(plain_name(name))


def is_one_word(name: str) -> bool:
    return " " not in plain_name(name)


def plain_title(title: str) -> str:
    return EDITION.sub("", title.strip())


@lru_cache(maxsize=1 << 16)
def main_artist(artist: str, album_artist: str) -> tuple[str, str]:
    """The key and the name of a track's artist, else of its album's. Empty for "Various Artists" and its like."""
    if album_artist and artist.startswith(album_artist) and PARTNER.match(artist, len(album_artist)):
        artist = album_artist
    for name in (artist, album_artist):
        if (key := name_key(name)) not in NOBODY:
            return key, GUESTS.sub("", name).strip()
    return "", ""


def musicbrainz_id(text: str) -> str:
    """The first id in a field or a link. Other plugins keep their own ids in `mb_artistid`, and those give none."""
    found = MUSICBRAINZ_ID.search(text.lower())
    return found[0] if found else ""


def title_key(title: str) -> str:
    """Empty where an album's title says nothing."""
    key = title.strip().casefold()
    return "" if key.strip("[]()") in UNTITLED else key
