from math import ceil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from beetsplug.tagverify.classifiers import make_classifier
from beetsplug.tagverify.classifiers.homer import assign_evenly, balanced_k_means, hierarchy
from tests.classifiers.tables import plain_svm, tagged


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
