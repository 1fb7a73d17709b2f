"""Offers one name for each tag, and arranges the tags as a tree below their broader genres."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import takewhile

import numpy as np

from ..arrays import Mask
from ..catalog import Catalog, Column
from ..errors import UserError
from ..knowledge.genres import known_genres
from ..text import fold
from .junk import junk_reason
from .spellings import ONE_TAG, REPEATS, SPELLING_KINDS, Group, Spellings, label, standard_spelling
from .values import Merges, Values, compound_parts, distinct

MERGED, SYNONYM, ALIAS, UNLISTED = "merged before", "synonym", "lastgenre's alias", "not on lastgenre's whitelist"
KINDS = (MERGED, *SPELLING_KINDS, ALIAS, ONE_TAG, SYNONYM, UNLISTED)
"""If changes are applied in this order, none calls for one of an earlier kind."""


@dataclass(frozen=True)
class GenreRules:
    """lastgenre's settings, in lower case."""

    whitelist: frozenset[str] = frozenset()
    """Empty if any genre is allowed."""
    aliases: Sequence[tuple[re.Pattern[str], str]] = ()
    """Patterns, each with the template of the name that a match stands for."""

    def alias(self, name: str) -> str:
        """What the first matching pattern makes of a name; nothing if none matches."""
        for pattern, template in self.aliases:
            if match := pattern.fullmatch(name.lower()):
                try:
                    return match.expand(template)
                except (re.error, IndexError) as error:
                    raise UserError(f"cannot use lastgenre's alias {template}: {error}") from None
        return ""

    def prefers(self, name: str) -> bool:
        return name.lower() in self.whitelist or name.lower() == self.alias(name)

    @cached_property
    def listed(self) -> dict[str, str]:
        """By known genre, its name on the whitelist."""
        genres = known_genres()
        own_last = sorted(self.whitelist, key=lambda name: (fold(genres.named(name)) == fold(name), name))
        return {genres.named(name): name for name in own_last if genres.named(name)}

    def allows(self, genre: str) -> bool:
        return not self.whitelist or genre in self.listed


