"""Chooses a few genres that keep the most of what a library's many genres say."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping
from itertools import takewhile
from math import log

from ..folding import fold
from ..knowledge.genres import known_genres
from .junk import junk_reason
from .respelling import Values, distinct
from .splitting import compound_parts

NEAR = 0.55
"""Two roots of the tree may be merged from this nearness on, as Alternative and Rock are. Reggae is near to none."""


def meaning(name: str) -> Values:
    """The known genres in a tag, in the order in which it names them. Junk has none."""
    genres = known_genres()
    parts = () if fold(genres.named(name)) not in ("", fold(name)) else compound_parts(name)
    found = (genre for part in parts or (name,) for genre in reversed(genres.resolve(part)))
    return () if junk_reason(name, genre=True) else distinct(found)


def broader_genres(
    tracks: Mapping[str, int], most: int, needed: Collection[str], allows: Callable[[str], bool]
) -> dict[str, str]:
    """Each known genre of `tracks` to one of at most `most`, or to nothing if its tracks need another.

    The roots of the `needed` genres are chosen first. If those are too many even after the near ones are merged,
    `most` is exceeded. Then the branch that adds the most information is chosen, again and again: its tracks, times
    the log of how much smaller it is than the branch that they are in. `allows` tells which genres may be chosen.
    """
    genres = known_genres()
    lineages = {genre: list(filter(allows, genres.lineage(genre))) or [genre] for genre in tracks}
    sizes: Counter[str] = Counter()
    for genre, lineage in lineages.items():
        sizes.update(dict.fromkeys(lineage, tracks[genre]))
    roots = _merged_roots(sorted({lineages[genre][-1] for genre in needed}, key=lambda r: (sizes[r], r)), most)

    total = sum(tracks.values())
    branch = {genre: roots.get(lineage[-1], "") for genre, lineage in lineages.items()}
    while len(set(branch.values()) - {""}) < most:
        gains: dict[str, float] = defaultdict(float)
        for genre, lineage in lineages.items():
            now = sizes[branch[genre]] if branch[genre] in lineage else total + 1
            for narrower in takewhile(branch[genre].__ne__, lineage):
                gains[narrower] += tracks[genre] * log(now / sizes[narrower])
        best = max(sorted(gains), key=gains.__getitem__, default="")
        if not gains.get(best):
            break
        branch |= {g: best for g, lineage in lineages.items() if best in takewhile(branch[g].__ne__, lineage)}

    # A branch takes the narrowest name that is true of all its genres.
    members: dict[str, list[list[str]]] = defaultdict(list)
    for genre, chosen in branch.items():
        members[chosen].append(lineages[genre])
    names = {
        chosen: next((name for name in own[0] if all(name in lineage for lineage in own)), chosen)
        for chosen, own in members.items()
    }
    return {genre: chosen and names[chosen] for genre, chosen in branch.items()}


def _merged_roots(roots: list[str], most: int) -> dict[str, str]:
    """Each root to itself, or to a larger one near it while there are too many. `roots` ascend in size."""
    genres = known_genres()
    vectors = genres.vectors([[root] for root in roots])
    merged, count = {root: root for root in roots}, len(roots)
    for place, root in enumerate(roots[:-1]):
        nearness = vectors[place + 1 :] @ vectors[place]
        nearest = roots[place + 1 + int(nearness.argmax())]
        is_style = not genres.by_name[root].occasion and not genres.by_name[nearest].occasion
        if count > most and nearness.max() >= NEAR and is_style and list(merged.values()).count(root) == 1:
            merged[root] = nearest
            count -= 1
    return merged
