"""Reads cached audio features. Needs numpy alone, and opens no audio file."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np
from beets.util import syspath

from ..arrays import Floats, Ints
from ..audio.cache import NETWORK, SPEECH, DamagedCache, Link, Recipe, Store, Track
from .cache import cache_folder
from .sql import read_in_pieces

if TYPE_CHECKING:
    from beets.library import Library

    from ..config import AudioSettings

# Rewriting an MP3's tags can move the length that beets estimates for it, by less than this.
SECONDS_OF_SLACK = 0.5


def recipe_of(audio: AudioSettings) -> Recipe:
    return Recipe(audio.features, audio.frame_size)


def usable_recipes(audio: AudioSettings) -> list[Recipe]:
    """Whatever is cached of these is used, although this machine may be unable to compute it."""
    return [recipe_of(audio), SPEECH, *[NETWORK] * (audio.model is not None)]


def features_version(lib: Library, audio: AudioSettings) -> str:
    """Changes whenever the cached features do. Empty if there are none."""
    return cache_token(lib, usable_recipes(audio))


def cache_token(lib: Library, recipes: Sequence[Recipe]) -> str:
    store = Store(cache_folder(lib))
    with suppress(DamagedCache):
        return store.token(recipes) if store.exists() else ""
    return ""


def cached_sets(lib: Library, audio: AudioSettings, ids: Ints) -> tuple[Ints, dict[str, Floats]]:
    """Those of the items that have features, in order of id, and their rows of each set: NaN where one lacks it."""
    store = Store(cache_folder(lib))
    with suppress(DamagedCache):
        if store.exists():
            found, digests = linked_digests(lib, store, ids)
            stored = {recipe.features: store.features(recipe, digests) for recipe in usable_recipes(audio)}
            having = np.unique(np.concatenate([own for name, (own, _) in stored.items() if name != SPEECH.features]))
            return found[having], {name: aligned(*own, having) for name, own in stored.items() if len(own[0])}
    return np.zeros(0, np.int64), {}


def aligned(places: Ints, features: Floats, wanted: Ints) -> Floats:
    if np.array_equal(places, wanted):
        return features
    table = np.full((len(wanted), features.shape[1]), np.nan, np.float32)
    table[np.isin(wanted, places)] = features[np.isin(places, wanted)]
    return table


def cached_features(lib: Library, recipe: Recipe, ids: Ints) -> tuple[Ints, Floats]:
    """Those of the items that have one recipe's features, in order of id, and a float32 row for each."""
    store = Store(cache_folder(lib))
    with suppress(DamagedCache):
        if store.exists():
            found, digests = linked_digests(lib, store, ids)
            places, features = store.features(recipe, digests)
            return found[places], features
    return np.zeros(0, np.int64), np.zeros((0, 0), np.float32)


def cached_ids(lib: Library, recipes: Sequence[Recipe], ids: Ints) -> Ints:
    """Those of the items that have the features of any of these recipes, without the cost of loading them."""
    store = Store(cache_folder(lib))
    with suppress(DamagedCache):
        if store.exists():
            found, digests = linked_digests(lib, store, ids)
            stored = set().union(*(store.described(recipe, digests) for recipe in recipes))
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
