"""Finds wrong genres and moods, says why, mends them safely, and fills the gaps from the sound.

Every `beet` command imports this module, so it imports nothing heavy.
"""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

from beets import config
from beets.plugins import BeetsPlugin

from .commands import COMMANDS, Command
from .library import queries

if TYPE_CHECKING:
    from .settings import Settings


class TagVerifyPlugin(BeetsPlugin):
    item_types = queries.ITEM_TYPES
    album_types = queries.ALBUM_TYPES
    item_queries = queries.ITEM_QUERIES
    album_queries = queries.ALBUM_QUERIES

    def __init__(self) -> None:
        super().__init__("tagverify")
        self.settings = cache(read_settings)

    def commands(self) -> list[Command]:
        return [Command(name, self.settings) for name in COMMANDS]


def read_settings() -> Settings:
    """Read on first use, so that a mistake in them stops none of beets' own commands."""
    from .settings import parse_settings

    return parse_settings(*(values for values, _ in config["tagverify"].resolve()))
