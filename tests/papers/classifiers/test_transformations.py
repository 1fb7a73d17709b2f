from itertools import combinations
from math import ceil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from beetsplug.tagverify.papers.classifiers import (
    assign_evenly,
    balanced_k_means,
    draw_labelsets,
    hierarchy,
    make_classifier,
)
from tests.papers.classifiers.tables import plain_svm, tagged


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


def test_agrees_with_a_descent_through_the_tree():
    features, labels, new, _ = tagged(tags=11, noise=0.2)
    edges = list(hierarchy(labels, seed=2))
    expected = np.zeros((len(new), 11), bool)

    def descend(tags, learned_from, arrived):
        if len(tags) == 1:
            expected[:, tags[0]] = arrived
        for child in (node for parent, node in edges if np.array_equal(parent, tags)):
            holds = labels[:, child].any(axis=1)
            descend(child, holds, arrived & plain_svm(features[learned_from], holds[learned_from], new))

    descend(np.arange(11), np.ones(len(features), bool), np.ones(len(new), bool))

    assert expected.any()
    assert np.array_equal(make_classifier("homer-svm", 2).fit(features, labels).predict(new).chosen, expected)


def test_trees_recover_tags_that_are_ranges_of_a_feature():
    tempo = np.arange(90.0)[:, None]
    labels = tempo // 10 == np.arange(9)
    labels[:, 0] |= labels[:, 1]
    assert np.array_equal(make_classifier("homer-dt").fit(tempo, labels).predict(tempo).chosen, labels)


@given(points=st.integers(1, 20), seed=st.integers(0, 999))
def test_seating_is_that_of_the_published_evictions(points, seed):
    distances = np.random.default_rng(seed).random((points, 3)) + np.array([0, 0.3, 0.6])
    open_to, members = distances.copy(), [[], [], []]
    for point in range(points):
        while point is not None:
            cluster = open_to[point].argmin()
            members[cluster] = sorted([*members[cluster], point], key=distances[:, cluster].__getitem__)
            point = members[cluster].pop() if len(members[cluster]) > ceil(points / 3) else None
            if point is not None:
                open_to[point, cluster] = np.inf
    clusters = assign_evenly(distances)
    assert [np.flatnonzero(clusters == each).tolist() for each in range(3)] == list(map(sorted, members))


@pytest.mark.parametrize("seed", range(3))
def test_tags_that_go_together_share_a_cluster(seed):
    random = np.random.default_rng(seed)
    points = np.tile(np.eye(3).repeat(10, axis=1), (4, 1)) + 0.1 * random.random((12, 30))
    clusters = balanced_k_means(points, random).reshape(4, 3)
    assert (clusters == clusters[0]).all()
