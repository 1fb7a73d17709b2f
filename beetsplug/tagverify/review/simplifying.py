"""`tagfix --simplify`: chooses a few broader genres that keep the most of what the library's many genres say."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache
from itertools import takewhile
from math import log
from typing import NamedTuple

import numpy as np

from ..arrays import Ragged
from ..detect.nearness import NEAR
from ..knowledge.genres import known_genres
from ..library.references import known_artists
from ..tags import GENRES
from ..tags.junk import junk_reason
from ..tags.spellings import Group
from ..tags.tidying import meaning
from ..tags.values import Values, distinct
from .finder import Finder
from .questions import Finding, Step, grouped

MERGES, BY_ARTIST = "Broader genres", "Tags that name no style, and the artist's genre in their place"
NOT_MUSIC = frozenset({"Spoken Word", "Comedy", "Sound Effects", "Field Recording"})
"""What has one of these roots never takes its artist's style."""
AGREEMENT = 0.6
"""This share of an artist's genres must be of one kind."""


class Simplified(NamedTuple):
    findings: list[Finding]
    genres: Counter[str]
    """The tracks of each genre that would be left."""
    others: Counter[str]
    """Those of each value that stays because it is no known genre."""


def simplified(finder: Finder, most: int) -> Simplified:
    """Call `finder.verified` first, so that a doubted genre does not count as its artist's."""
    style_of = artist_styles(finder)
    plan = planned(finder, style_of, most)
    # Unknown values may be genres too, so room is made for them if there is any.
    room = most - sum(not junk_reason(value, genre=True) for value in plan.others)
    tighter = planned(finder, style_of, room) if len(plan.genres) > room else plan
    return tighter if len(tighter.genres) <= room else plan


def planned(finder: Finder, style_of: Callable[[int], str], most: int) -> Simplified:
    catalog, tidying, genres = finder.catalog, finder.tidying(GENRES), known_genres()
    spellings = tidying.spellings
    holders = {value: spellings.rows([(value,)]) for value in sorted(spellings.values)}
    meanings = {name: meaning(name) for value in holders for name in spellings.names(value)}
    tracks, needed = Counter[str](), set[str]()
    for value, rows in holders.items():
        for genre in (genre for name in spellings.names(value) for genre in meanings[name]):
            tracks[genre] += len(rows)
            is_style = not genres.by_name[genre].occasion or genres.lineage(genre)[-1] in NOT_MUSIC
            if is_style or not all(map(style_of, np.unique(catalog.artist[rows]).tolist())):
                needed.add(genre)
    is_few = sum(any(map(meanings.get, spellings.names(value))) for value in holders) <= most
    broader = {} if is_few else broader_genres(tracks, most, needed, tidying.rules.allows)

    targets = set(broader.values()) - {""}

    def chosen(found: Iterable[str]) -> Values:
        above = (broader.get(g) or next((a for a in genres.lineage(g) if a in targets), "") for g in found)
        return distinct(tidying.name_of(genre) for genre in above if genre)

    merges, replaced, left, others = list[Group](), list[Finding](), Counter[str](), Counter[str]()
    for value, rows in holders.items():
        names = spellings.names(value)
        if new := distinct(tag for name in names for tag in chosen(meanings[name])):
            left.update(dict.fromkeys(new, len(rows)))
            if new != (value,):
                merges.append(Group(GENRES, MERGES, {(value,): new}, sure=True))
            continue
        for own in grouped(rows.tolist(), lambda row: (catalog.album[row], catalog.artist[row])):
            style = style_of(int(catalog.artist[own[0]]))
            if len(names) == 1 and style and not junk_reason(names[0], genre=True) and (new := chosen([style])):
                left[new[0]] += len(own)
                place = finder.albums.placed(np.array(own))
                replaced.append(Finding(Step.DOUBTS, BY_ARTIST, GENRES, old=names, new=new, sure=True, **place))
            else:
                (left if any(meanings[name] for name in names) else others)[value] += len(own)
    return Simplified([*finder.renames(merges), *replaced], left, others)


def artist_styles(finder: Finder) -> Callable[[int], str]:
    """Gives an artist's main style, by the library or else by the references. Nothing if they do not agree."""
    catalog, genres, artists = finder.catalog, known_genres(), known_artists(finder.lib, finder.settings)
    column, rows = catalog.tags[GENRES], np.flatnonzero(~finder.doubted)
    held = Ragged.grouped(catalog.artist[rows], column.codes[rows], len(catalog.artists))
    meaning_of = cache(meaning)

    @cache
    def style_of(artist: int) -> str:
        about = catalog.artists[artist]
        known = artists.find(about.name, about.musicbrainz_id) if about.name and not about.has_namesake else None
        own = [value for code in held[artist].tolist() for value in column.lists[code]]
        for values in (own, known.genres if known else []):
            styles = [genre for value in values for genre in meaning_of(value) if not genres.by_name[genre].occasion]
            counts = Counter(above for genre in styles for above in genres.lineage(genre))
            if agreed := [genre for genre, count in counts.items() if count >= AGREEMENT * len(styles)]:
                return max(agreed, key=lambda genre: len(genres.lineage(genre)))
        return ""

    return style_of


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
