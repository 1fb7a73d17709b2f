"""The sources of evidence. Checking a tag, replacing it and filling an empty field all ask these."""

from collections.abc import Mapping
from typing import TypeVar, cast

from scipy.sparse import csr_array

from ...arrays import Floats
from ..assignments import Assignments
from ..context import Context
from .base import Evidence, Source
from .known import KnownGenres, TagReliability
from .own_tracks import AlbumTitle, Baseline, OtherGenres
from .rules import AssociationRules
from .sound import Sound
from .votes import ExpertAlbums, OtherAlbums, OtherTracks

# A source may give way to those before it.
SOURCES: tuple[type[Source], ...] = (
    ExpertAlbums,
    KnownGenres,
    Sound,
    TagReliability,
    OtherGenres,
    OtherAlbums,
    OtherTracks,
    AssociationRules,
    AlbumTitle,
    Baseline,
)
Learned = Mapping[str, Mapping[str, Floats]]
"""By source: what its `learn` gave."""
S = TypeVar("S", bound=Source)


class Sources:
    def __init__(self, context: Context, learned: Learned | None = None) -> None:
        self.context, self.table = context, context.table
        self.learned = {source.name: source.learn(context) for source in SOURCES} if learned is None else learned
        self.by_name = {source.name: source(context, self.learned.get(source.name, {})) for source in SOURCES}

    def get(self, kind: type[S]) -> S:
        return cast(S, self.by_name[kind.name])

    def evidence(self, asked: Assignments) -> dict[str, Evidence]:
        found: dict[str, Evidence] = {}
        for name, source in self.by_name.items():
            applies = len(asked) > 0 and (asked.is_genre or not source.genres_only)
            found[name] = (applies and source.evidence(asked, found)) or Evidence.without_facts(asked)
        return found

    def candidates(self, asked: Assignments) -> dict[str, csr_array]:
        """By source, of those that offer any."""
        sources = [source for source in self.by_name.values() if asked.is_genre or not source.genres_only]
        return {source.name: offer for source in sources if (offer := source.candidates(asked)) is not None}
