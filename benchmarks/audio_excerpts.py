"""Whether five excerpts stand in for a whole track.

Models learn from a data set with audio. They then judge each given file twice: by its excerpts, and whole.
"""

from __future__ import annotations

import argparse
import os
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np
from beets.library import Library

from beetsplug.tagverify.audio import RATE
from beetsplug.tagverify.audio.decoding import EXCERPT_SECONDS, SILENCE, read_excerpts, read_span
from beetsplug.tagverify.audio.kernel import UNSEEN
from beetsplug.tagverify.audio.workers import compute_features
from beetsplug.tagverify.config import Settings
from beetsplug.tagverify.library.audio_features import recipe_of
from beetsplug.tagverify.library.reading import read_catalog
from beetsplug.tagverify.suggest.suggester import fit_audio, training_tracks
from demo.sandbox import Sandbox

from .datasets import read_tracks


def read_whole(file: Path) -> np.ndarray:
    with av.open(str(file)) as opened:
        sound = read_span(opened, 0, 3600)
    size = EXCERPT_SECONDS * RATE
    pieces = sound[: len(sound) // size * size].reshape(-1, size)
    return pieces[pieces.std(axis=1) > SILENCE]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("files", type=Path, nargs="+", help="full-length tracks, all different")
    args, settings = parser.parse_args(), Settings()
    excerpts, whole = (
        np.array([compute_features(read(file), [recipe_of(settings.audio)])[0] for file in args.files])
        for read in (lambda file: read_excerpts(os.fsencode(file)), read_whole)
    )
    alike = [np.corrcoef(pair)[0, 1] for pair in zip(excerpts.T, whole.T, strict=True)]
    nearest = np.linalg.norm((excerpts[:, None] - whole) / whole.std(axis=0), axis=2).argmin(axis=1)
    print(f"median correlation of a feature: {np.median(alike):.2f}")
    print(f"nearest to their own whole track: {np.sum(nearest == np.arange(len(whole)))} of {len(whole)}")

    with TemporaryDirectory() as home:
        beet = Sandbox(Path(home), tagverify={"audio": {"model": False}})
        beet.add(read_tracks(args.data))
        beet.run("taganalyze")
        lib = Library(beet.database)
        catalog, alone = read_catalog(lib, settings), np.arange(len(whole))
        for field in settings.fields:
            model = fit_audio(lib, settings.audio, catalog, field, training_tracks(catalog, field)).model.model
            about = np.zeros(len(whole), bool), np.full(len(whole), UNSEEN), [alone, alone]
            part, full = (model.predict(features, *about) for features in (excerpts, whole))
            same = np.sum(part.argmax(axis=1) == full.argmax(axis=1))
            print(f"{field}: probabilities differ by {np.abs(part - full).mean():.3f}; same top tag: {same}")


if __name__ == "__main__":
    main()
