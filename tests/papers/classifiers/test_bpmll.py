import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from beetsplug.tagverify.papers.classifiers import LEARNING_RATE, WEIGHT_DECAY, Network, best_thresholds


def test_a_step_follows_the_gradient_of_the_published_error():
    random = np.random.default_rng(0)
    network, inputs = Network(4, 3, 5, random), np.append(random.normal(size=4), 1)
    held = np.array([True, False, True, False, False])

    def error():
        outputs = network.outputs(inputs[None])[0]
        return np.mean([np.exp(-(yes - no)) for yes in outputs[held] for no in outputs[~held]])

    def after_step(weights):
        slopes = np.zeros(weights.shape)
        for place, weight in np.ndenumerate(weights.copy()):
            before = error()
            weights[place] = weight + 1e-7
            slopes[place] = (error() - before) / 1e-7
            weights[place] = weight
        return (1 - WEIGHT_DECAY) * weights - LEARNING_RATE * slopes

    first, second = after_step(network.first), after_step(network.second)
    network.descend(inputs, held)
    assert network.first == pytest.approx(first, abs=1e-7)
    assert network.second == pytest.approx(second, abs=1e-7)


def test_a_clean_gap_is_cut_in_the_middle():
    outputs = np.array([[0.9, -0.5, 0.5, 0.1]])
    assert best_thresholds(outputs, outputs > 0.2) == pytest.approx([0.3])


@given(st.integers(0, 999))
def test_no_threshold_gets_fewer_tags_wrong(seed):
    random = np.random.default_rng(seed)
    outputs, labels = random.uniform(-1, 1, (1, 6)), random.random((1, 6)) < 0.4
    fewest = min(np.sum((outputs > cut) != labels) for cut in [-1, *outputs[0]])
    assert np.sum((outputs > best_thresholds(outputs, labels)) != labels) == fewest
