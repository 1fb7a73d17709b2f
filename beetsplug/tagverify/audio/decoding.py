"""Decodes a few excerpts of a file with PyAV, so that a long track costs no more than a short one."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import groupby
from operator import attrgetter

import av
import numpy as np
from av.container import InputContainer

from ..arrays import Floats
from . import RATE, Unusable

EXCERPTS = 5
EXCERPT_SECONDS = 6
LEAST_SECONDS = 3
SHORT_TRACK_SECONDS = 45
# Shares of the track. The later ones stand in where a track is silent, or shorter than its header says.
PLACES = (1 / 6, 2 / 6, 3 / 6, 4 / 6, 5 / 6, 1 / 12, 11 / 12, 1 / 24, 0)
WARM_UP_SECONDS = 0.25
SPARE_SECONDS = 0.25
BLOCK = 1 << 15
SILENCE = 10 ** (-70 / 20)
LOUDEST_SAMPLE = 8.0
# Channels whose mix keeps less than this share of their power have cancelled each other.
LEAST_MIXED_POWER = 0.1
OPTIONS = {
    "protocol_whitelist": "file",  # a playlist that poses as a track must not reach the network
    "fflags": "fastseek",  # or a seek in an MP3 reads all that comes before
}


def read_excerpts(path: str | bytes) -> Floats:
    """Up to five mono excerpts of equal length at `RATE`, as rows. Raises `Unusable`."""
    try:
        with av.open(os.fsdecode(path), options=OPTIONS, metadata_errors="ignore") as file:
            if not file.streams.audio or file.streams.audio[0].codec_context is None:
                raise Unusable("it holds no audio that FFmpeg can decode")
            begin, seconds = extent(file)
            if seconds <= SHORT_TRACK_SECONDS:
                return divide(read_span(file, 0, SHORT_TRACK_SECONDS))
            excerpts = spread(file, begin, seconds)
        if excerpts:
            return np.stack(excerpts)
        # Opened afresh, because the file may be one that cannot seek.
        with av.open(os.fsdecode(path), options=OPTIONS, metadata_errors="ignore") as file:
            return divide(read_span(file, 0, SHORT_TRACK_SECONDS))
    except av.FFmpegError as error:
        unreadable = isinstance(error, PermissionError | FileNotFoundError)
        raise Unusable(str(error.strerror).lower() if unreadable else "it is damaged, or not audio") from None


def extent(file: InputContainer) -> tuple[int, float]:
    """The second at which the sound begins, and its length. A recorded radio stream may begin at any time."""
    begin, seconds = max(file.start_time or 0, 0) // av.time_base, (file.duration or 0) / av.time_base
    # For Ogg and Matroska, FFmpeg may give the time of the end as the duration.
    return begin, seconds - begin if seconds > begin else seconds


def spread(file: InputContainer, begin: int, seconds: float) -> list[Floats]:
    """Audible excerpts of full length from all over a long track."""
    excerpts: list[Floats] = []
    for place in PLACES:
        start = begin + round(max(place * seconds - EXCERPT_SECONDS / 2, 0))
        try:
            file.seek(int(max(start - WARM_UP_SECONDS, 0) * av.time_base))
        except av.FFmpegError:
            continue
        sound = read_span(file, start, EXCERPT_SECONDS)
        if len(sound) == EXCERPT_SECONDS * RATE and sound.std() > SILENCE:
            excerpts.append(sound)
        if len(excerpts) == EXCERPTS:
            break
    return excerpts


def divide(sound: Floats) -> Floats:
    """Cuts the middle of a short track into excerpts."""
    if not len(sound):
        raise Unusable("it is damaged: no sound could be decoded")
    if len(sound) < LEAST_SECONDS * RATE:
        raise Unusable(f"it is too short: {len(sound) / RATE:.1f} s of sound, and {LEAST_SECONDS} s are needed")
    count = min(max(round(len(sound) / RATE / EXCERPT_SECONDS), 1), EXCERPTS)
    size = min(len(sound) // count, EXCERPT_SECONDS * RATE)
    start = (len(sound) - count * size) // 2
    excerpts = sound[start : start + count * size].reshape(count, size)
    audible: Floats = excerpts[excerpts.std(axis=1) > SILENCE]
    if not len(audible):
        raise Unusable("it is silent")
    return audible


def read_span(file: InputContainer, start: float, seconds: float) -> Floats:
    """Mono sound from `start`, which lies at or after the file's position. Shorter if the file ends."""
    packets = decode(file, start)
    if (frames := next(packets, None)) is None:
        return np.zeros(0, np.float32)
    # A packet of Monkey's Audio lasts up to half a minute. The limit is for timestamps that are wrong.
    early = min(max(start - (frames[0].time or 0), 0), 1 + WARM_UP_SECONDS + length(frames))
    wanted = seconds + max(early + SPARE_SECONDS / 5, min(start, WARM_UP_SECONDS) + SPARE_SECONDS) - length(frames)
    while wanted > 0 and (more := next(packets, None)):
        frames += more
        wanted -= length(more)
    # A resampler takes one format, and some files change theirs midway.
    runs = groupby(frames, attrgetter("rate", "layout.nb_channels", "format.name"))
    sound = np.concatenate([mono(resampled(run)) for _, run in runs])
    return sound[round(early * RATE) :][: round(seconds * RATE)]


def length(frames: Iterable[av.AudioFrame]) -> float:
    return sum(frame.samples / frame.rate for frame in frames)


def decode(file: InputContainer, start: float) -> Iterator[list[av.AudioFrame]]:
    """The frames of each packet, from a little before `start`. Damaged packets are passed over."""
    stream = file.streams.audio[0]
    first_tick = (start - WARM_UP_SECONDS) / stream.time_base if start and stream.time_base else -np.inf
    with suppress(av.FFmpegError):  # a file that breaks off: what came before is still its sound
        for packet in file.demux(stream):
            if packet.duration and packet.pts is not None and packet.pts + packet.duration < first_tick:
                continue
            try:
                frames = packet.decode()
            except av.FFmpegError:
                continue
            if frames:
                yield frames


def resampled(frames: Iterable[av.AudioFrame]) -> Floats:
    """Channels by samples at `RATE`, from frames of one format."""
    queue, resampler, blocks = av.AudioFifo(), av.AudioResampler("fltp", rate=RATE), []
    for frame in frames:
        frame.pts = None  # or the gap that a damaged packet leaves is an error
        queue.write(frame)
        if queue.samples >= BLOCK:  # a call to the resampler costs more than a frame's worth of its work
            blocks += resampler.resample(queue.read())
    if queue.samples:
        blocks += resampler.resample(queue.read())
    blocks += resampler.resample(None)
    return np.hstack([block.to_ndarray() for block in blocks]) if blocks else np.zeros((1, 0), np.float32)


def mono(channels: Floats) -> Floats:
    if not np.abs(channels).max(initial=0) < LOUDEST_SAMPLE:
        channels = np.nan_to_num(channels, posinf=0, neginf=0).clip(-LOUDEST_SAMPLE, LOUDEST_SAMPLE)
    mix: Floats = channels.mean(axis=0)
    powers = np.vecdot(channels, channels)
    return channels[powers.argmax()] if mix @ mix < LEAST_MIXED_POWER * powers.mean() else mix
