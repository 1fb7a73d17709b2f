"""The commands, and the options that several have.

Each module has `USAGE`, `add_options` and `run`, and is imported only when called.
"""

import atexit
import gc
import inspect
import shlex
import sqlite3
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from importlib import import_module
from optparse import IndentedHelpFormatter, Values
from pathlib import Path
from types import ModuleType

from beets import exceptions, plugins, ui
from beets.library import Library

from ..config import FIELD_ALIASES, METHODS, Settings, choice
from ..errors import UserError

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


class Paragraphs(IndentedHelpFormatter):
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

    def parse_args(self, args: list[str]) -> tuple[Values, list[str]]:
        assert self.module
        return super().parse_args(args)

    def run(self, lib: Library, opts: Values, args: list[str]) -> None:
        from ..text import printable
        from .output import ticker

        gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)  # skips the collections at exit, which take 0.1 s after 100,000 tracks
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


def with_method(settings: Settings, opts: Values) -> Settings:
    """Checks `--limit` and `--method`."""
    if opts.limit is not None and opts.limit < 0:
        raise UserError("--limit must be 0 or more")
    return replace(settings, method=choice("--method", opts.method, METHODS)) if opts.method else settings


def add_move_options(parser: ui.CommonOptionsParser) -> None:
    add = parser.add_option
    add("-m", "--move", action="store_true", help="move files to match their new tags (default: as `beet modify`)")
    add("-M", "--nomove", action="store_false", dest="move", help="leave the files where they are")


def chosen_fields(settings: Settings, typed: str | None) -> tuple[str, ...]:
    """Those that `--field` asks for."""
    if typed is None:
        return settings.fields
    field = FIELD_ALIASES.get(typed.strip().lower(), typed.strip().lower())
    if field not in settings.fields:
        raise UserError(f"--field must be one of tagverify.fields ({', '.join(settings.fields)}), not '{typed}'")
    return (field,)


def command_line(name: str) -> str:
    """The command as it was typed, for the list of runs."""
    return shlex.join(sys.argv[sys.argv.index(name) :] if name in sys.argv else [name])


def output_file(flag: str, typed: str) -> Path:
    path = Path(typed).expanduser()
    if path.is_dir():
        raise UserError(f"{flag} needs the name of a file, and {typed} is a folder")
    if not path.parent.is_dir():
        raise UserError(f"{flag} cannot write {typed}: there is no folder {path.parent}")
    return path
