"""Finds what there is to decide in a library, and finds it again where answers have changed the tags."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import repeat, takewhile
from typing import TYPE_CHECKING, Any

import numpy as np
from beets.library import Library

from ..arrays import Ints, Mask, Ragged, distinct_rows, largest
from ..catalog import Catalog
from ..config import Settings
from ..detect.candidates import CHOICES
from ..edit.changes import declined_offers
from ..edit.journal import merges_by_field
from ..edit.rows import holds_text
from ..judgement import Doubt, Flag
from ..knowledge.genres import known_genres
from ..library.lastgenre import genre_rules
from ..library.models import Method, audio_of, current_method
from ..library.reading import read_catalog
from ..library.verifying import verify
from ..tags import FILLABLE, GENRES, MOOD, spellings, tidying
from ..tags.junk import junk_reason
from ..tags.tidying import GenreRules, Node, Tidying, tree_of
from ..tags.values import Merger, Values, distinct, keys_of, split_value
from ..text import fold, listed
from .questions import Finding, Step, grouped, ids_of

if TYPE_CHECKING:
    from ..suggest.suggester import Suggester, Suggestion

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
WEIGHTS = {Flag.PTA: 1.0, Flag.GTA: 0.3}
"""Roughly the share of such flags that are on wrong tags."""
ODD_SHARE = 0.2
"""An album's odd tracks are at most this share of it."""
MIN_CHOICE = 0.1
"""A candidate that is less likely to be right is not offered."""
EXAMPLE_ALBUMS = 10
"""So many albums are asked for a mood with nothing to propose."""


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
        """These albums, and all others that share an artist with them.

        After an answer for 3,000 of 100,000 tracks this takes 1 ms, and `Neighbourhood.around`, by SQL, 110 ms.
        """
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


