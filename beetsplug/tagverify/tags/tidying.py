"""Offers one name for each tag: by earlier merges, spellings, synonyms, translations, and lastgenre's settings."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ..arrays import Mask
from ..catalog import Column
from ..errors import UserError
from ..knowledge.genres import known_genres
from ..text import fold
from .junk import junk_reason
from .spellings import ONE_TAG, REPEATS, SPELLING_KINDS, Group, Spellings, label, standard_spelling
from .values import Merges, Values, distinct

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
