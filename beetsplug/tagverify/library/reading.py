"""Reads tracks into a `Catalog` by SQL, which is thirty times quicker than loading items."""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from beets.library import Item, Library
from beets.library.migrations import MultiGenreFieldMigration
from beets.util import syspath

from ..arrays import Ints, Mask, find, numbered
from ..catalog import Artist, Catalog, Column
from ..config import Settings, nearest
from ..errors import UserError
from ..knowledge.artists import main_artist, musicbrainz_id, title_key
from ..tags import GENRES, MOOD
from ..tags.encoding import encode
from ..tags.junk import junk_reason
from ..tags.values import split_value
from ..text import fold
from .fields import CONTEXT_FIELDS, EXPERT, KEPT, MARK_FIELDS, PREDICTED, REVIEWED, YEAR_SQL, is_yes, split_stored
from .marks import holding, holds
from .selection import expert_query_ids
from .sql import IN_LIST, Clause, Run, as_list, id_tests, numbers, runner

# Text is joined in SQL and split here, at marks that end in a control character and so are in no real tag.
END, GAP = "\ufdd0\x1e".encode(), "\ufdd0\x1f"
MOST_TAGS, LONGEST_TEXT = 200, 100_000
"""In one field of one track."""
SINGLETON = [f"CASE WHEN album_id THEN '' ELSE {name} END" for name in ("title", "id")]
ABOUT = ("nullif(album_id, 0)", "artist", "mb_artistid", "albumartist", "album", YEAR_SQL, *SINGLETON)
Texts = tuple[Ints, list[str]]
"""A code for each track, and the text of each code."""


def read_catalog(lib: Library, settings: Settings, ids: Ints | None = None) -> Catalog:
    """The whole library, or only these items."""
    return read_snapshot(lib, settings, ids).catalog(expert_query_ids(lib, settings, ids))


def read_snapshot(lib: Library, settings: Settings, ids: Ints | None = None) -> Snapshot:
    return Reader(runner(lib), settings.fields).read(ids)


def read_other_library(path: str, settings: Settings) -> Catalog:
    """Someone else's library, which is neither changed nor migrated."""
    file = Path(syspath(Path(path).expanduser().resolve()))
    if not file.is_file():
        raise UserError(f"there is no library file at {path}")
    try:
        # Not opened by a URI with mode=ro, as SQLite refuses the URI of a UNC path.
        with closing(sqlite3.connect(file)) as other:
            other.execute("PRAGMA query_only = 1")
            reader = Reader(lambda sql, values: other.execute(sql, values).fetchall(), settings.fields)
            snapshot = reader.read()
    except sqlite3.DatabaseError as error:
        raise UserError(f"cannot read {path} as a beets library: {error}") from None
    if reader.columns.get(GENRES) == "genre":
        split = MultiGenreFieldMigration(None).convert_to_list_value  # type: ignore[arg-type]
        codes, texts = snapshot.texts[GENRES]
        snapshot.texts[GENRES] = codes, list(map(split, texts))
    return snapshot.catalog()


@dataclass(frozen=True)
class Snapshot:
    """The stored text that verdicts depend on, as it was read."""

    fields: Sequence[str]
    ids: Ints
    about: Texts
    """The values of `ABOUT`, joined by `GAP`."""
    texts: dict[str, Texts]

    def hashes(self) -> Ints:
        """One for each track, to tell whether it has changed. They hold within one process."""
        total = np.zeros(len(self.ids), np.int64)
        for codes, texts in (self.about, *self.texts.values()):
            total = total * 1_000_003 + np.fromiter(map(hash, texts), np.int64, len(texts))[codes]
        return total

    def catalog(self, chosen: Ints | None = None) -> Catalog:
        """`chosen` are the items that `expert_query` matches."""
        ids, stored, fields = self.ids, self.texts, self.fields
        for field in fields:
            refuse_oversized(field, stored[field], ids)
        tags = {field: column(stored[field]) for field in fields}
        marked, unmarked = by_text(stored[EXPERT], is_yes), ~by_text(stored[EXPERT], bool)
        lapsed = by_text(stored[REVIEWED], bool) & ~by_stamp(stored[REVIEWED], tags, holds)
        expert = marked & ~lapsed
        return Catalog(
            ids=ids,
            **albums_and_artists([row.split(GAP) for row in self.about[1]], self.about[0]),
            expert=expert if chosen is None else expert | (np.isin(ids, chosen) & (marked | unmarked)),
            kept=by_stamp(stored[KEPT], tags, holds),
            tags=tags,
            predicted={field: by_stamp(stored[PREDICTED], tags, partial(holds_for, field)) for field in fields},
            context={f: column(stored[f]) for f in CONTEXT_FIELDS if f in stored and f not in fields},
        )


