"""What a genre's name alone says about its relatives."""

from __future__ import annotations

from collections import Counter
from functools import cache, lru_cache

from .folding import fold, words
from .splitting import compound_parts
from .tree import ancestors, known_genres

FILLERS = frozenset({"n", "the", "of", "de", "music", "general", "s"})
SHORTEST_HEAD = 3
# Rock and Electronic head so many genres that descent from them says little.
BROAD_FAMILY = 100
OCCASIONS = frozenset({"soundtrack", "soundtracks", "ost", "score", "instrumental", "acoustic", "christmas", "holiday"})
"""Genres in which an artist of any style may make an album."""
EVERYDAY_NAMES = {
    "heavymetal": "metal",
    "punkrock": "punk",
    "alternativerock": "alternative indie",
    "hiphop": "rap",
    "worldmusic": "world",
    "soundtrack": "soundtracks ost score film filmmusic",
    "game": "games gamemusic vgm",
}


@cache
def heads() -> frozenset[str]:
    """Words that end the names of several genres, such as rock, pop and jazz."""
    endings = Counter(words(name)[-1] for name in known_genres().values() if len(words(name)) > 1)
    return frozenset(word for word, count in endings.items() if count >= 4 and len(word) >= SHORTEST_HEAD) - FILLERS


@lru_cache(maxsize=1 << 15)
def stems(name: str) -> frozenset[str]:
    """Genres that share a stem are close kin: Death Metal and Metal, Hip-Hop/Rap and Rap, `poprock` and Rock."""
    found = {fold(name), *map(fold, compound_parts(name)), *words(name)}
    for word in words(name):
        for cut in range(1, len(word)):
            found.update(piece for piece in (word[:cut], word[cut:]) if piece in heads())
    return frozenset(stem.removesuffix("s") for stem in found - FILLERS if len(stem) > 1 or not stem.isascii())


@cache
def tree() -> dict[str, frozenset[str]]:
    """lastgenre's tree, in which Soundtrack has no children."""
    return ancestors() | {node: frozenset({"soundtrack"}) for node in ("game", "anime", "musical", "trailer")}


@cache
def tree_nodes() -> dict[str, str]:
    """Folded names to nodes of the tree, with the everyday names that it lacks."""
    everyday = {name: node for node, names in EVERYDAY_NAMES.items() for name in names.split()}
    return everyday | {key: key for key in tree()}


@lru_cache(maxsize=1 << 15)
def nodes(name: str) -> frozenset[str]:
    """Where a genre stands in the tree. One that is not there stands where its last words do."""
    found = set()
    for part in (name, *compound_parts(name)):
        said = words(part)
        tails = ("".join(said[start:]) for start in range(len(said)))
        found.add(next((tree_nodes()[tail] for tail in tails if tail in tree_nodes()), ""))
    return frozenset(found - {""})


@lru_cache(maxsize=1 << 15)
def lineage(name: str) -> frozenset[str]:
    """A genre's nodes and all above them."""
    return nodes(name).union(*(tree()[node] for node in nodes(name)))


@cache
def broad_nodes() -> frozenset[str]:
    sizes = Counter(node for above in ancestors().values() for node in above)
    return frozenset(node for node, size in sizes.items() if size > BROAD_FAMILY)
