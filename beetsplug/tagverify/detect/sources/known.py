"""The sources that go by what artists are known for: the shipped tables, the user's references and MusicBrainz."""

from collections.abc import Mapping

import numpy as np
from scipy.sparse import csr_array

from ...arrays import Floats, find, totals
from ...knowledge.artists import MUSICBRAINZ, KnownArtist
from ...knowledge.genres import known_genres
from ...text import listed, plural
from ..assignments import Assignments, held_tags
from ..context import Context
from ..nearness import NEAR, Nearness
from ..sparse import entry_rows, lookup, masked, one_per_row, scale_rows, top_per_row
from .base import AllEvidence, Evidence, Source, supported
from .own_tracks import AlbumTitle

NEAREST_TAGS = 8
"""So many of the library's tags are candidates for each known genre."""
USUAL_MISFITS, PRIOR_ARTISTS = 0.05, 4.0
"""A tag starts as if so many artists had it, and this share of them did not fit."""
FEWEST_MISFITS, FEWEST_FITS = 2, 3
ID3_DEFAULT = "blues"
"""Genre 0 of ID3v1, which rippers write when they know none."""


class KnownGenres(Source):
    name, title = "known", "what the artist is known for"
    genres_only = by_artist = True

    def __init__(self, context: Context, learned: Mapping[str, Floats]) -> None:
        super().__init__(context, learned)
        table = self.table
        self.genres = table.known_genres
        if self.genres.nnz and (table.groups.expert | table.groups.kept).any():
            self.genres = scale_rows(self.genres, ~self.namesakes()[table.credits.artist])
        self.references = np.array([len(known.references) if known else 0 for known in table.known])
        self.certainty = np.array([certainty(known) for known in table.known])

    def namesakes(self) -> Floats:
        """By artist: most of the genres that the user vouches for are far from the known ones."""
        table = self.table
        held = held_tags(table, table.genre_field)
        vouched = held.take(np.flatnonzero(held.tracks @ (table.groups.expert | table.groups.kept)))
        nearness = Nearness.of(self.context.similarity, vouched, self.genres[vouched.credit])
        return totals(vouched.artist, np.where(nearness.near, -1, nearness.far), len(table.catalog.artists)) > 0

    def evidence(self, asked: Assignments, earlier: AllEvidence) -> Evidence | None:
        if not self.genres.nnz:
            return None
        table, genres = self.table, self.genres[asked.credit]
        nearness = Nearness.of(self.context.similarity, asked, genres)
        is_listed = lookup(genres, np.arange(len(asked)), asked.tag) > 0
        # An expert album with this genre outranks the references.
        counts = ~earlier["experts"].supports | nearness.near
        contradiction = nearness.contradiction * counts * ~is_listed
        features = {
            "compared": 1.0 * (nearness.compared & counts),
            **nearness.features(counts * np.where(nearness.far, self.certainty[asked.credit], 1)),
            "listed": is_listed,
            # Several references that deny a tag weigh more than one.
            "tables": contradiction * np.log(self.references[asked.credit].clip(1)),
        }

        def name(tag: int) -> str:
            return known_genres().names.get(table.keys[tag][1], table.names[tag])

        def describe(row: int, against: bool) -> str:
            known, nearest, own = table.known[asked.credit[row]], nearness.nearest[row], genres[[row]]
            assert known
            if against:
                ranked = own.indices[np.argsort(-own.data, kind="stable")]
                others = [name(tag) for tag in ranked if tag != nearest or nearness.greatest[row] < NEAR]
                text = f"{'mainly ' * (len(others) < len(ranked))}for {listed(others[:3])}"
            else:
                text = f"for {name(asked.tag[row])}" if is_listed[row] else f"for {name(nearest)}, which is near it"
            return f"{known.name or table.catalog.artists[asked.artist[row]].name} is known {text}{origins(known)}"

        found = Evidence(features, nearness.near | is_listed, nearness.far & counts & ~is_listed, describe)
        found.contradiction = contradiction
        return found

    def candidates(self, asked: Assignments) -> csr_array | None:
        """The known genres, those above them, and the library's usual tags that are near them."""
        if not self.genres.nnz:
            return None
        context, similarity, genres = self.context, self.context.similarity, self.genres[asked.credit]
        # That an artist has scored a film is no reason to call an album a soundtrack, unless that is most of the work.
        mostly_occasions = genres @ similarity.occasion >= 0.4
        genres = masked(genres, ~similarity.occasion[genres.indices] | mostly_occasions[entry_rows(genres)])
        known, usual = np.unique(genres.indices), context.other_artists.max(axis=0) >= 2
        is_name = np.array([key in known_genres().names for _, key in self.table.keys])
        tags = np.flatnonzero((self.table.field == asked.field) & (is_name | (usual & (context.column >= 0))))
        ours, theirs = similarity.meaning[0, known], similarity.meaning[0, tags]
        near = (similarity.vectors[ours] @ similarity.vectors[theirs].T).clip(NEAR)
        is_one_genre = np.diff(similarity.stands_for.indptr)[theirs] == 1
        broader = (similarity.implies[ours] @ similarity.stands_for[theirs].T).toarray() & is_one_genre
        alike = usual[tags] & (near > NEAR) & (similarity.occasion[known, None] == similarity.occasion[tags])
        fitting = np.where(broader | alike, near**4 * (context.by_tag(context.statistics.albums)[tags] + 0.5), 0)
        nearest = top_per_row(csr_array(fitting), NEAREST_TAGS) @ one_per_row(tags, len(self.table))
        return genres + genres[:, known] @ nearest


