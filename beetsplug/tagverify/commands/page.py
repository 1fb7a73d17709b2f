"""`beet tagverify --html`: gathers what the report shows, and saves it."""

from __future__ import annotations

import shlex
from optparse import Values
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import UserError
from ..report.page import SIGNATURE, Run, render_page
from ..review.finder import Finder
from .fix_prompt import noun
from .verdict_list import arguments, lookup_advice, track_names

if TYPE_CHECKING:
    from beets.library import Library

    from ..judgement import Judgement
    from ..settings import Settings


def output_file(flag: str, typed: str) -> Path:
    path = Path(typed).expanduser()
    if path.is_dir():
        raise UserError(f"{flag} needs the name of a file, and {typed} is a folder")
    if not path.parent.is_dir():
        raise UserError(f"{flag} cannot write {typed}: there is no folder {path.parent}")
    return path


def save_page(
    lib: Library, settings: Settings, judgement: Judgement, opts: Values, query: list[str], stored: bool
) -> None:
    path = output_file("--html", opts.html)
    if path.suffix.lower() not in {".html", ".htm"} and path.is_file() and not is_blank_or_report(path):
        raise UserError(f"--html would overwrite {opts.html}, which is no report; choose a name that ends in .html")
    run = Run(
        scope=f"the {'albums' if opts.album else 'tracks'} that match {shlex.join(query)}" if query else "",
        arguments=arguments(opts, query),
        stored=stored,
        option="--experts-from" if opts.experts_from else f"--method {settings.method}" if opts.method else "",
        suggests_lookup=any(lookup_advice(lib, judgement)),
        noun=noun,
        track_names=track_names(lib, judgement.doubted_ids),
    )
    finder = Finder(lib, settings, judgement.ids, settings.fields)
    path.write_text(render_page(judgement, finder, run), encoding="utf-8")


def is_blank_or_report(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(1024)
    return not start or SIGNATURE.encode() in start
