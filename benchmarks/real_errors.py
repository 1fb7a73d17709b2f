"""How well the errors of real libraries are found, and their gaps filled. Nothing is planted.

Usage: python -m benchmarks.real_errors DATA [--reference FILE [--lookup]] [--no-builtin] [--peers]
DATA/real holds libraries whose genres are labelled. An album counts as wrong if any of its tracks is, and as right if
all are. `--peers` needs cleanlab. With `--lookup`, a local server gives the reference to `beet taglookup`.
"""

from __future__ import annotations

import argparse
import json
import random
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import average_precision_score

from beetsplug.tagverify.knowledge.artists import Artists, main_artist, read_reference, shipped_references
from beetsplug.tagverify.knowledge.artists import read_rows as reference_rows
from beetsplug.tagverify.knowledge.genres import SEPARATOR, known_genres
from demo.sandbox import Sandbox, Track

from .datasets import catalog_of, read_rows, read_tracks
from .musicbrainz import Service, serving
from .peers import PEERS

HIDDEN_ARTISTS = 0.2
FLAGS = ("pta", "gta", "sta", "zta")
SEEN = ("junk", "wrong", "no genre", "debatable", "right", "unknown")
BANDS = (0, 0.2, 0.45, 0.82, 0.95, 1.01)


class Library:
    def __init__(self, folder: Path) -> None:
        self.tracks = read_tracks(folder)
        rows: dict[tuple[str, str], dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        for row, (track, raw) in enumerate(zip(self.tracks, read_rows(folder / "tracks.tsv.gz"), strict=True)):
            if track["genres"]:
                rows[track["albumartist"], track["album"]][raw["label"]].append(row)
        self.labelled = list(rows.values())
        """For each album, its rows by label."""
        self.albums = [(label, found[label]) for found in rows.values() if (label := album_label(found))]
        """Each album's label, and the rows that bear it. An artist's singletons count as one album."""


def album_label(labels: Iterable[str]) -> str:
    return next((label for label in ("wrong", "no genre") if label in labels), "right" * (set(labels) == {"right"}))


@contextmanager
def loaded(tracks: Iterable[Track], settings: dict[str, Any]) -> Iterator[Sandbox]:
    with tempfile.TemporaryDirectory() as home:
        sandbox = Sandbox(Path(home), **settings)
        sandbox.add(tracks)
        if "musicbrainz" in settings:
            sandbox.run("taglookup")
        yield sandbox


def serve_reference(service: Service, reference: Path) -> None:
    """A reference has no counts, so each genre gets one vote more than the next."""
    for _, row in reference_rows(reference.read_text(encoding="utf-8")):
        genres = row["genres"].split(SEPARATOR)
        service.add_artist(row["artist"], {genre: len(genres) - place for place, genre in enumerate(genres)})


def json_rows(sandbox: Sandbox, command: str) -> dict[int, Any]:
    """By row of the tracks."""
    return {
        row["id"] - 1: row for row in map(json.loads, sandbox.run(command, "--json", status=None).stdout.splitlines())
    }


def families(values: Iterable[str]) -> set[str]:
    """The roots of the genre tree that the values fall under."""
    genres = known_genres()
    return {
        above
        for value in values
        for name in genres.resolve(value)
        for above in genres.broader(name)
        if not genres.by_name[above].parent
    }


def as_seen(album: Mapping[str, list[int]], verdicts: Mapping[int, Any]) -> tuple[str, str]:
    """An album's worst flag, and the first of `SEEN` that is true of a track with that flag."""
    tracks = [(verdicts[row], label) for label, rows in album.items() for row in rows]
    flag = min((verdict["flag"] for verdict, _ in tracks), key=FLAGS.index)
    labels = {"junk" if verdict["score"] == 0 else label for verdict, label in tracks if verdict["flag"] == flag}
    return flag, next((label for label in SEEN if label in labels), SEEN[-1])


def checking(libraries: list[Library], settings: dict[str, Any]) -> None:
    labels, flags, scores, seen = [], [], [], Counter()
    for library in libraries:
        with loaded(library.tracks, settings) as sandbox:
            verdicts = json_rows(sandbox, "tagverify")
        seen.update(as_seen(album, verdicts) for album in library.labelled)
        for label, rows in library.albums:
            labels.append(label)
            flags.append(min((verdicts[row]["flag"] for row in rows), key=FLAGS.index))
            scores.append(min(verdicts[row]["score"] for row in rows))
    counts, judged = Counter(zip(labels, flags, strict=True)), np.array(labels) != "no genre"
    for label in ("wrong", "right", "no genre"):
        print(f"{label}:", *(f"{flag} {counts[label, flag]:,}" for flag in FLAGS))
    for flag in ("pta", "gta"):
        print(f"all {flag} albums:", *(f"{label} {seen[flag, label]:,};" for label in SEEN))
    wrong, lowest = (np.array(labels) == "wrong")[judged], np.array(scores)[judged]
    print(f"average precision: {average_precision_score(wrong, -lowest):.3f}")
    for low, high in pairwise(BANDS):
        inside = (lowest >= low) & (lowest < high)
        print(f"scores {low} to {high}: {inside.sum():,} albums, {wrong[inside].mean():.1%} wrong")


def peers(libraries: list[Library]) -> None:
    """Each gets the one setting that does best over all libraries."""
    albums = [[(label == "wrong", rows) for label, rows in own.albums if label != "no genre"] for own in libraries]
    wrong, catalogs = [is_wrong for own in albums for is_wrong, _ in own], [catalog_of(own.tracks) for own in libraries]
    for name, peer in PEERS.items():
        settings = zip(*(peer(catalog, "genres") for catalog in catalogs), strict=True)
        lowest = (
            [scores[rows].min() for scores, own in zip(each, albums, strict=True) for _, rows in own]
            for each in settings
        )
        print(f"{name}: {max(average_precision_score(wrong, -np.array(scores)) for scores in lowest):.3f}", flush=True)


def filling(libraries: list[Library], settings: dict[str, Any]) -> None:
    """Some artists lose every genre. A proposal agrees if it is of a family that the owner gave that artist."""
    agreed, albums = [], 0
    for library in libraries:
        owners, chance = defaultdict(list), random.Random(0)
        for track in library.tracks:
            owners[track["albumartist"]] += track["genres"]
        hidden = {name for name in sorted(owners) if main_artist(name, "")[0] and chance.random() < HIDDEN_ARTISTS}
        with loaded(
            (t | {"genres": []} if t["albumartist"] in hidden else t for t in library.tracks), settings
        ) as sandbox:
            suggestions = json_rows(sandbox, "tagsuggest")
        for label, (row, *_) in library.albums:
            if label == "right" and (artist := library.tracks[row]["albumartist"]) in hidden:
                albums += 1
                if proposed := suggestions[row]["proposed"]["genres"]:
                    agreed.append(bool(families(proposed) & families(owners[artist])))
    print(f"filled {len(agreed):,} of {albums:,} albums, of which {sum(agreed):,} agree")


def knowledge(libraries: list[Library], reference: Path | None) -> None:
    own, wikipedia = shipped_references()
    firsts = [own.tracks[rows[0]] for own in libraries for _, rows in own.albums]
    names = [main_artist(track["artist"], track["albumartist"])[1] for track in firsts]
    for title, tables in (("Wikipedia", [wikipedia]), ("both tables", [own, wikipedia])):
        print(
            f"{title}: the artists of {np.mean([bool(Artists(tables).find(name)) for name in names]):.1%} of the albums"
        )
    if reference:
        theirs = {key: families(joined.split(SEPARATOR)) for key, joined in read_reference(reference).items()}
        agreed = [
            bool(theirs[key] & families(joined.split(SEPARATOR)))
            for key, joined in own.genres.items()
            if theirs.get(key)
        ]
        print(f"{np.mean(agreed):.1%} of the {len(agreed):,} artists that the reference has too agree in family")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--reference", type=Path)
    parser.add_argument("--lookup", action="store_true")
    parser.add_argument("--no-builtin", action="store_true")
    parser.add_argument("--peers", action="store_true")
    args = parser.parse_args()
    libraries = list(map(Library, sorted((args.data / "real").iterdir())))
    if args.lookup and not args.reference:
        parser.error("--lookup needs --reference")
    references = [str(args.reference.resolve())] if args.reference and not args.lookup else []
    settings = {"tagverify": {"builtin": not args.no_builtin, "references": references}}
    knowledge(libraries, args.reference)
    with serving() if args.lookup else nullcontext() as service:
        if service:
            serve_reference(service, args.reference)
            settings["musicbrainz"] = {"host": service.host, "ratelimit": 1000}
        checking(libraries, settings)
        filling(libraries, settings)
    if args.peers:
        peers(libraries)


if __name__ == "__main__":
    main()