class Reader:
    def __init__(self, run: Run, fields: Sequence[str]) -> None:
        self.run, self.fields = run, fields
        present = {row[1] for row in run("PRAGMA table_info(items)", ())}
        # A library that an older beets last opened has `genre` for `genres`.
        self.columns = {f: f if f in present else f.removesuffix("s") for f in fields if f in Item._fields}
        self.columns |= {f: f for f in CONTEXT_FIELDS if f in present}
        self.flexible = [*(f for f in fields if f not in self.columns), *MARK_FIELDS]

    def read(self, ids: Ints | None = None) -> Snapshot:
        pieces = [self.piece(test) for test in id_tests(self.run, ids)] or [self.piece(("IS NULL", []))]
        if len(pieces) == 1:
            return pieces[0]
        return Snapshot(
            self.fields,
            np.concatenate([piece.ids for piece in pieces]),
            merged([piece.about for piece in pieces]),
            {field: merged([piece.texts[field] for piece in pieces]) for field in pieces[0].texts},
        )

    def piece(self, id_test: Clause) -> Snapshot:
        test, values = id_test
        groups = [ABOUT, *([name] for name in self.columns.values())]
        cells = [f"{joined(group)} AS c{place}" for place, group in enumerate(groups)]
        [(item_list, album_list, about, *blobs)] = self.run(
            "SELECT group_concat(id), group_concat(CAST(ifnull(album_id, 0) AS INTEGER)),"
            f" {', '.join(concatenated(f'c{place}') for place in range(len(groups)))}"
            f" FROM (SELECT id, album_id, {', '.join(cells)} FROM items WHERE id {test} ORDER BY id)",
            values,
        )
        ids, album_ids = numbers(item_list), numbers(album_list)
        texts = dict(zip(self.columns, map(decoded, blobs), strict=True))
        albums = self.attributes("album_attributes", (IN_LIST, [as_list(np.unique(album_ids))]))
        items = self.attributes("item_attributes", id_test)
        # A flexible field has the track's own value, else its album's, else no text.
        for field in self.flexible:
            codes, distinct = np.zeros(len(ids), np.int64), [""]
            for table, wanted in ((albums, album_ids), (items, ids)):
                for owners, (value_codes, stored) in table[field]:
                    order = np.argsort(owners, kind="stable")
                    places, has = find(owners[order], wanted)
                    codes[has] = value_codes[order][places[has]] + len(distinct)
                    distinct += stored
            texts[field] = codes, distinct
        return Snapshot(self.fields, ids, decoded(about), texts)

    def attributes(self, table: str, id_test: Clause) -> dict[str, list[tuple[Ints, Texts]]]:
        """By field, the owners and texts under each case of its name, such as `Mood`. Lower case comes last."""
        test, values = id_test
        rows = self.run(
            f"SELECT lower(key), group_concat(entity_id), {concatenated(joined(['value']))} FROM {table}"
            f" WHERE +key COLLATE NOCASE {IN_LIST} AND entity_id {test} GROUP BY key ORDER BY key",
            [as_list(self.flexible), *values],
        )
        found = defaultdict(list)
        for field, entities, blob in rows:
            found[field].append((numbers(entities), decoded(blob)))
        return found


def merged(pieces: Sequence[Texts]) -> Texts:
    renumbered, distinct = numbered([text for _, texts in pieces for text in texts])
    starts = np.cumsum([0, *(len(texts) for _, texts in pieces[:-1])])
    codes = [renumbered[own + start] for (own, _), start in zip(pieces, starts, strict=True)]
    return np.concatenate(codes), distinct


def albums_and_artists(rows: list[list[str]], codes: Ints) -> dict[str, Any]:
    """The catalog's columns that come of `ABOUT`, whose distinct rows these are."""
    names = [main_artist(artist, album_artist) for _, artist, _, album_artist, *_ in rows]
    # "Various Artists" has an id too, which is not that of the album artist who then stands in.
    ids = [row[2] and main_artist(row[1], "")[0] and musicbrainz_id(row[2]) for row in rows]
    ids_of_name = defaultdict(set)
    for (key, _), own in zip(names, ids, strict=True):
        if own:
            ids_of_name[key].add(own)
    album_keys, artist_keys, albums, artists = [], [], {}, {}
    for place, (album_id, artist, _, album_artist, title, _, single, item) in enumerate(rows):
        key, name = names[place]
        # An album that was imported as singletons is still one album, with one vote.
        album = album_id or (key and title_key(title) and f"{key} {title_key(title)}") or f"single {item}"
        shown = f"{album_artist or artist} - {title}" if album_id or album in albums else f"{artist} - {single}"
        albums[album] = shown, title, main_artist(album_artist, "")[1]
        used = ids_of_name.get(key, ())
        own = ids[place] or (min(used) if len(used) == 1 else "")
        identity = own or key or f" {album_id or item}"
        if identity not in artists:
            artists[identity] = Artist(identity, name, own, len(used) > 1)
        album_keys.append(album)
        artist_keys.append(identity)
    return {
        "album_ids": np.array([int(row[0] or 0) for row in rows], np.int64)[codes],
        "album": numbered(album_keys)[0][codes],
        "album_names": [shown for shown, _, _ in albums.values()],
        "album_titles": [title for _, title, _ in albums.values()],
        "album_artists": [artist for _, _, artist in albums.values()],
        "artist": numbered(artist_keys)[0][codes],
        "artists": list(artists.values()),
        "year": np.array([int(row[5] or 0) for row in rows], np.int64)[codes],
    }


