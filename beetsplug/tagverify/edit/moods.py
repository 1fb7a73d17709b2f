"""Carries moods between the files and the database, which beets itself does not do."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import mediafile
from beets.library import Item, Library
from beets.util import syspath
from mutagen.id3 import ID3, TMOO, TXXX, Encoding

from ..arrays import Ints
from ..library.fields import FILE_MOOD, JOINER, join_stored, split_stored
from ..library.sql import atomic, flexible_value, read_in_pieces
from ..tags import MOOD
from ..tags.values import split_value
from .committing import Outcome, Skip
from .events import announce_stored
from .files import FileProblem, read_values
from .rows import read_rows, write_texts

BATCH = 200
MEDIA_FIELD = "tagverify_mood"


class MoodField(mediafile.ListMediaField):
    """Lets beets save a mood with the other tags, in its one write. None keeps the mood that the file has."""

    def __init__(self) -> None:
        super().__init__(
            mediafile.ListStorageStyle("MOOD"),
            mediafile.MP4ListStorageStyle("----:com.apple.iTunes:MOOD"),
            mediafile.ASFStorageStyle("WM/Mood"),
        )

    def __set__(self, media: mediafile.MediaFile, moods: list[str]) -> None:
        tags = media.mgfile.tags
        if isinstance(tags, ID3):
            for key in self.id3_keys(tags):
                del tags[key]
            if moods and media.id3v23:
                tags.add(TXXX(encoding=Encoding.UTF8, desc="mood", text=[JOINER.join(moods)]))
            elif moods:
                tags.add(TMOO(encoding=Encoding.UTF8, text=moods))
            return
        for style in self.styles(media.mgfile):
            for key in {key for key in tags.keys() if key.lower() == style.key.lower()}:  # noqa: SIM118
                del tags[key]
            if moods:
                style.set_list(media.mgfile, moods)

    def __delete__(self, media: mediafile.MediaFile) -> None:
        """`MediaFile.update` calls this for None. Saving as ID3v2.3 would drop TMOO, so its text is moved."""
        if media.id3v23 and "TMOO" in media.mgfile.tags:
            frames = [media.mgfile.tags[key] for key in self.id3_keys(media.mgfile.tags)]
            self.__set__(media, list(dict.fromkeys(text for frame in frames for text in frame.text)))

    @staticmethod
    def id3_keys(tags: ID3) -> list[str]:
        return [key for key in tags if key.lower() in ("tmoo", "txxx:mood")]


# Not by beets' `add_media_field`: `beet update` would then erase moods that only the database has, and
# `beet modify` those that only the file has. This module loads after the plugins, so zero does not see the field.
mediafile.MediaFile.add_field(MEDIA_FIELD, MoodField())


def add_mood(item: Item, path: bytes, tags: dict[str, Any]) -> None:
    """For beets' `write` event: puts the mood among the tags. `path` may be a copy, as for convert."""
    tags[MEDIA_FIELD] = None
    own, last = _text(split_stored(own_mood(item))), item.get(FILE_MOOD, "", with_album=False)
    is_copy, edited = path != item.path, MOOD in map(str.lower, item._dirty)
    if not (own or last or is_copy or edited):
        return
    in_file = ""
    with suppress(FileProblem):  # beets' own write will name it, or convert has moved the original away
        in_file = _file_mood(_path(item))
    if own:
        # If only the file has changed since the two last agreed, that edit stays.
        wanted = in_file if in_file and not edited and own == _text(split_stored(last)) else own
    else:
        wanted = "" if edited or in_file == _text(split_stored(last)) else in_file
    if wanted != in_file or (is_copy and wanted):
        tags[MEDIA_FIELD] = list(split_stored(wanted))


def note_written(item: Item) -> None:
    """After beets has written the item's own file. beets stores the item next."""
    if own := own_mood(item):
        item[FILE_MOOD] = own
    elif item.get(FILE_MOOD, with_album=False) is not None:
        del item[FILE_MOOD]


def note_mended(item: Item) -> None:
    """After this plugin has written a mood to the item's file. That item is not stored."""
    with atomic(item.db) as tx:
        statement = "UPDATE item_attributes SET value = ? WHERE entity_id = ? AND key = ?"
        tx.mutate(statement, [own_mood(item), item.id, FILE_MOOD])


def own_mood(item: Item) -> str:
    name = max((key for key in item.keys(with_album=False) if key.lower() == MOOD), default=MOOD)
    return str(item.get(name, with_album=False) or "")


def read_imported_mood(item: Item) -> None:
    """Gives an item that is about to be imported the mood in its file, unless it has one."""
    if not str(item.get(MOOD) or "").strip() and (text := _file_mood(_path(item))):
        item.update({MOOD: text, FILE_MOOD: text})


def read_moods(
    lib: Library,
    ids: Ints,
    on_skip: Callable[[Skip], None] = lambda skip: None,
    track: Callable[[list[int]], Iterable[int]] = iter,
) -> Outcome:
    """Give those of the items that have no mood the moods in their files. `track` may show the progress."""
    outcome = Outcome(on_skip=on_skip)
    statement = f"SELECT id FROM items WHERE trim(ifnull({flexible_value()}, '')) = '' AND id"
    empty = read_in_pieces(lib, statement, [MOOD, MOOD], ids)
    remaining = iter(track([id_ for (id_,) in empty]))
    while batch := list(islice(remaining, BATCH)):
        with atomic(lib, write=False) as tx:
            rows = read_rows(tx, batch, [MOOD])
        found = {}
        for row in rows.values():
            try:
                if text := _file_mood(row.file(lib)):
                    found[row.id] = text
            except FileProblem as problem:
                outcome.skip(row.id, row.file(lib), problem)
        stored = _store_if_empty(lib, found) if found else []
        outcome.changed.update(stored)
        announce_stored(lib, stored)
    return outcome


def _path(item: Item) -> Path:
    return Path(syspath(item.path))


def _file_mood(path: Path) -> str:
    return _text(read_values(path, [MOOD])[MOOD])


def _text(values: Iterable[str]) -> str:
    """Moods in the form that the database holds, so that equal moods give equal text."""
    return join_stored(MOOD, list(dict.fromkeys(name for value in values for name in split_value(value, False))))


def _store_if_empty(lib: Library, moods: Mapping[int, str]) -> list[int]:
    with atomic(lib) as tx:
        rows = read_rows(tx, moods, [MOOD]).values()
        empty = [row.id for row in rows if not "".join(row.values(MOOD)).strip()]
        write_texts(tx, Item, {id_: {MOOD: moods[id_], FILE_MOOD: moods[id_]} for id_ in empty})
    return empty
