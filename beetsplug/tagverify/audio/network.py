"""musicnn, the pretrained networks of Jordi Pons and Xavier Serra (ISC licence): fetching them, and running them.

The weights come from the makers' package, which cannot be installed beside a current numpy. Reading and running them
needs numpy alone. `tools/musicnn_golden.py` records what the makers' own code gives, and a test holds this to it.
"""

import subprocess
import sys
from collections.abc import Mapping
from functools import cache, cached_property
from hashlib import sha256
from math import prod
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..arrays import Floats, logistic
from ..errors import UserError
from . import RATE as EXCERPT_RATE

CREDIT = "musicnn, by Jordi Pons and Xavier Serra of the Music Technology Group, Barcelona (ISC licence)"
PACKAGE, PACKAGE_SHA256 = "musicnn==0.1.0", "f38a4890c648c1ddbb141c5d96d2b0a8cfcd36746002d896989f7b88beb65cfa"
LICENCE = "musicnn-0.1.0.dist-info/LICENSE.md"
CHECKPOINTS = {
    "MSD_musicnn/.data-00000-of-00001": "8579734ee6388f799ed0def4bbd0d1fdcbeaf213ef2a9dc860917bd76a303de6",
    "MTT_musicnn/.data-00000-of-00001": "041f3935e981a65cea739842d30c188d3a7d2adf4410955c8668eb3de4a5acab",
}
"""Each network's file and its SHA-256. One learned from the Million Song Dataset, the other from MagnaTagATune."""

# The rest is from the makers' configuration.py and models.py.
MSD_TAGS = (
    "rock,pop,alternative,indie,electronic,female vocalists,dance,00s,alternative rock,jazz,beautiful,metal,chillout,"
    "male vocalists,classic rock,soul,indie rock,mellow,electronica,80s,folk,90s,chill,instrumental,punk,oldies,blues,"
    "hard rock,ambient,acoustic,experimental,female vocalist,guitar,hip-hop,70s,party,country,easy listening,sexy,"
    "catchy,funk,electro,heavy metal,progressive rock,60s,rnb,indie pop,sad,house,happy"
)
MTT_TAGS = (
    "guitar,classical,slow,techno,strings,drums,electronic,rock,fast,piano,ambient,beat,violin,vocal,synth,female,"
    "indian,opera,male,singing,vocals,no vocals,harpsichord,loud,quiet,flute,woman,male vocal,no vocal,pop,soft,sitar,"
    "solo,man,classic,choir,voice,new age,dance,male voice,female vocal,beats,harp,cello,no voice,weird,country,metal,"
    "female voice,choral"
)
TAGS = [*(f"msd {tag}" for tag in MSD_TAGS.split(",")), *(f"mtt {tag}" for tag in MTT_TAGS.split(","))]
RATE, FRAME, HOP, BANDS = 16_000, 512, 256, 96
PATCH_SECONDS, PATCH_FRAMES = 3, 187
CONVOLUTIONS = (
    *((7, 38, 204), (7, 67, 204)),  # timbre
    *((128, 1, 51), (64, 1, 51), (32, 1, 51)),  # time
    *((7, 561, 64), (7, 64, 64), (7, 64, 64)),  # the middle layers
)
"""Frames by bands by filters."""
DENSE = ((1506, 200), (200, 50))
NORM_PARTS = ("beta", "gamma", "moving_mean", "moving_variance")
NORM_EPSILON = 1e-3
"""TensorFlow's default for batch normalisation."""

PATCHES = 3
"""For each track. Five gave no better tags on Emotify, and two gave worse."""
BLOCK = 17
"""Frames that are convolved at once, so that they stay in the processor's cache. It divides `PATCH_FRAMES`."""
LEAST_GAIN = 1e-3
"""Weight decay has left most filters with less gain than this. They give a constant, and so are not run."""


class ModelError(UserError):
    """The weights are missing or damaged, or could not be fetched."""


def download(folder: Path) -> None:
    """Fetches the makers' package by pip, and so from the user's package index. Runs none of its code."""
    folder = package_folder(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder) as scratch:
        options = ["--quiet", "--no-input", "--no-deps", "--no-cache-dir", "--only-binary=:all:", "--dest", scratch]
        done = subprocess.run(
            [sys.executable, "-P", "-m", "pip", "download", *options, PACKAGE], capture_output=True, errors="replace"
        )
        if done.returncode:
            said = [line for line in done.stderr.splitlines() if line.strip() and not line.startswith("[notice]")]
            raise ModelError(f"pip could not fetch {PACKAGE} ({''.join(said[-1:])}). Is the package index reachable?")
        [wheel] = Path(scratch).iterdir()
        if sha256(wheel.read_bytes()).hexdigest() != PACKAGE_SHA256:
            raise ModelError(f"the copy of {PACKAGE} that pip fetched is damaged, or is not the makers' own")
        members = {"LICENSE.md": LICENCE} | {name: f"musicnn/{name}" for name in CHECKPOINTS}
        with ZipFile(wheel) as package:
            for name, member in members.items():
                (folder / name).parent.mkdir(exist_ok=True)
                Path(package.extract(member, scratch)).replace(folder / name)


