"""Learns a model of the library by the chosen method, and keeps it in the cache folder."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ...catalog import Catalog
from ...rules.weighted.case import Sound
from ...rules.weighted.method import Weighted
from ..cache import load_arrays, model_file, save_arrays
from ..hearing.features import cached_features

if TYPE_CHECKING:
    from beets.library import Library

    from ...rules.paper.method import Unweighted
    from ...settings import Settings

    Method = Weighted | Unweighted

VERSION = 1
"""Raise it when the arrays, or the evidence that the weights are for, change."""


@dataclass(frozen=True)
class Stored:
    method: Method
    tracks: int
    """How many the library had when the model was learned."""


def sound_of(lib: Library, settings: Settings, catalog: Catalog) -> Sound | None:
    if settings.method != "weighted":
        return None
    ids, features = cached_features(lib, settings.audio, catalog.ids)
    return Sound(catalog.rows_of(ids), features) if len(ids) else None


def paper_method() -> type[Unweighted]:
    """Imported on demand, since every import and edit pays for what this module loads."""
    from ...rules.paper.method import Unweighted

    return Unweighted


def learn_method(catalog: Catalog, settings: Settings, sound: Sound | None = None) -> Method:
    if settings.method == "paper":
        return paper_method().learn(catalog, settings.paper)
    return Weighted.learn(catalog, sound)


def save_model(lib: Library, settings: Settings, stored: Stored) -> None:
    header, arrays = stored.method.pack()
    save_arrays(
        model_file(lib), {**header, "version": VERSION, "settings": settings.signature, "tracks": stored.tracks}, arrays
    )


def load_model(lib: Library, settings: Settings) -> Stored | None:
    """None unless a whole model of this version, learned under these settings, is there."""
    loaded = load_arrays(model_file(lib), version=VERSION, settings=settings.signature)
    if loaded is None:
        return None
    kind = paper_method() if settings.method == "paper" else Weighted
    return Stored(kind.unpack(*loaded), loaded[0]["tracks"])
