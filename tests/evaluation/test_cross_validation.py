import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from beetsplug.tagverify.errors import UserError
from beetsplug.tagverify.evaluation.cross_validation import Trial, run_all, split_by_artist


@given(seed=st.integers(0, 999), folds=st.integers(2, 10))
def test_each_track_is_held_out_once_with_all_of_its_artist(seed, folds):
    artists = np.random.default_rng(seed).integers(0, 30, 100)
    held_out = split_by_artist(np.ones((100, 2), bool), artists, folds, seed)
    assert len(held_out) == folds
    assert (np.sum(held_out, axis=0) == 1).all()
    assert all(fold.any() and set(artists[fold]).isdisjoint(artists[~fold]) for fold in held_out)


@pytest.mark.parametrize(
    ("artists", "tags", "message"),
    [
        (range(19), 2, "needs 20 tagged tracks with audio; found 19"),
        (range(20), 1, "needs 2 tags .*found 1"),
        ([0, 1] * 10, 2, r"by 3 artists; found 2 \(try --folds 2\)"),
        ([0] * 20, 2, "by 3 artists; found 1$"),
        ([0] * 20 + [1, 2], 2, "needs 5 tagged tracks by other artists .*one has 2"),
    ],
)
def test_too_little_data_is_told_what_it_needs(artists, tags, message):
    with pytest.raises(UserError, match=message):
        split_by_artist(np.ones((len(artists), tags), bool), np.array(artists), 3, 0)


def test_knowing_an_artists_sound_earns_nothing():
    """Tags are drawn by lot for each artist, whose tracks all sound the same."""
    random = np.random.default_rng(0)
    artists = np.arange(60).repeat(12)
    features, labels = (
        random.random((60, 5))[artists],
        np.eye(2, dtype=bool)[random.integers(0, 2, 60)][artists],
    )
    by_track = np.arange(len(artists)) % 4 == 0
    folds = [by_track, *split_by_artist(labels, artists, 3, 0)]
    leaky, *honest = run_all([Trial("brknn", features, labels, artists, fold, 0) for fold in folds])
    assert leaky["one_error"] == 0
    assert np.mean([fold["one_error"] for fold in honest]) > 0.3
