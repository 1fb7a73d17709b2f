"""The commands. Each module has `USAGE`, `add_options` and `run`, and is imported only when called."""

from __future__ import annotations

import gc
import inspect
import optparse
import sqlite3
import sys
from collections.abc import Callable
from functools import cached_property
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from beets import exceptions, plugins, ui

from ..errors import UserError

if TYPE_CHECKING:
    from beets.library import Library

    from ..config import Settings

COMMANDS = {
    "tagverify": ("verify", "find wrong genres and moods, and say why"),
    "tagexpert": ("expert", "mark tracks whose tags are known to be right"),
    "tagrules": ("rules", "show the learned tag rules"),
    "taglookup": ("lookup", "fetch genre votes from MusicBrainz, as more evidence"),
    "tagfix": ("fix", "tidy, mend and fill tags in a few questions"),
    "tagvocab": ("vocab", "show the library's tags as a tree"),
    "tagundo": ("undo", "restore the tags that a run changed"),
    "taganalyze": ("analyze", "extract and cache audio features"),
    "tagsuggest": ("suggest", "propose missing genres and moods"),
    "tageval": ("evaluate", "measure how far to trust the verdicts"),
}
# At Python's default, the garbage collector takes a twentieth of a first run and frees next to nothing.
OBJECTS_BETWEEN_COLLECTIONS = 100_000


class Paragraphs(optparse.IndentedHelpFormatter):
    def format_description(self, description: str | None) -> str:
        return f"{description}\n"


class Command(ui.Subcommand):
    def __init__(self, name: str, settings: Callable[[], Settings]) -> None:
        self.module_name, summary = COMMANDS[name]
        super().__init__(name, help=summary)
        self.settings = settings
        self.func = self.run

    @cached_property
    def module(self) -> ModuleType:
        module = import_module(f".{self.module_name}", __name__)
        self.parser.formatter = Paragraphs()
        self.parser.formatter.set_parser(self.parser)
        self.parser.set_usage(module.USAGE)
        self.parser.set_description(inspect.getdoc(module))
        module.add_options(self.parser)
        return module

    def print_help(self) -> None:
        assert self.module
        super().print_help()

    def parse_args(self, args: list[str]) -> tuple[optparse.Values, list[str]]:
        assert self.module
        return super().parse_args(args)

    def run(self, lib: Library, opts: optparse.Values, args: list[str]) -> None:
        from ..text import printable
        from .output import ticker

        gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
        status = 1
        ticker.start("Working")
        try:
            status = self.module.run(lib, self.settings(), opts, args) or 0
        except UserError as error:
            raise exceptions.UserError("\n".join(map(printable, str(error).split("\n")))) from None
        except sqlite3.DatabaseError as error:
            busy = "; try again when the other program has finished" if "locked" in str(error) else ""
            raise exceptions.UserError(f"cannot use the library: {error}{busy}") from None
        except BrokenPipeError:
            raise
        except OSError as error:
            raise exceptions.UserError(printable(str(error))) from None
        finally:
            ticker.stop()
            # beets skips this event after an error, but mpdupdate and its like must learn of what did change.
            if status:
                plugins.send("cli_exit", lib=lib)
        if status:
            sys.exit(status)
