"""The job that a worker does for one file."""

from __future__ import annotations

from collections.abc import Sequence
from hashlib import sha256
from typing import NamedTuple

from ..ragged import Floats
from .pool import Failure
from .recipe import MissingExtra, Recipe, Unusable
from .store import Store


class Request(NamedTuple):
    path: str
    recipes: Sequence[Recipe]
    store: Store


class Extracted(NamedTuple):
    digest: str
    features: dict[Recipe, Floats]
    """Only those that the store lacks."""


def extract(request: Request) -> Extracted | Failure:
    try:
        # Imported here, so that the process which hands out the jobs never loads them.
        from .decoding import read_excerpts
        from .describing import describe
    except ImportError as error:
        raise MissingExtra(f"cannot load the audio libraries: {error}") from None
    try:
        excerpts = read_excerpts(request.path)
        digest = sha256(excerpts.tobytes()).hexdigest()[:24]
        recipes = [recipe for recipe in request.recipes if not request.store.described(recipe, [digest])]
        return Extracted(digest, dict(zip(recipes, describe(excerpts, recipes), strict=True)))
    except Unusable as problem:
        return Failure(str(problem))
