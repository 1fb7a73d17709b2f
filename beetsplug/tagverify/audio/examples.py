"""The tracks and tags that a model of the sound learns from."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..classifiers.kernel import artist_votes, sample
from ..classifiers.limits import MOST_TAGS
from ..ragged import Floats, Ints, Mask

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MOST_EXAMPLES = 20_000
# A tag needs this many examples, and as many that lack it. With fewer, it cannot be tried on new artists.
LEAST_TRACKS = 5
LEAST_ARTISTS = 3
UNMARKED_VOTE = 0.7


@dataclass(frozen=True)
class Examples:
    rows: Ints
    """Which of the tracks on offer these are."""
    tags: Ints
    """Which of the tags on offer can be learned."""
    labels: Mask
    """`rows` by `tags`."""
    votes: Floats


def choose_examples(labels: csr_array, artists: Ints, expert: Mask, most: int = MOST_EXAMPLES) -> Examples:
    """A sample of the tagged tracks that favours experts and spreads over artists, and its commonest tags."""
    tagged = np.flatnonzero(np.diff(labels.indptr))
    trust = np.where(expert | ~expert[tagged].any(), 1, UNMARKED_VOTE)
    rows = tagged[sample(artist_votes(artists[tagged]) * trust[tagged], most)]
    held = labels[rows]
    tags = learnable_tags(held, artists[rows])
    return Examples(rows, tags, held[:, tags].toarray() > 0, artist_votes(artists[rows]) * trust[rows])


def learnable_tags(labels: csr_array, artists: Ints) -> Ints:
    """Ascending. Every row must hold a tag."""
    _, artists, sizes = np.unique(artists, return_inverse=True, return_counts=True)
    width = labels.shape[1]
    owners = np.repeat(artists, np.diff(labels.indptr))
    pairs, uses = np.unique(owners * width + labels.indices, return_counts=True)
    pair_artists, pair_tags = np.divmod(pairs, max(width, 1))
    tracks = np.bincount(labels.indices, minlength=width)
    holders = np.bincount(pair_tags, minlength=width)
    lackers = len(sizes) - np.bincount(pair_tags[uses == sizes[pair_artists]], minlength=width)
    enough = np.minimum(tracks, len(artists) - tracks) >= LEAST_TRACKS
    tags = np.flatnonzero(enough & (np.minimum(holders, lackers) >= LEAST_ARTISTS))
    return np.sort(tags[np.argsort(-holders[tags], kind="stable")[:MOST_TAGS]])
