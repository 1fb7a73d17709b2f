"""Artists' names and album titles as people type them, and the tables of their genres: shipped, or a user's CSV."""

from __future__ import annotations

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ..errors import UserError
from ..text import fold
from . import read_pairs, word_lists
from .genres import SEPARATOR, known_genres

MUSICBRAINZ = "MusicBrainz"
"""The name of the reference that `beet taglookup` fills."""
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
BETWEEN_ACTS = re.compile(r"\s*[;/]\s*|\s(?:with|vs\.?|versus|meets|presents|x)\s", re.IGNORECASE)
ENSEMBLE = re.compile(
    r"(?:\s(?:big|chamber|string|blues|jazz))?\s(?:trio|quartett?|quintett?|sextet|septet|octet|nonet|band|group"
    r"|orchestra|ensemble|combo|project|experience|all[ -]?stars)$",
    re.IGNORECASE,
)

LARGEST_FILE = 200_000_000
DELIMITERS = "\t,;|"
LINES_BEFORE_HEADER = 20
COLUMNS = {
    "artist": "artist",
    "artists": "artist",
    "genres": "genres",
    "genre": "genres",
    "album": "album",
    "mbartistid": "id",
}
# A comma before "&" or "and" is inside one genre: Folk, World, & Country.
BETWEEN_GENRES = re.compile(r"[;|\t\r\n]|,(?!\s*(?:\w+\s*,\s*)?(?:&|and\s))")


def plain_name(name: str) -> str:
    """Without "The" and without guests."""
    return ARTICLE.sub("", GUESTS.sub("", name).strip())


@lru_cache(maxsize=1 << 16)
def name_key(name: str) -> str:
    return fold(plain_name(name))


def is_artist(key: str) -> bool:
    """False for an empty `name_key`, and for that of "Various Artists" and the like."""
    return bool(key) and key not in word_lists()["no_artist"]


def is_one_word(name: str) -> bool:
    return " " not in plain_name(name)


def plain_title(title: str) -> str:
    return EDITION.sub("", title.strip())


@lru_cache(maxsize=1 << 16)
def main_artist(artist: str, album_artist: str) -> tuple[str, str]:
    """The key and the name of a track's artist, else of its album's. Empty for "Various Artists" and the like."""
    if album_artist and artist.startswith(album_artist) and PARTNER.match(artist, len(album_artist)):
        artist = album_artist
    for name in (artist, album_artist):
        if is_artist(key := name_key(name)):
            return key, GUESTS.sub("", name).strip()
    return "", ""


def musicbrainz_id(text: str) -> str:
    """The first id in a field or a link. Other plugins keep their own ids in `mb_artistid`, and those give none."""
    found = MUSICBRAINZ_ID.search(text.lower())
    return found[0] if found else ""


def title_key(title: str) -> str:
    """Empty for a placeholder, such as "[Unknown Album]"."""
    key = title.strip().casefold()
    return "" if key.strip("[]()") in UNTITLED else key


def album_key(artist: str, title: str) -> str:
    """`artist` is a `name_key` or an id."""
    return f"{artist}/{fold(title)}"


class Reference(NamedTuple):
    """A table of genres, which are joined by `SEPARATOR`, the main one first."""

    name: str
    """Empty for the shipped tables."""
    genres: Mapping[str, str]
    """By `name_key` or MusicBrainz id, or by `album_key`."""
    votes: Mapping[str, int] = {}
    """By the same keys, how many votes the genres have together, which may be 0. Only MusicBrainz has any."""


class KnownArtist(NamedTuple):
    lists: tuple[str, ...]
    """Its genres in each table that has it, as `Reference.genres` holds them."""
    references: tuple[str, ...]
    """The names of those tables."""
    by_id: bool
    """It was found by its MusicBrainz id, so it is no namesake."""
    name: str = ""
    """Whose genres these are, if not the track's artist's."""
    votes: int = 0

    @property
    def genres(self) -> list[str]:
        return [genre for joined in self.lists for genre in joined.split(SEPARATOR)]

    def followed_by(self, other: KnownArtist) -> KnownArtist:
        lists, references = self.lists + other.lists, self.references + other.references
        return self._replace(lists=lists, references=references, votes=self.votes + other.votes)

    def contradicts(self, other: KnownArtist) -> bool:
        """Both have styles, and those have no broader genre in common."""
        ours, theirs = (frozenset().union(*map(broader_styles, known.genres)) for known in (self, other))
        return bool(ours and theirs) and ours.isdisjoint(theirs)


@cache
def broader_styles(value: str) -> frozenset[str]:
    genres = known_genres()
    styles = (name for name in genres.resolve(value) if not genres.by_name[name].occasion)
    return frozenset().union(*map(genres.broader, styles))


@cache
def shipped_references() -> tuple[Reference, ...]:
    return Reference("", read_pairs("artists.tsv")), Reference("", read_pairs("wikipedia/artists.tsv"))


