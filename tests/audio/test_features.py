import os

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from beetsplug.tagverify.audio import RATE, SPEECH, Recipe
from beetsplug.tagverify.audio.cold_start import is_not_music, signs_in_rich
from beetsplug.tagverify.audio.decoding import LEAST_SECONDS, read_excerpts
from beetsplug.tagverify.audio.features import Frames, algorithm, cosine_basis, each_frame, mel_parameters
from beetsplug.tagverify.audio.workers import SETS, compute_features
from beetsplug.tagverify.config import FEATURE_SETS, FRAME_SIZES
from demo.synth import STYLES, synthesize, write_sound
from tests.music import noise, speech, tone

RICH = Recipe("rich", 2048)
WIDTHS = {"rich": 389, "spectral": 26, "timbral": 58, "beat": 64}
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def features(sound, recipe=RICH):
    return compute_features(sound[None], [recipe])[0]


def clicks(per_minute, seconds):
    return noise(seconds) * (np.arange(round(seconds * RATE)) % round(60 / per_minute * RATE) < 400)


def test_the_settings_offer_exactly_these_sets():
    assert {*FEATURE_SETS, SPEECH.features} == set(SETS)


@pytest.mark.parametrize("size", FRAME_SIZES)
def test_each_set_has_one_width_at_every_frame_size_even_for_the_shortest_track(size):
    vectors = compute_features(synthesize("Jazz", 1, LEAST_SECONDS)[None], [Recipe(name, size) for name in WIDTHS])
    assert [len(vector) for vector in vectors] == list(WIDTHS.values())


@pytest.mark.parametrize("size", FRAME_SIZES)
def test_batched_spectra_and_mel_bands_are_essentias(size):
    frames = Frames(noise(0.5)[None], size)
    window, spectrum = algorithm("Windowing", size=size), algorithm("Spectrum", size=size)
    spectra = each_frame(lambda frame: spectrum(window(frame)), frames.samples)
    assert frames.spectra[0] == pytest.approx(spectra, rel=1e-3, abs=1e-6)

    bands = each_frame(algorithm("MelBands", **mel_parameters(size)), spectra)
    assert np.exp(frames.log_mel[0]) == pytest.approx(bands, rel=1e-3, abs=2e-9)

    mfcc = algorithm("MFCC", logType="log", **mel_parameters(size))
    ours = frames.log_mel[0] @ cosine_basis(bands.shape[1])
    assert ours[:, :13] == pytest.approx(each_frame(lambda row: mfcc(row)[1], spectra), abs=0.02)


def test_a_tone_has_its_own_centroid_roll_off_crossings_and_pitch_class():
    means = features(tone(880, 3), Recipe("timbral", 2048))[:29]
    assert means[:2] == pytest.approx([880, 880], rel=0.02)
    assert means[3] == pytest.approx(2 * 880 / RATE, rel=0.01)
    assert means[17:].argmax() == 0  # Essentia's chroma starts at A


def test_noise_is_flatter_than_music():
    noisy, musical = (features(s, Recipe("spectral", 2048))[3:7] for s in (noise(3), synthesize("Folk", 1, 3)))
    assert (noisy > 0.8).all()
    assert (musical < 0.7).all()


@pytest.mark.parametrize("tempo", [70, 110])
def test_the_beat_histogram_peaks_at_the_tempo(tempo):
    assert features(clicks(tempo, 10), Recipe("beat", 512))[58] == pytest.approx(tempo, abs=2)


def test_the_volume_changes_one_value_only():
    sound = synthesize("Jazz", 1, 4)
    change = features(sound / 4) - features(sound)
    assert change[0] == pytest.approx(np.log(1 / 4), abs=1e-4)
    assert np.abs(change[1:]).max() < 1e-3


def test_one_recording_has_the_same_features_at_any_sample_rate(tmp_path):
    spread = np.std([features(synthesize(style, 1, 4)) for style in STYLES], axis=0) + 1e-3
    sound = synthesize("Jazz", 1, 4)
    paths = [write_sound(tmp_path / f"{rate}.flac", sound, rate) for rate in (22050, 44100, 96000)]
    low, *others = (compute_features(read_excerpts(os.fsencode(path)), [RICH])[0] for path in paths)
    for other in others:
        assert np.sqrt(np.mean(np.square((other - low) / spread))) < 0.1


@settings(max_examples=15)
@given(
    sound=st.sampled_from([noise(3), tone(440, 3), tone(10, 3), tone(11000, 3), clicks(20, 3), np.sign(tone(3, 3))]),
    audible=st.floats(0.001, 1),
    size=st.sampled_from(FRAME_SIZES[2:]),
)
def test_odd_signals_give_finite_features(sound, audible, size):
    cut = sound * (np.arange(len(sound)) < audible * len(sound))
    cut[5] = -0.5
    vectors = compute_features(cut[None], [Recipe(name, size) for name in SETS])
    assert np.isfinite(np.concatenate(vectors)).all()


@pytest.mark.parametrize("size", [512, 2048])
def test_speech_and_noise_are_told_from_music_alike_with_and_without_the_rich_set(size):
    sounds = [speech(6), noise(6), *(synthesize(style, 0, 6) for style in STYLES)]
    rich, signs = (np.array([features(s, recipe) for s in sounds]) for recipe in (Recipe("rich", size), SPEECH))
    assert signs_in_rich(rich) == pytest.approx(signs, abs=1e-5)
    assert is_not_music(signs).tolist() == [True, True] + [False] * len(STYLES)
