"""What the artist is known for, by the shipped tables, the user's references and MusicBrainz."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from scipy.sparse import csr_array

from ...arrays import Floats, totals
from ...knowledge.artists import MUSICBRAINZ, KnownArtist
from ...knowledge.genres import known_genres
from ...text import listed, plural
from ..assignments import Assignments, held_tags
from ..context import NEAR, Context
from ..sparse import entry_rows, lookup, one_per_row, scale_rows, top_per_row, with_data
from .base import Evidence, Source, supported
from .votes import Nearness

NEAREST_TAGS = 8
"""So many of the library's tags are candidates for each known genre."""


def certainty(known: KnownArtist | None) -> float:
    """Where only MusicBrainz knows an artist, few votes count less against a tag, as few other albums do."""
    return known.votes / (known.votes + 1) if known and set(known.references) == {MUSICBRAINZ} else 1.0


class KnownGenres(Source):
    name, title = "known", "what the artist is known for"
    by_artist = True

    def __init__(self, context: Context, learned: Mapping[str, Floats]) -> None:
        super().__init__(context, learned)
        table = self.table
        self.genres = table.known_genres
        if self.genres.nnz and (table.groups.expert | table.groups.kept).any():
            self.genres = scale_rows(self.genres, ~self.outranked()[table.credits.artist])
        self.tables = np.array([len(known.references) if known else 0 for known in table.known])
        self.certainty = np.array([certainty(known) for known in table.known])

    def outranked(self) -> Floats:
        """By artist: most of the genres that the user vouches for are far from the known ones, as a namesake's are."""
        table = self.table
        held = held_tags(table, table.genre_field)
        vouched = held.take(np.flatnonzero(held.tracks @ (table.groups.expert | table.groups.kept)))
        nearness = Nearness.of(self.context, vouched, self.genres[vouched.credit])
        balance = np.where(nearness.near, -1, nearness.compared)
        return totals(table.credits.artist[vouched.credit], balance, len(table.catalog.artists)) > 0

    def evidence(self, asked: Assignments, earlier: Mapping[str, Evidence]) -> Evidence | None:
        if asked.field != self.table.genre_field or not self.genres.nnz:
            return None
        table, genres = self.table, self.genres[asked.credit]
        nearness = Nearness.of(self.context, asked, genres)
        rank = lookup(genres, np.arange(len(asked)), asked.tag)
        # An expert album with this genre outranks the references.
        heeded = ~supported(earlier, "experts") | nearness.near
        doubt = nearness.contradiction * heeded * (rank == 0)
        features = {
            "compared": 1.0 * (nearness.compared & heeded),
            **nearness.features(heeded * np.where(nearness.far, self.certainty[asked.credit], 1)),
            "listed": rank > 0,
            "tables": doubt * np.log(self.tables[asked.credit].clip(1)),
        }

        def name(tag: int) -> str:
            return known_genres().names.get(table.keys[tag][1], table.names[tag])

        def describe(row: int, against: bool) -> str:
            credit, own = asked.credit[row], slice(genres.indptr[row], genres.indptr[row + 1])
            known, artist = table.known[credit], table.catalog.artists[table.credits.artist[credit]].name
            assert known
            if against:
                ranked = genres.indices[own][np.argsort(-genres.data[own], kind="stable")]
                others = [tag for tag in ranked if tag != nearness.nearest[row] or nearness.greatest[row] < NEAR]
                how, text = (
                    "known" if len(others) == len(ranked) else "known mainly",
                    listed(list(map(name, others[:3]))),
                )
            else:
                how, text = (
                    "known",
                    name(asked.tag[row]) if rank[row] else f"{name(nearness.nearest[row])}, which is near it",
                )
            origins = [
                f"{plural(known.votes, 'vote')} on {origin}" if origin == MUSICBRAINZ else origin
                for origin in dict.fromkeys(filter(None, known.references))
            ]
            if origins and "" in known.references:
                origins.append("the built-in tables")
            return f"{known.name or artist} is {how} for {text}" + (f" (from {listed(origins)})" if origins else "")

        objects = nearness.far & heeded & (rank == 0)
        return Evidence(features, nearness.near | (rank > 0), objects, describe, doubt)

    def candidates(self, asked: Assignments) -> csr_array | None:
        """The known genres, those above them, and the library's usual tags that are near them."""
        if asked.field != self.table.genre_field or not self.genres.nnz:
            return None
        genres, similarity = self.genres[asked.credit], self.context.similarity
        # That an artist has scored a film is no reason to call an album a soundtrack, unless that is most of the work.
        mostly_occasions = genres @ similarity.occasion >= 0.4
        genres = with_data(
            genres, genres.data * (similarity.occasion[genres.indices] <= mostly_occasions[entry_rows(genres)])
        )
        statistics, known = self.context.statistics, np.unique(genres.indices)
        usual = self.context.other_owners.max(axis=0) >= 2
        is_name = np.array([key in known_genres().names for _, key in self.table.keys])
        tags = np.flatnonzero((self.table.field == asked.field) & (is_name | (usual & (self.context.column >= 0))))
        ours, theirs = similarity.meaning[0, known], similarity.meaning[0, tags]
        near = (similarity.vectors[ours] @ similarity.vectors[theirs].T).clip(NEAR)
        simple = np.diff(similarity.stands_for.indptr)[theirs] == 1
        broader = (similarity.implies[ours] @ similarity.stands_for[theirs].T).toarray() & simple
        alike = usual[tags] & (near > NEAR) & (similarity.occasion[known, None] == similarity.occasion[tags])
        fitting = np.where(broader | alike, near**4 * (self.context.by_tag(statistics.albums)[tags] + 0.5), 0)
        nearest = top_per_row(csr_array(fitting), NEAREST_TAGS) @ one_per_row(tags, len(self.table))
        return genres + genres[:, known] @ nearest
