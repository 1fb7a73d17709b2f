import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from beetsplug.tagverify.errors import UserError
from beetsplug.tagverify.papers.measures import MEASURES, Trial, differ, measure, run_all, split_by_artist, total_order

NAMES = [each.name for each in MEASURES]
WOBBLE = np.array([1.0, -1.0] * 5)


def test_a_worked_example():
    truth = np.array([[1, 0, 1, 0], [0, 1, 0, 0], [0, 0, 0, 0]], bool)
    scores = np.array([[0.9, 0.8, 0.3, 0.1], [0.7, 0.6, 0.2, 0.1], [0.1, 0.2, 0.3, 0.9]])
    assert measure(truth, scores, scores > 0.5) == pytest.approx(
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
    found = measure(truth, np.zeros(truth.shape), np.zeros_like(truth))
    assert found["one_error"] == pytest.approx(3 / 4, abs=0.05)
    assert found["ranking_loss"] == pytest.approx(1 / 2, abs=0.05)


@given(seed=st.integers(0, 999), tracks=st.integers(1, 9), tags=st.integers(2, 6))
def test_nothing_beats_the_truth(seed, tracks, tags):
    random = np.random.default_rng(seed)
    truth, guess = random.random((tracks, tags)) < 0.4, random.random((tracks, tags))
    truth[0, 0] = True
    best, other = (measure(truth, scores, scores > 0.5) for scores in (1.0 * truth, guess))
    assert list(best) == [each.name for each in MEASURES]
    for each in MEASURES:
        assert (best[each.name] - other[each.name]) * (1 if each.higher_is_better else -1) >= -1e-12


@given(seed=st.integers(0, 999), folds=st.integers(2, 10))
def test_each_track_is_held_out_once_with_all_of_its_artist(seed, folds):
    artists = np.random.default_rng(seed).integers(0, 30, 100)
    held_out = split_by_artist(np.ones((100, 2), bool), artists, folds, seed)
    assert len(held_out) == folds
    assert (np.sum(held_out, axis=0) == 1).all()
    assert all(fold.any() and set(artists[fold]).isdisjoint(artists[~fold]) for fold in held_out)


@pytest.mark.parametrize(
    ("artists", "tags", "message"),
    [
        (range(19), 2, "needs 20 tagged tracks with audio; found 19"),
        (range(20), 1, "needs 2 tags .*found 1"),
        ([0, 1] * 10, 2, r"by 3 artists; found 2 \(try --folds 2\)"),
        ([0] * 20, 2, "by 3 artists; found 1$"),
        ([0] * 20 + [1, 2], 2, "needs 5 tagged tracks by other artists .*one has 2"),
    ],
)
def test_too_little_data_is_told_what_it_needs(artists, tags, message):
    with pytest.raises(UserError, match=message):
        split_by_artist(np.ones((len(artists), tags), bool), np.array(artists), 3, 0)


def test_knowing_an_artists_sound_earns_nothing():
    """Tags are drawn by lot for each artist, whose tracks all sound the same."""
    random = np.random.default_rng(0)
    artists = np.arange(60).repeat(12)
    features, labels = (
        random.random((60, 5))[artists],
        np.eye(2, dtype=bool)[random.integers(0, 2, 60)][artists],
    )
    by_track = np.arange(len(artists)) % 4 == 0
    folds = [by_track, *split_by_artist(labels, artists, 3, 0)]
    leaky, *honest = run_all([Trial("brknn", features, labels, artists, fold, 0) for fold in folds])
    assert leaky["one_error"] == 0
    assert np.mean([fold["one_error"] for fold in honest]) > 0.3


@pytest.mark.parametrize(("t", "significant"), [(2.25, False), (2.27, True), (-2.27, True)])
def test_the_test_is_paired_and_two_tailed_at_five_percent(t, significant):
    """With ten folds, the critical t is 2.262."""
    hard_and_easy_folds = 100.0 * np.arange(10)
    assert differ(hard_and_easy_folds + WOBBLE + t / 3, hard_and_easy_folds) == significant


@pytest.mark.filterwarnings("error")
def test_an_unvarying_gap_counts_unless_it_is_zero():
    assert differ([0.3, 0.5, 0.7], [0.2, 0.4, 0.6])
    assert not differ([0.3, 0.5], [0.3, 0.5])


def test_the_papers_table_4_sums_to_its_order():
    # For each measure, (loss, wobble): with a wobble, only a wide gap is significant.
    levels = {
        "bpmll": [(9, 0), (0, 0), (0, 0), (0.5, 0)],
        "clr-dt": [(0.5, 1), (0, 0), (0, 0), (0.25, 1)],
        "clr-svm": [(0, 0), (0, 0), (0, 0), (0, 0)],
        "mlknn": [(1, 0), (9, 0), (9, 0), (9, 0)],
    }
    directions = {"hamming_loss": 1, "coverage": 1, "ranking_loss": 1, "average_precision": -1}
    results = {
        name: [
            dict.fromkeys(NAMES, 0.0)
            | {
                measure: direction * (loss + wobble * sway)
                for (measure, direction), (loss, wobble) in zip(directions.items(), row, strict=True)
            }
            for sway in WOBBLE
        ]
        for name, row in levels.items()
    }
    order = total_order(results)
    assert [(each.classifier, each.score) for each in order] == [
        ("clr-svm", 6),
        ("clr-dt", 4),
        ("bpmll", -1),
        ("mlknn", -9),
    ]
    assert order[0].beats["hamming_loss"] == ["bpmll", "mlknn"]
    assert order[1].deviations["hamming_loss"] == pytest.approx(np.std(WOBBLE, ddof=1))


@given(seed=st.integers(0, 999), count=st.integers(1, 3))
def test_scores_sum_to_zero_and_ignore_the_order_of_entry(seed, count):
    random = np.random.default_rng(seed)
    results = {
        str(number): [dict(zip(NAMES, random.normal(number, size=8), strict=True)) for _ in range(4)]
        for number in range(count)
    }
    forward, backward = (
        [(each.classifier, each.score) for each in total_order(dict(entries))]
        for entries in (results.items(), reversed(results.items()))
    )
    assert forward == backward
    assert sum(score for _, score in forward) == 0
