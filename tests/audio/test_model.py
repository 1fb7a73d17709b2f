import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from beetsplug.tagverify.audio.model import LEAST_ARTISTS, LEAST_TRACKS, SoundModel, learn_sound, learnable_tags
from beetsplug.tagverify.config import CLASSIFIERS
from beetsplug.tagverify.library.cache import load_cache, save_cache
from tests.music import clusters


def one_hot(held, width=None):
    return csr_array((np.ones(len(held), bool), held, np.arange(len(held) + 1)), (len(held), width or max(held) + 1))


def learn(features, held, artists=None, width=None, not_music=None, **more):
    artists, nothing = np.arange(len(held)) if artists is None else artists, np.zeros(len(held), bool)
    not_music = nothing if not_music is None else not_music
    return learn_sound(features, not_music, one_hot(held, width), artists % 10, nothing, artists, **more)


def probabilities(model, features, *more):
    return model.predict(features, np.zeros(len(features), bool), *more)


def test_speech_gets_only_a_tag_that_was_learned_from_speech():
    features, held = clusters(90, tags=3, apart=9)
    found = learn(features, held, not_music=held == 2).predict(features, np.ones(90, bool), np.arange(90) % 10)
    assert (found[held == 2].round(0) == [0, 0, 1]).all()
    assert not found[held != 2].any()


def test_wrong_tags_sound_unlikely_although_they_were_learned_from():
    features, held = clusters(400, apart=6)
    wrong = np.arange(400) % 13 == 0
    told = np.where(wrong, (held + 1) % 4, held)
    own = probabilities(learn(features, told), features, np.arange(400) % 10)[np.arange(400), told]
    assert np.median(own[wrong]) < 0.05 < 0.9 < np.median(own[~wrong])


def test_an_artist_cannot_vouch_for_its_own_tags():
    random, artists = np.random.default_rng(0), np.arange(600) // 10
    features = (random.normal(size=(60, 12))[artists] + random.normal(0, 0.05, (600, 12))).astype(np.float32)
    held = random.integers(3, size=60)[artists]
    own = probabilities(learn(features, held, artists), features, artists % 10)[np.arange(600), held]
    assert own.mean() < 0.42


def test_a_track_unlike_any_example_is_not_judged():
    features, held = clusters(200)
    model = learn(features, held)
    found = model.predict(np.stack([features[0], features[0] + 50]), np.zeros(2, bool), np.zeros(2, int))
    assert found.any(axis=1).tolist() == [True, False]
    assert model.rates == pytest.approx(np.bincount(held) / 200)


def test_albums_are_pooled_for_tags_that_go_by_album_and_only_for_those():
    features, held = clusters(600, apart=2)
    by_tag = np.argsort(np.argsort(held, kind="stable")) // 6
    assert learn(features, held, by_tag, groups=[by_tag]).poolings[0].share >= 0.75
    mixed = np.arange(600) // 6
    assert learn(features, held, mixed, groups=[mixed]).poolings[0].share == 0


def test_a_track_quite_unlike_its_album_is_judged_on_its_own():
    features, held = clusters(600, apart=12)
    by_tag = np.argsort(np.argsort(held, kind="stable")) // 6
    model = learn(features, held, by_tag, groups=[by_tag])
    album = np.append(np.flatnonzero(held == 0)[:9], np.argmax(held == 1))
    found = probabilities(model, features[album], np.full(10, -1), [np.zeros(10, int)])
    assert found.argmax(axis=1).tolist() == [0] * 9 + [1]


def test_a_stored_model_answers_as_the_original(tmp_path):
    features, held = clusters(100)
    albums = np.arange(100) // 2
    model = learn(features, held, groups=[albums])
    save_cache(tmp_path / "model", "", model)
    loaded = load_cache(tmp_path / "model", "", SoundModel)
    asked = features, np.arange(100) % 11 - 1, [albums]
    assert np.array_equal(probabilities(loaded, *asked), probabilities(model, *asked))


def test_only_the_tags_with_enough_examples_are_learned_from_a_large_vocabulary():
    features, held = clusters(300)
    held = np.where(np.arange(300) < 100, 10_000 + np.arange(300), held * 7)
    assert learn(features, held, width=20_000).tags.tolist() == [0, 7, 14, 21]


def test_nothing_is_learned_from_one_tag_one_artist_or_no_track():
    features, held = clusters(50)
    assert learn(features, np.zeros(50, int)) is None
    assert learn(features, held, np.zeros(50, int)) is None
    assert learn(np.zeros((0, 0), np.float32), held[:0], width=3) is None


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_every_classifier_gives_calibrated_probabilities_for_new_artists(classifier):
    features, held = clusters(290, tags=3, apart=5)
    model = learn(features[:90], held[:90], classifier=classifier)
    found = probabilities(model, features[90:], np.full(200, -1))
    right = found.argmax(axis=1) == held[90:]
    assert right.mean() > 0.6
    assert found.max(axis=1).mean() == pytest.approx(right.mean(), abs=0.15)


@given(st.lists(st.tuples(st.integers(0, 7), st.sets(st.integers(0, 2), min_size=1)), min_size=12, max_size=30))
def test_a_tag_is_learnable_if_enough_tracks_and_artists_have_it_and_lack_it(tracks):
    def enough(artists):
        return len(artists) >= LEAST_TRACKS and len(set(artists)) >= LEAST_ARTISTS

    expected = [
        tag
        for tag in range(3)
        if all(enough([artist for artist, held in tracks if (tag in held) == has]) for has in (True, False))
    ]
    labels = csr_array(np.array([[tag in held for tag in range(3)] for _, held in tracks]))
    assert learnable_tags(labels, np.array([artist for artist, _ in tracks])).tolist() == expected
