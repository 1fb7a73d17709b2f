"""What to ask MusicBrainz about a library, and its answers, which one SQLite file keeps as one more reference."""

import json
import sqlite3
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Ints, Mask, distinct_rows
from ..catalog import Artist, Catalog
from ..errors import UserError
from ..tags import GENRES
from .artists import MUSICBRAINZ, Reference, album_key, is_one_word, musicbrainz_id, name_key, name_parts, title_key
from .genres import SEPARATOR
from .musicbrainz import ARTIST, RELEASE_GROUP, Entity, Found, MusicBrainz, title_question

SCHEMA = "CREATE TABLE IF NOT EXISTS answers (kind TEXT, key TEXT, answer TEXT, time REAL, PRIMARY KEY (kind, key))"
SECONDS_TO_WAIT = 60
SECONDS_TO_RESUME_REFRESH = 24 * 3600
LEAST_SHARE = 0.1
"""A genre with less than this share of the leading genre's votes is taken for a stray vote."""
TITLES_TO_CONFIRM = 3
"""So many of an artist's albums are asked about to tell it from its namesakes."""

# The kinds of answers, with the key and the value of each. Votes are counts by genre.
# ARTIST, RELEASE_GROUP: by id, its current `id` and its `votes`, or None if there is no such id.
NAME = "name"  # by `name_key`, the ids of the artists of that name, or None if the search has too many results
TITLE = "title"  # by `title_question`, the album's votes, by the id of each artist so named who has such an album
ALBUM = "album"  # by `album_key`, the kind and the key of each answer about that album
RUN = "run"  # `refresh`: when an unfinished one began; `tracks`: the library's size when all of it was last looked up

Progress = Callable[[Iterable[Found | None], int, str], Iterable[Found | None]]
"""Passes steps on, and shows how many of a total are done, under a label."""


class Lookups:
    """All answers, by kind and then by key."""

    def __init__(self, path: Path, kinds: str = "*") -> None:
        """`kinds` is a pattern for those to read."""

        def read(db: sqlite3.Connection) -> None:
            stored = db.execute("SELECT * FROM answers WHERE kind GLOB ?", [kinds])
            # All are parsed first, so that nothing is kept of a damaged file.
            rows = [(kind, key, json.loads(answer), float(when)) for kind, key, answer, when in stored]
            for kind, key, answer, when in rows:
                self.answers[kind][key], self.times[kind, key] = answer, when

        self.path = path
        self.answers: dict[str, dict[str, Any]] = defaultdict(dict)
        self.times: dict[tuple[str, str], float] = {}
        if path.exists():
            self.transact(read)

    def transact(self, work: Callable[[sqlite3.Connection], object]) -> None:
        """A damaged file is removed, so that its answers will be fetched again."""
        try:
            with closing(sqlite3.connect(self.path, timeout=SECONDS_TO_WAIT)) as db, db:
                db.execute(SCHEMA)
                work(db)
        except (sqlite3.DatabaseError, ValueError, TypeError) as error:
            if not getattr(error, "sqlite_errorname", "SQLITE_CORRUPT").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
                raise UserError(f"cannot use the lookups in {self.path}: {error}") from None
            self.path.unlink(missing_ok=True)

    def save(self, kind: str, answers: Mapping[str, Any]) -> None:
        if not answers:
            return
        now = time.time()
        self.path.parent.mkdir(exist_ok=True)
        rows = [(kind, key, json.dumps(answer), now) for key, answer in answers.items()]
        self.transact(lambda db: db.executemany("INSERT OR REPLACE INTO answers VALUES (?, ?, ?, ?)", rows))
        self.answers[kind].update(answers)
        self.times.update({(kind, key): now for key in answers})

    def save_changed(self, kind: str, answers: Mapping[str, Any]) -> None:
        """Any write makes the model stale, so a run that learns nothing must write nothing."""
        self.save(kind, {key: answer for key, answer in answers.items() if self.answers[kind].get(key) != answer})

    def matches(self) -> dict[str, str]:
        """By `name_key`, the id of the only artist that its albums confirm, else of the only one so named."""
        confirmed = defaultdict(set)
        for key, artists in self.answers[TITLE].items():
            if len(artists) == 1 and (artist := key.partition("/")[0]) not in self.answers[ARTIST]:
                confirmed[artist].update(artists)
        candidates = self.answers[NAME] | confirmed
        return {key: min(ids) for key, ids in candidates.items() if ids and len(ids) == 1}

    def is_ambiguous(self, key: str) -> bool:
        """Several artists have this `name_key`, or may have."""
        ids = self.answers[NAME].get(key, [])
        return ids is None or len(ids) > 1

    def votes_of(self, kind: str, key: str) -> dict[str, int]:
        answer = self.answers[kind].get(key)
        if kind == TITLE:
            return next(iter(answer.values())) if answer and len(answer) == 1 else {}
        return answer["votes"] if answer else {}

    def reference(self) -> Reference:
        """The votes that count for each artist and album, the leading genre's first."""
        found = {key: self.votes_of(ARTIST, key) for key, answer in self.answers[ARTIST].items() if answer}
        found |= {key: self.votes_of(ARTIST, own) for key, own in self.matches().items()}
        for key, sources in self.answers[ALBUM].items():
            found[key] = dict(sum((Counter(self.votes_of(*source)) for source in sources), Counter()).most_common())
        genres, totals = {}, {}
        for key, votes in found.items():
            least = LEAST_SHARE * max(votes.values(), default=0)
            counted = {genre: count for genre, count in votes.items() if count >= least}
            totals[key] = sum(counted.values())
            if counted:
                genres[key] = SEPARATOR.join(counted)
        return Reference(MUSICBRAINZ, genres, totals)


