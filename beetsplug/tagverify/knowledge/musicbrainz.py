"""Asks MusicBrainz' web service about many artists and release groups at a time.

Only a search takes several ids or names in one request. Its results hold all tags, with no mark on the genres.
"""

from __future__ import annotations

import re
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar
from urllib.parse import quote

from ..errors import UserError
from ..text import UNPRINTABLE, fold
from . import read_pairs, word_lists
from .artists import album_key, is_artist, is_one_word, musicbrainz_id, name_key, plain_name, plain_title
from .genres import known_genres

if TYPE_CHECKING:
    from requests import Response, Session

T = TypeVar("T")
ARTIST, RELEASE_GROUP = "artist", "release-group"
ID_FIELDS = {ARTIST: "arid", RELEASE_GROUP: "rgid"}
PAGE = 100
"""The service's greatest `limit`. It takes a greater one for 25."""
DEEPEST = 500
"""musicbrainz.org refuses to page past so many results: its MAX_SEARCH_RESULTS."""
LONGEST_QUERY = 3000
"""Bytes in the URL. The service states no limit, but passes the query on in a header, and nginx allows those 4 kB."""
SECONDS_TO_WAIT = 10
"""For a connection or a reply, as in beets. The service itself ends a search after 3."""
TRIES_IF_BUSY, TRIES_IF_UNREACHABLE = 7, 3
"""The pause between them doubles. From 1 second, the pauses add up to about a minute, and to 3 seconds."""
LONGEST_PAUSE = 120
BUSY = (429, 500, 502, 503, 504)
"""The statuses that beets retries. The service gives 503 both past the rate limit and when it is overloaded."""


class ServiceError(UserError):
    """The service gave no usable reply."""


class Entity(NamedTuple):
    """An artist or a release group."""

    id: str
    name: str
    votes: dict[str, int]
    """By genre."""
    keys: set[str]
    """The `name_key` of each name that it goes by."""
    artists: list[Entity]
    """Those credited for a release group."""

    @classmethod
    def parse(cls, data: Any, credited_as: str = "") -> Entity:
        name, own_id = data["title"] if "title" in data else data["name"], musicbrainz_id(data["id"])
        if not own_id:
            raise ValueError(data["id"])
        # An alias of one word is often a mere search hint, such as a surname.
        aliases = [alias["name"] for alias in data.get("aliases") or [] if not is_one_word(alias["name"])]
        artists = [cls.parse(credit["artist"], credit.get("name", "")) for credit in data.get("artist-credit") or []]
        # Various Artists and [unknown] have tags of every kind.
        votes = genre_votes(data.get("tags") or []) if "title" in data or is_artist(name_key(name)) else {}
        return cls(own_id, name, votes, set(filter(is_artist, map(name_key, [name, credited_as, *aliases]))), artists)


Found = dict[str, list[Entity] | None]
"""The results by key. None where they are too many to read."""


@cache
def genre_tags() -> dict[str, str]:
    """The genre for each folded tag: those on the service's list of genres, and other plain names, such as "rap".

    Off that list, a word such as "irish" or "death" tells where an artist is from, or what a song is about.
    """
    loose = word_lists()["adjectives"] | word_lists()["places"] | word_lists()["peoples"]
    plain = {key: name for key, name in known_genres().names.items() if key not in loose}
    return plain | read_pairs("musicbrainz_genres.tsv")


def genre_votes(tags: Iterable[Any]) -> dict[str, int]:
    """The most voted first. A tag's count is the votes for it less those against, so it may be 0 or less."""
    votes: dict[str, int] = {}
    for count, key in sorted((-int(tag.get("count") or 0), fold(tag["name"])) for tag in tags):
        if count < 0 and key in genre_tags():
            votes.setdefault(genre_tags()[key], -count)
    return votes


def phrase(text: str) -> str:
    """Between quotes, Lucene gives a meaning only to the quote and the backslash."""
    return '"' + re.sub(r'["\\]', r"\\\g<0>", UNPRINTABLE.sub(" ", text)) + '"'


def title_question(artist: str, title: str) -> str:
    """The key of a search by title. `artist` is a name or an id."""
    return album_key(musicbrainz_id(artist) or name_key(artist), plain_title(title))


def batched(clauses: Mapping[str, str]) -> Iterator[list[str]]:
    """The keys, in runs whose query is at most `LONGEST_QUERY` long unless it has one clause."""
    keys, length = list[str](), 0
    for key, clause in clauses.items():
        size = len(quote(f"{clause} OR ", safe=""))
        if keys and length + size > LONGEST_QUERY:
            yield keys
            keys, length = [], 0
        keys.append(key)
        length += size
    if keys:
        yield keys


