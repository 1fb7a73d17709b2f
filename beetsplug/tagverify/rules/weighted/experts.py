"""What the expert albums cover, and which albums would make good ones."""

from __future__ import annotations

import heapq
from dataclasses import dataclass

import numpy as np

from ...ragged import Ints, Ragged, totals
from ..verdicts import Flag, Judgement
from .case import Case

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
class Candidate:
    album: int
    tags: list[str]


def coverage(case: Case) -> list[Coverage]:
    sheet, tokens = case.around.sheet, case.tokens
    tracks = totals(sheet.claims.token, sheet.claims.tracks, len(tokens))
    covered = totals(sheet.claims.token, sheet.claims.expert, len(tokens)) > 0
    found = []
    for number, field in enumerate(tokens.judged):
        own = (tokens.field == number) & (tracks > 0)
        missing = np.flatnonzero(own & ~covered)
        lacking = totals(sheet.held.rows, (own & ~covered)[sheet.held.indices], len(sheet.part)) > 0
        if own.any():
            share = 1 - sheet.size[lacking].sum() / sheet.size[sheet.unit_tags[:, number] > 0].sum()
            commonest = [
                (tokens.names[t], int(tracks[t])) for t in missing[np.argsort(-tracks[missing], kind="stable")]
            ]
            found.append(Coverage(field, int(own.sum()), int((own & covered).sum()), float(share), commonest))
    return found


def suggest(case: Case, judgement: Judgement, count: int, allowed: Ints) -> list[Candidate]:
    """Picks greedily, from these albums, those that vouch for the most tags and artists that no expert does yet.

    Each further expert for a tag is worth less, and only albums that the rest of the library supports are taken.
    """
    sheet, tokens, size = case.around.sheet, case.tokens, len(case.catalog.album_names)
    claims, album_of = sheet.claims, sheet.parts.album
    judged = np.flatnonzero(tokens.field[claims.token] < len(tokens.judged))
    token, part = claims.token[judged], claims.part[judged]
    # What an album can cover: its tags, and then its artists.
    topics = np.concatenate([token, len(tokens) + sheet.parts.artist[part]])
    first = np.unique(np.tile(album_of[part], 2) * (topics.max(initial=0) + 1) + topics, return_index=True)[1]
    albums, topics, expert = (
        np.tile(album_of[part], 2)[first],
        topics[first],
        np.tile(claims.expert[judged], 2)[first],
    )
    uses, experts = np.bincount(topics), np.bincount(topics, expert)
    worth = (uses - 1) * np.where(np.arange(len(uses)) < len(tokens), 1, ARTIST_WEIGHT) + 0.1
    held = Ragged.grouped(albums, topics, size)

    catalog = case.catalog
    tracks = np.bincount(catalog.album, minlength=size).clip(1)
    barred = totals(catalog.album, (judgement.flags >= Flag.GTA) | catalog.expert | catalog.kept, size) > 0
    supported = totals(catalog.album, judgement.flags == Flag.STA, size) / tracks
    right = totals(catalog.album, np.nan_to_num(judgement.scores), size) / tracks
    # A compilation would cover many artists, but is typical of none.
    quality = right**20 * (0.1 + supported) / np.bincount(album_of, minlength=size).clip(1)

    def loss(album: int) -> float:
        return -float(quality[album] * (worth[held[album]] / (1 + experts[held[album]]) ** 4).sum())

    gains = quality * totals(held.rows, (worth / (1 + experts) ** 4)[held.indices], size)
    queue = [(-gains[album], album) for album in allowed[~barred[allowed] & (gains[allowed] > 0)].tolist()]
    heapq.heapify(queue)
    chosen: list[Candidate] = []
    while queue and len(chosen) < count:
        # Gains only shrink, so an album that still leads after an update is the best.
        _, album = heapq.heappop(queue)
        if queue and loss(album) > queue[0][0] + 1e-9:
            heapq.heappush(queue, (loss(album), album))
            continue
        own = held[album]
        experts[own] += 1
        chosen.append(Candidate(album, [tokens.names[token] for token in own[own < len(tokens)]]))
    return chosen
