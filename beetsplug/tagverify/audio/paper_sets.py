"""The Spectral, Timbral and Beat sets of the 2011 paper, with Essentia in place of Marsyas.

Each descriptor is computed for every frame, and the track gets its mean and standard deviation.
"""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from ..ragged import Floats
from .recipe import RATE
from .spectra import (
    Frames,
    Sound,
    algorithm,
    autocorrelation,
    chroma,
    each_frame,
    mean_and_deviation,
    mel_parameters,
    spectral_peaks,
)

OCTAVES_HZ = (250, 500, 1000, 2000, 4000, 8000)
TEMPOS = np.arange(40, 201)


def spectral(sound: Sound, size: int) -> Floats:
    """Centroid, roll-off and flux, then flatness and crest factor in five octaves: 26 values."""
    frames = sound.frames(size)
    octaves = [frames.spectra[..., low:high] for low, high in pairwise(map(frames.bin_at, OCTAVES_HZ))]
    peakiness = [each_frame(algorithm(name), octave) for name in ("Flatness", "Crest") for octave in octaves]
    return mean_and_deviation(np.hstack([*spectral_shape(frames), *peakiness]))


def timbral(sound: Sound, size: int) -> Floats:
    """Centroid, roll-off, flux, zero crossings, 13 MFCCs and 12 chroma bins: 58 values."""
    frames = sound.frames(size)
    mfcc = algorithm("MFCC", **mel_parameters(size))
    descriptors = [
        *spectral_shape(frames),
        each_frame(algorithm("ZeroCrossingRate"), frames.samples),
        each_frame(lambda spectrum: mfcc(spectrum)[1], frames.spectra),
        chroma(spectral_peaks(frames.spectra)),
    ]
    return mean_and_deviation(np.hstack(descriptors))


def beat(sound: Sound, size: int) -> Floats:
    """The Timbral set, and six values from a beat histogram: 64 values."""
    return np.concatenate([timbral(sound, size), histogram_peaks(beat_histogram(sound.frames(size)))])


def spectral_shape(frames: Frames) -> list[Floats]:
    return [
        each_frame(algorithm("Centroid", range=RATE / 2), frames.spectra),
        each_frame(algorithm("RollOff", sampleRate=RATE), frames.spectra),
        flux(frames).reshape(-1, 1),
    ]


def flux(frames: Frames, rises_only: bool = False) -> Floats:
    """Excerpts by frames. An excerpt's first frame has nothing before it, and gets 0."""
    change = algorithm.__wrapped__("Flux", halfRectify=rises_only)  # a new one: it remembers the last frame
    changes = each_frame(change, frames.spectra).reshape(frames.spectra.shape[:2])
    changes[:, 0] = 0
    return changes


def beat_histogram(frames: Frames) -> Floats:
    """How strongly the onsets repeat at each of `TEMPOS`."""
    repeats = autocorrelation(flux(frames, rises_only=True)).mean(axis=0).clip(0)
    return np.asarray(np.interp(60 / TEMPOS * frames.per_second, range(len(repeats)), repeats), np.float32)


def histogram_peaks(histogram: Floats) -> Floats:
    """The two highest peaks' tempos and shares of the histogram, their ratio, and the histogram's sum."""
    find = algorithm(
        "PeakDetection", range=len(TEMPOS) - 1, maxPosition=len(TEMPOS) - 1, maxPeaks=2, orderBy="amplitude"
    )
    places, heights = (np.pad(found, (0, 2 - len(found))) for found in find(histogram))
    total = histogram.sum()
    return np.hstack([TEMPOS[0] + places, heights / (total + 1e-9), heights[1] / (heights[0] + 1e-9), total])
