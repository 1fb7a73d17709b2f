"""Fetches MusicBrainz' genre votes for the artists of the tracks that match QUERY, or of all, and for
those of their albums where the votes could matter. The other commands then use them offline, as evidence.

It sends ids, and else artists' names and album titles, to the server that beets' `musicbrainz.host` names.
Nothing is asked twice, and an interrupted run carries on where it stopped. No tag and no file is changed."""

from __future__ import annotations

import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from importlib.metadata import distributions
from typing import TYPE_CHECKING, Any, NamedTuple

import beets
import numpy as np
import requests
from beetsplug._utils.musicbrainz import MusicBrainzAPI
from beetsplug._utils.requests import RateLimitAdapter

from ..arrays import distinct_rows
from ..catalog import Artist, Catalog
from ..errors import UserError
from ..judgement import Flag
from ..knowledge.artists import album_key, is_one_word, musicbrainz_id, name_key, name_parts, title_key
from ..knowledge.musicbrainz import Entity, Found, MusicBrainz, ServiceError, title_question
from ..library.lookups import ALBUMS, ARTISTS, GROUPS, NAMES, RUNS, TITLES, Lookups, lookups_file
from ..library.reading import read_catalog
from ..library.references import known_artists
from ..library.selection import select
from ..library.sql import read_in_pieces
from ..library.verifying import verify
from ..tags import GENRES
from ..text import listed, plural
from .output import progress, say, ticker

if TYPE_CHECKING:
    from optparse import Values

    from beets.library import Library
    from beets.ui import CommonOptionsParser

    from ..arrays import Ints, Mask
    from ..config import Settings

USAGE = "%prog [options] [QUERY]"
TITLES_TO_CONFIRM = 3
"""So many of an artist's albums are asked about to tell it from its namesakes."""
SHORTEST_PAUSE = 0.25
"""Seconds before a request is repeated, so that a quick mirror has time to recover."""
SECONDS_TO_RESUME_REFRESH = 24 * 3600


class Album(NamedTuple):
    rows: Ints
    title: str
    """Empty if it says nothing."""
    artist: Artist | None
    """None for a compilation."""
    group_id: str
    track_artists: list[Artist]
    tagged_alike: bool
    """All its tracks have the same genres, or none."""


class Name(NamedTuple):
    """An artist to find without an id."""

    name: str
    titles: list[str]


def add_options(parser: CommonOptionsParser) -> None:
    parser.add_album_option()
    parser.add_option("--refresh", action="store_true", help="ask again, also about what was not found")


def run(lib: Library, settings: Settings, opts: Values, args: list[str]) -> None:
    if GENRES not in settings.fields:
        raise UserError("tagverify.fields does not list genres, so nothing would use the votes")
    service, ids = connect(), select(lib, args, albums=opts.album)
    if not len(ids):
        return say("No tracks match." if args else "The library is empty.")
    catalog, lookups = read_catalog(lib, settings), Lookups(lookups_file(lib))
    albums, fetcher = albums_of(lib, catalog, catalog.rows_of(ids)), Fetcher(service, lookups, opts.refresh)
    try:
        artists = fetcher.ask_artists(albums)
        ticker.start("Choosing albums")
        asked = fetcher.ask_albums(albums, settled_tracks(lib, settings, catalog))
    except ServiceError as error:
        raise UserError(f"{error}. Any answers so far are kept; run the command again to go on.") from None
    lookups.save_changed(RUNS, {"refresh": None} if opts.refresh else {})
    lookups.save_changed(RUNS, {} if args else {"tracks": len(catalog)})
    say(*summary(lookups, artists, asked, service))


