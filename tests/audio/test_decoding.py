import io
import os
import threading
import tracemalloc
import wave
from http.server import BaseHTTPRequestHandler, HTTPServer

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mediafile import Image, MediaFile

from beetsplug.tagverify.audio import RATE, Unusable
from beetsplug.tagverify.audio.decoding import read_excerpts
from demo.synth import CODECS, write_audio, write_sound
from tests.music import noise, piece, tone


def read(path):
    return read_excerpts(os.fsencode(path))


def pitches(excerpts):
    return (np.abs(np.fft.rfft(excerpts)).argmax(axis=1) * RATE / excerpts.shape[1]).round().tolist()


def scale(steps, seconds):
    """A tone of 200 Hz, then 300 Hz, and so on, so that the pitch tells the place."""
    return np.concatenate([tone(200 + 100 * step, seconds) for step in range(steps)])


@pytest.mark.parametrize("suffix", CODECS)
def test_every_format_is_read(tmp_path, suffix):
    assert pitches(read(write_audio(tmp_path / f"a{suffix}", seconds=4))) == [440]


@pytest.mark.parametrize(("suffix", "rate"), [(".flac", 22050), (".mp3", 22050), (".opus", 8000), (".m4a", 8000)])
def test_excerpts_come_from_all_over_a_long_track_and_outlast_retagging(tmp_path, suffix, rate):
    path = write_sound(tmp_path / f"a{suffix}", scale(7, 10)[5 * RATE : 65 * RATE], rate)
    before = read(path)
    assert before.shape == (5, 6 * RATE)
    assert pitches(before) == [300, 400, 500, 600, 700]

    media = MediaFile(path)
    media.update({"genres": ["Jazz"], "images": [Image(b"\x89PNG\r\n\x1a\n" + bytes(50_000))]})
    media.save()
    assert np.array_equal(read(path), before)


@pytest.mark.parametrize(
    ("name", "codec", "begin", "options"),
    [
        ("radio.ogg", "libopus", 3600, {}),
        ("radio.mka", "flac", 3600, {}),
        # Packets of 8 s, as in Monkey's Audio, which FFmpeg cannot write.
        ("long packets.flac", "flac", 0, {"frame_size": "65535"}),
    ],
)
def test_excerpts_are_spread_whatever_the_timestamps_and_packets(tmp_path, name, codec, begin, options):
    frame = av.AudioFrame.from_ndarray(scale(7, 10)[None, 5 * RATE : 65 * RATE], format="fltp", layout="mono")
    frame.rate, frame.pts = RATE, begin * RATE
    with av.open(str(tmp_path / name), "w") as file:
        stream = file.add_stream(codec, 8000, options, layout="mono")
        file.mux([*stream.encode(frame), *stream.encode(None)])
    assert pitches(read(tmp_path / name)) == [300, 400, 500, 600, 700]


@pytest.mark.parametrize(("seconds", "shape"), [(3, (1, 3)), (8, (1, 6)), (10, (2, 5)), (40, (5, 6))])
def test_a_short_track_is_cut_into_equal_excerpts(tmp_path, seconds, shape):
    assert read(write_sound(tmp_path / "a.wav", noise(seconds))).shape == (shape[0], shape[1] * RATE)


def test_a_two_hour_mix_needs_no_more_memory_than_a_song(tmp_path):
    with wave.open(str(tmp_path / "mix.wav"), "wb") as file:
        file.setparams((1, 1, 2205, 0, "NONE", ""))
        for step in range(5):
            file.writeframes((128 + 200 * tone(200 + 100 * step, 1)[::10]).astype(np.uint8).tobytes() * 1440)
    tracemalloc.start()
    excerpts = read(tmp_path / "mix.wav")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert pitches(excerpts) == [200, 300, 400, 500, 600]
    assert peak < 20e6


def test_a_song_before_a_long_silence_is_found(tmp_path):
    sound = np.concatenate([tone(440, 20), np.zeros(200 * RATE, np.float32)])
    assert set(pitches(read(write_sound(tmp_path / "a.flac", sound, 8000)))) == {440}


def test_a_file_that_breaks_off_gives_what_is_there(tmp_path):
    path = write_sound(tmp_path / "a.flac", noise(60) / 10 + tone(440, 60))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 10])
    assert pitches(read(path)) == [440]