class Tidying:
    """One field's values. The whole library decides the right names; `scope` limits what is mended."""

    def __init__(
        self, field: str, column: Column, expert: Mask, scope: Mask, merges: Merges, rules: GenreRules
    ) -> None:
        self.field, self.merges, self.rules = field, merges, rules
        self.spellings = Spellings(field, column, expert, scope, lambda n: n in merges.spellings or rules.prefers(n))

    def groups(self, declined: Collection[str] = ()) -> list[Group]:
        """By kind, the largest first. Leaves out the renames whose labels are `declined`."""
        earlier, found = list(self._merged_before()), []
        other_names = list(self._other_names())
        settled, renamed = ({old for group in own for old in group.renames} for own in (earlier, other_names))
        for group in [*earlier, *self.spellings.groups(), *other_names]:
            renames = group.renames
            if group.kind not in (MERGED, REPEATS):
                # An earlier merge outranks any other offer, and another name outranks a guess at the spelling.
                barred = settled | renamed if group.kind == ONE_TAG else settled
                renames = {old: self.merges.merged(new) for old, new in renames.items() if old not in barred}
            if renames := {old: new for old, new in renames.items() if old != new and label(old, new) not in declined}:
                found.append(replace(group, renames=renames))
        return sorted(found, key=lambda group: (KINDS.index(group.kind), -len(self.spellings.rows(group.renames))))

    def preferred(self, tags: Values) -> Values:
        """Tags to propose, as this library names them. One that the whitelist has no name for is left out."""
        names = map(self.spellings.usual, self.merges.merged(tags))
        return distinct(self._listed(self._aliased(name)) for name in names)

    def name_of(self, genre: str) -> str:
        """What this library calls a known genre."""
        name = self.synonyms.get(genre, [genre])[0]
        return self._listed(name) or name

    @cached_property
    def synonyms(self) -> dict[str, list[str]]:
        """By known genre, the library's names for it, the best first.

        Its English name is added if the library, being mainly in English, has only translations or `General ...`.
        """
        genres, spellings = known_genres(), self.spellings
        by_genre: dict[str, list[list[str]]] = defaultdict(list)
        for variants in spellings.variants.values() if spellings.genre else ():
            if genre := genres.named(variants[0]):
                by_genre[genre].append(variants)
        names = [name for own in by_genre.values() for variants in own for name in variants]
        translated = sum(spellings.uses[name] for name in names if fold(name) in genres.translated)
        in_english = 2 * translated < sum(spellings.uses[name] for name in names)

        def is_foreign(name: str) -> bool:
            return fold(name).startswith("general") or (in_english and fold(name) in genres.translated)

        def is_chosen(name: str) -> bool:
            return fold(name) in self.merges.names or self.rules.prefers(name)

        def rank(variants: list[str]) -> tuple[object, ...]:
            by_experts, *_, by_all, name = spellings.rank(variants)
            is_own = fold(genres.named(name)) == fold(name)
            return not is_chosen(name), is_foreign(name), by_experts, in_english and not is_own, by_all, name

        ranked = {genre: [variants[0] for variants in sorted(own, key=rank)] for genre, own in by_genre.items()}
        for genre, own in ranked.items():
            if is_foreign(own[0]) and not is_chosen(own[0]):
                own.insert(0, genre)
        return ranked

    def _merged_before(self) -> Iterator[Group]:
        found: dict[tuple[Values, bool], dict[Values, Values]] = defaultdict(dict)
        cut = [old for old in self.merges.renames if len(old) > 1 and len(self.spellings.rows([old]))]
        for old in [*((value,) for value in self.spellings.values), *cut] if self.merges.renames else ():
            if (new := self.merges.merged(old)) != old:
                # An expert may have been given the old tag on purpose since.
                found[new, not any(self.spellings.expert_uses[value] for value in old)][old] = new
        return (Group(self.field, MERGED, renames, sure) for (_, sure), renames in found.items())

    def _other_names(self) -> Iterator[Group]:
        found: dict[tuple[str, str], dict[Values, Values]] = defaultdict(dict)
        for value in sorted(self.spellings.values) if self.spellings.genre else ():
            if len(names := self.spellings.names(value)) == 1 and not junk_reason(names[0], genre=True):
                kind, new = self._other_name(names[0])
                if new and new.lower() != names[0].lower():
                    found[kind, new][value,] = (new,)
        for (kind, new), renames in found.items():
            others = self.synonyms.get(known_genres().named(new), []) if kind == SYNONYM else []
            yield Group(self.field, kind, renames, False, distinct([new, *others]))

    def _other_name(self, name: str) -> tuple[str, str]:
        """The kind of change, and the new name."""
        if self.rules.alias(name) not in ("", name.lower()):
            return ALIAS, self._aliased(name)
        if self.rules.prefers(name):
            return "", ""
        if self.rules.whitelist:
            return UNLISTED, self._listed(name)
        best = self._aliased(self.synonyms.get(known_genres().named(name), [name])[0])
        return SYNONYM, "" if fold(best) == fold(name) else best

    def _aliased(self, name: str) -> str:
        alias = self.rules.alias(name)
        return name if alias in ("", name.lower()) else self._cased(alias)

    def _listed(self, name: str) -> str:
        """The name itself, else its synonym or its nearest broader genre on the whitelist, else nothing."""
        if not self.rules.whitelist or name.lower() in self.rules.whitelist:
            return name
        genres = known_genres()
        lineage = (above for genre in genres.resolve(name)[:1] for above in genres.lineage(genre))
        return next((self._cased(self.rules.listed[genre]) for genre in lineage if genre in self.rules.listed), "")

    def _cased(self, lower: str) -> str:
        """A name from lastgenre's settings, in the library's case, else the standard one, else lastgenre's own."""
        standard = standard_spelling(lower)
        spellings = self.spellings.usual(standard), standard
        return next((name for name in spellings if name != lower and name.lower() == lower), lower.title())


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
