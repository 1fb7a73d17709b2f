"""Cuts excerpts into frames and spectra, and runs Essentia's algorithms over them."""

from __future__ import annotations

from functools import cache, cached_property
from importlib import import_module
from typing import Any

import essentia
import numpy as np

from ..ragged import Floats
from .recipe import RATE

# Above this, resamplers and codecs differ more than music does.
HIGHEST_HZ = 10_000
LEVEL = 0.1
POWER_FLOOR = 1e-9
PITCH_HZ = {"minFrequency": 50, "maxFrequency": 4000}


@cache
def algorithm(name: str, **parameters: Any) -> Any:
    """One of Essentia's algorithms, configured once. Only for those that remember nothing between frames."""
    essentia.log.infoActive = essentia.log.warningActive = False  # importing them prints a line otherwise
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
    bands = algorithm("MelBands", **mel_parameters(size))
    return np.array([bands(impulse) for impulse in np.eye(size // 2 + 1, dtype=np.float32)])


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
        self.samples = np.lib.stride_tricks.sliding_window_view(excerpts, size, axis=1)[:, :: size // 2]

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
