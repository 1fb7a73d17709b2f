"""What every source of evidence gives."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.sparse import csr_array

from ...ragged import Floats, Ints, Mask
from ..assignments import Assignments
from ..context import Context


@dataclass(frozen=True)
class Evidence:
    """One source's word on each row of some assignments."""

    features: Mapping[str, Floats]
    """What the model weighs. All are 0 where the source knows nothing."""
    supports: Mask
    """It has a fact for the tag that a person could check."""
    objects: Mask
    """It has such a fact against the tag."""
    describe: Callable[[int, bool], str]
    """That fact for a row, against the tag or for it."""
    contradiction: Floats | None = None
    """From 0 to 1, for a source that does not go by unchecked tags: how surely it denies this one."""
    outlier: Mask | None = None
    """The objection is plain enough to be worth a look, whatever the model says."""
    unanimous: Ints | None = None
    """Another tag that all of several voters have, or -1."""


def supported(earlier: Mapping[str, Evidence], *names: str) -> Mask | np.bool_:
    """Whether any of these sources supports each row."""
    found: Mask = np.any([earlier[name].supports for name in names if name in earlier], axis=0)
    return found


class Source:
    name: ClassVar[str]
    title: ClassVar[str] = ""
    """Completes "proposed from ...". A source with none can add to a reason, but is never the only one."""
    by_artist: ClassVar[bool] = False
    """Its facts are about the artist, and so differ within a compilation."""
    outlier_odds: ClassVar[float] = 0.35
    """The least odds of a tag that it calls an outlier, in a library where those are few."""

    def __init__(self, context: Context, learned: Mapping[str, Floats]) -> None:
        self.context, self.table, self.learned = context, context.table, learned

    @classmethod
    def learn(cls, context: Context) -> dict[str, Floats]:
        """What the source must know of the whole library. It is stored with the model."""
        return {}

    def evidence(self, asked: Assignments, earlier: Mapping[str, Evidence]) -> Evidence | None:
        """None if the source has nothing for this field. `earlier` is from the sources before it in the list."""
        raise NotImplementedError

    def candidates(self, asked: Assignments) -> csr_array | None:
        """Rows by tags: positive for the tags that the source might speak for."""
        return None