class Artists:
    def __init__(self, references: Sequence[Reference]) -> None:
        """The shipped tables come last."""
        self.references = references

    def find(self, name: str, musicbrainz_id: str = "") -> KnownArtist | None:
        if not musicbrainz_id:
            return self.listed([key] if (key := self.listed_key(name)) else self.partner_keys(name))
        # What a table has under the name may be a namesake's, so it is not used if the table knows the id.
        others = [t for t in self.references if musicbrainz_id not in t.genres and musicbrainz_id not in t.votes]
        by_id, by_name = self.listed([musicbrainz_id], by_id=True), Artists(others).find(name)
        if by_id and by_name and by_id.contradicts(by_name):
            # The shipped tables know a namesake.
            by_name = Artists([table for table in others if table.name]).find(name)
        return by_id.followed_by(by_name) if by_id and by_name else by_id or by_name

    def partner_keys(self, name: str) -> list[str]:
        """The keys of the artists in "A with B" or "A & B". Cuts at "with" first, as a band's name may hold an "&"."""
        for separator in (BETWEEN_ACTS, PARTNER):
            if len(partners := [partner for partner in separator.split(name) if partner.strip()]) > 1:
                found = [
                    [key] if (key := self.listed_key(partner)) else self.partner_keys(partner) for partner in partners
                ]
                # One word of a band's name, such as the Iron of Iron & Wine, may be another artist's whole name.
                sure = [keys for keys, one in zip(found, partners, strict=True) if all(found) or not is_one_word(one)]
                return [key for keys in sure for key in keys]
        return []

    def with_album(self, known: KnownArtist | None, name: str, musicbrainz_id: str, title: str) -> KnownArtist | None:
        """Puts the genres that the references give an album before those of its artist."""
        artists = (musicbrainz_id, name_key(name)) if self.references and self.references[0].name else ()
        album = self.listed([album_key(artist, title) for artist in artists if artist], by_id=True)
        return album.followed_by(known) if album and known else album or known

    def listed_key(self, name: str) -> str:
        """The first form of a name that some table has, or nothing."""
        for key in map(name_key, name_forms(name)):
            for reference in self.references:
                if key in reference.genres:
                    return key
        return ""

    def listed(self, keys: Sequence[str], by_id: bool = False) -> KnownArtist | None:
        rows = [
            (table.genres[key], table.name, table.votes.get(key, 0))
            for table in self.references
            for key in keys
            if key in table.genres
        ]
        if not rows:
            return None
        lists, names, votes = zip(*rows, strict=True)
        return KnownArtist(lists, names, by_id, votes=sum(votes))


def name_forms(name: str) -> Iterator[str]:
    """The name as it is, then with the surname last, then without a word such as Quartet."""
    yield name
    parts = name.split(",") if "," in name else name.split()
    if len(parts) == 2:
        yield f"{parts[1]} {parts[0]}"
    if (ensemble := ENSEMBLE.search(name)) and " " in (leader := ARTICLE.sub("", name[: ensemble.start()].strip())):
        yield leader


def name_parts(name: str) -> list[str]:
    """What `Artists.find` tries where no table has a name: its other forms, and the artists in it."""
    parts = BETWEEN_ACTS.split(name)
    if len(parts) == 1:
        # Without a comma, two words in the other order are more likely another artist.
        forms = [form for form in name_forms(name) if "," in name or len(form) < len(name)]
        parts = [*forms, *PARTNER.split(name)]
    return [part.strip() for part in parts if part != name and is_artist(name_key(part))]


def read_reference(path: Path) -> dict[str, str]:
    """The genres by key, as `Reference.genres` holds them."""
    from ftfy import guess_bytes

    try:
        if path.stat().st_size > LARGEST_FILE:
            raise ValueError(f"it is larger than the limit of {LARGEST_FILE // 10**6} MB")
        return parse_reference(guess_bytes(path.read_bytes())[0])
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise UserError(f"cannot read {path}, which tagverify.references lists: {cause}") from None


def parse_reference(text: str) -> dict[str, str]:
    found: dict[str, dict[str, None]] = defaultdict(dict)
    for line, row in read_rows(text):
        genres = dict.fromkeys(filter(None, map(str.strip, BETWEEN_GENRES.split(row["genres"]))))
        typed_id = row.get("id", "").strip()
        if typed_id and not musicbrainz_id(typed_id):
            raise ValueError(f"line {line}: '{typed_id}' is no MusicBrainz id")
        for artist in filter(is_artist, {name_key(row["artist"]), musicbrainz_id(typed_id)}):
            found[album_key(artist, row["album"]) if row.get("album", "").strip() else artist] |= genres
    return {key: SEPARATOR.join(genres) for key, genres in found.items() if genres}


def read_rows(text: str) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row below the header, with its line number. Its cells go by the values of `COLUMNS`."""
    lines = io.StringIO(text, newline="")
    skipped, delimiter, header = find_header(lines)
    columns = {COLUMNS[name]: place for place, name in enumerate(header) if name in COLUMNS}
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = skipped + 1
    try:
        for cells in reader:
            if any(map(str.strip, cells[len(header) :])):
                raise csv.Error(f"it has more cells than the header; put quotes around a cell that holds '{delimiter}'")
            cells += [""] * (len(header) - len(cells))
            row = {name: cells[place] for name, place in columns.items()}
            # Where a quote is never closed, the cell takes in the rows after it.
            if reader.line_num + skipped > line and any(delimiter in cell.partition("\n")[2] for cell in row.values()):
                raise csv.Error("a quotation mark is not closed")
            yield line, row
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"line {line}: {error}") from None


def find_header(lines: Iterator[str]) -> tuple[int, str, list[str]]:
    """Reads past any title. Gives the header's line number, its delimiter and its folded names."""
    for number, line in enumerate(islice(lines, LINES_BEFORE_HEADER), 1):
        for delimiter in DELIMITERS:
            names = [fold(cell) for cell in line.split(delimiter)]
            if {"artist", "genres"} <= {COLUMNS.get(name) for name in names}:
                return number, delimiter, names
    raise ValueError("no line at its top names the columns artist and genres; save it as CSV or TSV with such a header")
