"""The feature sets, each a function from a track's sound and a frame size to one vector.

`spectral`, `timbral` and `beat` are the 2011 paper's, with Essentia in place of Marsyas: the mean and the standard
deviation of each frame's descriptors. Most values of the default, `rich`, are logarithms or correlations, which spread
evenly enough to be compared by distance.
"""

from functools import cache, cached_property, partial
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
# Pitch needs long frames and onsets need short ones, so in `rich` the frame size applies to the timbre alone.
PITCH_FRAME, ONSET_FRAME = 2048, 512
MODULATION_HZ = (0.1, 0.35, 0.7, 1.4, 2.8, 5, 11)
RIPPLE_GROUPS = (0, 1, 2, 4, 8, 12, 16, 22)
TEXTURE_HZ = (43, 172, 345, 689, 1378, 2756, 5512, 9690)
BEAT_SECONDS = (0.1, 0.2, 0.4, 0.8, 1.6, 2.9, 6)
# Krumhansl and Kessler's key profiles, and the triads, from the tonic up.
MAJOR_KEY = (6.35, 2.23, 3.48, 2.33, 4.38, 4.09, 2.52, 5.19, 2.39, 3.66, 2.29, 2.88)
MINOR_KEY = (6.33, 2.68, 3.52, 5.38, 2.60, 3.53, 2.54, 4.75, 3.98, 2.69, 3.34, 3.17)
MAJOR_TRIAD = (1, 0, 0, 0, 1, 0, 0, 1, 0, 0, 0, 0)
MINOR_TRIAD = (1, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 0)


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
    """A track's excerpts at a standard level. `frames(size)` frames them, once for each size."""

    def __init__(self, excerpts: Floats) -> None:
        centred = excerpts - excerpts.mean(axis=1, keepdims=True)
        self.level = float(centred.std())
        self.excerpts = centred * np.float32(LEVEL / self.level)
        self.frames = cache(partial(Frames, self.excerpts))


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
    """The Timbral set, the tempos, shares and ratio of a beat histogram's top two peaks, and its sum: 64 values."""
    frames, last = sound.frames(size), len(TEMPOS) - 1
    repeats = autocorrelation(flux(frames, rises_only=True)).mean(axis=0).clip(0)
    # How strongly the onsets repeat at each of `TEMPOS`.
    histogram = np.interp(60 / TEMPOS * frames.per_second, range(len(repeats)), repeats).astype(np.float32)
    find = algorithm("PeakDetection", range=last, maxPosition=last, maxPeaks=2, orderBy="amplitude")
    places, heights = (np.pad(found, (0, 2 - len(found))) for found in find(histogram))
    total, ratio = histogram.sum(), heights[1] / (heights[0] + 1e-9)
    return np.hstack([timbral(sound, size), TEMPOS[0] + places, heights / (total + 1e-9), ratio, total])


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


def rich(sound: Sound, size: int) -> Floats:
    """Timbre, texture, harmony and rhythm."""
    timbre, pitch, onset = map(sound.frames, (size, PITCH_FRAME, ONSET_FRAME))
    partials = fine_structure(pitch)
    return np.concatenate(
        [
            *dynamics(sound, pitch),
            *cepstrum(timbre),
            *band_motion(timbre),
            contrast(pitch),
            *texture(partials, pitch),
            *harmony(pitch),
            repetition(np.diff(pitch.log_mel, axis=1)),
            repetition(partials[..., pitch.bin_at(86) : pitch.bin_at(2150)]),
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


def contrast(frames: Frames) -> Floats:
    describe = algorithm(
        "SpectralContrast", frameSize=frames.size, sampleRate=RATE, highFrequencyBound=HIGHEST_HZ, numberBands=7
    )
    # The floor keeps digital silence from outweighing the music.
    return mean_and_deviation(each_frame(describe, frames.sampled(4) + np.float32(1e-7)))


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


def repetition(values: Floats) -> Floats:
    """How exactly moments recur: a sequencer repeats itself, and a player does not."""
    nearest = 8
    instants = unit(values - values.mean(axis=1, keepdims=True))
    alike = instants @ instants.transpose(0, 2, 1)
    times = np.arange(alike.shape[1])
    by_lag = np.array([alike.diagonal(lag, 1, 2).mean(axis=1) for lag in times[nearest : len(times) * 2 // 3]])
    alike *= np.abs(times[:, None] - times) > nearest
    best = alike.max(axis=-1)
    return np.array([by_lag.max(axis=0).mean(), by_lag.std(axis=0).mean(), best.mean(), best.std(), alike.std()])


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
