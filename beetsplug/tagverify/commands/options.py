"""Options that several commands have."""

from __future__ import annotations

import shlex
import sys
from dataclasses import replace
from optparse import Values
from pathlib import Path

from beets import ui

from ..config import FIELD_ALIASES, METHODS, Settings, choice
from ..errors import UserError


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
