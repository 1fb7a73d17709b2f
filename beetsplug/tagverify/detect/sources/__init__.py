"""The sources of evidence. Checking a tag, replacing it and filling an empty field all ask these."""

from __future__ import annotations

from collections.abc import Mapping

from ...arrays import Floats
from ..assignments import Assignments
from ..context import Context
from .album import OtherTracks
from .artist import OtherAlbums
from .base import Evidence, Source
from .baseline import Baseline
from .experts import ExpertAlbums
from .known import KnownGenres
from .other_genres import OtherGenres
from .record import TagRecord
from .rules import AssociationRules
from .sound import Sound
from .title import AlbumTitle

# A source may give way to those before it.
SOURCES: tuple[type[Source], ...] = (
    ExpertAlbums,
    KnownGenres,
    Sound,
    TagRecord,
    OtherGenres,
    OtherAlbums,
    OtherTracks,
    AssociationRules,
    AlbumTitle,
    Baseline,
)
Learned = Mapping[str, Mapping[str, Floats]]
"""By source: what its `learn` gave."""


class Sources:
    def __init__(self, context: Context, learned: Learned | None = None) -> None:
        self.context, self.table = context, context.table
        self.learned = {source.name: source.learn(context) for source in SOURCES} if learned is None else learned
        self.by_name = {source.name: source(context, self.learned.get(source.name, {})) for source in SOURCES}

    def evidence(self, asked: Assignments) -> dict[str, Evidence]:
        found: dict[str, Evidence] = {}
        for name, source in self.by_name.items():
            if evidence := source.evidence(asked, found):
                found[name] = evidence
        return found
