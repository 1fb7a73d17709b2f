"""The sources that count votes: the artist's expert albums, the artist's other albums, and the album's other tracks."""

from collections.abc import Iterator, Mapping

import numpy as np
from scipy.sparse import csr_array

from ...arrays import Floats, Ints, Mask, totals
from ...judgement import Rule
from ...tags.encoding import labelled
from ..assignments import Assignments
from ..context import FEWEST_ALBUMS, MOST_ARTIST_TAGS, ArtistCounts, Context, Voters
from ..nearness import PLAIN, SLIGHT_SHARE, Nearness
from ..sparse import entry_rows, lookup, masked, row_maxima, row_sums, sum_rows, top_per_row, with_data
from .base import AllEvidence, Evidence, Source, supported

UNANIMOUS = 3
"""So many voters must agree to count as unanimous."""


class ExpertAlbums(Source):
    """The artist's albums that the user marked as expert or mended in a review, and those kept in a review."""

    name, title = "experts", "the artist's expert albums"
    by_artist = True

    def __init__(self, context: Context, learned: Mapping[str, Floats]) -> None:
        super().__init__(context, learned)
        groups = self.table.groups
        self.counts = ArtistCounts(self.table, groups.expert) if groups.expert.any() else None
        self.kept = ArtistCounts(self.table, groups.kept) if groups.kept.any() else None

    def evidence(self, asked: Assignments, earlier: AllEvidence) -> Evidence:
        found = self.expert_evidence(self.counts, asked) if self.counts else Evidence.without_facts(asked)
        if self.kept:
            # Keep says that one album is right, and nothing against the artist's others.
            kept, usual = self.kept.agreeing(asked.credit, asked.tag)[0] > 0, found.describe
            text = "you kept it on another of this artist's albums"
            found.supports, found.objects = found.supports | kept, found.objects & ~kept
            found.describe = lambda row, against: text if kept[row] else usual(row, against)
        return found

    def expert_evidence(self, counts: ArtistCounts, asked: Assignments) -> Evidence:
        voters, (agreeing, votes) = counts.others(asked.credit, asked.field), counts.agreeing(asked.credit, asked.tag)
        found, nearness = count_votes(self.context, asked, voters, agreeing, votes, "this artist's", "expert album")
        found.contradiction = nearness.contradiction * found.objects
        if asked.is_genre:
            # One expert album outweighs any number of others, unless these tracks share one of its genres.
            shared = asked.beside.multiply(voters.shares) @ (self.table.field == asked.field) > 0
            found.outlier = found.objects & ~shared & (agreeing == 0)
        return found

    def candidates(self, asked: Assignments) -> csr_array | None:
        return self.counts and self.counts.others(asked.credit, asked.field).shares


class OtherAlbums(Source):
    name, title = "artist", "the artist's other albums"
    by_artist = True
    outlier_odds = 1.6
    """In real libraries, about three in five such outliers are wrong."""

    def evidence(self, asked: Assignments, earlier: AllEvidence) -> Evidence:
        counts = self.context.artists
        voters, (agreeing, votes) = counts.others(asked.credit, asked.field), counts.agreeing(asked.credit, asked.tag)
        found, _ = count_votes(self.context, asked, voters, agreeing, votes, "this artist's", "other album")
        # Where the experts, a reference or the sound deny a tag, albums that repeat it may be copies of one mistake.
        copied = np.max([said.contradiction for said in earlier.values()], axis=0) * found.supports
        found.features = features = {name: values * (1 - copied) for name, values in found.features.items()}
        features["repeats"] = copied * np.log1p(agreeing)
        # They say much the same as a reference does, so they weigh more where there is none.
        features["nearness_if_unknown"] = features["nearness"] * (1 - earlier["known"].features.get("compared", 0))
        found.supports &= copied < 0.5
        found.outlier &= ~supported(earlier, "experts", "known", "sound")
        return found

    def candidates(self, asked: Assignments) -> csr_array:
        return self.context.artists.others(asked.credit, asked.field).shares

    def rules(self, about: Mask | None) -> Iterator[Rule]:
        """A tag on another of the artist's albums leads to the same tag. The commonest first; `about` picks tags."""
        table, counts = self.table, self.context.artists
        holds, width = counts.artist_holds, len(table)
        voters = counts.voters[entry_rows(holds), table.field[holds.indices]]
        albums, tagged = totals(holds.indices, holds.data, width), counts.has_field.sum(axis=0)
        holding = totals(holds.indices, voters - (holds.data == 1), width).astype(int)
        agreeing = totals(holds.indices, holds.data * (holds.data > 1), width).astype(int)
        chosen = np.flatnonzero((agreeing >= FEWEST_ALBUMS) & (True if about is None else about))
        for tag in chosen[np.argsort(-agreeing[chosen], kind="stable")].tolist():
            name, both, given = labelled(table.keys[tag], table.names[tag]), int(agreeing[tag]), int(holding[tag])
            total = float(tagged[table.field[tag]])
            support, confidence, lift = both / total, both / given, both / given * total / float(albums[tag])
            yield Rule((f"{name} on the artist's other albums",), (name,), support, confidence, lift, given, both)


