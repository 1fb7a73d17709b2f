"""Tags that are wrong in themselves: junk, and likely typos."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from ...tags import GENRES
from ...tags.folding import fold
from ...tags.junk import junk_reason
from ...tags.splitting import compound_parts
from ...tags.typos import find_typos, listed_genres
from .knowledge import Knowledge


@lru_cache(maxsize=1 << 15)
def junk_in(field: str, name: str) -> str:
    return junk_reason(name, field == GENRES) or ""


class Speller:
    """Finds one field's typos by how often the learned library has each spelling."""

    def __init__(self, knowledge: Knowledge, field: str) -> None:
        self.genres = field == GENRES
        self.albums: Counter[str] = Counter()
        self.spelling: dict[str, str] = {}
        for (held_in, _), name, albums in zip(knowledge.keys, knowledge.names, knowledge.albums.tolist(), strict=True):
            for piece in self.pieces(name) if held_in == field and albums else ():
                self.albums[fold(piece)] += albums
                self.spelling.setdefault(fold(piece), piece)
        self.meant: dict[str, str] = {}

    def pieces(self, name: str) -> tuple[str, ...]:
        return (self.genres and compound_parts(name)) or (name,)

    def corrections(self, names: Iterable[str]) -> dict[str, str]:
        """Those of the names that hold a typo, each with what was probably meant."""
        pieces = {name: self.pieces(name) for name in names}
        if new := {fold(piece) for held in pieces.values() for piece in held} - self.meant.keys():
            self.meant |= dict.fromkeys(new, "") | find_typos(self.albums, self.genres, only=sorted(new))
        found: dict[str, str] = {}
        for name, held in pieces.items():
            for piece in held:
                if key := self.meant[fold(piece)]:
                    right = self.spelling.get(key) or listed_genres()[key].title()
                    found[name] = found.get(name, name).replace(piece, right)
        return found
