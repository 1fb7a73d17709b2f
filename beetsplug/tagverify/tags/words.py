"""The word lists in words.toml, folded."""

from __future__ import annotations

import tomllib
from functools import cache
from importlib.resources import files

from .folding import fold


@cache
def word_lists() -> dict[str, frozenset[str]]:
    """Each list by its name, as folded keys."""
    lists = tomllib.loads(files(__package__).joinpath("words.toml").read_text(encoding="utf-8"))
    return {
        name: frozenset(map(fold, entries.split() if isinstance(entries, str) else entries))
        for name, entries in lists.items()
    }
