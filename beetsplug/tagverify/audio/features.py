"""Frames and spectra, and the Spectral, Timbral and Beat sets of the 2011 paper, with Essentia in place of Marsyas.

In those sets each descriptor is computed for every frame, and the track gets its mean and standard deviation.
"""

from __future__ import annotations

from functools import cache, cached_property
from importlib import import_module
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..arrays import Floats
from . import RATE

# Above this, resamplers and codecs differ more than music does.
HIGHEST_HZ = 10_000
LEVEL = 0.1
POWER_FLOOR = 1e-9
PITCH_HZ = {"minFrequency": 50, "maxFrequency": 4000}
OCTAVES_HZ = (250, 500, 1000, 2000, 4000, 8000)
TEMPOS = np.arange(40, 201)


@cache
def algorithm(name: str, **parameters: Any) -> Any:
    """One of Essentia's algorithms, configured once. Only for those that remember nothing between frames."""
    log = import_module("essentia").log
    log.infoActive = log.warningActive = False  # importing them prints a line otherwise
    return getattr(import_module("essentia.standard"), name)(**parameters)


def mel_parameters(size: int) -> dict[str, Any]:
    return {
        "inputSize": size // 2 + 1,
        "sampleRate": RATE,
        "lowFrequencyBound": 30,
        "highFrequencyBound": HIGHEST_HZ,
        "numberBands": 48 if size > 512 else 24,  # a band needs at least one bin
    }


@cache
def mel_filters(size: int) -> Floats:
    """Essentia's MelBands as a matrix, which does all frames at once in a twentieth of the time."""
    given = mel_parameters(size)
    hertz = np.append(np.fft.rfftfreq(size, 1 / RATE), [given["lowFrequencyBound"], given["highFrequencyBound"]])
    *bins, low, high = np.log1p(hertz / 700)  # HTK's mel scale, less its constant factor
    edges = np.linspace(low, high, given["numberBands"] + 2)
    triangles = np.transpose([np.interp(bins, corners, (0, 1, 0)) for corners in sliding_window_view(edges, 3)])
    return np.asarray(triangles / triangles.sum(axis=0), np.float32)


@cache
def cosine_basis(bands: int) -> Floats:
    """Essentia's DCT as a matrix: log mel bands times this are cepstral coefficients."""
    transform = algorithm("DCT", inputSize=bands, outputSize=bands)
    return np.array([transform(impulse) for impulse in np.eye(bands, dtype=np.float32)])


class Frames:
    """Excerpts in frames of one size that overlap by half. Arrays are excerpts by frames by values."""

    def __init__(self, excerpts: Floats, size: int) -> None:
        self.size = size
        self.per_second = RATE / (size // 2)
        self.samples = sliding_window_view(excerpts, size, axis=1)[:, :: size // 2]

    def bin_at(self, hertz: float) -> int:
        return round(hertz * self.size / RATE)

    @cached_property
    def spectra(self) -> Floats:
        """What Essentia's Windowing and Spectrum give, for all frames in one call."""
        window = np.hanning(self.size).astype(np.float32)
        windowed = self.samples * (window * 2 * self.size / window.sum())
        # With a norm, numpy stays in single precision, which is four times quicker.
        magnitudes: Floats = np.abs(np.fft.rfft(windowed, norm="forward"))
        return magnitudes

    @cached_property
    def log_mel(self) -> Floats:
        bands: Floats = np.log(np.square(self.spectra) @ mel_filters(self.size) + POWER_FLOOR)
        return bands

    def sampled(self, per_second: float) -> Floats:
        """Evenly spaced spectra, as rows: enough for the statistics of a costly descriptor."""
        return flat(self.spectra[:, :: max(round(self.per_second / per_second), 1)])


class Sound:
    """A track's excerpts at a standard level, framed at each size that is asked for."""

    def __init__(self, excerpts: Floats) -> None:
        centred = excerpts - excerpts.mean(axis=1, keepdims=True)
        self.level = float(centred.std())
        self.excerpts = centred * np.float32(LEVEL / self.level)
        self._frames: dict[int, Frames] = {}

    def frames(self, size: int) -> Frames:
        if size not in self._frames:
            self._frames[size] = Frames(self.excerpts, size)
        return self._frames[size]


def flat(values: Floats) -> Floats:
    """The frames of all excerpts, as rows."""
    return values.reshape(-1, values.shape[-1])


def each_frame(describe: Any, frames: Floats) -> Floats:
    """A row of values for each frame."""
    rows = flat(frames)
    return np.array([describe(row) for row in rows], np.float32).reshape(len(rows), -1)


def spectral_peaks(spectra: Floats) -> list[tuple[Floats, Floats]]:
    """The frequencies and magnitudes of each spectrum's strongest peaks."""
    find = algorithm(
        "SpectralPeaks", sampleRate=RATE, maxPeaks=40, orderBy="magnitude", magnitudeThreshold=1e-5, **PITCH_HZ
    )
    return [find(spectrum) for spectrum in flat(spectra)]


def chroma(peaks: list[tuple[Floats, Floats]]) -> Floats:
    """Each frame's share of energy in the twelve pitch classes."""
    profile = algorithm("HPCP", sampleRate=RATE, normalized="none", **PITCH_HZ)
    energies = np.array([profile(*frame) for frame in peaks])
    shares: Floats = energies / (energies.sum(axis=1, keepdims=True) + 1e-12)
    return shares


def mean_and_deviation(values: Floats) -> Floats:
    rows = flat(values)
    return np.concatenate([rows.mean(axis=0), rows.std(axis=0)])


def autocorrelation(signals: Floats) -> Floats:
    """Along axis 1, about the mean, scaled to 1 at lag 0."""
    length = signals.shape[1]
    centred = signals - signals.mean(axis=1, keepdims=True)
    size = 1 << (2 * length).bit_length()
    sums = np.fft.irfft(np.abs(np.fft.rfft(centred, size, axis=1)) ** 2, axis=1)[:, :length]
    scaled: Floats = sums / (sums[:, :1] + 1e-9)
    return scaled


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
