"""Turns scores into probabilities: Platt's logistic curve for each tag. Needs numpy alone."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .base import Bools, Floats

# A tag with few examples borrows its steepness from the others. These are precisions of normal priors.
SHARED_SLOPE_PRIOR = 0.05
OWN_SLOPE_PRIOR = 10.0
NEWTON_STEPS = 12


def logistic(logits: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def logit(probabilities: Floats) -> Floats:
    bounded = np.clip(probabilities, 1e-6, 1 - 1e-6)
    logits: Floats = np.log(bounded) - np.log1p(-bounded)
    return logits


@dataclass(frozen=True)
class Calibration:
    slopes: Floats
    offsets: Floats

    @classmethod
    def fit(cls, scores: Floats, labels: Bools, votes: Floats) -> Calibration:
        """The scores must come from models that had not seen those tracks."""
        rates = (votes @ labels + 0.5) / (votes.sum() + 1)
        centres = votes @ scores / votes.sum()
        # In these units, a score that is its tag's probability has slope 1 for rare and common tags alike.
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
        return cls(
            (slopes / units).astype(np.float32), (offsets - slopes * centres / units).astype(np.float32)
        )

    def __call__(self, scores: Floats) -> Floats:
        return logistic(scores * self.slopes + self.offsets)
