import numpy as np
import pytest

from beetsplug.tagverify.classifiers import make_classifier
from beetsplug.tagverify.classifiers.rakel import draw_labelsets
from tests.classifiers.tables import plain_svm, tagged


def test_agrees_with_a_loop_over_label_powersets():
    features, labels, new, _ = tagged(tags=6, noise=0.2)
    ballots = [[] for _ in range(6)]
    for labelset in draw_labelsets(6, seed=4):
        held, classes = np.unique(labels[:, labelset[::-1]], axis=0, return_inverse=True)
        for tag, votes in zip(labelset[::-1], held[plain_svm(features, classes, new)].T, strict=True):
            ballots[tag].append(votes)
    shares = np.array([np.mean(votes, axis=0) for votes in ballots]).T

    answer = make_classifier("rakel-svm", 4).fit(features, labels).predict(new)

    assert answer.scores == pytest.approx(shares)
    assert np.array_equal(answer.chosen, shares > 0.5)


def test_trees_choose_only_combinations_that_they_have_seen():
    features, _, new, _ = tagged()
    seen = np.array([[True, True, False], [False, False, True]])
    labels = seen[(features[:, 0] > 0.5).astype(int)]
    chosen = make_classifier("rakel-dt").fit(features, labels).predict(new).chosen
    assert sorted(set(map(tuple, chosen))) == sorted(map(tuple, seen))


@pytest.mark.parametrize(("tags", "shape"), [(2, (1, 2)), (3, (1, 3)), (4, (4, 3)), (6, (12, 3)), (50, (100, 3))])
def test_labelsets_are_distinct_and_twice_as_many_as_tags_where_possible(tags, shape):
    labelsets = draw_labelsets(tags, seed=0)
    assert labelsets.shape == shape
    assert len({frozenset(row) for row in labelsets if len(set(row)) == shape[1]}) == shape[0]
