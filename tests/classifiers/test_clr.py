from itertools import combinations

import numpy as np
import pytest

from beetsplug.tagverify.classifiers import make_classifier
from tests.classifiers.tables import plain_svm, tagged


def test_agrees_with_a_loop_over_svc():
    features, labels, new, _ = tagged(tags=7)
    labels[:, 5] = labels[:, 0]  # Never told apart, so their duel casts no vote.
    labels[:, 6] &= labels[:, 1]  # Never wins this duel.
    votes, neutral = np.zeros((len(new), 7)), np.zeros(len(new))
    for first, second in combinations(range(7), 2):
        rows = labels[:, first] != labels[:, second]
        if rows.any():
            won = plain_svm(features[rows], labels[rows, first], new)
            votes[:, first] += won
            votes[:, second] += ~won
    for tag in range(7):
        won = plain_svm(features, labels[:, tag], new)
        votes[:, tag] += won
        neutral += ~won

    answer = make_classifier("clr-svm").fit(features, labels).predict(new)

    assert answer.scores == pytest.approx(votes / 7)
    assert np.array_equal(answer.chosen, votes >= neutral[:, None])


def test_trees_rank_nested_tags_in_their_order():
    loudness = np.arange(40.0)[:, None]
    labels = loudness >= [10, 20, 30]
    answer = make_classifier("clr-dt").fit(loudness, labels).predict(np.array([[5], [15], [25], [35]]))
    assert (answer.scores * 3).round().tolist() == [[2, 1, 0], [3, 1, 0], [3, 2, 0], [3, 2, 1]]
    assert answer.chosen.sum(axis=1).tolist() == [0, 1, 2, 3]