class MusicBrainz:
    """Each search yields the answers from one request before it sends the next, so that the caller can store them."""

    def __init__(self, session: Session, host: str, first_pause: float) -> None:
        """`host` is a URL. The session must keep to the rate limit."""
        self.session, self.host, self.first_pause = session, host, first_pause
        self.requests = 0

    def by_id(self, kind: str, ids: Iterable[str]) -> Iterator[Found]:
        """The search index has no merged ids, and may lack new ones, so what it misses is looked up singly."""
        clauses = {own: f"{ID_FIELDS[kind]}:{own}" for own in ids}
        for found in self.search(kind, clauses, lambda entity: [entity.id]):
            yield {own: entities for own, entities in found.items() if entities}
            for own in (own for own, entities in found.items() if not entities):
                reply = self.get(f"{kind}/{own}", inc="tags")
                # 400 is the answer to an id that is no valid UUID.
                yield {own: [] if reply.status_code in (400, 404) else [self.parsed(reply, Entity.parse)]}

    def artists_named(self, names: Mapping[str, str]) -> Iterator[Found]:
        """`names` goes by `name_key`. Of several artists with one name, only two may be given."""
        clauses = {}
        for key, name in names.items():
            text = phrase(plain_name(name))
            clauses[key] = f"artist:{text}" if is_one_word(name) else f"artist:{text} OR alias:{text}"
        return self.search(ARTIST, clauses, lambda artist: artist.keys, enough=2)

    def albums_titled(self, albums: Mapping[str, tuple[str, str]]) -> Iterator[Found]:
        """`albums` holds an artist's name or id and a title, by `title_question`."""

        def keys_of(group: Entity) -> set[str]:
            return {album_key(key, plain_title(group.name)) for own in group.artists for key in (own.id, *own.keys)}

        clauses = {}
        for key, (artist, title) in albums.items():
            credit = f"arid:{own}" if (own := musicbrainz_id(artist)) else f"artist:{phrase(plain_name(artist))}"
            clauses[key] = f"({credit} AND releasegroup:{phrase(plain_title(title))})"
        return self.search(RELEASE_GROUP, clauses, keys_of)

    def search(
        self, kind: str, clauses: Mapping[str, str], keys_of: Callable[[Entity], Iterable[str]], enough: int = DEEPEST
    ) -> Iterator[Found]:
        """A phrase also matches longer names, so `keys_of` tells which clauses a result really answers.

        A key is answered when all results have been read, or when it has `enough`. The others are asked again, in
        halves if none was answered.
        """
        pending = deque(batched(clauses))
        while pending:
            keys = pending.popleft()
            query = " OR ".join(clauses[key] for key in keys)
            if len(quote(query, safe="")) > LONGEST_QUERY:
                yield {keys[0]: []}
                continue
            matches: dict[str, list[Entity]] = defaultdict(list)
            seen, answered = set[str](), list[str]()
            for offset in range(0, DEEPEST, PAGE):
                total, entities = self.page(kind, query, offset)
                for entity in entities:
                    for key in keys_of(entity) if entity.id not in seen else ():
                        matches[key].append(entity)
                    seen.add(entity.id)
                answered = [key for key in keys if len(seen) >= total or len(matches[key]) >= enough]
                if answered or total > DEEPEST or offset + PAGE >= total:
                    break
            if answered:
                yield {key: matches[key] for key in answered}
                if rest := [key for key in keys if key not in answered]:
                    pending.appendleft(rest)
            elif len(keys) > 1:
                pending.extendleft([keys[len(keys) // 2 :], keys[: len(keys) // 2]])
            else:
                yield {keys[0]: None}

    def page(self, kind: str, query: str, offset: int) -> tuple[int, list[Entity]]:
        """The number of all results, and those from `offset` on."""

        def parse(data: Any) -> tuple[int, list[Entity]]:
            total, entities = int(data["count"]), list(map(Entity.parse, data[f"{kind}s"]))
            if total > offset and not entities:
                raise ValueError("results are missing")
            return total, entities

        return self.parsed(self.get(kind, query=query, limit=PAGE, offset=offset), parse)

    def parsed(self, reply: Response, parse: Callable[[Any], T]) -> T:
        if not reply.ok:
            problem = "is busy or down" if reply.status_code in BUSY else "refused a request"
            raise ServiceError(f"MusicBrainz at {self.host} {problem} (HTTP {reply.status_code})")
        try:
            return parse(reply.json())
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError):
            raise ServiceError(f"the reply of {self.host} is not what MusicBrainz sends") from None

    def get(self, path: str, **parameters: str | int) -> Response:
        """Tries again after a passing fault. Follows the redirect of a merged id.

        urllib3's `Retry` would repeat a request at once, past the rate limit, and would not repeat one that is cut off.
        """
        url, tries = f"{self.host}/ws/2/{path}", 0
        while True:
            pause, tries = self.first_pause * 2**tries, tries + 1
            self.requests += 1
            try:
                reply = self.session.get(url, params=parameters | {"fmt": "json"}, timeout=SECONDS_TO_WAIT)
            except (OSError, ValueError) as error:  # requests' own errors are OSErrors
                if tries >= TRIES_IF_UNREACHABLE:
                    raise ServiceError(f"cannot reach MusicBrainz at {self.host}: {cause_of(error)}") from None
            else:
                self.requests += len(reply.history)
                asked = int(text) if (text := reply.headers.get("Retry-After", "")).isdecimal() else 0
                if reply.status_code not in BUSY or tries >= TRIES_IF_BUSY or asked > LONGEST_PAUSE:
                    return reply
                pause = max(pause, asked)
            time.sleep(min(pause, LONGEST_PAUSE))


def cause_of(error: BaseException) -> str:
    """The first error of a chain, such as "Connection refused". requests wraps it in three others."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    return getattr(error, "strerror", None) or str(error)
