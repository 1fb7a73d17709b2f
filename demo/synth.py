"""Makes up short pieces of music in a few styles that are easy to tell apart. Needs numpy and PyAV."""

from __future__ import annotations

from pathlib import Path

import av
import numpy as np
from mediafile import MediaFile

RATE = 22050
MAJOR = (0, 2, 4, 5, 7, 9, 11)
MINOR = (0, 2, 3, 5, 7, 8, 10)

CODECS = {
    ".mp3": "libmp3lame",
    ".flac": "flac",
    ".ogg": "vorbis",
    ".opus": "libopus",
    ".m4a": "aac",
    ".wma": "wmav2",
    ".aiff": "pcm_s16be",
    ".wv": "wavpack",
    ".wav": "pcm_s16le",
}


class Piece:
    """A mix in the making. Times are in beats, and pitches in steps of the scale."""

    def __init__(self, seed: int, seconds: float, tempo: int, scale: tuple[int, ...]) -> None:
        self.random = np.random.default_rng([seed, tempo])
        self.mix = np.zeros(round(seconds * RATE))
        self.beat = 60 / (tempo * self.random.uniform(0.9, 1.1))
        self.scale, self.key = scale, self.random.integers(-4, 5)
        self.brightness = self.random.uniform(-0.25, 0.25)

    def bars(self) -> list[tuple[int, int]]:
        """Each bar's first beat and the root of its chord."""
        starts = range(0, int(len(self.mix) / RATE / self.beat) + 1, 4)
        return [(start, int(self.random.choice([0, 0, 3, 4, 5]))) for start in starts]

    def add(self, at: float, sound: np.ndarray, gain: float) -> None:
        place = self.mix[round(at * self.beat * RATE) :]
        place[: len(sound)] += gain * sound[: len(place)]

    def note(
        self, step: int, beats: float, dullness: float, decay: float, attack: float = 0.005, vibrato: float = 0
    ) -> np.ndarray:
        """Step 0 lies near middle C. The duller the note, the faster its partials fall off."""
        octave, degree = divmod(step, len(self.scale))
        hertz = 262 * 2 ** (octave + (self.scale[degree] + self.key) / 12)
        time = np.arange(round(beats * self.beat * RATE), dtype=np.float32) / RATE
        phase = np.float32(2 * np.pi * hertz) * (time + vibrato * np.sin(35 * time) / 35)
        partials = np.arange(1, min(12, int(RATE / 2 / hertz)) + 1, dtype=np.float32)
        wave = partials ** np.float32(self.brightness - dullness) @ np.sin(partials[:, None] * phase)
        return wave * np.exp(-decay * time) * np.minimum(np.minimum(time, time[::-1]) / attack, 1)

    def noise(self, decay: float, hiss: int = 0) -> np.ndarray:
        """A snare, or with `hiss` a cymbal."""
        burst = np.diff(self.random.normal(size=RATE // 3), hiss) / 2**hiss
        return burst * np.exp(-decay * np.arange(len(burst)) / RATE)

    def kick(self) -> np.ndarray:
        time = np.arange(RATE // 4) / RATE
        return np.sin(2 * np.pi * (50 * time + 4 * (1 - np.exp(-35 * time)))) * np.exp(-14 * time)


def techno(piece: Piece) -> None:
    riff, hat = piece.random.integers(-14, -7, 16), piece.noise(70, hiss=2)
    for start, _ in piece.bars():
        for beat in range(4):
            piece.add(start + beat, piece.kick(), 1.5)
            piece.add(start + beat + 0.5, hat, 0.5)
        for sixteenth, step in enumerate(riff):
            piece.add(start + sixteenth / 4, piece.note(step, 0.22, 0.9, 15), 0.25)


def metal(piece: Piece) -> None:
    for start, root in piece.bars():
        for eighth in range(8):
            chord = sum(piece.note(root - 14 + step, 0.5, 1, 2) for step in (0, 4, 7))
            piece.add(start + eighth / 2, np.tanh(8 * chord), 0.6)
            piece.add(start + eighth / 2, piece.noise(12) if eighth % 4 == 2 else piece.kick(), 0.5)
            piece.add(start + eighth / 2, piece.noise(8, hiss=1), 0.2)


def jazz(piece: Piece) -> None:
    for start, root in piece.bars():
        for beat in range(4):
            piece.add(start + beat, piece.note(root - 14 + piece.random.integers(5), 1, 2.2, 3), 0.7)
        for beat in (0, 1, 1.67, 2, 3, 3.67):
            piece.add(start + beat, piece.noise(14, hiss=3), 0.08)
        for beat in piece.random.choice([0, 0.67, 1.67, 2, 2.67, 3.67], 2, replace=False):
            piece.add(start + beat, sum(piece.note(root + s, 1.2, 1.8, 4) for s in (-1, 2, 4, 8)), 0.15)


def folk(piece: Piece) -> None:
    for start, root in piece.bars():
        for eighth, step in enumerate(piece.random.choice([-7, -3, 0, 2, 4], 8)):
            piece.add(start + eighth / 2 + piece.random.uniform(0, 0.04), piece.note(root + step, 2, 1.1, 4), 1)


def classical(piece: Piece) -> None:
    for start, root in piece.bars():
        for step in (-7, -3, 2):
            piece.add(start, piece.note(root + step, 4.2, 1.3, 0, attack=0.2, vibrato=0.004), 0.3)
        for beat in range(4):
            step = root + piece.random.integers(5, 10)
            piece.add(start + beat, piece.note(step, 1.1, 1, 0, attack=0.08, vibrato=0.012), 0.5)


def ambient(piece: Piece) -> None:
    for start, root in piece.bars():
        for step in (-14, -7, -3, 1):
            piece.add(start, piece.note(root + step, 7, 3, 0, attack=2), 1)


STYLES = {
    "Techno": (techno, 130, MINOR),
    "Metal": (metal, 170, MINOR),
    "Jazz": (jazz, 140, MAJOR),
    "Folk": (folk, 100, MAJOR),
    "Classical": (classical, 80, MAJOR),
    "Ambient": (ambient, 60, MINOR),
}


def synthesize(style: str, seed: int, seconds: float = 8) -> np.ndarray:
    """Mono samples at `RATE`. The seed chooses the key, the tempo, the tone and the notes."""
    compose, tempo, scale = STYLES[style]
    piece = Piece(seed, seconds, tempo, scale)
    compose(piece)
    room = piece.random.normal(0, 3e-4, len(piece.mix))
    return (piece.mix / np.abs(piece.mix).max() * piece.random.uniform(0.5, 0.9) + room).astype(np.float32)


def write_sound(path: Path, channels: np.ndarray, rate: int = RATE, codec: str | None = None) -> Path:
    """Writes samples at `RATE`, mono or as channels by samples, to a file with the given rate."""
    channels = np.atleast_2d(channels).astype(np.float32, order="C")
    layout = {1: "mono", 2: "stereo", 6: "5.1"}[len(channels)]
    frame = av.AudioFrame.from_ndarray(channels, format="fltp", layout=layout)
    frame.rate, frame.pts = RATE, 0
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as file:
        stream = file.add_stream(codec or CODECS[path.suffix], rate, layout=layout)
        file.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def write_track(path: Path, style: str, seed: int, seconds: float = 8) -> Path:
    """An untagged file in the format that its name ends with: .flac, .mp3, .m4a or .wav."""
    return write_sound(path, synthesize(style, seed, seconds))


def write_audio(path, seconds=0.3, **tags):
    """A real file with a tone, in the format that its name ends with, tagged by mediafile's field names."""
    path.parent.mkdir(parents=True, exist_ok=True)
    rate = 48000
    tone = (0.3 * np.sin(2 * np.pi * 440 * np.arange(int(seconds * rate)) / rate)).astype(np.float32)
    with av.open(str(path), "w") as file:
        stream = file.add_stream(CODECS[path.suffix], rate, {"strict": "experimental"}, layout="stereo")
        stream.codec_context.bit_rate = 96000
        frame = av.AudioFrame.from_ndarray(np.stack([tone, tone]), format="fltp", layout="stereo")
        frame.sample_rate = rate
        file.mux([*stream.encode(frame), *stream.encode(None)])
    if tags:
        media = MediaFile(path)
        media.update(tags)
        media.save()
    return path
