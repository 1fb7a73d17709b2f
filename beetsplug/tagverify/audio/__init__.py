"""From audio files to features, and from features to evidence about tags."""

from typing import NamedTuple

RATE = 22050
"""Of the decoded excerpts, in hertz."""

# Raise it with any change to decoding or to a feature set, so that cached features are not mixed with new.
FEATURES_VERSION = 2


class Unusable(Exception):
    """A file yields no features. The message completes "skipped FILE: ..."."""


class Recipe(NamedTuple):
    """A set of features, and the frame size that it is computed with."""

    features: str
    frame_size: int

    @property
    def key(self) -> str:
        return f"{self.features}/{self.frame_size}/{FEATURES_VERSION}"


NETWORK = Recipe("musicnn", 512)
SPEECH = Recipe("speech", 2048)
"""The four `rich` features that tell speech and noise from music, for where `rich` is not computed."""
