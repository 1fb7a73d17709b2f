import numpy as np
import pytest
from beetsplug.tagverify.audio.speech import is_not_music
from scipy.sparse import csr_array

from beetsplug.tagverify.audio.cache import Recipe
from beetsplug.tagverify.audio.decoding import divide
from beetsplug.tagverify.audio.model import learn_sound
from beetsplug.tagverify.audio.workers import describe
from demo.synth import STYLES, synthesize
from tests.music import noise, speech


def features(sounds, frame_size=2048):
    return np.array([describe(divide(sound), [Recipe("rich", frame_size)])[0] for sound in sounds])


@pytest.mark.parametrize("frame_size", [512, 2048])
def test_speech_and_noise_are_told_from_music(frame_size):
    assert is_not_music(features([speech(8), noise(8)], frame_size)).all()
    assert not is_not_music(features([synthesize(style, 0) for style in STYLES], frame_size)).any()


def test_speech_gets_only_a_tag_that_was_learned_from_speech():
    examples = features([sound for n in range(12) for sound in (synthesize("Folk", n, 4), speech(4, n))])
    artists = np.arange(len(examples))
    labels = csr_array(np.eye(2, dtype=np.float32)[artists % 2])
    model = learn_sound(examples, labels, artists // 2 % 5, np.zeros(len(artists), bool), artists)
    [(folk, audiobook)] = model.probabilities(features([speech(4, 99)]), np.zeros(1, int))
    assert folk == 0
    assert audiobook > 0.5