def connect() -> MusicBrainz:
    """beets' client reads the settings. Its session is not used, as that retries at once, past the rate limit."""
    advice = "musicbrainz.ratelimit and musicbrainz.ratelimit_interval must be above 0"
    try:
        api = MusicBrainzAPI()
        interval = 1 / api.rate_limit
    except ZeroDivisionError:
        raise UserError(advice) from None
    if interval < 0:
        raise UserError(advice)
    if api.api_host.count("://") > 1:
        raise UserError("musicbrainz.host must be a name such as localhost:5000; set musicbrainz.https for https")
    session = requests.Session()
    # A copy on beets' `pluginpath` has no version.
    version = next((own.version for own in distributions(name="beets-tagverify")), "0")
    session.headers["User-Agent"] = f"beets-tagverify/{version} beets/{beets.__version__} ( https://beets.io/ )"
    session.adapters.update(dict.fromkeys(session.adapters, RateLimitAdapter(interval)))
    return MusicBrainz(session, api.api_host.rstrip("/"), max(interval, SHORTEST_PAUSE))


def albums_of(lib: Library, catalog: Catalog, rows: Ints) -> list[Album]:
    """The albums that these rows are on, each with just those rows."""
    statement = "SELECT id, mb_albumartistid, mb_releasegroupid FROM items WHERE id"
    rows = rows[np.argsort(catalog.album[rows], kind="stable")]
    numbers, starts = np.unique(catalog.album[rows], return_index=True)
    stored = {item: texts for item, *texts in read_in_pieces(lib, statement, ids=catalog.ids[rows[starts]])}
    by_name = {name_key(artist.name): artist for artist in catalog.artists}
    genre_lists = np.bincount(catalog.album[distinct_rows(catalog.album, catalog.tags[GENRES].codes)[0]])
    albums = []
    for number, own in zip(numbers.tolist(), np.split(rows, starts[1:]), strict=True):
        artist_id, group_id = (musicbrainz_id(str(text)) for text in stored.get(catalog.ids[own[0]], ("", "")))
        performers = [catalog.artists[artist] for artist in np.unique(catalog.artist[own]).tolist()]
        performers = [artist for artist in performers if artist.name]
        artist = None
        if name := catalog.album_artists[number]:
            key = name_key(name)
            artist = next((one for one in performers if name_key(one.name) == key), by_name.get(key))
            if not artist or (artist_id and artist_id != artist.musicbrainz_id):
                artist = Artist(artist_id or key, name, artist_id, has_namesake=bool(artist and artist.musicbrainz_id))
        elif performers and not catalog.album_ids[own[0]]:
            artist = performers[0]
        title = catalog.album_titles[number] if title_key(catalog.album_titles[number]) else ""
        albums.append(Album(own, title, artist, group_id, performers, genre_lists[number] == 1))
    return albums


def settled_tracks(lib: Library, settings: Settings, catalog: Catalog) -> Mask:
    """Those whose verdict or proposal the votes for their album could not change.

    The user vouches for their genres, or those look right and their artist is known.
    """
    genres, artists = catalog.tags[GENRES], known_artists(lib, settings)
    right: Mask = genres.filled
    if right.any():
        judgement = verify(lib, replace(settings, method="weighted"), store=False)
        right = np.isin(catalog.ids, judgement.ids[judgement.field_flags[GENRES] == Flag.STA])
    known = np.array([bool(artists.find(artist.name, artist.musicbrainz_id)) for artist in catalog.artists])
    settled: Mask = genres.filled & (catalog.expert | catalog.kept | (right & known[catalog.artist]))
    return settled


