import numpy as np
import pytest
from sklearn import datasets
from sklearn.svm import SVC

from beetsplug.tagverify.papers.learners import ABSENT, SvmLearners, TreeLearners, expected_errors
from tests.papers.classifiers.tables import plain_svm, tagged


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
        TreeLearners(features[::step], classes[None, ::step].astype(np.int8)).decide(features)[0] for step in (1, 2)
    )
    assert np.count_nonzero(whole != classes) == wrong_after_all
    assert np.count_nonzero(half != classes) == wrong_after_even_rows


def test_the_iris_tree_has_its_well_known_thresholds():
    features, classes = datasets.load_iris(return_X_y=True)
    petals = [(4, 0.6), (4, 0.61), (4, 1.7), (4, 1.71), (4.9, 1.5), (4.91, 1.5), (4.91, 1.51)]
    flowers = np.array([(6, 3, *petal) for petal in petals])
    assert TreeLearners(features, classes[None].astype(np.int8)).decide(flowers).tolist() == [[0, 1, 1, 2, 1, 2, 1]]


@pytest.mark.parametrize(("tracks", "rate"), [(6, 0.206), (9, 0.143), (1, 0.750)])
def test_error_limits_of_pure_leaves_are_quinlans(tracks, rate):
    assert expected_errors(tracks, 0) / tracks == pytest.approx(rate, abs=5e-4)


def test_absent_tracks_are_not_learned_from():
    features = np.arange(12.0)[:, None]
    targets = np.array([[0, 0, 0, 1, 1, 1] + [ABSENT] * 6, [ABSENT] * 12], np.int8)
    assert TreeLearners(features, targets).decide(features).tolist() == [[0] * 3 + [1] * 9, [ABSENT] * 12]


def test_weights_and_biases_are_those_of_svc(capfd):
    features, labels, _, _ = tagged()
    targets = np.where(labels.T[:-1] != labels.T[1:], labels.T[1:], ABSENT).astype(np.int8)
    svms = SvmLearners(features, targets)
    for row, weights, bias in zip(targets, svms.weights, svms.biases, strict=True):
        expected = SVC(kernel="linear").fit(features[row != ABSENT], row[row != ABSENT] == 0)
        assert weights == pytest.approx(expected.coef_[0], abs=0.01)
        assert bias == pytest.approx(expected.intercept_[0], abs=0.01)
    assert capfd.readouterr() == ("", "")


def test_many_classes_are_voted_on_as_svc_does():
    features, labels, new, _ = tagged(tracks=200, tags=3, noise=0.2)
    classes = labels @ [1, 2, 4]
    targets = np.array([classes, np.where(classes % 3, classes, ABSENT)], np.int8)
    for row, answers in zip(targets, SvmLearners(features, targets).decide(new), strict=True):
        assert answers.tolist() == plain_svm(features[row != ABSENT], row[row != ABSENT], new).tolist()


def test_one_class_always_wins_and_no_tracks_give_no_answer():
    targets = np.array([[2, 2, ABSENT], [ABSENT] * 3], np.int8)
    assert SvmLearners(np.eye(3), targets).decide(np.eye(3)).tolist() == [[2] * 3, [ABSENT] * 3]
