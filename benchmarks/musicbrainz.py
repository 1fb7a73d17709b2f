"""A local stand-in for MusicBrainz' web service, for tests and benchmarks.

Its replies have the shape of those recorded in the tests of the service's search server, mb-solr. As there, a phrase
matches any name that contains it, results have tags but no genres, and merged ids are not in the index.
"""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit
from uuid import NAMESPACE_URL, uuid5

from beetsplug.tagverify.text import words

TOKEN = re.compile(r' *(?:([()]|OR(?= )|AND(?= ))|(\w+):(?:"((?:[^"\\]|\\.)*)"|([0-9a-f-]{36})))')
LONGEST_PATH, DEEPEST = 4096, 500
Reply = tuple[int, Any, dict[str, str]]
"""The status, the body as bytes or as data for JSON, and the headers."""


class Request(NamedTuple):
    path: str
    parameters: dict[str, str]
    user_agent: str


def id_of(text: str) -> str:
    return str(uuid5(NAMESPACE_URL, text))


def tag_list(votes: Mapping[str, int]) -> dict[str, Any]:
    return {"tags": [{"count": count, "name": name} for name, count in sorted(votes.items())]} if votes else {}


class Service:
    def __init__(self) -> None:
        self.entities: dict[str, dict[str, Any]] = {"artist": {}, "release-group": {}}
        self.index: dict[tuple[str, str, str], list[tuple[str, str]]] = defaultdict(list)
        """By kind, field and word: each text that has the word, with its entity's id."""
        self.merged: dict[str, str] = {}
        self.requests: list[Request] = []
        self.fault: Callable[[int], Reply | None] = lambda number: None
        """Given the number of a request, from 1, it may give the reply."""
        self.host = ""

    def add_artist(self, name: str, votes: Mapping[str, int], aliases: Sequence[str] = ()) -> str:
        own = id_of(f"artist {len(self.entities['artist'])}")
        data = {"id": own, "type": "Group", "name": name, "sort-name": name, "life-span": {"ended": None}}
        if aliases:
            data["aliases"] = [{"sort-name": alias, "name": alias, "locale": None, "type": None} for alias in aliases]
        self.add("artist", data | tag_list(votes), arid=[own], artist=[name], alias=aliases)
        return own

    def add_album(self, artists: Sequence[str], title: str, votes: Mapping[str, int]) -> str:
        own = id_of(f"release group {len(self.entities['release-group'])}")
        names = [self.entities["artist"][artist]["name"] for artist in artists]
        credits = [
            {"name": name, "artist": {"id": artist, "name": name, "sort-name": name}}
            for artist, name in zip(artists, names, strict=True)
        ]
        data = {"id": own, "count": 1, "title": title, "primary-type": "Album", "artist-credit": credits}
        fields = {"rgid": [own], "arid": artists, "artist": [" & ".join(names)], "releasegroup": [title]}
        self.add("release-group", data | tag_list(votes), **fields)
        return own

    def add(self, kind: str, data: dict[str, Any], **fields: Sequence[str]) -> None:
        self.entities[kind][data["id"]] = data
        for field, texts in fields.items():
            for said in map(words, texts):
                for word in set(said):
                    self.index[kind, field, word].append((f" {' '.join(said)} ", data["id"]))

    def matching(self, kind: str, query: str) -> set[str]:
        """Takes fields with phrases or ids, joined by AND and then by OR. Anything else raises ValueError."""
        if TOKEN.sub("", query):
            raise ValueError(query)
        found, joined, either = set[str](), False, []
        for operator, field, text, own in TOKEN.findall(query):
            if field:
                said = words(re.sub(r"\\(.)", r"\1", text or own))
                texts = min((self.index[kind, field, word] for word in said), key=len, default=[])
                hits = {entity for whole, entity in texts if f" {' '.join(said)} " in whole}
                either.append(either.pop() & hits if joined else hits)
            joined = operator == "AND"
        return found.union(*either)

    def answer(self, target: str, user_agent: str) -> Reply:
        url = urlsplit(target)
        asked = dict(parse_qsl(url.query))
        self.requests.append(Request(url.path, asked, user_agent))
        if fault := self.fault(len(self.requests)):
            return fault
        if len(target) > LONGEST_PATH:
            return 414, b"<html>414 Request-URI Too Large</html>", {}
        kind, _, own = url.path.removeprefix("/ws/2/").partition("/")
        if own in self.merged:
            return 301, b"", {"Location": f"http://{self.host}/ws/2/{kind}/{self.merged[own]}?{url.query}"}
        if kind not in self.entities or (own and own not in self.entities[kind]):
            return 404, {"error": "Not Found"}, {}
        if own:
            return 200, {key: v for key, v in self.entities[kind][own].items() if key != "tags" or asked.get("inc")}, {}
        offset, limit = int(asked.get("offset", 0)), int(asked.get("limit", 25))
        with suppress(ValueError):
            entities = [self.entities[kind][hit] | {"score": 100} for hit in self.matching(kind, asked["query"])]
            # Shorter names score higher.
            entities.sort(key=lambda entity: (len(words(entity.get("name") or entity["title"])), entity["id"]))
            page = entities[offset : offset + (limit if limit <= 100 else 25)]
            if offset + limit <= DEEPEST:
                counts = {"created": "2026-01-01T00:00:00.000Z", "count": len(entities), "offset": offset}
                return 200, counts | {f"{kind}s": page}, {}
        return 400, {"error": "Search server could not complete query: Bad request"}, {}


@contextmanager
def serving() -> Iterator[Service]:
    """On a free port of this machine."""
    service = Service()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            status, body, headers = service.answer(self.path, self.headers["User-Agent"])
            content = body if isinstance(body, bytes) else json.dumps(body).encode()
            with suppress(ConnectionError):
                self.send_response(status)
                for name, value in {
                    "Content-Type": "application/json",
                    "Content-Length": len(content),
                    **headers,
                }.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(content)

        def log_message(self, *args: Any) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        service.host = f"127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield service
        finally:
            server.shutdown()
