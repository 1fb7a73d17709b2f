import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression

from beetsplug.tagverify.audio import kernel
from beetsplug.tagverify.papers.classifiers import make_classifier
from tests.music import clusters


def test_each_fold_gets_scikit_learns_kernel_ridge_of_the_other_folds(monkeypatch):
    monkeypatch.setattr(kernel, "PENALTIES", (0.3,))
    features, held = clusters(120)
    labels, folds, votes = np.eye(4, dtype=bool)[held], np.arange(120) % 5, np.linspace(0.2, 1, 120)
    space = kernel.Space.fit(features, np.arange(120))
    scores, _ = kernel.Ridge.fit(space, features, labels, folds, votes).judge(features, folds)

    gram = 1 + np.exp(-cdist(space.landmarks, space.landmarks))
    for fold in range(5):
        rest = folds != fold
        reference = KernelRidge(alpha=0.3, kernel="precomputed")
        reference.fit(gram[rest][:, rest], labels[rest].astype(float), sample_weight=votes[rest])
        assert scores[~rest] == pytest.approx(reference.predict(gram[~rest][:, rest]), abs=0.005)


def test_one_tags_curve_is_a_logistic_regression():
    random = np.random.default_rng(0)
    scores, votes = random.random((3000, 1)), random.uniform(0.5, 1, 3000)
    labels = random.random((3000, 1)) < kernel.logistic(6 * scores - 4)
    reference = LogisticRegression(C=1e6).fit(scores, labels[:, 0], sample_weight=votes)
    ours = kernel.Calibration.fit(scores, labels, votes)(scores)
    assert ours[:, 0] == pytest.approx(reference.predict_proba(scores)[:, 1], abs=0.002)


@pytest.mark.parametrize("landmarks", [60, 600])
def test_probabilities_hold_on_new_tracks(monkeypatch, landmarks):
    monkeypatch.setattr("beetsplug.tagverify.papers.classifiers.LANDMARKS", landmarks)
    features, held = clusters(4600)
    labels = np.eye(4, dtype=bool)[held]
    scores = make_classifier("auto").fit(features[:600], labels[:600]).predict(features[600:]).scores
    assert np.mean(scores.argmax(axis=1) == held[600:]) > 0.75
    for low in (0, 0.25, 0.5, 0.75):
        band = (low <= scores) & (scores < low + 0.25)
        assert labels[600:][band].mean() == pytest.approx(scores[band].mean(), abs=0.07)


def test_it_learns_what_no_straight_line_can():
    features = np.random.default_rng(0).normal(size=(600, 2))
    labels = (features[:, :1] > 0) ^ (features[:, 1:] > 0)
    chosen = make_classifier("auto").fit(features[:300], labels[:300]).predict(features[300:]).chosen
    assert np.mean(chosen == labels[300:]) > 0.9


def test_features_that_say_nothing_give_the_base_rates():
    random = np.random.default_rng(0)
    labels = random.random((400, 2)) < [0.2, 0.6]
    model = make_classifier("auto").fit(random.normal(size=(400, 10)), labels)
    assert np.abs(model.predict(random.normal(size=(100, 10))).scores - labels.mean(axis=0)).mean() < 0.05


@pytest.mark.filterwarnings("error")
@given(
    tracks=st.integers(2, 30),
    artists=st.integers(1, 5),
    size=st.sampled_from([0, 1e-9, 1, 1e12]),
    seed=st.integers(0, 99),
)
def test_degenerate_tables_give_probabilities(tracks, artists, size, seed):
    random = np.random.default_rng(seed)
    features = random.integers(2, size=(tracks, 3)) * size
    labels = random.random((tracks, 3)) < [0, 0.5, 1]
    model = make_classifier("auto").fit(features, labels, random.integers(artists, size=tracks))
    scores = model.predict(features).scores
    assert ((scores >= 0) & (scores <= 1)).all()
    assert scores[:, 0].max() < 0.5 < scores[:, 2].min()


def test_a_sample_hardly_changes_when_some_tracks_leave():
    ids = np.arange(1, 1001)
    before, after = (some[kernel.sample(np.ones(len(some)), 100, ids=some)] for some in (ids, ids[7:]))
    assert len(np.intersect1d(before, after)) >= 93
