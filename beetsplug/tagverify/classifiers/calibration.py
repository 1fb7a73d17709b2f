"""Turns scores into probabilities: tags share evidence, then each gets Platt's curve. Needs numpy alone."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .base import Bools, Floats

SURE = 0.7
"""The probability from which a tag is proposed."""

# A tag with few examples borrows its steepness from the others. These are precisions of normal priors.
SHARED_SLOPE_PRIOR = 0.05
OWN_SLOPE_PRIOR = 1.0
NEWTON_STEPS = 12


def logistic(logits: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def logit(probabilities: Floats) -> Floats:
    bounded = np.clip(probabilities, 1e-6, 1 - 1e-6)
    logits: Floats = np.log(bounded) - np.log1p(-bounded)
    return logits


@dataclass(frozen=True)
class Calibration:
    mixing: Floats
    """Tags by tags."""
    slopes: Floats
    offsets: Floats

    @classmethod
    def fit(cls, scores: Floats, labels: Bools, votes: Floats) -> Calibration:
        """The scores must come from models that had not seen those tracks."""
        rates = (votes @ labels + 0.5) / (votes.sum() + 1)
        mixing = _mixing(scores, labels, votes).astype(np.float32)
        scores = scores @ mixing
        centres = votes @ scores / votes.sum()
        # A rare tag's scores vary less. In these units, rare and common tags have much the same slope.
        units = np.sqrt(rates * (1 - rates))
        inputs = (scores - centres) / units
        slopes, offsets = np.zeros(len(rates)), logit(rates)
        for _ in range(NEWTON_STEPS):
            guesses = logistic(inputs * slopes + offsets)
            errors, curvature = guesses - labels, guesses * (1 - guesses)
            weighted = curvature * inputs
            flat, mixed, steep = votes @ curvature + 1e-3, votes @ weighted, votes @ (weighted * inputs)
            shift, tilt = votes @ errors, votes @ (errors * inputs)
            # Newton's step, with each offset solved for first, and then the slope that the tags share.
            precision = steep - mixed**2 / flat
            pull = precision * slopes - (tilt - shift * mixed / flat)
            share = OWN_SLOPE_PRIOR / (precision + OWN_SLOPE_PRIOR)
            shared = (share @ pull) / (share @ precision + SHARED_SLOPE_PRIOR)
            step = ((pull + OWN_SLOPE_PRIOR * shared) / (precision + OWN_SLOPE_PRIOR)).clip(0) - slopes
            step = step.clip(-1, 1)
            slopes, offsets = slopes + step, offsets - ((shift + mixed * step) / flat).clip(-2, 2)
        slopes /= units
        return cls(mixing, slopes.astype(np.float32), (offsets - slopes * centres).astype(np.float32))

    def __call__(self, scores: Floats) -> Floats:
        return logistic(scores @ self.mixing * self.slopes + self.offsets)


def _mixing(scores: Floats, labels: Bools, votes: Floats) -> Floats:
    """Scales each principal component of the labels by how well the scores predict it.

    Tags go together (calm with tender, against tense), and the sound tells more of some such themes.
    """
    guessed, actual = ((t - votes @ t / votes.sum()) * np.sqrt(votes)[:, None] for t in (scores, labels))
    themes = np.linalg.eigh(actual.T @ actual)[1]
    guessed, actual = guessed @ themes, actual @ themes
    gains = (guessed * actual).sum(axis=0).clip(0) / (np.square(guessed).sum(axis=0) + 1e-6)
    mixing: Floats = (themes * gains) @ themes.T
    return mixing
