import numpy as np
import pytest
from sklearn import datasets

from beetsplug.tagverify.classifiers.paper import ABSENT
from beetsplug.tagverify.classifiers.tree import TreePanel, expected_errors


@pytest.mark.parametrize(
    ("load", "wrong_after_all", "wrong_after_even_rows"),
    [
        (datasets.load_iris, 3, 8),
        (datasets.load_wine, 2, 13),
        (datasets.load_breast_cancer, 5, 29),
        (datasets.load_digits, 48, 189),
    ],
)
def test_errs_as_often_as_j48(load, wrong_after_all, wrong_after_even_rows):
    """The counts are Weka 3.6.14's, on all rows, with J48's default options."""
    features, classes = load(return_X_y=True)
    whole, half = (
        TreePanel(features[::step], classes[None, ::step].astype(np.int8)).decide(features)[0] for step in (1, 2)
    )
    assert np.count_nonzero(whole != classes) == wrong_after_all
    assert np.count_nonzero(half != classes) == wrong_after_even_rows


def test_the_iris_tree_has_its_well_known_thresholds():
    features, classes = datasets.load_iris(return_X_y=True)
    petals = [(4, 0.6), (4, 0.61), (4, 1.7), (4, 1.71), (4.9, 1.5), (4.91, 1.5), (4.91, 1.51)]
    flowers = np.array([(6, 3, *petal) for petal in petals])
    assert TreePanel(features, classes[None].astype(np.int8)).decide(flowers).tolist() == [[0, 1, 1, 2, 1, 2, 1]]


@pytest.mark.parametrize(("tracks", "rate"), [(6, 0.206), (9, 0.143), (1, 0.750)])
def test_error_limits_of_pure_leaves_are_quinlans(tracks, rate):
    assert expected_errors(tracks, 0) / tracks == pytest.approx(rate, abs=5e-4)


def test_absent_tracks_are_not_learned_from():
    features = np.arange(12.0)[:, None]
    targets = np.array([[0, 0, 0, 1, 1, 1] + [ABSENT] * 6, [ABSENT] * 12], np.int8)
    assert TreePanel(features, targets).decide(features).tolist() == [[0] * 3 + [1] * 9, [ABSENT] * 12]