class Fetcher:
    """Asks what has no answer yet, and stores each reply as it comes."""

    def __init__(self, service: MusicBrainz, lookups: Lookups, refresh: bool) -> None:
        self.service, self.lookups, self.answers = service, lookups, lookups.answers
        self.since = 0.0
        """Older answers are asked for again."""
        if refresh:
            began, now = self.answers[RUNS].get("refresh") or 0, time.time()
            self.since = began if now - began < SECONDS_TO_RESUME_REFRESH else now
            lookups.save_changed(RUNS, {"refresh": self.since})

    def ask_artists(self, albums: Iterable[Album]) -> list[Artist]:
        """By id, then by name, then by the parts of the names that were not found. Gives the albums' artists."""
        artists, titles, leaders = dict[str, Artist](), defaultdict[str, list[str]](list), set[Artist]()
        for album in albums:
            artists |= {artist.key: artist for artist in album.track_artists}
            if album.artist:
                leaders.add(album.artist)
                artists.setdefault(album.artist.key, album.artist)
                titles[album.artist.key] += [album.title] if album.title else []
        self.ask_ids(ARTISTS, [artist.musicbrainz_id for artist in artists.values() if artist.musicbrainz_id])
        with_id = {key for key in artists if self.answers[ARTISTS].get(key)}
        # A guest who is unknown has the genres of the album's artist, who is then found by name.
        named = {name_key(one.name): [one.key] for one in leaders if one.key in with_id and not one.has_namesake}
        self.lookups.save_changed(NAMES, named)
        names = {
            name_key(artist.name): Name(artist.name, titles[key])
            for key, artist in artists.items()
            if key not in with_id and not artist.has_namesake
        }
        searched = set(named)
        by_title_only: set[str] = set()
        while names := {key: name for key, name in names.items() if key not in searched}:
            self.ask_names(names, by_title_only)
            searched |= names.keys()
            matches = self.lookups.matches()
            names = {
                name_key(part): Name(part, own.titles)
                for key, own in names.items()
                if key not in matches and self.answers[NAMES].get(key) == []
                for part in name_parts(own.name)
            }
            # One word of a band's name, such as the Iron of Iron & Wine, may be another artist's whole name.
            by_title_only = {key for key, own in names.items() if is_one_word(own.name)}
        return list(artists.values())

    def ask_names(self, names: Mapping[str, Name], by_title_only: Collection[str]) -> None:
        # A search for one word finds every name that contains it, so the titles are the quicker way.
        self.confirm(own for own in names.values() if is_one_word(own.name))
        confirmed = self.lookups.matches().keys() - self.answers[NAMES].keys()
        wanted = self.unanswered(NAMES, (key for key in names if key not in confirmed and key not in by_title_only))
        replies = self.service.artists_named({key: names[key].name for key in wanted})
        for found in self.counted(replies, wanted, "Names"):
            single = [artists[0] for artists in found.values() if artists and len(artists) == 1]
            self.lookups.save(ARTISTS, {artist.id: answer_of(artist) for artist in single})
            self.lookups.save(NAMES, {key: own and [artist.id for artist in own] for key, own in found.items()})
        self.confirm(own for key, own in names.items() if is_ambiguous(self.answers[NAMES].get(key, [])))
        self.ask_matches(names)

    def confirm(self, names: Iterable[Name]) -> None:
        self.ask_titles((name, title) for name, titles in names for title in titles[:TITLES_TO_CONFIRM])

    def ask_matches(self, keys: Iterable[str]) -> None:
        """Fetches the votes of the artists that album titles have confirmed for these names."""
        matches = self.lookups.matches()
        self.ask_ids(ARTISTS, [matches[key] for key in keys if key in matches])

    def ask_albums(self, albums: Iterable[Album], settled: Mask) -> list[tuple[str, str]]:
        """Gives the kind and the key of the answer about each album that needs one."""
        group_ids, titles, asked, sources = [], [], [], defaultdict[str, set[tuple[str, str]]](set)
        for album in albums:
            # Where the tracks' genres differ, the votes say nothing of a guest's track or of one on a compilation.
            own = name_key(album.artist.name) if album.artist else ""
            judged = [one for one in album.track_artists if album.tagged_alike or name_key(one.name) == own]
            keys = [album_key(one.key, album.title) for one in judged if album.title]
            # An album that its votes have settled is still refreshed.
            if not keys or (settled[album.rows].all() and self.answers[ALBUMS].keys().isdisjoint(keys)):
                continue
            if album.group_id:
                group_ids.append(album.group_id)
                asked.append((GROUPS, album.group_id))
            elif album.artist and (artist := self.searchable(album.artist)):
                titles.append((artist, album.title))
                asked.append((TITLES, title_question(artist, album.title)))
            else:
                continue
            for key in keys:
                sources[key].add(asked[-1])
        self.lookups.save_changed(ALBUMS, {key: sorted(map(list, own)) for key, own in sources.items()})
        self.ask_ids(GROUPS, group_ids)
        self.ask_titles(titles)
        self.ask_matches(name_key(artist) for artist, _ in titles)
        return asked

    def searchable(self, artist: Artist) -> str:
        """The artist's current id, else its name. Empty if MusicBrainz has nobody of that name."""
        if answer := self.answers[ARTISTS].get(artist.key):
            return str(answer["id"])
        return "" if self.answers[NAMES].get(name_key(artist.name)) == [] else artist.name

    def ask_ids(self, kind: str, ids: Iterable[str]) -> None:
        wanted = self.unanswered(kind, ids)
        for found in self.counted(self.service.by_id(kind, wanted), wanted, "Artists" if kind == ARTISTS else "Albums"):
            self.lookups.save(kind, {key: answer_of(own[0]) if own else None for key, own in found.items()})

    def ask_titles(self, albums: Iterable[tuple[str, str]]) -> None:
        """Each is an artist's name or id, and a title."""
        by_key = {title_question(*album): album for album in albums}
        wanted = self.unanswered(TITLES, by_key)
        for found in self.counted(self.service.albums_titled({key: by_key[key] for key in wanted}), wanted, "Titles"):
            self.lookups.save(TITLES, {key: votes_by_artist(key, groups or []) for key, groups in found.items()})

    def unanswered(self, kind: str, keys: Iterable[str]) -> list[str]:
        return [key for key in dict.fromkeys(keys) if self.lookups.times.get((kind, key), -1) < self.since]

    @staticmethod
    def counted(replies: Iterable[Found], wanted: Collection[str], label: str) -> Iterator[Found]:
        """Passes the replies on, and advances a progress bar by the keys in each."""
        steps = (found if place == 0 else None for found in replies for place in range(len(found)))
        return filter(None, progress(steps, len(wanted), label))


