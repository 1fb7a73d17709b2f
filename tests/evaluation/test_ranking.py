import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from beetsplug.tagverify.evaluation.measures import MEASURES
from beetsplug.tagverify.evaluation.ranking import differ, total_order

NAMES = [each.name for each in MEASURES]
WOBBLE = np.array([1.0, -1.0] * 5)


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
