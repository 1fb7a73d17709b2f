"""Turns proposals into changes that are marked as predicted."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from ..catalog import Catalog
from ..library.fields import PREDICTED
from ..library.sql import atomic
from ..tags import MOOD
from .changes import Change
from .files import FileProblem, read_values
from .rows import read_rows

if TYPE_CHECKING:
    from beets.library import Library


class Predictions:
    def __init__(self, lib: Library, catalog: Catalog) -> None:
        self.lib, self.catalog = lib, catalog
        self.moods_in_files = 0
        """Tracks that got no mood because their files have one, which beets does not read."""

    def changes(self, proposals: Iterable[tuple[int, Mapping[str, Iterable[str]]]]) -> Iterable[Change]:
        """From each row's new tags by field. A field that is no longer empty by then is not changed."""
        for row, fields in proposals:
            id_ = int(self.catalog.ids[row])
            new = {field: list(tags) for field, tags in fields.items()}
            if MOOD in new and self.file_has_mood(id_):
                del new[MOOD]
                self.moods_in_files += 1
            if new:
                yield Change(id_, {field: self.catalog.tags[field][row] for field in new}, new, PREDICTED)

    def file_has_mood(self, id_: int) -> bool:
        with atomic(self.lib, write=False) as tx:
            rows = read_rows(tx, [id_], []).values()
        try:
            return any(mood.strip() for row in rows for mood in read_values(row.file(self.lib), [MOOD])[MOOD])
        except FileProblem:
            return False  # if the file is to be written, that will name the problem