def joined(expressions: Sequence[str]) -> str:
    return f" || '{GAP}' || ".join(f"ifnull({expression}, '')" for expression in expressions)


def concatenated(expression: str) -> str:
    return f"CAST(group_concat({expression} || x'{END.hex()}', '') AS BLOB)"


def refuse_oversized(field: str, texts: Texts, ids: Ints) -> None:
    """The work on a track grows with the square of its tags."""

    def is_oversized(text: str) -> bool:
        return len(text) > LONGEST_TEXT or (len(text) > MOST_TAGS and sum(map(text.count, ";␀\0")) >= MOST_TAGS)

    oversized = by_text(texts, is_oversized)
    if oversized.any():
        raise UserError(
            f"the {field} of the track id:{ids[oversized][0]} hold more than {MOST_TAGS:,} tags or"
            f" {LONGEST_TEXT:,} characters, which is the limit. Shorten them with `beet modify`."
        )


def holds_for(field: str, stamp: str, tags: dict[str, Any]) -> bool:
    return field in holding(stamp, tags)


def decoded(blob: bytes | None) -> Texts:
    codes, distinct = numbered((blob or b"").split(END)[:-1])
    return codes, [value.decode(errors="replace") for value in distinct]


def column(texts: Texts) -> Column:
    return Column(texts[0], [split_stored(value) for value in texts[1]])


def by_text(texts: Texts, test: Callable[[str], bool]) -> Mask:
    found: Mask = np.array([test(value) for value in texts[1]], bool)[texts[0]]
    return found


def by_stamp(stamps: Texts, tags: dict[str, Column], test: Callable[[str, dict[str, Any]], bool]) -> Mask:
    """Tests each distinct pairing of a stamp with tags once. False where there is no stamp."""
    codes, texts = stamps
    found = by_text(stamps, bool)
    rows = np.flatnonzero(found)
    columns = [codes[rows].tolist(), *(column.codes[rows].tolist() for column in tags.values())]
    cases, distinct = numbered(list(zip(*columns, strict=True)))
    results = [
        test(texts[stamp], {field: tags[field].lists[code] for field, code in zip(tags, held, strict=True)})
        for stamp, *held in distinct
    ]
    found[rows] = np.array(results, bool)[cases]
    return found


def with_experts_from(ours: Catalog, theirs: Catalog) -> Catalog:
    """Our tracks, then theirs, with the tags that both know. If they marked no experts, all their tracks are.

    Our junk stays too, since it is wrong in any library. Our own marks do not count.
    """
    shared = {field: set(encode(ours, field).keys) & set(encode(theirs, field).keys) for field in ours.tags}
    if not any(shared.values()):
        raise UserError(f"the other library shares no {' or '.join(ours.tags)} with this one")

    def known(field: str, values: tuple[str, ...]) -> tuple[str, ...]:
        names = (name for value in values for name in split_value(value, field == GENRES))
        return tuple(name for name in names if fold(name) in shared[field] or junk_reason(name, field == GENRES))

    tags = {field: column.appended(theirs.tags[field]) for field, column in ours.tags.items()}
    artists = {artist.key: artist for artist in (*ours.artists, *theirs.artists)}
    places = {key: place for place, key in enumerate(artists)}
    their_artists = np.array([places[artist.key] for artist in theirs.artists], np.int64)[theirs.artist]
    none = np.zeros(len(theirs), bool)
    return Catalog(
        ids=np.concatenate([ours.ids, ours.ids[-1] + 1 + np.arange(len(theirs))]),
        album_ids=np.concatenate([ours.album_ids, theirs.album_ids]),
        album=np.concatenate([ours.album, theirs.album + len(ours.album_names)]),
        album_names=[*ours.album_names, *theirs.album_names],
        album_titles=[*ours.album_titles, *theirs.album_titles],
        album_artists=[*ours.album_artists, *theirs.album_artists],
        artist=np.concatenate([ours.artist, their_artists]),
        artists=list(artists.values()),
        year=np.concatenate([ours.year, theirs.year]),
        expert=np.concatenate([np.zeros(len(ours), bool), theirs.expert | ~theirs.expert.any()]),
        kept=np.concatenate([ours.kept, none]),
        tags={f: Column(column.codes, [known(f, values) for values in column.lists]) for f, column in tags.items()},
        predicted={field: np.concatenate([mask, theirs.predicted[field]]) for field, mask in ours.predicted.items()},
        context={f: column.appended(theirs.context[f]) for f, column in ours.context.items() if f in theirs.context},
    )


def require_tags(catalog: Catalog) -> None:
    if not len(catalog):
        raise UserError("the library is empty. Add music with `beet import`.")
    for field, column in catalog.tags.items():
        if field != MOOD and field not in Item._fields and not column.filled.any():
            advice = nearest(field, [MOOD, *Item._fields], "remove it")
            raise UserError(f"tagverify.fields lists {field}, which no track has; {advice}")
    if not catalog.has_tags:
        raise UserError(
            f"no track has {' or '.join(catalog.tags)}, so there is nothing to check."
            " Tag some first, for instance with the lastgenre plugin, or change tagverify.fields."
        )
