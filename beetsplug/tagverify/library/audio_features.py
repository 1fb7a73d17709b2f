"""Reads cached audio features. Needs numpy alone, and opens no audio file."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np
from beets.util import syspath

from ..audio.recipe import Recipe
from ..audio.store import DamagedCache, Link, Store, Track
from ..ragged import Floats, Ints
from .cache import cache_folder
from .sql import read_in_pieces

if TYPE_CHECKING:
    from beets.library import Library

    from ..settings import AudioSettings

# Rewriting an MP3's tags can move the length that beets estimates for it, by less than this.
SECONDS_OF_SLACK = 0.5


def recipe_of(audio: AudioSettings) -> Recipe:
    return Recipe(audio.features, audio.frame_size)


def features_version(lib: Library, audio: AudioSettings) -> str:
    """Changes whenever the cached features do. Empty if there are none."""
    store = Store(cache_folder(lib))
    with suppress(DamagedCache):
        return store.token(recipe_of(audio)) if store.exists() else ""
    return ""


def cached_features(lib: Library, audio: AudioSettings, ids: Ints) -> tuple[Ints, Floats]:
    """Those of the items that have features, in order of id, and a float32 row for each."""
    store = Store(cache_folder(lib))
    with suppress(DamagedCache):
        if store.exists():
            found, digests = linked_digests(lib, store, ids)
            places, features = store.features(recipe_of(audio), digests)
            return found[places], features
    return np.zeros(0, np.int64), np.zeros((0, 0), np.float32)


def cached_ids(lib: Library, audio: AudioSettings, ids: Ints) -> Ints:
    """The ids that `cached_features` would give, without the cost of loading their features."""
    store = Store(cache_folder(lib))
    with suppress(DamagedCache):
        if store.exists():
            found, digests = linked_digests(lib, store, ids)
            stored = store.described(recipe_of(audio), digests)
            return found[[digest in stored for digest in digests]]
    return np.zeros(0, np.int64)


def linked_digests(lib: Library, store: Store, ids: Ints) -> tuple[Ints, list[str | None]]:
    tracks = read_tracks(lib, ids)
    links = zip(tracks, store.links(tracks), strict=True)
    digests = [link.digest if link and same_length(track, link) else None for track, link in links]
    return np.array([track.item for track in tracks], np.int64), digests


def same_length(track: Track, link: Link) -> bool:
    """If not, the item has been given other audio since it was analysed."""
    return abs(track.length - link.length) < SECONDS_OF_SLACK


def read_tracks(lib: Library, ids: Ints) -> list[Track]:
    """Paths are as stored, so that moving the whole music folder changes none."""
    statement = (
        "SELECT id, CAST(ifnull(added, 0) AS REAL), CAST(ifnull(path, '') AS BLOB), CAST(ifnull(length, 0) AS REAL)"
        " FROM items WHERE id"
    )
    return sorted(map(Track._make, read_in_pieces(lib, statement, ids=ids)))


def full_path(lib: Library, track: Track) -> bytes:
    return os.path.normpath(os.path.join(lib.directory, track.path))


def system_path(lib: Library, track: Track) -> str:
    """In the form that opens long and UNC paths on Windows."""
    return syspath(full_path(lib, track))