class Album(NamedTuple):
    rows: Ints
    title: str
    """Empty for a placeholder."""
    artist: Artist | None
    """None for a compilation."""
    group_id: str
    track_artists: list[Artist]
    tagged_alike: bool
    """All its tracks have the same genres, or none."""


def albums_of(catalog: Catalog, rows: Ints, read_ids: Callable[[Ints], Iterable[Sequence[Any]]]) -> list[Album]:
    """The albums that these rows are on, each with just those rows.

    `read_ids` gives the id, the `mb_albumartistid` and the `mb_releasegroupid` of some items.
    """
    rows = rows[np.argsort(catalog.album[rows], kind="stable")]
    numbers, starts = np.unique(catalog.album[rows], return_index=True)
    stored = {item: texts for item, *texts in read_ids(catalog.ids[rows[starts]])}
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


class Name(NamedTuple):
    """An artist to find without an id."""

    name: str
    titles: list[str]


class Fetcher:
    """Asks what has no answer yet, and stores each reply as it comes."""

    def __init__(self, service: MusicBrainz, lookups: Lookups, refresh: bool, progress: Progress) -> None:
        self.service, self.lookups, self.answers, self.progress = service, lookups, lookups.answers, progress
        self.since = 0.0
        """Older answers are asked for again."""
        if refresh:
            began, now = self.answers[RUN].get("refresh") or 0, time.time()
            self.since = began if now - began < SECONDS_TO_RESUME_REFRESH else now
            lookups.save_changed(RUN, {"refresh": self.since})

    def ask_artists(self, albums: Iterable[Album]) -> list[Artist]:
        """By id, then by name, then by the parts of the names that were not found. Gives the albums' artists."""
        artists, titles, album_artists = dict[str, Artist](), defaultdict[str, list[str]](list), set[Artist]()
        for album in albums:
            artists |= {artist.key: artist for artist in album.track_artists}
            if album.artist:
                album_artists.add(album.artist)
                artists.setdefault(album.artist.key, album.artist)
                titles[album.artist.key] += [album.title] if album.title else []
        self.ask_ids(ARTIST, [artist.musicbrainz_id for artist in artists.values() if artist.musicbrainz_id])
        with_id = {key for key in artists if self.answers[ARTIST].get(key)}
        # A guest who is unknown has the genres of the album's artist, who is then found by name.
        named = {name_key(one.name): [one.key] for one in album_artists if one.key in with_id and not one.has_namesake}
        self.lookups.save_changed(NAME, named)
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
                if key not in matches and self.answers[NAME].get(key) == []
                for part in name_parts(own.name)
            }
            # One word of a band's name, such as the Iron of Iron & Wine, may be another artist's whole name.
            by_title_only = {key for key, own in names.items() if is_one_word(own.name)}
        return list(artists.values())

    def ask_names(self, names: Mapping[str, Name], by_title_only: Collection[str]) -> None:
        # A search for one word finds every name that contains it, so the titles are the quicker way.
        self.confirm(own for own in names.values() if is_one_word(own.name))
        confirmed = self.lookups.matches().keys() - self.answers[NAME].keys()
        wanted = self.unanswered(NAME, (key for key in names if key not in confirmed and key not in by_title_only))
        replies = self.service.artists_named({key: names[key].name for key in wanted})
        for found in self.counted(replies, wanted, "Names"):
            single = [artists[0] for artists in found.values() if artists and len(artists) == 1]
            self.lookups.save(ARTIST, {artist.id: answer_of(artist) for artist in single})
            self.lookups.save(NAME, {key: own and [artist.id for artist in own] for key, own in found.items()})
        self.confirm(own for key, own in names.items() if self.lookups.is_ambiguous(key))
        self.ask_matches(names)

    def confirm(self, names: Iterable[Name]) -> None:
        self.ask_titles((name, title) for name, titles in names for title in titles[:TITLES_TO_CONFIRM])

    def ask_matches(self, keys: Iterable[str]) -> None:
        """Fetches the votes of the artists that album titles have confirmed for these names."""
        matches = self.lookups.matches()
        self.ask_ids(ARTIST, [matches[key] for key in keys if key in matches])

    def ask_albums(self, albums: Iterable[Album], settled: Mask) -> list[tuple[str, str]]:
        """Leaves out the albums with only `settled` tracks. Gives the kind and the key of each answer needed."""
        group_ids, titles, asked, sources = [], [], [], defaultdict[str, set[tuple[str, str]]](set)
        for album in albums:
            # Where the tracks' genres differ, the votes say nothing of a guest's track or of one on a compilation.
            own = name_key(album.artist.name) if album.artist else ""
            judged = [one for one in album.track_artists if album.tagged_alike or name_key(one.name) == own]
            keys = [album_key(one.key, album.title) for one in judged if album.title]
            # An album that was asked about before is still refreshed, as its votes may be why it is settled.
            if not keys or (settled[album.rows].all() and self.answers[ALBUM].keys().isdisjoint(keys)):
                continue
            if album.group_id:
                group_ids.append(album.group_id)
                asked.append((RELEASE_GROUP, album.group_id))
            elif album.artist and (artist := self.searchable(album.artist)):
                titles.append((artist, album.title))
                asked.append((TITLE, title_question(artist, album.title)))
            else:
                continue
            for key in keys:
                sources[key].add(asked[-1])
        self.lookups.save_changed(ALBUM, {key: sorted(map(list, own)) for key, own in sources.items()})
        self.ask_ids(RELEASE_GROUP, group_ids)
        self.ask_titles(titles)
        self.ask_matches(name_key(artist) for artist, _ in titles)
        return asked

    def searchable(self, artist: Artist) -> str:
        """The artist's current id, else its name. Empty if MusicBrainz has nobody of that name."""
        if answer := self.answers[ARTIST].get(artist.key):
            return str(answer["id"])
        return "" if self.answers[NAME].get(name_key(artist.name)) == [] else artist.name

    def ask_ids(self, kind: str, ids: Iterable[str]) -> None:
        wanted = self.unanswered(kind, ids)
        for found in self.counted(self.service.by_id(kind, wanted), wanted, "Artists" if kind == ARTIST else "Albums"):
            self.lookups.save(kind, {key: answer_of(own[0]) if own else None for key, own in found.items()})

    def ask_titles(self, albums: Iterable[tuple[str, str]]) -> None:
        """Each is an artist's name or id, and a title."""
        by_key = {title_question(*album): album for album in albums}
        wanted = self.unanswered(TITLE, by_key)
        for found in self.counted(self.service.albums_titled({key: by_key[key] for key in wanted}), wanted, "Titles"):
            self.lookups.save(TITLE, {key: votes_by_artist(key, groups or []) for key, groups in found.items()})

    def unanswered(self, kind: str, keys: Iterable[str]) -> list[str]:
        return [key for key in dict.fromkeys(keys) if self.lookups.times.get((kind, key), -1) < self.since]

    def counted(self, replies: Iterable[Found], wanted: Collection[str], label: str) -> Iterator[Found]:
        """Passes the replies on, and advances a progress bar by the keys in each."""
        steps = (found if place == 0 else None for found in replies for place in range(len(found)))
        return filter(None, self.progress(steps, len(wanted), label))


def answer_of(entity: Entity) -> dict[str, Any]:
    return {"id": entity.id, "votes": entity.votes}


def votes_by_artist(key: str, groups: Iterable[Entity]) -> dict[str, Counter[str]]:
    """The answer to a `title_question`. An album and a single of one title and artist are taken together."""
    asked, votes = key.partition("/")[0], defaultdict[str, Counter[str]](Counter)
    for group in groups:
        for artist in group.artists:
            if asked == artist.id or asked in artist.keys:
                votes[artist.id].update(group.votes)
    return votes