def certainty(known: KnownArtist | None) -> float:
    """Where only MusicBrainz knows an artist, few votes count less against a tag, as few other albums do."""
    return known.votes / (known.votes + 1) if known and set(known.references) == {MUSICBRAINZ} else 1.0


def origins(known: KnownArtist) -> str:
    """Empty if only the built-in tables know the artist."""
    own = dict.fromkeys(filter(None, known.references))
    names = [f"{plural(known.votes, 'vote')} on {name}" if name == MUSICBRAINZ else name for name in own]
    if names and "" in known.references:
        names.append("the built-in tables")
    return f" (from {listed(names)})" if names else ""


class TagReliability(Source):
    """How well the tag fits the other known artists who have it in this library. Errors cluster by tag."""

    name = "reliability"
    genres_only = True

    @classmethod
    def learn(cls, context: Context) -> dict[str, Floats]:
        """For each pair of an artist and a genre that the references can judge, whether they contradict it."""
        table, size = context.table, len(context.statistics.keys)
        held = held_tags(table, table.genre_field)
        known = len(held) > 0 and KnownGenres(context, {}).evidence(held, {"experts": Evidence.without_facts(held)})
        if not known:
            return {"pairs": np.zeros(0, np.int64), "misfit": np.zeros(0, bool)}
        has_vote = held.tracks @ table.has_field(table.votes)[:, held.field] > 0
        explained = AlbumTitle(context, {}).evidence(held, {"known": known}).supports
        rows = np.flatnonzero((known.features["compared"] > 0) & has_vote & ~explained)
        keys = table.credits.artist_hash[held.credit[rows]] * size + context.place[held.tag[rows]]
        pairs, pair = np.unique(keys, return_inverse=True)
        return {"pairs": pairs, "misfit": totals(pair, known.contradiction[rows] - 0.5, len(pairs)) > 0}

    def evidence(self, asked: Assignments, earlier: AllEvidence) -> Evidence:
        context, pairs, misfit = self.context, self.learned["pairs"], self.learned["misfit"]
        size, place = max(len(context.statistics.keys), 1), context.place[asked.tag]
        own, counted = find(pairs, self.table.credits.artist_hash[asked.credit] * size + place)
        counted &= place >= 0
        artists = context.by_tag(np.bincount(pairs % size, minlength=size))[asked.tag] - counted
        misfits = context.by_tag(totals(pairs % size, misfit, size))[asked.tag] - counted * np.pad(misfit, (0, 1))[own]
        share = (misfits + PRIOR_ARTISTS * USUAL_MISFITS) / (artists + PRIOR_ARTISTS)
        # Other artists' misfits say nothing of an artist who is known for the tag.
        unconfirmed = ~supported(earlier, "experts", "known")
        is_default = np.array([key == ID3_DEFAULT for _, key in self.table.keys])[asked.tag]
        features = {
            "misfits": np.log(share / USUAL_MISFITS) * unconfirmed,
            "id3_default": is_default * unconfirmed * (misfits + 1) / (artists + 1) * (misfits > 0),
        }

        def describe(row: int, against: bool) -> str:
            tag, total, count = self.table.names[asked.tag[row]], int(artists[row]), int(misfits[row])
            if against:
                return f"{count:,} of the {total:,} other known artists tagged {tag} here do not play it"
            return f"it fits {total - count:,} of the {total:,} other known artists who have it here"

        objects = (misfits >= FEWEST_MISFITS) & (share > 3 * USUAL_MISFITS) & unconfirmed
        return Evidence(features, (artists - misfits >= FEWEST_FITS) & (share < USUAL_MISFITS), objects, describe)
