"""Learning and the feature cache at the size of a large library, on random numbers."""

from __future__ import annotations

import argparse
import os
import resource
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from beets.library import Library

from beetsplug.tagverify.audio import NETWORK
from beetsplug.tagverify.audio.cold_start import HELD_NOTES
from beetsplug.tagverify.config import AudioSettings
from beetsplug.tagverify.library.audio_features import (
    Link,
    Store,
    cached_features,
    read_tracks,
    recipe_of,
    usable_recipes,
)
from beetsplug.tagverify.papers.classifiers import make_classifier
from demo.sandbox import Sandbox

RICH, WIDTH, TAGS, EXAMPLES = 389, 889, 200, 20_000
ALBUM, ARTIST = 10, 30


@contextmanager
def timed(step: str, who: int = resource.RUSAGE_SELF) -> Iterator[None]:
    start, before = time.perf_counter(), resource.getrusage(who)
    yield
    after = resource.getrusage(who)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    wall = time.perf_counter() - start
    print(f"{step}: {wall:.1f} s, {cpu:.1f} s of CPU, {after.ru_maxrss / 1024:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tracks", type=int, nargs="?", default=100_000)
    size, random, audio = parser.parse_args().tracks, np.random.default_rng(0), AudioSettings()
    artists = np.arange(size) // ARTIST
    genres = random.integers(TAGS, size=artists.max() + 1)[artists]
    features = random.standard_normal((size, WIDTH), np.float32)
    features += random.standard_normal((TAGS, WIDTH), np.float32)[genres] / 4

    with TemporaryDirectory() as home:
        beet = Sandbox(Path(home))
        hidden = random.random(size)[np.arange(size) // ALBUM] < 0.1
        names = [[] if gone else [f"Style {chr(0x4E00 + tag)}"] for tag, gone in zip(genres, hidden, strict=True)]
        ids = beet.add(
            [{"artist": f"Band {n // ARTIST}", "album": f"Album {n // ALBUM}", "genres": names[n]} for n in range(size)]
        )
        lib = Library(beet.database)
        store, digests = Store(lib), [os.urandom(12).hex() for _ in ids]
        store.create()
        features[:, RICH : RICH + 100] = np.abs(features[:, RICH : RICH + 100]) / 6  # the roots of probabilities
        features[:, HELD_NOTES] += 5  # so that it counts as music
        parts = {recipe_of(audio): features[:, :RICH], NETWORK: features[:, RICH:]}
        store.write(
            (Link(*track, 0, 0, digest) for track, digest in zip(read_tracks(lib, ids), digests, strict=True)),
            ((recipe, *pair) for recipe, part in parts.items() for pair in zip(digests, part, strict=True)),
        )
        print(f"cache: {store.path.stat().st_size / size / 1000:.1f} kB a track")
        with timed(f"reading {size:,} tracks' features"):
            cached_features(lib, usable_recipes(audio), np.array(ids))
        beet.run("taganalyze", "--download", "id:1")
        for command in ("taganalyze", "tagsuggest", "tagverify"):
            with timed(command, resource.RUSAGE_CHILDREN):
                beet.run(command)

    # Last, because a child's peak memory starts from its parent's.
    with timed(f"auto learns {TAGS} tags from {EXAMPLES:,} tracks"):
        labels = np.eye(TAGS, dtype=bool)[genres[:EXAMPLES]]
        make_classifier("auto").fit(features[:EXAMPLES], labels, artists[:EXAMPLES])


if __name__ == "__main__":
    main()
