"""Makes up wrong tags, so that the model can learn what one looks like in this library."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import Enum

import numpy as np

from ..arrays import Ints, Mask, totals
from .assignments import Assignments, tags_beside, without_tag
from .context import NEAR, Context
from .sparse import entry_rows, lookup, masked, one_per_row, row_maxima, sum_rows, top_per_row

DRAWS = 12
"""Tags tried for each album, of which the first that fits is taken."""
EVEN_SHARE = 0.05
"""Most wrong tags are drawn by frequency, so that rarity does not give them away; these are drawn evenly."""
MOST_COMPARED = 60


class Kind(Enum):
    SWAP = "a wrong tag on a whole album"
    STRAY = "a wrong tag on one track"
    EXTRA = "one tag too many"
    CLASH = "a tag that denies another"


@dataclass(frozen=True)
class Planted:
    wrong: Assignments
    origin: Ints
    """By decision: the real one that it was made from. Its tag gave way, unless the kind is `EXTRA`."""


def kinds_of(context: Context, field: int) -> list[Kind]:
    """Tags that share a word may clash, as `not Happy` does with `Happy`. Genres that share one are only related."""
    return [kind for kind in Kind if kind is not Kind.CLASH or field != context.table.genre_field]


def one_per_album(held: Assignments, albums: Ints, rng: np.random.Generator) -> Ints:
    """A random decision on each of these albums, which may repeat and must have one."""
    album_of = held.album[held.leaders]
    return rng.integers(np.searchsorted(album_of, albums), np.searchsorted(album_of, albums, side="right"))


def plant(context: Context, held: Assignments, decisions: Ints, kind: Kind, rng: np.random.Generator) -> Planted:
    """Makes an error of each of these decisions that can take one."""
    table = context.table
    if kind is Kind.STRAY:
        decisions = decisions[held.decision_tracks[held.leaders[decisions]] > 1]
    tags = draw_tags(context, held, held.credit[held.leaders[decisions]], kind is Kind.CLASH, rng)
    decisions, tags = decisions[tags >= 0], tags[tags >= 0]
    if kind is Kind.STRAY:
        # One group is drawn for each, in proportion to its tracks.
        rows = held.take(held.leaders[decisions], np.arange(len(decisions)))
        groups = row_maxima(rows.tracks, rng.random(rows.tracks.nnz) ** (1 / rows.tracks.data))[1]
        track = one_per_row(groups, len(table.groups))
        beside = without_tag(tags_beside(table, track), rows.tag)
        return Planted(replace(rows, tag=tags, tracks=track, beside=beside), decisions)
    wrong = held.with_tags(decisions, tags)
    if kind is Kind.EXTRA:
        wrong = replace(wrong, beside=tags_beside(table, wrong.tracks))
    return Planted(wrong, decisions)


def draw_tags(context: Context, held: Assignments, credits: Ints, related: bool, rng: np.random.Generator) -> Ints:
    """For each credit a tag that its album lacks, and that is related to one of the album's or to none. Else -1."""
    table, similarity, albums = context.table, context.similarity, context.table.credits.album[credits]
    in_field = masked(table.credit_votes, table.field[table.credit_votes.indices] == held.field)
    on_album = sum_rows(in_field, table.credits.album, table.album_count)
    counts, commonest = np.bincount(on_album.indices, minlength=len(table)), top_per_row(on_album, MOST_COMPARED)
    tags, waiting = np.full(len(credits), -1), np.arange(len(credits) if counts.any() else 0)
    chances = (1 - EVEN_SHARE) * counts / max(counts.sum(), 1) + EVEN_SHARE * (counts > 0) / max((counts > 0).sum(), 1)
    for _ in range(DRAWS):
        if not len(waiting):
            break
        drawn, own = rng.choice(len(table), len(waiting), p=chances), commonest[albums[waiting]]
        rows = entry_rows(own)
        near: Mask = similarity.share_a_word(drawn[rows], own.indices)
        if held.is_genre:
            near |= similarity.nearness(table.credits.fold[credits[waiting]][rows], drawn[rows], own.indices) >= NEAR
        fits = ((totals(rows, near, len(waiting)) > 0) == related) & (lookup(on_album, albums[waiting], drawn) == 0)
        tags[waiting[fits]] = drawn[fits]
        waiting = waiting[~fits]
    return tags
