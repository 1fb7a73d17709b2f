import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from beetsplug.tagverify.classifiers.base import Prediction
from beetsplug.tagverify.evaluation.measures import MEASURES, measure


def test_a_worked_example():
    truth = np.array([[1, 0, 1, 0], [0, 1, 0, 0], [0, 0, 0, 0]], bool)
    scores = np.array([[0.9, 0.8, 0.3, 0.1], [0.7, 0.6, 0.2, 0.1], [0.1, 0.2, 0.3, 0.9]])
    assert measure(truth, Prediction(scores, scores > 0.5)) == pytest.approx(
        {
            "hamming_loss": 4 / 12,
            "one_error": 1 / 2,
            "coverage": (2 + 1) / 2,
            "ranking_loss": (1 / 4 + 1 / 3) / 2,
            "average_precision": ((1 + 2 / 3) / 2 + 1 / 2) / 2,
            "f1": (2 / 3 + 2 / 3 + 0) / 3,
            "precision": (1 / 2 + 1 / 2 + 0) / 3,
            "recall": (1 + 1 + 0) / 3,
        }
    )


@pytest.mark.parametrize("tag", [0, 3])
def test_tied_scores_earn_what_chance_does_whatever_the_order_of_tags(tag):
    truth = np.tile(np.arange(4) == tag, (600, 1))
    found = measure(truth, Prediction(np.zeros(truth.shape), np.zeros_like(truth)))
    assert found["one_error"] == pytest.approx(3 / 4, abs=0.05)
    assert found["ranking_loss"] == pytest.approx(1 / 2, abs=0.05)


@given(seed=st.integers(0, 999), tracks=st.integers(1, 9), tags=st.integers(2, 6))
def test_nothing_beats_the_truth(seed, tracks, tags):
    random = np.random.default_rng(seed)
    truth, guess = random.random((tracks, tags)) < 0.4, random.random((tracks, tags))
    truth[0, 0] = True
    best, other = (measure(truth, Prediction(scores, scores > 0.5)) for scores in (1.0 * truth, guess))
    assert list(best) == [each.name for each in MEASURES]
    for each in MEASURES:
        assert (best[each.name] - other[each.name]) * (1 if each.higher_is_better else -1) >= -1e-12