class Finder:
    """The whole library decides what is right. Only the items `ids` get findings, and only in `fields`."""

    def __init__(self, lib: Library, settings: Settings, ids: Ints, fields: Sequence[str]) -> None:
        self.lib, self.settings, self.fields = lib, settings, fields
        self.catalog = read_catalog(lib, settings)
        self.scope: Mask = np.isin(self.catalog.ids, ids)
        self.albums = Albums(self.catalog)
        self.rules, self.declined = genre_rules(), declined_offers(lib)
        self.doubted: Mask = np.zeros(len(self.catalog), bool)
        self.method: Method | None = None
        self.suggester: Suggester | None = None
        self.examples: dict[int, float] = {}
        """The albums that are asked for a mood with nothing to propose, each with its question's weight."""
        self.tidyings: dict[str, Tidying] = {}
        self.worker, self.is_closed = ThreadPoolExecutor(1), False

    def reread(self, ids: Collection[int]) -> Mask:
        """Reads the present tags and marks of these items. Gives the albums whose findings may differ now."""
        part = read_catalog(self.lib, self.settings, np.fromiter(ids, np.int64))
        self.catalog, self.tidyings = self.catalog.updated(part), {}
        return self.albums.around(self.catalog.albums_of(self.catalog.rows_of(part.ids)))

    def among(self, ids: Iterable[int]) -> Mask:
        """By row: it is one of these items."""
        return np.isin(self.catalog.ids, list(ids))

    def tidying(self, field: str) -> Tidying:
        if field not in self.tidyings:
            rules, merges = self.rules if field == GENRES else GenreRules(), merges_by_field(self.lib, [field])[field]
            column = self.catalog.tags[field]
            self.tidyings[field] = Tidying(field, column, self.catalog.expert, self.scope, merges, rules)
        return self.tidyings[field]

    def in_own_words(self, finding: Finding) -> Finding:
        """With its proposals spelled and named as in the rest of the library."""
        if finding.step not in (Step.DOUBTS, Step.GAPS) or not (finding.new or finding.choices) or finding.chosen:
            return finding
        preferred = self.tidying(finding.field).preferred
        choices = [choice for choice in map(preferred, finding.choices) if choice and choice != finding.old]
        new = finding.new and (preferred(finding.new) or None)
        return replace(finding, new=None if new == finding.old else new, choices=choices)

    def names(self) -> list[Finding]:
        fields = filter(holds_text, self.fields)
        return list(self.renames(group for f in fields for group in self.tidying(f).groups(self.declined[f])))

    def renames(self, groups: Iterable[spellings.Group]) -> Iterator[Finding]:
        for group in groups:
            for old, new in group.renames.items():
                if len(rows := self.tidying(group.field).spellings.rows([old])):
                    yield Finding(
                        Step.NAMES,
                        TITLES.get(group.kind, group.kind),
                        group.field,
                        self.catalog.ids[rows].tolist(),
                        old,
                        new,
                        owner=group.kind if group.kind == spellings.REPEATS else new,
                        choices=[(choice,) for choice in group.choices],
                        sure=group.sure,
                        everywhere=group.kind != spellings.REPEATS,
                    )

    def trees(self, offers: Sequence[Finding], doubts: Sequence[Doubt]) -> dict[str, Node]:
        """By field, the vocabulary. A value is marked with what `names` offers for it, or with its fault."""
        trees = {}
        for field in self.fields:
            own = self.tidying(field)
            same = {f.old[0]: f.new for f in reversed(offers) if f.field == field and f.new and len(f.old) == 1}
            by_key = {fold(d.tag): d.reason for d in doubts if d.field == field and d.in_value}
            names = {value: own.spellings.names(value) for value in own.spellings.values}
            marks = {value: by_key.get(fold(tags[0]), "") for value, tags in names.items() if len(tags) == 1}
            trees[field] = tree_of(self.catalog, self.scope, own, same, {v: mark for v, mark in marks.items() if mark})
        return trees

    def merges(self, field: str, merger: Merger) -> Iterator[Finding]:
        """One for each list of values that the merger changes."""
        stored, column = self.tidying(field).spellings, self.catalog.tags[field]
        rows = stored.rows((value,) for value in stored.values if merger.matches(value))
        for own in grouped(rows.tolist(), column.__getitem__):
            if (new := merger.merged(old := column[own[0]])) != old:
                ids = self.catalog.ids[own].tolist()
                yield Finding(Step.NAMES, "Merges", field, ids, distinct(old), new, owner=new, is_whole=True)

    def verified(self, store: bool, step: Callable[[str], object]) -> list[Doubt]:
        """By a fresh verification of the whole library."""
        if not self.catalog.has_tags:
            return []
        judgement = verify(self.lib, self.settings, store, step=step)
        self.doubted = np.isin(self.catalog.ids, judgement.doubted_ids)
        return [doubt for doubt in judgement.only(self.catalog.ids[self.scope]).doubts if doubt.field in self.fields]

    def doubts(self, doubts: Sequence[Doubt]) -> Iterator[Finding]:
        """With no replacement known, the proposal is to drop a tag if it is junk or if undoubted ones remain."""
        in_doubt: dict[tuple[str, int], set[str]] = defaultdict(set)
        for doubt in doubts:
            for id_ in doubt.ids:
                in_doubt[doubt.field, id_].add(fold(doubt.tag))
        for doubt in doubts:
            rows, column = self.catalog.rows_of(np.array(doubt.ids)), self.catalog.tags[doubt.field]
            is_junk = bool(junk_reason(doubt.tag, doubt.field == GENRES))
            new: Values | None = (doubt.replacement,) if doubt.replacement else ()
            held = ((keys_of(column[row], doubt.field), int(self.catalog.ids[row])) for row in rows)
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
                weight=WEIGHTS[doubt.flag],
                sure=doubt.sure,
                everywhere=doubt.corrected,
                **self.albums.placed(rows),
            )

    def odd_ones(self) -> Iterable[Finding]:
        """The few tracks of an artist's album that lack the genres of all the others, on albums with no doubt.

        A track that has an occasion, or the album's genres and more, is taken to be tagged so on purpose.
        """
        if GENRES not in self.fields:
            return
        catalog, column, genres = self.catalog, self.catalog.tags[GENRES], known_genres()
        in_doubt = catalog.albums_of(np.flatnonzero(self.doubted))[catalog.album]
        offered = self.scope & ~in_doubt & ~catalog.expert & ~catalog.kept
        filled = np.flatnonzero(column.filled)
        album, codes = catalog.album[filled], column.codes[filled]
        first, kind = distinct_rows(album, codes)
        most, place = largest(album[first], np.bincount(kind), len(self.albums.tracks))
        tagged, usual = np.bincount(album, minlength=len(most)), codes[first[place[album]]]
        is_odd = (codes != usual) & (tagged - most <= ODD_SHARE * tagged)[album]
        is_odd &= (self.albums.artist[album] == catalog.artist[filled]) & offered[filled]
        for own in grouped(np.flatnonzero(is_odd).tolist(), lambda i: (album[i], codes[i])):
            rows, old, new = filled[own], distinct(column.lists[codes[own[0]]]), column.lists[usual[own[0]]]
            if keys_of(new, GENRES) <= keys_of(old, GENRES) or any(map(genres.is_occasion, old)):
                continue
            declined = self.declined[GENRES].get(spellings.label(old, ()), set())
            if all(map(genres.resolve, new)) and not declined.issuperset(catalog.ids[rows].tolist()):
                cause = "Tracks whose genre differs from the rest of their album"
                yield Finding(Step.ODD_ONES, cause, GENRES, old=old, new=distinct(new), **self.albums.placed(rows))

    def rivals(self, right: Sequence[Finding]) -> Iterator[Finding]:
        """If a doubted tag is right: the tags that stand in its place on the artist's other albums."""
        field, tag, artist = right[0].field, right[0].old[0], right[0].owner
        catalog, column, genres = self.catalog, self.catalog.tags[field], known_genres()
        own = catalog.rows_of(np.array(list(ids_of(right))))
        held = {key for row in own for key in keys_of(column[row], field)}
        rows = np.flatnonzero(self.scope & (catalog.artist == artist) & ~catalog.expert & ~catalog.kept)
        holders: dict[tuple[int, str], list[int]] = defaultdict(list)
        for row in rows[~catalog.albums_of(own)[catalog.album[rows]]].tolist():
            for name in (name for value in column[row] for name in split_value(value, field == GENRES)):
                if fold(name) not in held and not (field == GENRES and genres.is_occasion(name)):
                    holders[int(catalog.album[row]), name].append(row)
        for (_, name), tracks in holders.items():
            where: dict[str, Any] = self.albums.placed(np.array(tracks)) | {"owner": artist}
            yield Finding(Step.DOUBTS, "", field, old=(name,), new=(tag,), **where)

    def gaps(self, every_album: bool) -> Callable[[], list[Finding]]:
        """Starts on the proposals in another thread, and gives a function that waits for them. Call `verified` first.

        Without `every_album`, only a few albums are asked for a mood that nothing proposes.
        """
        return self.worker.submit(self._propose, self.catalog, self.doubted, every_album).result

    def close(self) -> None:
        """Cuts the proposals short and waits for their thread. Python may abort if it exits while scipy runs there."""
        self.is_closed = True
        self.worker.shutdown()

    def _propose(self, catalog: Catalog, doubted: Mask, every_album: bool) -> list[Finding]:
        from ..suggest.suggester import Suggester, training_tracks

        empty = {f: self._empty(catalog, f, self.scope) for f in self.fields if f in FILLABLE}
        # Junk that the review removes leaves gaps in the genres too.
        training = {
            field: training_tracks(catalog, field, doubted)
            for field, rows in empty.items()
            if len(rows) or (field == GENRES and doubted.any())
        }
        if not training:
            return []
        self.suggester = suggester = Suggester(self.lib, self.settings, catalog, training, doubted)
        found: list[Finding] = []
        for field, rows in empty.items():
            can_propose = len(rows) and suggester.has_something_to_go_by(field)
            said = suggester.suggest(suggester.sources, field, rows) if can_propose else repeat(None)
            found += self._gaps(field, rows, takewhile(lambda _: not self.is_closed, said))
        unproposed = [id_ for gap in found if gap.field == MOOD and gap.new is None for id_ in gap.ids]
        if len(rows := catalog.rows_of(np.array(unproposed, np.int64))):
            best = example_albums(catalog, self.albums, rows)
            self.examples = dict.fromkeys(catalog.album[rows].tolist() if every_album else (), 1.0)
            self.examples |= {album: len(catalog) * (1.0 + place) for place, album in enumerate(reversed(best))}
        return self._asked(found)

    def prepare(self) -> None:
        """Loads what `again` needs, so that no question waits for it."""
        if self.doubted.any():
            self.method = current_method(self.lib, self.settings, self.catalog)

    def again(self, step: Step, albums: Mask) -> Iterable[Finding]:
        """The doubts or the gaps on these albums as they are now, by what was learned at the start."""
        catalog, wanted = self.catalog, self.scope & albums[self.catalog.album]
        part = read_catalog(self.lib, self.settings, catalog.ids[self.albums.around(albums)[catalog.album]])
        if step == Step.DOUBTS:
            assert self.method
            audio = audio_of(self.lib, self.settings, part)
            judgement = self.method.judge(part, audio, part.rows_of(catalog.ids[wanted]))
            self.doubted = np.where(wanted, np.isin(catalog.ids, judgement.doubted_ids), self.doubted)
            return self.doubts([doubt for doubt in judgement.doubts if doubt.field in self.fields])
        if not self.suggester:
            return []
        sources, found = self.suggester.sources_for(part, self.doubted[catalog.rows_of(part.ids)]), list[Finding]()
        for field in self.suggester.training:
            if len(ids := np.intersect1d(catalog.ids[self._empty(catalog, field, wanted)], part.ids)):
                said = self.suggester.suggest(sources, field, part.rows_of(ids))
                found += self._gaps(field, catalog.rows_of(ids), said)
        return self._asked(found)

    def emptied(self, ids: Collection[int]) -> list[Finding]:
        """Those of these items that have no genre, without proposals."""
        if GENRES not in self.fields:
            return []
        return list(self._gaps(GENRES, self._empty(self.catalog, GENRES, self.among(ids)), repeat(None)))

    def _empty(self, catalog: Catalog, field: str, wanted: Mask) -> Ints:
        """The rows without this field, unless the user has said that they are to stay so."""
        declined = self.among(self.declined[field].get(spellings.label((), ()), ()))
        return np.flatnonzero(wanted & ~catalog.tags[field].filled & ~declined)

    def _gaps(self, field: str, rows: Ints, suggestions: Iterable[Suggestion | None]) -> Iterator[Finding]:
        """`suggestions` has one for each of the rows."""
        pairs = zip(rows.tolist(), self.catalog.album[rows].tolist(), suggestions, strict=False)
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
                choices=[(name,) for name, chance in likely.items() if chance >= MIN_CHOICE],
                **self.albums.placed(np.array([row for row, _, _ in own])),
            )

    def _asked(self, gaps: Sequence[Finding]) -> list[Finding]:
        """A mood with no proposal is asked for only on the example albums."""
        return [
            gap if gap.field == GENRES or gap.new else replace(gap, weight=self.examples[gap.album] / len(gap.ids))
            for gap in gaps
            if gap.field == GENRES or gap.new or gap.album in self.examples
        ]


