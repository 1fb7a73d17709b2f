import numpy as np
import pytest
from sklearn.svm import SVC

from beetsplug.tagverify.classifiers.paper import ABSENT
from beetsplug.tagverify.classifiers.svm import SvmPanel, solve
from tests.classifiers.tables import plain_svm, tagged


def test_weights_and_biases_are_those_of_svc(capfd):
    features, labels, _, _ = tagged()
    signs = labels.T[:-1].astype(np.int8) - labels.T[1:]
    for row, weights, bias in zip(signs, *solve(features, signs), strict=True):
        expected = SVC(kernel="linear").fit(features[row != 0], row[row != 0])
        assert weights == pytest.approx(expected.coef_[0], abs=0.01)
        assert bias == pytest.approx(expected.intercept_[0], abs=0.01)
    assert capfd.readouterr() == ("", "")


def test_many_classes_are_voted_on_as_svc_does():
    features, labels, new, _ = tagged(tracks=200, tags=3, noise=0.2)
    classes = labels @ [1, 2, 4]
    targets = np.array([classes, np.where(classes % 3, classes, ABSENT)], np.int8)
    for row, answers in zip(targets, SvmPanel(features, targets).decide(new), strict=True):
        assert answers.tolist() == plain_svm(features[row != ABSENT], row[row != ABSENT], new).tolist()


def test_one_class_always_wins_and_no_tracks_give_no_answer():
    targets = np.array([[2, 2, ABSENT], [ABSENT] * 3], np.int8)
    assert SvmPanel(np.eye(3), targets).decide(np.eye(3)).tolist() == [[2] * 3, [ABSENT] * 3]
