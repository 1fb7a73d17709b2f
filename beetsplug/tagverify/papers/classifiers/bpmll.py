"""Back-propagation for multi-label learning (Zhang and Zhou 2006)."""

import numpy as np
from scipy.linalg.blas import dgemm

from ...arrays import Floats, Mask
from .base import PaperClassifier, Prediction

HIDDEN_SHARE = 0.2
LEARNING_RATE = 0.05
EPOCHS = 100
WEIGHT_DECAY = 1e-5
INPUT_REACH = 0.8


class BpMll(PaperClassifier):
    """A network of tanh units, trained to put a track's tags above those it lacks.

    A linear function of its outputs gives each track its own threshold for yes.
    """

    def _fit(self, features: Floats, labels: Mask) -> None:
        random = np.random.default_rng(self.seed)
        inputs = _inputs(features)
        hidden = max(round(HIDDEN_SHARE * features.shape[1]), 1)
        self._network = Network(features.shape[1], hidden, labels.shape[1], random)
        # A track with every tag or none has no pair to put in order.
        usable = np.flatnonzero(labels.any(axis=1) & ~labels.all(axis=1))
        for _ in range(EPOCHS):
            for track in random.permutation(usable):
                self._network.descend(inputs[track], labels[track])
        outputs = self._network.outputs(inputs)
        thresholds = best_thresholds(outputs, labels)
        self._threshold = np.linalg.lstsq(_with_bias(outputs), thresholds, rcond=None)[0]

    def _predict(self, features: Floats) -> Prediction:
        outputs = self._network.outputs(_inputs(features))
        thresholds = _with_bias(outputs) @ self._threshold
        return Prediction((outputs + 1) / 2, outputs > thresholds[:, None])


class Network:
    """Two layers of weights. The last row of each is its bias."""

    def __init__(self, features: int, hidden: int, tags: int, random: np.random.Generator) -> None:
        self.first, self.second = (
            np.asfortranarray(random.uniform(-1, 1, (below + 1, above)) / np.sqrt(below + 1))
            for below, above in ((features, hidden), (hidden, tags))
        )
        self._hidden = np.ones(hidden + 1)

    def outputs(self, inputs: Floats) -> Floats:
        outputs: Floats = np.tanh(_with_bias(np.tanh(inputs @ self.first)) @ self.second)
        return outputs

    def descend(self, inputs: Floats, held: Mask) -> None:
        """Take one step down one track's error: the mean of exp(lacked - held) over pairs."""
        hidden = self._hidden
        np.tanh(inputs @ self.first, out=hidden[:-1])
        outputs = np.tanh(hidden @ self.second)
        # The sum over pairs is the product of a sum over held tags and one over the rest.
        terms = np.exp(np.where(held, -outputs, outputs))
        count, held_sum = np.count_nonzero(held), terms @ held
        pairs = count * (len(held) - count)
        terms *= np.where(held, (terms.sum() - held_sum) / pairs, -held_sum / pairs)
        output_errors = terms * (1 - outputs * outputs)
        hidden_errors = (self.second @ output_errors) * (1 - hidden * hidden)
        self.second = _nudge(self.second, hidden, output_errors)
        self.first = _nudge(self.first, inputs, hidden_errors[:-1])


def _nudge(weights: Floats, below: Floats, errors: Floats) -> Floats:
    """Decay the weights and add the outer product, in place and in one call."""
    nudged: Floats = dgemm(LEARNING_RATE, below[:, None], errors[None], 1 - WEIGHT_DECAY, weights, overwrite_c=True)
    return nudged


def best_thresholds(outputs: Floats, labels: Mask) -> Floats:
    """For each track, the middle of the gap between outputs that gets fewest tags wrong."""
    order = np.argsort(outputs, axis=1)
    ends = np.pad(np.take_along_axis(outputs, order, axis=1), ((0, 0), (1, 1)), constant_values=(-1, 1))
    # Raising the threshold past a held tag makes an error; past another, it mends one.
    changes = np.where(np.take_along_axis(labels, order, axis=1), 1, -1)
    best = np.pad(changes.cumsum(axis=1), ((0, 0), (1, 0))).argmin(axis=1)
    tracks = np.arange(len(outputs))
    middles: Floats = (ends[tracks, best] + ends[tracks, best + 1]) / 2
    return middles


def _inputs(features: Floats) -> Floats:
    return _with_bias(INPUT_REACH * (2 * features - 1))


def _with_bias(values: Floats) -> Floats:
    return np.column_stack([values, np.ones(len(values))])