def example_albums(catalog: Catalog, albums: Albums, empty: Ints) -> list[int]:
    """The albums whose moods would help the model most: large artists in large genres, both without moods yet."""
    size, genre = len(catalog.artists), catalog.tags[GENRES].codes if GENRES in catalog.tags else 0 * catalog.ids
    lacking = np.bincount(catalog.album[empty], minlength=len(albums.tracks)) * (albums.artist >= 0)
    best = largest(albums.artist.clip(0), lacking, size)[1]
    artists, examples = np.flatnonzero(best >= 0), np.flatnonzero(catalog.tags[MOOD].filled)
    worth = np.sqrt(np.bincount(catalog.artist[empty], minlength=size))[artists]
    worth[np.isin(artists, catalog.artist[examples])] /= 4
    chosen, own_genre = list[int](), genre[albums.tracks.indices[albums.tracks.indptr[best[artists]]]]
    by_genre = np.bincount(genre[empty], minlength=genre.max() + 1)
    covered = np.bincount(genre[examples[distinct_rows(catalog.artist[examples])[0]]], minlength=len(by_genre))
    for _ in range(min(EXAMPLE_ALBUMS, len(artists))):
        place = int(np.argmax(worth * np.sqrt(by_genre / (1 + covered) ** 3)[own_genre]))
        chosen.append(int(best[artists[place]]))
        covered[own_genre[place]] += 1
        worth[place] = -1
    return chosen