def package_folder(folder: Path) -> Path:
    """The makers' package, unpacked, has the networks one level down."""
    return folder / "musicnn" if (folder / "musicnn").is_dir() else folder


def read_checkpoint(folder: Path, name: str) -> bytes:
    """Raises `ModelError` unless the file is there, and whole."""
    path = package_folder(folder) / name
    try:
        content = path.read_bytes()
    except OSError as error:
        raise ModelError(f"cannot read {path}: {str(error.strerror).lower()}") from None
    if sha256(content).hexdigest() != CHECKPOINTS[name]:
        raise ModelError(f"{path} is damaged")
    return content


def layer_name(kind: str, number: int) -> str:
    return f"{kind}_{number}" if number else kind


def read_variables(content: bytes) -> dict[str, Floats]:
    """A checkpoint holds raw floats in order of name. Adam's two moments follow each trained variable."""
    shapes: dict[str, tuple[int, ...]] = {"beta1_power": (), "beta2_power": ()}
    for kind, kernels in (("conv2d", CONVOLUTIONS), ("dense", DENSE)):
        for number, shape in enumerate(kernels):
            shapes |= {f"{layer_name(kind, number)}/kernel": shape, f"{layer_name(kind, number)}/bias": shape[-1:]}
    for number, width in enumerate([1, *(shape[-1] for shape in CONVOLUTIONS), *DENSE[0]]):
        for part in NORM_PARTS:
            shapes[f"{layer_name('batch_normalization', number)}/{part}"] = (width,)
    floats, variables, start = np.frombuffer(content, "<f4"), {}, 0
    for name, shape in sorted(shapes.items()):
        values = floats[start : start + prod(shape)].reshape(shape)
        # Denormal numbers, which weight decay leaves behind, slow some processors a hundredfold.
        variables[name] = values * (np.abs(values) > 1e-15)
        start += prod(shape) * (1 if "moving" in name or "power" in name else 3)
    return variables


class Normalisation:
    def __init__(self, variables: Mapping[str, Floats], number: int) -> None:
        name = layer_name("batch_normalization", number)
        beta, gamma, mean, variance = (variables[f"{name}/{part}"] for part in NORM_PARTS)
        self.scale = gamma / np.sqrt(variance + NORM_EPSILON)
        self.shift = beta - mean * self.scale

    def __call__(self, values: Floats) -> Floats:
        normalised: Floats = values * self.scale + self.shift
        return normalised


