"""A field's tags with their counts, each below the broader genre that it is a kind of."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import takewhile

import numpy as np

from ..arrays import Mask
from ..catalog import Catalog
from ..knowledge.genres import known_genres
from ..text import fold
from .junk import junk_reason
from .tidying import Tidying
from .values import Values, compound_parts, distinct


@dataclass
class Node:
    name: str
    tracks: int = 0
    """Those that hold just this value. 0 for a genre that only has others below it."""
    albums: int = 0
    total: int = 0
    """The tracks that hold this value or one below it."""
    same_as: Values = ()
    """What `tagfix` offers in its place."""
    fault: str = ""
    """What it is instead of a tag, or what it looks like a typo for."""
    children: list[Node] = field(default_factory=list)
    """The largest first."""

    def walk(self, above: Values = ()) -> Iterator[tuple[Node, Values]]:
        """Each node below this one, with the names above it."""
        for child in self.children:
            yield child, above
            yield from child.walk((*above, child.name))


def tree_of(
    catalog: Catalog, scope: Mask, tidying: Tidying, offers: Mapping[str, Values], faults: Mapping[str, str]
) -> Node:
    """The root has no name, and its `tracks` are those with no tag. `offers` and `faults` go by stored value."""
    spellings = tidying.spellings
    holders = {value: spellings.rows([(value,)]) for value in spellings.values if value.strip()}
    paths = {value: () if value in faults else _path(tidying, value, offers.get(value, ())) for value in holders}
    # A genre that the library lacks is shown only where it gathers several branches.
    below: dict[str, set[str]] = defaultdict(set)
    for value, path in paths.items():
        for above, name in zip(path, (*path[1:], value), strict=False):
            below[above].add(name)
    root, nodes, rows = Node(""), dict[str, Node](), defaultdict(list)
    for value in sorted(holders, key=lambda value: (len(paths[value]), value)):
        parent = root
        for name in (*(n for n in paths[value] if n in holders or len(below[n]) > 1), value):
            if name not in nodes:
                nodes[name] = Node(name, same_as=offers.get(name, ()), fault=faults.get(name, ""))
                parent.children.append(nodes[name])
            parent = nodes[name]
            rows[name].append(holders[value])
        parent.tracks, parent.albums = len(holders[value]), len(np.unique(catalog.album[holders[value]]))
    for name, node in nodes.items():
        node.total = len(np.unique(np.concatenate(rows[name])))
    for node in (root, *nodes.values()):
        node.children.sort(key=lambda child: (bool(child.fault), -child.total, child.name))
    root.tracks, root.total = int((scope & ~catalog.tags[tidying.field].filled).sum()), int(scope.sum())
    return root


def _path(tidying: Tidying, value: str, offer: Values) -> Values:
    """The library's names for the genres above a value, from the root down. A duplicate stands below its offer."""
    genres = known_genres()
    first = (offer or tidying.spellings.names(value) or ("",))[0]
    names = []
    for genre in reversed(genres.lineage((*meaning(first), "")[0]) if tidying.spellings.genre else []):
        best, *others = tidying.synonyms.get(genre, [genre])
        names.append(best if others or fold(best) == fold(genre) else genre)
    names += offer if len(offer) == 1 and offer[0] not in names else ()
    return tuple(dict.fromkeys(takewhile(value.__ne__, names)))


def meaning(name: str) -> Values:
    """The known genres in a tag, in the order in which it names them. Junk has none."""
    genres = known_genres()
    parts = () if fold(genres.named(name)) not in ("", fold(name)) else compound_parts(name)
    found = (genre for part in parts or (name,) for genre in reversed(genres.resolve(part)))
    return () if junk_reason(name, genre=True) else distinct(found)
