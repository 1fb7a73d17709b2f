"""From audio files to features, and from features to evidence about tags."""

RATE = 22050
"""Of the decoded excerpts, in hertz."""


class Unusable(Exception):
    """A file yields no features. The message completes "skipped FILE: ..."."""
