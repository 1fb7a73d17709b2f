"""Where a library's answers from MusicBrainz are kept, and when to fetch more."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from ..knowledge.lookups import RUN, Lookups
from .cache import GROWTH_BEFORE_RELEARNING, cache_folder
from .sql import count_items

if TYPE_CHECKING:
    from beets.library import Library


def lookups_file(lib: Library) -> Path:
    # The format's version is in the name, so that two releases of the plugin never misread each other.
    return cache_folder(lib) / "lookups-1.db"


def lookup_is_due(lib: Library) -> bool:
    """The whole library has never been looked up, or has grown much since."""
    looked_up = Lookups(lookups_file(lib), RUN).answers[RUN].get("tracks", 0)
    return bool(count_items(lib) > GROWTH_BEFORE_RELEARNING * looked_up)
