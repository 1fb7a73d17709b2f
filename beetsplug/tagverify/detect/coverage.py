"""What the expert albums cover, and which albums would make good ones."""

import heapq
from dataclasses import dataclass

import numpy as np
from scipy.sparse import hstack

from ..arrays import Ints, totals
from ..judgement import Flag, Judgement
from .sparse import one_per_row, sum_rows, with_data
from .table import TagTable

ARTIST_WEIGHT = 0.5


@dataclass(frozen=True)
class Coverage:
    field: str
    tags: int
    covered_tags: int
    covered_share: float
    """Of the tagged tracks: those whose every tag is on an expert track."""
    missing: list[tuple[str, int]]
    """The tags that no expert has, with their tracks, the commonest first."""


@dataclass(frozen=True)
class SuggestedExpert:
    album: int
    tags: list[str]


def coverage(table: TagTable) -> list[Coverage]:
    groups, found = table.groups, []
    tracks, covered = groups.size @ table.votes, groups.expert @ table.votes > 0
    for number, field in enumerate(table.judged):
        if (own := (table.field == number) & (tracks > 0)).any():
            missing = np.flatnonzero(own & ~covered)
            share = 1 - groups.size[table.votes @ (own & ~covered) > 0].sum() / groups.size[table.votes @ own > 0].sum()
            commonest = [(table.names[t], int(tracks[t])) for t in missing[np.argsort(-tracks[missing], kind="stable")]]
            found.append(Coverage(field, int(own.sum()), int((own & covered).sum()), float(share), commonest))
    return found


def suggest_experts(table: TagTable, judgement: Judgement, count: int, allowed: Ints) -> list[SuggestedExpert]:
    """Picks greedily, from these albums, those that vouch for the most tags and artists that no expert does yet.

    Each further expert for a tag is worth less, and only albums that the rest of the library supports are taken.
    """
    catalog, groups, credits, size = table.catalog, table.groups, table.credits, table.album_count
    tags = with_data(table.votes, table.field[table.votes.indices] < len(table.judged))
    artists = one_per_row(credits.artist[groups.credit], len(catalog.artists), np.diff(tags.indptr) > 0)
    # Albums by what they can cover: tags, and then artists.
    held, vouched = (
        sum_rows(hstack([tags, artists], format="csr"), groups.album, size, weights) > 0
        for weights in (None, groups.expert)
    )
    uses, experts = held.sum(axis=0), vouched.sum(axis=0)
    worth = (uses - 1) * np.where(np.arange(len(uses)) < len(table), 1, ARTIST_WEIGHT) + 0.1

    tracks = np.bincount(catalog.album, minlength=size).clip(1)
    excluded = totals(catalog.album, (judgement.flags >= Flag.GTA) | catalog.expert | catalog.kept, size) > 0
    supported = totals(catalog.album, judgement.flags == Flag.STA, size) / tracks
    right = totals(catalog.album, np.nan_to_num(judgement.scores), size) / tracks
    # A compilation would cover many artists, but is typical of none.
    quality = right**20 * (0.1 + supported) / np.bincount(credits.album, minlength=size).clip(1)

    gains = quality * (held @ (worth / (1 + experts) ** 4))
    queue = [(-gains[album], album) for album in allowed[~excluded[allowed] & (gains[allowed] > 0)].tolist()]
    heapq.heapify(queue)
    chosen: list[SuggestedExpert] = []
    while queue and len(chosen) < count:
        # Gains only shrink, so an album that still leads after an update is the best.
        _, album = heapq.heappop(queue)
        own = held.indices[held.indptr[album] : held.indptr[album + 1]]
        loss = -float(quality[album] * (worth[own] / (1 + experts[own]) ** 4).sum())
        if queue and loss > queue[0][0] + 1e-9:
            heapq.heappush(queue, (loss, album))
            continue
        experts[own] += 1
        chosen.append(SuggestedExpert(album, [table.names[tag] for tag in own[own < len(table)]]))
    return chosen
