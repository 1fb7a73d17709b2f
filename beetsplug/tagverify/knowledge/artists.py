"""Looks artists up in the shipped tables and in the user's references."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from ..folding import fold
from . import read_pairs
from .genres import SEPARATOR
from .names import ARTICLE, PARTNER, name_key

BETWEEN_ACTS = re.compile(r"\s*[;/]\s*|\s(?:with|vs\.?|versus|meets|presents|x)\s", re.IGNORECASE)
ENSEMBLE = re.compile(
    r"(?:\s(?:big|chamber|string|blues|jazz))?\s(?:trio|quartett?|quintett?|sextet|septet|octet|nonet|band|group"
    r"|orchestra|ensemble|combo|project|experience|all[ -]?stars)$",
    re.IGNORECASE,
)


class Reference(NamedTuple):
    """A table of genres, which are joined by `SEPARATOR`, the main one first."""

    name: str
    """Empty for the shipped tables."""
    genres: Mapping[str, str]
    """By `name_key` or MusicBrainz id, or by `album_key`."""


class KnownArtist(NamedTuple):
    lists: tuple[str, ...]
    """Its genres in each table that has it, as `Reference.genres` holds them."""
    references: tuple[str, ...]
    """The names of those tables."""
    by_id: bool
    """It was found by its MusicBrainz id, so it is no namesake."""
    name: str = ""
    """Whose genres these are, if not the track's artist's."""

    @property
    def genres(self) -> list[str]:
        return [genre for joined in self.lists for genre in joined.split(SEPARATOR)]


def album_key(artist: str, title: str) -> str:
    """`artist` is a `name_key` or an id."""
    return f"{artist}/{fold(title)}"


@cache
def shipped_references() -> tuple[Reference, ...]:
    return Reference("", read_pairs("artists.tsv")), Reference("", read_pairs("wikipedia/artists.tsv"))


class Artists:
    def __init__(self, references: Sequence[Reference]) -> None:
        """The user's references come first."""
        self.references = references

    def find(self, name: str, musicbrainz_id: str = "") -> KnownArtist | None:
        if musicbrainz_id and (found := self.listed([musicbrainz_id], by_id=True)):
            return found
        if key := self.listed_key(name):
            return self.listed([key])
        return self.listed(self.partner_keys(name))

    def partner_keys(self, name: str) -> list[str]:
        """Those of the artists in a name such as "A & B". A band's own name may hold an "&", but hardly a "with"."""
        for separator in (BETWEEN_ACTS, PARTNER):
            if len(partners := [partner for partner in separator.split(name) if partner.strip()]) > 1:
                found = [
                    [key] if (key := self.listed_key(partner)) else self.partner_keys(partner) for partner in partners
                ]
                # One word of a band's name, such as the Iron of Iron & Wine, may be another artist's whole name.
                sure = [
                    keys
                    for keys, partner in zip(found, partners, strict=True)
                    if all(found) or " " in ARTICLE.sub("", partner)
                ]
                return [key for keys in sure for key in keys]
        return []

    def with_album(self, known: KnownArtist | None, name: str, musicbrainz_id: str, title: str) -> KnownArtist | None:
        """Puts the genres that the user's references give an album before those of its artist."""
        artists = (musicbrainz_id, name_key(name)) if self.references and self.references[0].name else ()
        album = self.listed([album_key(artist, title) for artist in artists if artist], by_id=True)
        if not (album and known):
            return album or known
        return album._replace(lists=album.lists + known.lists, references=album.references + known.references)

    def listed_key(self, name: str) -> str:
        """The first form of a name that some table has, or nothing."""
        for key in map(name_key, name_forms(name)):
            for reference in self.references:
                if key in reference.genres:
                    return key
        return ""

    def listed(self, keys: Sequence[str], by_id: bool = False) -> KnownArtist | None:
        rows = [(table.name, table.genres[key]) for table in self.references for key in keys if key in table.genres]
        if not rows:
            return None
        return KnownArtist(tuple(joined for _, joined in rows), tuple(name for name, _ in rows), by_id)


def name_forms(name: str) -> Iterator[str]:
    """The name as it is, then with the surname last, then without a word such as Quartet."""
    yield name
    parts = name.split(",") if "," in name else name.split()
    if len(parts) == 2:
        yield f"{parts[1]} {parts[0]}"
    if (ensemble := ENSEMBLE.search(name)) and " " in (leader := ARTICLE.sub("", name[: ensemble.start()].strip())):
        yield leader
