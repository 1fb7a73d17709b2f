"""`beet tagverify --html`: gathers what the report shows, and saves it."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..errors import UserError
from ..library.reading import read_catalog
from ..report.page import SIGNATURE, Spelling, render_page
from ..tags.spellings import Spellings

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


def save_page(typed: str, lib: Library, settings: Settings, judgement: Judgement) -> None:
    path = output_file("--html", typed)
    if path.suffix.lower() not in {".html", ".htm"} and path.is_file() and not is_blank_or_report(path):
        raise UserError(f"--html would overwrite {typed}, which is no report; choose a name that ends in .html")
    catalog = read_catalog(lib, settings)
    scope, groups = np.isin(catalog.ids, judgement.ids), []
    for field, column in catalog.tags.items():
        spellings = Spellings(field, column, catalog.expert, scope)
        groups += [Spelling(group, len(spellings.rows(group.renames))) for group in spellings.groups()]
    path.write_text(render_page(judgement, groups), encoding="utf-8")


def is_blank_or_report(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(1024)
    return not start or SIGNATURE.encode() in start
