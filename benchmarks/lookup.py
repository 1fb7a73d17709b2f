"""How long `beet taglookup` takes, against a local server at the real service's rate limit.

Usage: python -m benchmarks.lookup [ARTISTS]
The artists are made up. One id in fifty has been merged, and one name in ten has a namesake.
"""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path

from demo.sandbox import Sandbox

from .musicbrainz import Service, id_of, serving

GENRES = ("Jazz", "Metal", "Techno", "Folk", "Reggae")


def measure(service: Service, artists: int, with_ids: bool) -> str:
    tracks = []
    for number in range(artists):
        name, genre = f"Quorv{number}" if number % 3 == 0 else f"Moth Orchard {number}", GENRES[number % len(GENRES)]
        own = service.add_artist(name, {genre.lower(): 3, "british": 1})
        if number % 10 == 0:
            service.add_artist(name, {"classical": 1})
        if number % 50 == 0:
            service.merged[id_of(name)], stored = own, id_of(name)
        else:
            stored = own
        for title in (f"First {number}", f"Second {number}"):
            ids = {"mb_artistid": stored, "mb_releasegroupid": service.add_album([own], title, {genre.lower(): 1})}
            tracks += [{"artist": name, "album": title, "genres": [genre], **(ids if with_ids else {})}] * 10
    with tempfile.TemporaryDirectory() as home:
        sandbox = Sandbox(Path(home), musicbrainz={"host": service.host, "ratelimit": 1})
        sandbox.add(tracks)
        first, again = sandbox.seconds("taglookup"), sandbox.seconds("taglookup")
    return f"{len(service.requests):,} requests, {first:.0f} s; again {again:.1f} s"


if __name__ == "__main__":
    for with_ids in (True, False):
        with serving() as service:
            count = int(sys.argv[1]) if sys.argv[1:] else 1000
            print("by id:" if with_ids else "by name:", measure(service, count, with_ids), flush=True)
