import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array

from beetsplug.tagverify.arrays import Ragged
from beetsplug.tagverify.judgement import Flag
from beetsplug.tagverify.papers import method
from beetsplug.tagverify.papers.mining import mine


def as_published(rules, track):
    """The paper's pseudo-code, line by line: the score, the hit list and the rules that cost a point."""
    score, hit_list, broken = 0, [], []
    for rule in rules:
        if track.issuperset(rule.antecedent) and track.issuperset(rule.consequent):
            hit_list.append(rule)
            score += 1
    hit_antecedents = {rule.antecedent for rule in hit_list}
    for rule in rules:
        applies = track.issuperset(rule.antecedent)
        if applies and not track.issuperset(rule.consequent) and rule.antecedent not in hit_antecedents:
            broken.append(rule)
            score -= 1
    return score, hit_list, broken


def score(rules, tracks):
    return method.score(rules, Ragged.of(tracks))


def check(rules, tracks):
    scores, listed = score(rules, tracks), list(rules)
    assert len(scores.score) == len(tracks)
    for row, track in enumerate(tracks):
        expected, hit_list, broken = as_published(listed, set(track))
        assert scores.score[row] == expected
        assert scores.applied[row] == bool(hit_list or broken)
        assert scores.strongest_broken[row] == (listed.index(broken[0]) if broken else method.NO_RULE)
        assert [list(part) for part in method.rules_met(rules, track)] == [hit_list, broken]


@settings(max_examples=100)
@given(
    seed=st.integers(0, 10_000),
    tracks=st.lists(st.lists(st.integers(-1, 8), max_size=9), max_size=12),
    confidence=st.floats(0, 1),
    max_length=st.integers(0, 4),
)
def test_agrees_with_the_pseudo_code_whatever_the_order_repeats_or_unknown_tags(seed, tracks, confidence, max_length):
    experts = np.random.default_rng(seed).random((12, 7)) < 0.45
    rules = mine(csr_array(experts), 0.15, confidence, max_length)
    check(rules, tracks)
    check(rules.concluding([2, 3, 4]), tracks)


@pytest.mark.parametrize("batch_entries", [1, 20_000, method.BATCH_ENTRIES])
def test_agrees_with_hundreds_of_consequents_in_batches_of_any_size(monkeypatch, batch_entries):
    monkeypatch.setattr(method, "BATCH_ENTRIES", batch_entries)
    held = np.random.default_rng(0).random((100, 24)) < 0.35
    rules = mine(csr_array(held[:40]), 0.05, 0.15, 3)
    assert len({rule.consequent for rule in rules}) > 128
    check(rules, [np.flatnonzero(row).tolist() for row in held[40:]])


def test_hundreds_of_satisfied_rules_with_one_antecedent_all_count():
    rules = mine(csr_array(np.ones((1, 25), bool)), 1, 1, 3)
    assert score(rules, [range(25), [0]]).score.tolist() == [len(rules), -300]


def test_a_satisfied_rule_excuses_the_others_with_its_antecedent():
    rules = mine(csr_array([[1, 1, 0], [1, 0, 1]]), 0.5, 0.5, 2)
    assert score(rules, [[0, 1], [0], [1], []]).score.tolist() == [2, -2, -1, 0]


@pytest.mark.parametrize(
    ("gray_range", "expected"),
    [
        ((-2, 0), "zta pta gta gta sta sta"),
        ((-1, 1), "zta pta pta gta gta sta"),
        ((-3, -2), "zta gta gta pta sta sta"),
    ],
)
def test_each_track_falls_in_one_class(gray_range, expected):
    scores = method.PaperScores(np.array([0, -3, -2, 0, 1, 2]), np.arange(6) > 0, np.zeros(6, int))
    assert [Flag(flag).name.lower() for flag in scores.flags(gray_range)] == expected.split()


def test_scoring_loads_no_mining_library():
    code = "import sys, beetsplug.tagverify.papers.method; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "numpy" in loaded
    assert not {"sklearn", "pandas", "mlxtend"} & set(loaded)
