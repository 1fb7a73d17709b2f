"""Libraries of synthetic music for the audio tests."""

import shutil
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest

from beetsplug.tagverify.audio import RATE
from demo.sandbox import Sandbox
from demo.synth import synthesize, write_sound

MOODS = {"Techno": "Energetic", "Metal": "Energetic", "Folk": "Calm"}
SECONDS = 4


@cache
def scratch():
    return TemporaryDirectory()


@cache
def piece(style, seed):
    """A file that tests share, and must not change."""
    return write_sound(Path(scratch().name, f"{style}-{seed}.flac"), synthesize(style, seed, SECONDS))


def copy_piece(style, seed, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(piece(style, seed), path))


def tagged_tracks(artists=6, tracks=2):
    """Albums in three styles, each by an artist of its own, with genres and moods."""
    return [
        {
            "artist": f"{style} Band {artist}",
            "album": f"{style} {artist}",
            "genres": [style],
            "mood": [mood],
            "path": piece(style, artist * tracks + track),
        }
        for style, mood in MOODS.items()
        for artist in range(artists)
        for track in range(tracks)
    ]


def noise(seconds, seed=0):
    return np.random.default_rng(seed).normal(0, 0.1, round(seconds * RATE)).astype(np.float32)


def speech(seconds, seed=0):
    """Syllables: a buzz of gliding pitch through two resonances, with pauses between."""
    from scipy.signal import iirpeak, lfilter

    random, parts = np.random.default_rng(seed), []
    while sum(map(len, parts)) < seconds * RATE:
        size = round(random.uniform(0.08, 0.3) * RATE)
        buzz = np.cumsum(np.linspace(*random.uniform(90, 190, 2), size)) / RATE % 1 - 0.5
        vowel = sum(lfilter(*iirpeak(hz, 6, RATE), buzz) for hz in random.uniform((300, 900), (800, 2500)))
        parts += [vowel * np.hanning(size), random.normal(0, 0.002, round(random.exponential(0.08) * RATE))]
    return np.concatenate(parts)[: seconds * RATE].astype(np.float32)


def tone(hertz, seconds):
    return (0.3 * np.sin(2 * np.pi * hertz * np.arange(round(seconds * RATE)) / RATE)).astype(np.float32)


def clusters(tracks, tags=4, width=12, apart=3.0, seed=0):
    """Features that lie around one centre for each tag, and each track's tag."""
    centres = np.random.default_rng(0).normal(size=(tags, width)) * apart / np.sqrt(2 * width)
    random = np.random.default_rng([1, seed])
    held = random.integers(tags, size=tracks)
    return (centres[held] + random.normal(size=(tracks, width))).astype(np.float32), held


@cache
def analysed_home():
    pytest.importorskip("essentia")
    home = Path(scratch().name, "analysed")
    home.mkdir()
    beet = Sandbox(home, tagverify={"audio": {"model": False}})
    beet.add(tagged_tracks())
    beet.run("taganalyze")
    return home


def fill_with_analysed_music(beet):
    """Gives an empty library `tagged_tracks`, whose features are computed once for all tests."""
    shutil.copytree(analysed_home(), beet.home, ignore=shutil.ignore_patterns("*.yaml"), dirs_exist_ok=True)
    return beet
