"""BRkNN, MLkNN and IBLR, against their formulas."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit

from beetsplug.tagverify.papers.classifiers import make_classifier
from tests.papers.classifiers.tables import neighbour_counts, tagged

FEATURES, LABELS, NEW, _ = tagged(tracks=120, noise=1)
AROUND_KNOWN, AROUND_NEW = neighbour_counts(FEATURES, LABELS), neighbour_counts(FEATURES, LABELS, NEW)


def answer(name):
    return make_classifier(name).fit(FEATURES, LABELS).predict(NEW)


def test_brknn_chooses_what_half_the_neighbours_hold():
    assert answer("brknn").scores == pytest.approx(AROUND_NEW / 10)
    assert np.array_equal(answer("brknn").chosen, AROUND_NEW >= 5)


def test_mlknn_is_bayes_rule_with_laplace_smoothing():
    def weight(holders, tag, count):
        prior = (1 + holders.sum()) / (2 + len(holders))
        return prior * (1 + np.sum(AROUND_KNOWN[holders, tag] == count)) / (11 + holders.sum())

    expected = np.zeros(AROUND_NEW.shape)
    for (track, tag), count in np.ndenumerate(AROUND_NEW):
        yes, no = weight(LABELS[:, tag], tag, count), weight(~LABELS[:, tag], tag, count)
        expected[track, tag] = yes / (yes + no)

    assert answer("mlknn").scores == pytest.approx(expected)
    assert np.array_equal(answer("mlknn").chosen, expected > 0.5)


@pytest.mark.parametrize("tag", range(5))
def test_iblr_is_the_likeliest_logistic_model_of_the_neighbours_evidence(tag):
    known, new = (np.column_stack([2 * n - 10, np.ones(len(n))]) for n in (AROUND_KNOWN, AROUND_NEW))
    signs = np.where(LABELS[:, tag], 1, -1)
    best = minimize(lambda weights: np.logaddexp(0, -signs * (known @ weights)).sum(), np.zeros(6))
    assert answer("iblr").scores[:, tag] == pytest.approx(expit(new @ best.x), abs=2e-3)
    assert np.array_equal(answer("iblr").chosen[:, tag], new @ best.x >= 0)
