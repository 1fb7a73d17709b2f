"""Sets someone else's library beside ours, as its experts."""

from __future__ import annotations

import numpy as np

from ..catalog import Catalog, Column
from ..errors import UserError
from ..folding import fold
from ..tags import GENRES
from ..tags.junk import junk_reason
from ..tags.splitting import split_value
from ..tags.vocabulary import encode


def with_experts_from(ours: Catalog, theirs: Catalog) -> Catalog:
    """Our tracks, then theirs, with the tags that both know. If they marked no experts, all their tracks are.

    Our junk stays too, since it is wrong in any library. Our own marks do not count.
    """
    shared = {field: set(encode(ours, field).keys) & set(encode(theirs, field).keys) for field in ours.tags}
    if not any(shared.values()):
        raise UserError(f"the other library shares no {' or '.join(ours.tags)} with this one")

    def known(field: str, values: tuple[str, ...]) -> tuple[str, ...]:
        names = (name for value in values for name in split_value(value, field == GENRES))
        return tuple(name for name in names if fold(name) in shared[field] or junk_reason(name, field == GENRES))

    tags = {field: joined(column, theirs.tags[field]) for field, column in ours.tags.items()}
    artists = {artist.key: artist for artist in (*ours.artists, *theirs.artists)}
    places = {key: place for place, key in enumerate(artists)}
    their_artists = np.array([places[artist.key] for artist in theirs.artists], np.int64)[theirs.artist]
    none = np.zeros(len(theirs), bool)
    return Catalog(
        ids=np.concatenate([ours.ids, ours.ids[-1] + 1 + np.arange(len(theirs))]),
        album_ids=np.concatenate([ours.album_ids, theirs.album_ids]),
        album=np.concatenate([ours.album, theirs.album + len(ours.album_names)]),
        album_names=[*ours.album_names, *theirs.album_names],
        album_titles=[*ours.album_titles, *theirs.album_titles],
        album_artists=[*ours.album_artists, *theirs.album_artists],
        artist=np.concatenate([ours.artist, their_artists]),
        artists=list(artists.values()),
        year=np.concatenate([ours.year, theirs.year]),
        expert=np.concatenate([np.zeros(len(ours), bool), theirs.expert | ~theirs.expert.any()]),
        kept=np.concatenate([ours.kept, none]),
        tags={f: Column(column.codes, [known(f, values) for values in column.lists]) for f, column in tags.items()},
        predicted={field: np.concatenate([mask, theirs.predicted[field]]) for field, mask in ours.predicted.items()},
        context={f: joined(column, theirs.context[f]) for f, column in ours.context.items() if f in theirs.context},
    )


def joined(first: Column, second: Column) -> Column:
    return Column(np.concatenate([first.codes, second.codes + len(first.lists)]), [*first.lists, *second.lists])
