"""Brings moods from the files into the database, which beets itself does not do."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from itertools import islice
from pathlib import Path

from beets import config
from beets.library import Item, Library

from ..library.fields import join_stored
from ..library.sql import IN_LIST, as_list, atomic, flexible_value
from ..ragged import Ints
from ..tags import MOOD
from ..tags.splitting import split_value
from .committing import Outcome, Skip
from .events import announce_stored
from .files import FileProblem, TagFile, read_values
from .rows import read_rows, write_texts

BATCH = 200


def read_moods(
    lib: Library,
    ids: Ints | Iterable[int],
    on_skip: Callable[[Skip], None] = lambda skip: None,
    track: Callable[[list[int]], Iterable[int]] = iter,
) -> Outcome:
    """Give those of the items that have no mood the moods in their files. `track` may show the progress."""
    outcome = Outcome(on_skip=on_skip)
    with lib.transaction() as tx:
        empty = tx.query(
            f"SELECT id FROM items WHERE id {IN_LIST} AND trim(ifnull({flexible_value()}, '')) = ''",
            [as_list(ids), MOOD, MOOD],
        )
    remaining = iter(track([id_ for (id_,) in empty]))
    while batch := list(islice(remaining, BATCH)):
        with atomic(lib, write=False) as tx:
            rows = read_rows(tx, batch, [MOOD])
        found = {}
        for row in rows.values():
            try:
                if text := _mood_text(row.file(lib)):
                    found[row.id] = text
            except FileProblem as problem:
                outcome.skip(row.id, row.file(lib), problem)
        stored = _store_if_empty(lib, found) if found else []
        outcome.changed.update(stored)
        announce_stored(lib, stored)
    return outcome


def read_imported_moods(
    lib: Library, items: Iterable[Item], on_skip: Callable[[Skip], None] = lambda skip: None
) -> None:
    """As `read_moods`, and the importer's own objects get the moods too."""
    by_id = {item.id: item for item in items if item.id}
    filled = read_moods(lib, list(by_id), on_skip).changed
    with atomic(lib, write=False) as tx:
        for id_, row in read_rows(tx, filled, [MOOD]).items():
            by_id[id_][MOOD] = row.texts[MOOD]


def guard_mood(path: bytes, tags: Mapping[str, object]) -> None:
    """For beets' `write` event. With `id3v23`, beets is about to drop the ID3v2.4 mood frame from an MP3."""
    file = Path(os.fsdecode(path))
    is_full_write = "title" in tags
    drops_frame = is_full_write and config["id3v23"].get(bool) and file.suffix.lower() == ".mp3"
    if drops_frame and file.exists() and _mood_text(file):
        opened = TagFile(file, [MOOD])
        opened.guard_mood()
        opened.save(opened.values)


def _mood_text(path: Path) -> str:
    values = read_values(path, [MOOD])[MOOD]
    return join_stored(MOOD, list(dict.fromkeys(name for value in values for name in split_value(value, False))))


def _store_if_empty(lib: Library, moods: Mapping[int, str]) -> list[int]:
    with atomic(lib) as tx:
        rows = read_rows(tx, moods, [MOOD]).values()
        empty = [row.id for row in rows if not "".join(row.values(MOOD)).strip()]
        write_texts(tx, Item, {id_: {MOOD: moods[id_]} for id_ in empty})
    return empty
