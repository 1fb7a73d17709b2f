"""Tells speech and noise from music, by three of the `rich` features. Needs numpy alone."""

from __future__ import annotations

import numpy as np

from ..ragged import Floats, Mask

RICH_WIDTH = 389
# Columns of a `rich` vector. None depends on the frame size.
IN_KEY = 286
"""How well the pitch classes fit one scale: the fifth Fourier coefficient of the mean chroma."""
HELD_NOTES = [222, 230, 238, 246]
"""How alike the partials are 0.37 s apart, in the four octaves from 172 Hz."""
PULSE = [339, 344, 349]
"""The strongest repetition of onsets, at periods from 0.4 s to 2.9 s."""
# A logistic fit to 448 pieces of music, 156 recordings of human and synthetic speech, and 30 noises.
WEIGHTS, THRESHOLD = (13.3, 15.3, 23.3), 10.8


def is_not_music(features: Floats) -> Mask:
    """True for the rows with no key, no held notes and no pulse. The paper's feature sets cannot tell."""
    if features.shape[1] != RICH_WIDTH:
        return np.zeros(len(features), bool)
    signs = np.column_stack([features[:, IN_KEY], features[:, HELD_NOTES].mean(axis=1), features[:, PULSE].max(axis=1)])
    found: Mask = signs @ WEIGHTS < THRESHOLD
    return found