class Convolution:
    """Convolution, ReLU, batch normalisation, and the maximum over the bands. This kind's filters span all bands."""

    def __init__(self, variables: Mapping[str, Floats], number: int) -> None:
        kernel, self.bias = (variables[f"{layer_name('conv2d', number)}/{part}"] for part in ("kernel", "bias"))
        self.normalise = Normalisation(variables, number + 1)
        self.live = np.flatnonzero(np.linalg.norm(kernel, axis=(0, 1)) * np.abs(self.normalise.scale) > LEAST_GAIN)
        # The maximum is taken first, which is cheaper. Where the scale is negative, that must be the minimum.
        self.sign = np.sign(self.normalise.scale[self.live])
        self.kernel = np.ascontiguousarray(kernel[..., self.live] * self.sign)

    def __call__(self, values: Floats) -> Floats:
        """From frames by bands to frames by filters."""
        padded = np.pad(values, (((len(self.kernel) - 1) // 2, len(self.kernel) // 2), (0, 0)))
        peaks = np.zeros((PATCH_FRAMES, len(self.bias)), np.float32)
        peaks[:, self.live] = self.peaks(padded).reshape(PATCH_FRAMES, -1) * self.sign
        return self.normalise(np.maximum(peaks + self.bias, 0))

    def peaks(self, padded: Floats) -> Floats:
        return np.asarray(sum(padded[lag : lag + PATCH_FRAMES] @ taps for lag, taps in enumerate(self.kernel)))


class TimbreConvolution(Convolution):
    """Its filters are many bands wide. A Fourier transform along the bands saves three fifths of the products."""

    @cached_property
    def matrices(self) -> tuple[Floats, Floats]:
        """The filters' spectra, and the inverse transform. Both keep real and imaginary parts apart."""
        spectra = np.fft.rfft(self.kernel, BANDS, axis=1).conj().transpose(1, 0, 2)
        filters = np.stack([np.hstack([spectra.real, -spectra.imag]), np.hstack([spectra.imag, spectra.real])], axis=1)
        inverse = np.fft.irfft(np.eye(len(spectra))[:, None] * [[1], [1j]]).reshape(-1, BANDS).T
        offsets = BANDS - self.kernel.shape[1] + 1
        return np.ascontiguousarray(filters, np.float32), np.ascontiguousarray(inverse[:offsets], np.float32)

    def peaks(self, padded: Floats) -> Floats:
        filters, inverse = self.matrices
        spectra = sliding_window_view(np.fft.rfft(padded).T, len(self.kernel), axis=1)
        parts = np.concatenate([spectra.real, spectra.imag], axis=2)[:, None]
        blocks = np.split(parts, PATCH_FRAMES // BLOCK, axis=2)
        return np.concatenate([(inverse @ (block @ filters).reshape(BANDS + 2, -1)).max(axis=0) for block in blocks])


class TimeConvolution(Convolution):
    """Its filters are one band wide. Shifted copies of them do a block of frames in one product."""

    @cached_property
    def shifted(self) -> Floats:
        return np.hstack([np.pad(self.kernel[:, 0], ((lag, BLOCK - 1 - lag), (0, 0))) for lag in range(BLOCK)])

    def peaks(self, padded: Floats) -> Floats:
        highest: Floats = (sliding_window_view(padded, len(self.shifted), axis=0)[::BLOCK] @ self.shifted).max(axis=1)
        return highest


class Network:
    def __init__(self, checkpoint: bytes) -> None:
        variables = read_variables(checkpoint)
        kinds = [TimbreConvolution] * 2 + [TimeConvolution] * 3 + [Convolution] * 3
        self.convolutions = [kind(variables, number) for number, kind in enumerate(kinds)]
        self.norms = [Normalisation(variables, number) for number in (0, 9, 10)]
        self.dense = [(variables[f"{name}/kernel"], variables[f"{name}/bias"]) for name in ("dense", "dense_1")]

    def __call__(self, patch: Floats) -> tuple[Floats, Floats]:
        """The probabilities of its 50 tags, and its 200-value embedding."""
        *front, first, second, third = self.convolutions
        spectrogram = self.norms[0](patch)
        layers = [np.hstack([convolve(spectrogram) for convolve in front])]
        layers.append(first(layers[-1]))
        for convolve in (second, third):
            layers.append(convolve(layers[-1]) + layers[-1])
        channels = np.hstack(layers)
        pooled = self.norms[1](np.column_stack([channels.max(axis=0), channels.mean(axis=0)]).ravel())
        (kernel, bias), (last_kernel, last_bias) = self.dense
        embedding = self.norms[2](np.maximum(pooled @ kernel + bias, 0))
        return logistic(embedding @ last_kernel + last_bias), embedding


@cache
def load_networks(folder: Path) -> list[Network]:
    return [Network(read_checkpoint(folder, name)) for name in CHECKPOINTS]


@cache
def mel_filters() -> Floats:
    """Bins by bands, as librosa's: triangles of equal area on Slaney's scale, which is linear up to 1 kHz (15 mel)."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2 / 1000) / step, BANDS + 2)
    edges = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp(step * (mels - 15)))
    bins = np.fft.rfftfreq(FRAME, 1 / RATE)
    triangles = [
        np.interp(bins, corners, (0, 2 / (corners[2] - corners[0]), 0)) for corners in sliding_window_view(edges, 3)
    ]
    return np.array(triangles, np.float32).T


def patch_of(sound: Floats) -> Floats:
    """The networks' input for `PATCH_SECONDS` of sound at any rate: log mel bands, as frames by bands."""
    size = PATCH_SECONDS * RATE
    spectrum = np.fft.rfft(sound, norm="forward")[: size // 2 + 1]
    # The networks notice the top band, so it falls off as in the makers' resampler, soxr.
    spectrum *= 0.5 - 0.5 * np.tanh((np.linspace(0, 1, len(spectrum)) - 0.957) * 74)
    resampled = np.fft.irfft(spectrum, size, norm="forward")
    frames = sliding_window_view(np.pad(resampled, FRAME // 2), FRAME)[::HOP][:PATCH_FRAMES]
    power = np.square(np.abs(np.fft.rfft(frames * np.hanning(FRAME + 1)[:-1]))).astype(np.float32)
    bands: Floats = np.log10(10_000 * power @ mel_filters() + 1)
    return bands


def network_features(excerpts: Floats, folder: Path) -> Floats:
    """The square roots of the probabilities of `TAGS`, then both embeddings, as means over some excerpts' middles."""
    size, networks = PATCH_SECONDS * EXCERPT_RATE, load_networks(folder)
    chosen = np.unique(np.linspace(0, len(excerpts) - 1, PATCHES).astype(int))
    patches = [patch_of(sound[(len(sound) - size) // 2 :][:size]) for sound in excerpts[chosen]]
    tags, embeddings = zip(*(zip(*map(network, patches), strict=True) for network in networks), strict=True)
    # Square roots spread evenly enough to be compared by distance.
    return np.concatenate([np.sqrt(np.mean(tags, axis=1)), np.mean(embeddings, axis=1)], axis=None)
