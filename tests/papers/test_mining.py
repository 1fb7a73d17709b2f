from collections import Counter
from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array

from beetsplug.tagverify.errors import UserError
from beetsplug.tagverify.library.cache import load_cache, save_cache
from beetsplug.tagverify.papers.mining import Rules, mine


def matrix(tracks, width=8):
    indices = [tag for track in tracks for tag in sorted(track)]
    indptr = np.cumsum([0, *map(len, tracks)])
    return csr_array((np.ones(len(indices), bool), indices, indptr), shape=(len(tracks), width))


def subsets(tags, longest):
    return [subset for length in range(1, longest + 1) for subset in combinations(sorted(tags), length)]


@settings(max_examples=80)
@given(
    tracks=st.lists(st.sets(st.integers(0, 5)), max_size=20),
    support=st.integers(1, 12),
    confidence=st.integers(0, 20),
    max_length=st.integers(0, 4),
)
def test_agrees_with_counting_every_subset_in_exact_fractions(tracks, support, confidence, max_length):
    counts = Counter(subset for track in tracks for subset in subsets(track, max_length or 6))
    frequent = {tags: n for tags, n in counts.items() if Fraction(n, len(tracks)) >= Fraction(support, 20)}
    expected = {}
    for tags, n in frequent.items():
        for left in subsets(tags, len(tags) - 1):
            right = tuple(tag for tag in tags if tag not in left)
            if Fraction(n, counts[left]) >= Fraction(confidence, 20):
                lift = n * len(tracks) / counts[left] / counts[right]
                expected[left, right] = (n / len(tracks), n / counts[left], pytest.approx(lift))

    rules = mine(matrix(tracks), support / 20, confidence / 20, max_length)

    assert {rule[:2]: rule[2:] for rule in rules} == expected
    assert len(rules) == len(expected)
    assert list(rules.confidence) == sorted(rules.confidence, reverse=True)


def test_a_rule_exactly_on_both_thresholds_is_kept():
    tracks = [{0, 1}] * 7 + [{0}] * 3 + [{2}] * 90
    assert [rule[:2] for rule in mine(matrix(tracks), 0.07, 0.7, 3)] == [((1,), (0,)), ((0,), (1,))]


def test_rules_survive_the_cache(tmp_path):
    rules = mine(matrix([{0, 1, 2}, {0, 1}, {1, 2}]), 0.3, 0.5, 0)
    save_cache(tmp_path / "rules", "", rules)
    assert list(load_cache(tmp_path / "rules", "", Rules)) == list(rules) != []


def test_a_fields_rules_have_their_whole_consequent_in_it():
    rules = mine(matrix([{0, 1, 2}]), 1, 1, 0).concluding([1, 2])
    assert {rule.consequent for rule in rules} == {(1,), (2,), (1, 2)}


@pytest.mark.parametrize(("tags", "max_length"), [(60, 0), (3000, 3)])
def test_millions_of_rules_are_refused_by_the_settings_names(tags, max_length):
    with pytest.raises(UserError, match=r"paper\.min_support 0\.05 with paper\.max_length .* 2,000,000"):
        mine(matrix([range(tags)] * 4, tags), 0.05, 0.5, max_length)


def test_a_large_vocabulary_of_frequent_tags_is_mined():
    tracks = [{tag} for tag in range(20_000)] * 2 + [{7, 19_999}] * 2
    rules = mine(matrix(tracks, 20_000), 2 / len(tracks), 0.5, 3)
    assert [rule[:2] for rule in rules] == [((7,), (19_999,)), ((19_999,), (7,))]
