"""Turns tidying, doubts, odd tracks and gaps into findings."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arrays import Ints, Mask, Ragged, distinct_rows, largest
from ..catalog import Catalog
from ..detect.candidates import CHOICES
from ..edit.rows import holds_text
from ..judgement import Doubt, Flag
from ..knowledge.genres import known_genres
from ..tags import GENRES, spellings, tidying
from ..tags.junk import junk_reason
from ..tags.values import Values, distinct, keys_of, split_value
from ..text import fold, listed
from .questions import Finding, Step, grouped

if TYPE_CHECKING:
    from ..suggest.suggester import Suggestion

TITLES = {
    tidying.MERGED: "Tags that you have merged before",
    spellings.SPELLING: "Spellings",
    spellings.REPEATS: "Spellings",
    spellings.GARBLED: "Garbled text",
    spellings.CUT: "Values that were cut at their commas",
    spellings.CODE: "Numbers that may be ID3 genre codes",
    spellings.SEVERAL_TAGS: "Several tags in one value",
    tidying.ALIAS: "Your lastgenre aliases",
    spellings.ONE_TAG: "Other names for one tag",
    tidying.SYNONYM: "Other names for one tag",
    tidying.UNLISTED: "Genres that are not on your lastgenre whitelist",
}
WORTH = {Flag.PTA: 1.0, Flag.GTA: 0.3}
"""Roughly the share of such flags that are on wrong tags."""
LEFT_EMPTY = spellings.label((), ())
ODD_SHARE = 0.2
"""An album's odd tracks are at most this share of it."""
LEAST_CHOICE = 0.1
"""A candidate that is less likely to be right is not offered."""