class OtherTracks(Source):
    name, title = "album", "the rest of the album"
    outlier_odds = 1.6

    def __init__(self, context: Context, learned: Mapping[str, Floats]) -> None:
        super().__init__(context, learned)
        table, groups = self.table, self.table.groups
        self.votes = masked(table.votes, table.field[table.votes.indices] < len(table.judged))
        self.has_field = table.has_field(self.votes).astype(np.float32)
        self.holders = sum_rows(self.votes, groups.album, table.album_count, groups.size)
        self.commonest = top_per_row(self.holders, MOST_ARTIST_TAGS)
        self.album_sizes = totals(groups.album, groups.size, table.album_count)
        self.credit_sizes = totals(groups.credit, groups.size, len(table.credits))

    def others(self, asked: Assignments, tags: Ints) -> tuple[Voters, Floats]:
        """The tracks outside each row's decision, and how many of them hold the row's tag in `tags`."""
        albums, rows = asked.album[asked.first_rows], asked.decision
        tracks = sum_rows(asked.tracks, rows, len(albums))
        own = tracks @ self.votes
        holders, voters = self.commonest[albums] - own, self.table.album_tracks[albums] - tracks @ self.has_field
        holders = masked(holders, holders.data > 0)
        totalled = voters[entry_rows(holders), self.table.field[holders.indices]]
        shares = with_data(holders, holders.data / (totalled + 0.5))
        agreeing = lookup(self.holders, albums[rows], tags) - lookup(own, rows, tags)
        return Voters(voters[rows, asked.field], shares[rows], holders[rows]), agreeing

    def evidence(self, asked: Assignments, earlier: AllEvidence) -> Evidence:
        voters, agreeing = self.others(asked, asked.tag)
        found, _ = count_votes(self.context, asked, voters, agreeing, agreeing, "this album's", "other track")
        # Other artists' tracks say less than the artist's own, and few tracks say little against many.
        same_artist = self.credit_sizes[asked.credit] / self.album_sizes[asked.album]
        weight = (0.5 + 0.5 * same_artist) * voters.total / (voters.total + asked.decision_tracks)
        found.features = {name: values * weight for name, values in found.features.items()}
        found.objects = found.objects & (voters.total > asked.decision_tracks)
        found.unanimous[same_artist < 1] = -1
        found.outlier &= (same_artist == 1) & ~supported(earlier, "experts", "known", "sound", "artist")
        return found

    def candidates(self, asked: Assignments) -> csr_array:
        return self.others(asked, np.zeros_like(asked.tag))[0].shares


def count_votes(
    context: Context, asked: Assignments, voters: Voters, agreeing: Floats, votes: Floats, whose: str, noun: str
) -> tuple[Evidence, Nearness]:
    """`agreeing` of the voters hold the row's tag, and give it these `votes`. `whose` and `noun` name a voter."""
    table, shares, total = context.table, voters.shares, voters.total
    rows, nearness = entry_rows(shares), Nearness.of(context.similarity, asked, shares)
    # The rival is the commonest tag among the voters that these tracks lack.
    different = shares.indices != asked.tag[rows]
    lacking = different & (table.field[shares.indices] == asked.field)
    lacking[lacking] = lookup(asked.beside, rows[lacking], shares.indices[lacking]) == 0
    rival_share, rival = row_maxima(shares, shares.data * lacking * ~context.similarity.occasion[shares.indices])
    rivals = lookup(voters.holders, np.arange(len(asked)), rival) * (rival >= 0)

    given, wanted = context.column[shares.indices], context.column[asked.tag][rows]
    common, lifts = (given >= 0) & (wanted >= 0), np.ones(shares.nnz, np.float32)
    lifts[common] = context.statistics.artist_lift[asked.fold[rows[common]], given[common], wanted[common]]
    weights = shares.data * different

    share, rate = votes / (total + 0.5), context.rate[asked.fold, asked.tag]
    features = {
        # The share of the voters that hold the tag, and how that compares with the whole library.
        "share": share,
        "lift": np.log((votes / rate + 0.5) / (total + 0.5)),
        "firm_lift": np.log((votes / rate + 5) / (total + 5)),
        "voters": np.log1p(total),
        "unseen": (agreeing == 0) * np.log1p(total),
        "rival": rival_share,
        # How often, in this library, an artist with the voters' other tags has this one too.
        "cooccurrence": np.log((row_sums(shares, weights * lifts) + 0.1) / (row_sums(shares, weights) + 0.1)),
        **nearness.features(total / (total + 1)),
    }
    outvoted = (total > 0) & ((share < SLIGHT_SHARE) | (share < rival_share / 3))
    if asked.is_genre:
        # Values with no place among the genres contradict each other only if the library is familiar with both.
        outvoted &= nearness.far | (context.familiar[asked.fold, rival] & (rival >= 0) & ~nearness.compared)

    def describe(row: int, against: bool) -> str:
        tag, size, count = table.names[asked.tag[row]], int(total[row]), int(agreeing[row])
        whom = f"{whose} {size:,} {noun}s" if size > 1 else f"{whose} {noun}"
        if against and 2 * rivals[row] >= size:
            return some_of(int(rivals[row]), size, whom, table.names[rival[row]])
        if against:
            return "only " * (count > 0) + some_of(count, size, whom, tag)
        if count:
            return f"{whom} is {tag} too" if size == 1 else f"it is also on {count:,} of {whom}"
        return f"it is near {table.names[nearness.nearest[row]]}, which is on {'some of ' * (size > 1)}{whom}"

    found = Evidence(features, ((agreeing > 0) | nearness.near) & ~outvoted, outvoted, describe)
    found.unanimous = np.where((rivals >= np.maximum(total, UNANIMOUS)) & (agreeing == 0), rival, -1)
    is_only_tag = asked.beside @ (table.field == asked.field) == 0
    found.outlier = (found.unanimous >= 0) & is_only_tag & (~nearness.compared | (nearness.contradiction >= PLAIN))
    return found, nearness


def some_of(count: int, total: int, whom: str, tag: str) -> str:
    if total == 1:
        return f"{whom} is {'' if count else 'not '}{tag}"
    return f"{f'{count:,}' if count else 'none'} of {whom} {'are' if count > 1 else 'is'} {tag}"
