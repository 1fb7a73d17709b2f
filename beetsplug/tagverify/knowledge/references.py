"""Reads a user's table of artists and their genres, as a spreadsheet saves it."""

from __future__ import annotations

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from ..errors import UserError
from ..text import fold
from .artists import album_key, is_artist, musicbrainz_id, name_key
from .genres import SEPARATOR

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