def test_an_mp3_that_changes_rate_midway(tmp_path):
    halves = [write_sound(tmp_path / f"{r}.mp3", tone(hz, 6), r) for hz, r in [(440, 44100), (660, 22050)]]
    (tmp_path / "a.mp3").write_bytes(b"".join(half.read_bytes() for half in halves))
    assert pitches(read(tmp_path / "a.mp3")) == pytest.approx([440, 660], abs=1)


def test_surround_sound_with_music_in_the_centre_alone(tmp_path):
    channels = np.zeros((6, 4 * RATE))
    channels[2] = tone(440, 4)
    assert pitches(read(write_sound(tmp_path / "a.flac", channels))) == [440]


def test_channels_in_antiphase_do_not_cancel(tmp_path):
    sound = noise(4)
    excerpts = read(write_sound(tmp_path / "a.wav", np.stack([sound, -sound])))
    assert np.abs(excerpts[0]) == pytest.approx(np.abs(sound), abs=1e-3)


@pytest.mark.parametrize("sample", [np.nan, np.inf, 1e30])
def test_one_wild_sample_is_tamed(tmp_path, sample):
    sound = tone(440, 4)
    sound[RATE] = sample
    excerpts = read(write_sound(tmp_path / "a.wav", sound, codec="pcm_f32le"))
    assert np.abs(excerpts).max() <= 8
    assert pitches(excerpts) == [440]


@pytest.mark.parametrize("name", [b"caf\xe9.wav", b"http:a b%20?.wav"])
def test_odd_file_names(tmp_path, name):
    path = write_sound(tmp_path / "a.wav", tone(440, 4)).rename(tmp_path / os.fsdecode(name))
    assert pitches(read(path)) == [440]


@pytest.mark.parametrize(
    ("sound", "reason"),
    [
        (np.zeros(5 * RATE), "silent"),
        (np.zeros(60 * RATE), "silent"),
        (np.full(5 * RATE, 0.5), "silent"),
        (noise(0.1), "too short: 0.1 s"),
    ],
)
def test_sound_that_would_give_meaningless_features_is_refused(tmp_path, sound, reason):
    with pytest.raises(Unusable, match=reason):
        read(write_sound(tmp_path / "a.flac", sound))


@pytest.mark.parametrize("content", [b"", b"<html>Not found</html>", bytes(range(256)) * 100])
@pytest.mark.parametrize("suffix", [".mp3", ".flac", ".m4a"])
def test_other_content_is_refused(tmp_path, content, suffix):
    (tmp_path / f"a{suffix}").write_bytes(content)
    with pytest.raises(Unusable, match="damaged"):
        read(tmp_path / f"a{suffix}")


def test_a_picture_holds_no_audio(tmp_path):
    picture = io.BytesIO()
    with av.open(picture, "w", format="avi") as file:
        stream = file.add_stream("rawvideo", 1, width=16, height=16)
        file.mux(stream.encode(av.VideoFrame(16, 16, "yuv420p")))
    (tmp_path / "a.mp3").write_bytes(picture.getvalue())
    with pytest.raises(Unusable, match="no audio"):
        read(tmp_path / "a.mp3")


def test_a_playlist_is_not_followed_to_its_server(tmp_path):
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/a.mp3"
        (tmp_path / "a.m3u8").write_text(f"#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:9,\n{address}\n#EXT-X-ENDLIST")
        with pytest.raises(Unusable):
            read(tmp_path / "a.m3u8")
        server.shutdown()
    assert asked == []


@given(place=st.floats(0, 1), junk=st.binary(min_size=1, max_size=500))
def test_damage_anywhere_gives_sound_or_a_reason(tmp_path, place, junk):
    content = bytearray(piece("Folk", 0).read_bytes())
    start = int(place**3 * len(content))
    content[start : start + len(junk)] = junk
    (tmp_path / "a.flac").write_bytes(content)
    try:
        excerpts = read(tmp_path / "a.flac")
    except Unusable:
        assert start < 10_000, "damage beyond the header costs a moment of sound, not the track"
    else:
        assert np.isfinite(excerpts).all()
