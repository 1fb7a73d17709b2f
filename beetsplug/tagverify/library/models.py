"""Learns a model of the library by the chosen method, and keeps it in the cache folder."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..audio.predictions import AudioFeatures
from ..catalog import Catalog
from ..detect.detector import Detector
from .audio_features import cached_sets
from .cache import load_arrays, model_file, save_arrays
from .references import known_artists, signature

if TYPE_CHECKING:
    from beets.library import Library

    from ..papers.method import Unweighted
    from ..settings import Settings

    Method = Detector | Unweighted

VERSION = 5
"""Raise it when the arrays, or the evidence, the shipped weights or the knowledge change."""


@dataclass(frozen=True)
class Stored:
    method: Method
    tracks: int
    """How many the library had when the model was learned."""


def sound_of(lib: Library, settings: Settings, catalog: Catalog) -> AudioFeatures | None:
    if settings.method != "weighted":
        return None
    ids, sets = cached_sets(lib, settings.audio, catalog.ids)
    return AudioFeatures(catalog.rows_of(ids), sets) if len(ids) else None


def paper_method() -> type[Unweighted]:
    """Imported on demand, since every import and edit pays for what this module loads."""
    from ..papers.method import Unweighted

    return Unweighted


def learn_method(lib: Library, catalog: Catalog, settings: Settings, sound: AudioFeatures | None = None) -> Method:
    if settings.method == "paper":
        return paper_method().learn(catalog, settings.paper)
    return Detector.fit(catalog, known_artists(lib, settings), sound)


def save_model(lib: Library, settings: Settings, stored: Stored) -> None:
    header, arrays = stored.method.pack()
    save_arrays(
        model_file(lib),
        {**header, "version": VERSION, "settings": signature(lib, settings), "tracks": stored.tracks},
        arrays,
    )


def load_model(lib: Library, settings: Settings) -> Stored | None:
    """None unless a whole model of this version, learned under these settings, is there."""
    loaded = load_arrays(model_file(lib), version=VERSION, settings=signature(lib, settings))
    if loaded is None:
        return None
    method = (
        paper_method().unpack(*loaded)
        if settings.method == "paper"
        else Detector.unpack(known_artists(lib, settings), *loaded)
    )
    return Stored(method, loaded[0]["tracks"])
