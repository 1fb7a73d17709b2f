"""Tracks and audio files for tests to put in a library."""

import av
import numpy as np
from mediafile import MediaFile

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
GENRES = ("Jazz", "Metal", "Techno", "Folk", "Reggae", "Classical")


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


def album(artist, title, *genres, tracks=3, **fields):
    return [{"artist": artist, "album": title, "genres": list(genres), **fields} for _ in range(tracks)]


def tidy_tracks(artists=3, albums=4, tracks=3):
    """Artists such as "Jazz Band 1", whose albums, such as "Jazz 1.2", all have one genre."""
    return [
        track
        for genre in GENRES
        for a in range(1, artists + 1)
        for n in range(1, albums + 1)
        for track in album(f"{genre} Band {a}", f"{genre} {a}.{n}", genre, tracks=tracks)
    ]
