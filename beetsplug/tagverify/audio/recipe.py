"""What is to be computed from a file. Needs neither Essentia nor PyAV."""

from __future__ import annotations

from importlib.util import find_spec
from typing import NamedTuple

from ..errors import UserError

RATE = 22050
# Raise it with any change to decoding or to a feature set, so that cached features are not mixed with new.
FEATURES_VERSION = 2


class Unusable(Exception):
    """A file yields no features. The message completes "skipped FILE: ..."."""


class MissingExtra(UserError):
    def __init__(self, cause: str = "analysing audio needs Essentia and PyAV") -> None:
        super().__init__(cause)

    def __str__(self) -> str:
        return (
            f"{self.args[0]}; run `pip install 'beets-tagverify[audio]'` where beets is installed"
            " (Essentia exists for Linux on x86-64 and for macOS)"
        )


class Recipe(NamedTuple):
    features: str
    frame_size: int

    @property
    def key(self) -> str:
        return f"{self.features}/{self.frame_size}/{FEATURES_VERSION}"


def require_audio() -> None:
    if not (find_spec("av") and find_spec("essentia")):
        raise MissingExtra