def answer_of(entity: Entity) -> dict[str, Any]:
    return {"id": entity.id, "votes": entity.votes}


def votes_by_artist(key: str, groups: Iterable[Entity]) -> dict[str, Counter[str]]:
    """An album and a single of one title and artist are taken together."""
    votes = defaultdict[str, Counter[str]](Counter)
    for group in groups:
        for artist in group.credited(key.partition("/")[0]):
            votes[artist].update(group.votes)
    return votes


def is_ambiguous(candidates: list[str] | None) -> bool:
    return candidates is None or len(candidates) > 1


def summary(
    lookups: Lookups, artists: list[Artist], albums: list[tuple[str, str]], service: MusicBrainz
) -> Iterator[str]:
    matches, answers = lookups.matches(), lookups.answers

    def outcome(artist: Artist) -> str:
        key = name_key(artist.name)
        if answer := answers[ARTISTS].get(artist.key) or answers[ARTISTS].get(matches.get(key, "")):
            return "with genre votes" if answer["votes"] else "without"
        return "ambiguous by name" if is_ambiguous(answers[NAMES].get(key, [])) else "not found"

    counts = Counter(map(outcome, artists))
    order = ("with genre votes", "without", "not found", "ambiguous by name")
    outcomes = [f"{counts[name]:,} {name}" for name in order if counts[name] or name == order[0]]
    yield f"{plural(len(artists), 'artist')}: {listed(outcomes)}."
    if albums:
        voted = sum(bool(lookups.votes_of(*album)) for album in albums)
        yield f"{plural(len(albums), 'album')} where votes could matter: {voted:,} with genre votes."
    if service.requests:
        yield f"Sent {plural(service.requests, 'request')} to {service.host}."
        yield "Next: `beet tagverify` weighs the votes, and `beet tagsuggest` fills gaps by them."
    else:
        yield "There was nothing new to ask. `--refresh` asks again."