class Albums:
    """Each album's tracks, and whose album it is. Tags do not change either."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog, size = catalog, len(catalog.album_names)
        self.tracks = Ragged.grouped(catalog.album, np.arange(len(catalog)), size)
        first, credit = distinct_rows(catalog.album, catalog.artist)
        most, place = largest(catalog.album[first], np.bincount(credit), size)
        self.artist: Ints = np.where(2 * most > self.tracks.sizes, catalog.artist[first[place]], -1)
        """By album: the artist of most of its tracks, or -1 for a compilation."""

    def around(self, albums: Mask) -> Mask:
        """These albums, and all others that share an artist with them."""
        catalog = self.catalog
        artists = np.bincount(catalog.artist[albums[catalog.album]], minlength=len(catalog.artists)) > 0
        return catalog.albums_of(np.flatnonzero(artists[catalog.artist]))

    def placed(self, rows: Ints) -> dict[str, Any]:
        """The fields of a finding that say where these tracks of one album are."""
        catalog, album = self.catalog, int(self.catalog.album[rows[0]])
        artist, name, artists = int(self.artist[album]), catalog.album_names[album], set(catalog.artist[rows].tolist())
        guest = catalog.artists[artists.pop()].name if len(artists) == 1 and artist not in artists else ""
        return {
            "ids": catalog.ids[rows].tolist(),
            "owner": artist if artist >= 0 else ("album", album),
            "owner_name": (artist >= 0 and catalog.artists[artist].name) or name,
            "album": album,
            "album_name": f"{name}: {guest}" if guest else name,
        }


def renames(catalog: Catalog, names: tidying.Tidying, groups: Iterable[spellings.Group]) -> Iterator[Finding]:
    for group in groups:
        for old, new in group.renames.items():
            if len(rows := names.spellings.rows([old])):
                yield Finding(
                    Step.NAMES,
                    TITLES.get(group.kind, group.kind),
                    group.field,
                    catalog.ids[rows].tolist(),
                    old,
                    new,
                    owner=group.kind if group.kind == spellings.REPEATS else new,
                    choices=[(choice,) for choice in group.choices],
                    sure=group.sure,
                    everywhere=group.kind != spellings.REPEATS,
                )


def doubted(catalog: Catalog, albums: Albums, doubts: Sequence[Doubt]) -> Iterator[Finding]:
    """With no replacement known, the proposal is to drop a tag if it is junk or if undoubted ones remain."""
    in_doubt: dict[tuple[str, int], set[str]] = defaultdict(set)
    for doubt in doubts:
        for id_ in doubt.ids:
            in_doubt[doubt.field, id_].add(fold(doubt.tag))
    for doubt in doubts:
        rows, column = catalog.rows_of(np.array(doubt.ids)), catalog.tags[doubt.field]
        is_junk = bool(junk_reason(doubt.tag, doubt.field == GENRES))
        new: Values | None = (doubt.replacement,) if doubt.replacement else ()
        held = ((keys_of(column[row], doubt.field), int(catalog.ids[row])) for row in rows)
        if not new and any(keys <= in_doubt[doubt.field, id_] for keys, id_ in held):
            new = tuple(doubt.choices[:1]) or (() if is_junk else None)
        cause = ""
        if doubt.corrected:
            cause = TITLES[spellings.GARBLED] if is_junk else "Likely typos"
        elif doubt.in_value:
            cause = f"Junk: {doubt.reason}" if is_junk else "Values that are no genre"
        yield Finding(
            Step.DOUBTS,
            cause,
            doubt.field,
            old=(doubt.tag,),
            new=new if holds_text(doubt.field) else None,
            reason="" if is_junk or doubt.corrected else doubt.reason,
            choices=[(choice,) for choice in doubt.choices],
            weight=WORTH[doubt.flag],
            sure=doubt.sure,
            everywhere=doubt.corrected,
            **albums.placed(rows),
        )


def odd_ones(catalog: Catalog, albums: Albums, offered: Mask) -> Iterator[Finding]:
    """The few tracks of an artist's album that lack the genres of all the others. `offered` picks tracks.

    A track that has an occasion, or the album's genres and more, is taken to be tagged so on purpose.
    """
    column, genres = catalog.tags[GENRES], known_genres()
    filled = np.flatnonzero(column.filled)
    first, kind = distinct_rows(catalog.album[filled], column.codes[filled])
    most, place = largest(catalog.album[filled[first]], np.bincount(kind), len(albums.tracks))
    tagged, album = np.bincount(catalog.album[filled], minlength=len(most)), catalog.album[filled]
    usual = column.codes[filled[first[place[album]]]]
    is_odd = (column.codes[filled] != usual) & (tagged - most <= ODD_SHARE * tagged)[album]
    is_odd &= (albums.artist[album] == catalog.artist[filled]) & (offered & ~catalog.expert & ~catalog.kept)[filled]
    pairs = zip(filled[is_odd].tolist(), usual[is_odd].tolist(), strict=True)
    for own in grouped(pairs, lambda pair: (catalog.album[pair[0]], column.codes[pair[0]])):
        rows, old, new = np.array([row for row, _ in own]), distinct(column[own[0][0]]), column.lists[own[0][1]]
        if keys_of(new, GENRES) <= keys_of(old, GENRES) or any(map(genres.is_occasion, old)):
            continue
        if all(map(genres.resolve, new)):
            cause = "Tracks whose genre differs from the rest of their album"
            yield Finding(Step.ODD_ONES, cause, GENRES, old=old, new=distinct(new), **albums.placed(rows))


def gaps(albums: Albums, field: str, rows: Ints, suggestions: Iterable[Suggestion | None]) -> Iterator[Finding]:
    """`suggestions` has one for each of the rows."""
    pairs = zip(rows.tolist(), albums.catalog.album[rows].tolist(), suggestions, strict=False)
    for own in grouped(pairs, lambda pair: (pair[1], pair[2] and tuple(pair[2].proposed))):
        said = own[0][2]
        likely = said.ranked(CHOICES + 1) if said else {}
        yield Finding(
            Step.GAPS,
            "",
            field,
            old=(),
            new=tuple(said.proposed) if said and said.proposed else None,
            reason=f"proposed from {listed(said.reasons)}" if said and said.proposed and said.reasons else "",
            choices=[(name,) for name, chance in likely.items() if chance >= LEAST_CHOICE],
            **albums.placed(np.array([row for row, _, _ in own])),
        )


def teaching_albums(catalog: Catalog, albums: Albums, field: str, empty: Ints, most: int) -> list[int]:
    """The albums whose tags in `field` would teach most: large artists in large genres, both without examples yet."""
    size, genre = len(catalog.artists), catalog.tags[GENRES].codes if GENRES in catalog.tags else 0 * catalog.ids
    lacking = np.bincount(catalog.album[empty], minlength=len(albums.tracks)) * (albums.artist >= 0)
    best = largest(albums.artist.clip(0), lacking, size)[1]
    examples = np.flatnonzero(catalog.tags[field].filled)
    worth = np.sqrt(np.bincount(catalog.artist[empty], minlength=size)) / (
        1 + 3 * np.isin(np.arange(size), catalog.artist[examples])
    )
    artists = np.flatnonzero(best >= 0)
    chosen, own_genre = list[int](), genre[albums.tracks.indices[albums.tracks.indptr[best[artists]]]]
    by_genre = np.bincount(genre[empty], minlength=genre.max() + 1)
    taught = np.bincount(genre[examples[distinct_rows(catalog.artist[examples])[0]]], minlength=len(by_genre))
    worth = worth[artists]
    for _ in range(min(most, len(artists))):
        place = int(np.argmax(worth * np.sqrt(by_genre / (1 + taught) ** 3)[own_genre]))
        chosen.append(int(best[artists[place]]))
        taught[own_genre[place]] += 1
        worth[place] = -1
    return chosen


def rivals(catalog: Catalog, albums: Albums, right: Sequence[Finding], offered: Mask) -> Iterator[Finding]:
    """If a doubted tag is right: the tags that stand in its place on the artist's other albums."""
    field, tag, artist = right[0].field, right[0].old[0], right[0].owner
    column, genres = catalog.tags[field], known_genres()
    own = catalog.rows_of(np.array([id_ for finding in right for id_ in finding.ids]))
    held = {key for row in own for key in keys_of(column[row], field)}
    rows = np.flatnonzero(offered & (catalog.artist == artist) & ~catalog.expert & ~catalog.kept)
    holders: dict[tuple[int, str], list[int]] = defaultdict(list)
    for row in rows[~catalog.albums_of(own)[catalog.album[rows]]].tolist():
        for name in (name for value in column[row] for name in split_value(value, field == GENRES)):
            if fold(name) not in held and not (field == GENRES and genres.is_occasion(name)):
                holders[int(catalog.album[row]), name].append(row)
    for (_, name), tracks in holders.items():
        place: dict[str, Any] = albums.placed(np.array(tracks)) | {"owner": artist}
        yield Finding(Step.DOUBTS, "", field, old=(name,), new=(tag,), **place)


def renamed(finding: Finding, preferred: Callable[[Values], Values]) -> Finding:
    """With its proposals in the library's own words."""
    choices = [choice for choice in map(preferred, finding.choices) if choice and choice != finding.old]
    new = finding.new and (preferred(finding.new) or None)
    return replace(finding, new=None if new == finding.old else new, choices=choices)


def is_declined(finding: Finding, declined: Mapping[str, Mapping[str, Collection[int]]]) -> bool:
    ids = declined[finding.field].get(finding.label, ())
    return bool(ids) and all(id_ in ids for id_ in finding.ids)
