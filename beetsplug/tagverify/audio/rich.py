"""The default feature set: timbre, texture, harmony and rhythm, pooled over time.

`size` frames the timbre. Pitch needs long frames and onsets need short ones, so theirs are fixed.
Most values are logarithms or correlations, which spread evenly enough to be compared by distance.
"""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from ..arrays import Floats
from . import RATE
from .features import (
    HIGHEST_HZ,
    Frames,
    Sound,
    algorithm,
    autocorrelation,
    chroma,
    cosine_basis,
    each_frame,
    flat,
    mean_and_deviation,
    spectral_peaks,
)

PITCH_FRAME = 2048
ONSET_FRAME = 512
MODULATION_HZ = (0.1, 0.35, 0.7, 1.4, 2.8, 5, 11)
RIPPLE_GROUPS = (0, 1, 2, 4, 8, 12, 16, 22)
TEXTURE_HZ = (43, 172, 345, 689, 1378, 2756, 5512, 9690)
BEAT_SECONDS = (0.1, 0.2, 0.4, 0.8, 1.6, 2.9, 6)
# Krumhansl and Kessler's key profiles, and the triads, from the tonic up.
MAJOR_KEY = (6.35, 2.23, 3.48, 2.33, 4.38, 4.09, 2.52, 5.19, 2.39, 3.66, 2.29, 2.88)
MINOR_KEY = (6.33, 2.68, 3.52, 5.38, 2.60, 3.53, 2.54, 4.75, 3.98, 2.69, 3.34, 3.17)
MAJOR_TRIAD = (1, 0, 0, 0, 1, 0, 0, 1, 0, 0, 0, 0)
MINOR_TRIAD = (1, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 0)


def rich(sound: Sound, size: int) -> Floats:
    timbre, pitch, onset = (sound.frames(each) for each in (size, PITCH_FRAME, ONSET_FRAME))
    partials = fine_structure(pitch)
    return np.concatenate(
        [
            *dynamics(sound, pitch),
            *cepstrum(timbre),
            *band_motion(timbre),
            *contrast(pitch),
            *texture(partials, pitch),
            *harmony(pitch),
            *repetition(np.diff(pitch.log_mel, axis=1)),
            *repetition(partials[..., pitch.bin_at(86) : pitch.bin_at(2150)]),
            *rhythm(onset),
        ],
        axis=None,
    )


def speech_signs(sound: Sound, size: int) -> Floats:
    """What `cold_start.signs_in_rich` reads from a `rich` vector, computed without Essentia."""
    pitch = sound.frames(PITCH_FRAME)
    octaves = texture(fine_structure(pitch), pitch)
    held = np.mean([octave[-2] for octave in octaves[1:5]])
    pulse = max(repeats[-1] for repeats in rhythm(sound.frames(ONSET_FRAME))[2:5])
    return np.array([held, octaves[1][-4], pulse, dynamics(sound, pitch)[2][1]])


def dynamics(sound: Sound, frames: Frames) -> list[Floats]:
    energy = np.log(np.square(frames.spectra).sum(axis=-1) + 1e-6)
    return [
        np.log([sound.level, np.abs(sound.excerpts).max()]),
        energy.std(keepdims=True),
        np.percentile(energy, [5, 25, 50, 75, 95]),
    ]


def cepstrum(frames: Frames) -> list[Floats]:
    """MFCCs, how far they move, and how fast: the power of each ripple of the spectrum at each rate."""
    ripples = frames.log_mel @ cosine_basis(frames.log_mel.shape[-1])
    mfcc, length = ripples[..., :20], ripples.shape[1]
    size = max(length, round(10 * frames.per_second))
    moving = (ripples - ripples.mean(axis=1, keepdims=True)) * np.hanning(length)[:, None]
    power = np.square(np.abs(np.fft.rfft(moving, size, axis=1))).mean(axis=0) / length
    edges = np.searchsorted(np.fft.rfftfreq(size, 1 / frames.per_second), MODULATION_HZ)
    by_rate = np.array([power[low:high].mean(axis=0) for low, high in pairwise(edges)])
    return [
        flat(mfcc).mean(axis=0),
        log(flat(mfcc).std(axis=0)),
        log(flat(np.diff(mfcc, axis=1)).std(axis=0)),
        log(np.add.reduceat(by_rate, RIPPLE_GROUPS, axis=1)),
    ]


def band_motion(frames: Frames) -> list[Floats]:
    """Whether each band is mostly loud or mostly quiet, whether it jumps or glides, and which move as one."""
    bands = merged(frames.log_mel, 12)
    changes = standardised(merged(np.diff(frames.log_mel, axis=1), 8))
    together = changes.T @ changes / len(changes)
    return [moments(bands)[0], *moments(np.diff(bands, axis=1)), together[np.triu_indices(8, 1)]]


def contrast(frames: Frames) -> list[Floats]:
    describe = algorithm(
        "SpectralContrast", frameSize=frames.size, sampleRate=RATE, highFrequencyBound=HIGHEST_HZ, numberBands=7
    )
    # The floor keeps digital silence from outweighing the music.
    return [mean_and_deviation(each_frame(describe, frames.sampled(4) + np.float32(1e-7)))]


