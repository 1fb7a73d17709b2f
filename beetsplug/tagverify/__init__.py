"""Finds wrong genres and moods, says why, mends them safely, and fills the gaps.

Every `beet` command imports this module, so it imports nothing heavy.
"""

import json
from dataclasses import asdict
from functools import cache
from typing import cast

from beets.plugins import BeetsPlugin, find_plugins

from .commands import COMMANDS, Command
from .config import Settings, parse_settings
from .hooks import Hooks
from .library import fields


class TagVerifyPlugin(BeetsPlugin):
    item_types = fields.ITEM_TYPES
    album_types = fields.ALBUM_TYPES
    item_queries = fields.ITEM_QUERIES
    album_queries = fields.ALBUM_QUERIES

    def __init__(self) -> None:
        super().__init__("tagverify")
        # Through JSON, as `beet config` cannot print tuples.
        self.config.add(json.loads(json.dumps(asdict(Settings()))))
        self.settings = cache(self.read_settings)
        fields.extend_album_queries()
        hooks = Hooks(self.settings, self._log)
        self.early_import_stages = [hooks.import_stage]
        self.import_stages = [hooks.tidy_stage]
        self.register_listener("pluginload", self.go_last)
        self.register_listener("library_opened", hooks.library_opened)
        self.register_listener("import_task_created", hooks.import_task_created)
        self.register_listener("import_task_files", hooks.import_task_files)
        # First, so that other plugins see the fresh verdicts.
        self.listeners["cli_exit"].insert(0, hooks.cli_exit)
        # Auto-tagging writes from inside another listener, and the wrapper of register_listener cannot nest.
        self.listeners["write"].append(hooks.write)
        self.listeners["after_write"].append(hooks.after_write)

    def go_last(self) -> None:
        """Import stages run in the order of the plugins, and tidying must see the genres that lastgenre sets."""
        cast(list[BeetsPlugin], find_plugins()).sort(key=lambda plugin: plugin is self)

    def commands(self) -> list[Command]:
        return [Command(name, self.settings) for name in COMMANDS]

    def read_settings(self) -> Settings:
        """Not read at load, where a mistake in them would cost the user the whole plugin."""
        *layers, _defaults = (values for values, _ in self.config.resolve())
        return parse_settings(*layers)