def fine_structure(frames: Frames) -> Floats:
    """Log spectra less their envelope: the partials alone."""
    reach = 7
    levels = np.log(frames.spectra + np.float32(3e-5))
    sums = np.pad(levels, ((0, 0), (0, 0), (reach + 1, reach)), "edge").cumsum(axis=-1)
    partials: Floats = levels - (sums[..., 2 * reach + 1 :] - sums[..., : -2 * reach - 1]) / (2 * reach + 1)
    return partials


def texture(partials: Floats, frames: Frames) -> list[Floats]:
    """In each octave, how clear the partials are and how long they last: strings, voices and noise differ."""
    values = []
    for low, high in pairwise(map(frames.bin_at, TEXTURE_HZ)):
        band = partials[..., low:high]
        clarity = np.linalg.norm(band, axis=-1) + 1e-3
        band = band / clarity[..., None]
        lasting = [np.vecdot(band[:, lag:], band[:, :-lag]) for lag in (1, 2, 4, 8, 32)]
        spreads = [np.log(clarity.mean()), clarity.std() / clarity.mean(), lasting[1].std()]
        values.append(np.array([*spreads, *(alike.mean() for alike in lasting)]))
    return values


def harmony(frames: Frames) -> list[Floats]:
    """Intervals, mode, the pace of chord changes, and dissonance. None depends on the key's pitch."""
    peaks = spectral_peaks(frames.sampled(10))
    notes = np.sqrt(chroma(peaks))
    overall = notes.mean(axis=0)
    major, minor = (rotations(key) @ unit(overall - overall.mean()) for key in (MAJOR_KEY, MINOR_KEY))
    bright, dark = ((notes @ rotations(triad).T).max(axis=1) for triad in (MAJOR_TRIAD, MINOR_TRIAD))
    dissonance = algorithm("Dissonance")
    roughness = np.array([[dissonance(np.sort(hz), heights[hz.argsort()])] for hz, heights in peaks[::3]])
    return [
        np.sort(notes, axis=1).mean(axis=0)[::2],
        mean_and_deviation(np.abs(np.fft.rfft(notes))[:, 1:]),
        np.abs(np.fft.rfft(overall))[1:],
        np.roll(overall, -np.argmax(major + np.roll(minor, 3))),
        np.array([major.max(), minor.max(), major.max() - minor.max()]),
        np.mean([bright, dark, bright - dark, bright > dark], axis=1),
        np.array([np.vecdot(notes[lag:], notes[:-lag]).mean() for lag in (1, 2, 4, 8, 16, 24)]),
        mean_and_deviation(roughness),
    ]


def repetition(values: Floats) -> list[Floats]:
    """How exactly moments recur: a sequencer repeats itself, and a player does not."""
    nearest = 8
    instants = unit(values - values.mean(axis=1, keepdims=True))
    alike = instants @ instants.transpose(0, 2, 1)
    times = np.arange(alike.shape[1])
    by_lag = np.array([alike.diagonal(lag, 1, 2).mean(axis=1) for lag in times[nearest : len(times) * 2 // 3]])
    alike *= np.abs(times[:, None] - times) > nearest
    best = alike.max(axis=-1)
    return [np.array([by_lag.max(axis=0).mean(), by_lag.std(axis=0).mean(), best.mean(), best.std(), alike.std()])]


def rhythm(frames: Frames) -> list[Floats]:
    """How sharp the onsets are, and how strongly they repeat at each scale from a sixteenth to a phrase."""
    changes = np.diff(frames.log_mel, axis=1)
    rises = merged(changes.clip(0), 4)
    repeats = autocorrelation(np.dstack([rises, rises.mean(axis=-1)]))
    edges = [round(seconds * frames.per_second) for seconds in BEAT_SECONDS]
    bands = merged(changes, 8)
    return [
        *(repeats[:, low:high].max(axis=1).mean(axis=0) for low, high in pairwise(edges)),
        repeats[:, edges[1] : edges[-2]].std(axis=1).mean(axis=0),
        repeats[:, 1].mean(axis=0),
        *moments(bands),
        log(flat(bands).std(axis=0)),
    ]


def log(values: Floats) -> Floats:
    floored: Floats = np.log(values + 1e-3)
    return floored


def unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-6)
    return scaled


def merged(bands: Floats, count: int) -> Floats:
    """Neighbouring bands averaged, leaving `count`."""
    width = bands.shape[-1] // count
    wider: Floats = bands @ np.repeat(np.eye(count, dtype=np.float32) / width, width, axis=0)
    return wider


def standardised(values: Floats) -> Floats:
    rows = flat(values)
    scores: Floats = (rows - rows.mean(axis=0)) / (rows.std(axis=0) + 1e-3)
    return scores


def moments(values: Floats) -> list[Floats]:
    """Each band's skewness and log kurtosis."""
    scores = standardised(values)
    squares = np.square(scores)
    return [(squares * scores).mean(axis=0), log(np.square(squares).mean(axis=0))]


def rotations(profile: tuple[float, ...]) -> Floats:
    """A profile in each of the twelve keys, ready to be correlated."""
    centred = unit(np.array(profile) - np.mean(profile))
    return np.array([np.roll(centred, step) for step in range(12)])
