"""Carries moods between the files and the database, which beets itself does not do."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import mediafile
from beets.library import Item, Library

from ..arrays import Ints
from ..library.fields import FILE_MOOD, JOINER
from ..library.sql import atomic, flexible_value, read_in_pieces
from ..tags import MOOD
from ..tags.values import split_value
from .committing import Outcome, Skip
from .files import FileProblem, mood_slots, read_values, usual_mood_slot
from .raw_tags import put_slots
from .rows import Texts, announce_stored, identities, read_rows, values_in, write_texts

BATCH = 200
MEDIA_FIELD = "tagverify_mood"


class MoodField(mediafile.ListMediaField):
    """Lets beets save a mood with the other tags, in its one write. None keeps the mood that the file has."""

    def __set__(self, media: mediafile.MediaFile, moods: list[str]) -> None:
        tags = media.mgfile.tags
        put_slots(tags, {slot: [] for slot in mood_slots(tags)})
        texts = [JOINER.join(moods)] if moods and media.id3v23 else moods
        put_slots(tags, {usual_mood_slot(media, 3 if media.id3v23 else 4): texts})

    def __delete__(self, media: mediafile.MediaFile) -> None:
        """`MediaFile.update` calls this for None. Saving as ID3v2.3 would drop TMOO, so its text is moved."""
        if media.id3v23 and "TMOO" in (slots := mood_slots(media.mgfile.tags)):
            self.__set__(media, list(dict.fromkeys(text for texts in slots.values() for text in texts)))


# Not by beets' `add_media_field`: `beet update` would then erase moods that only the database has, and
# `beet modify` those that only the file has. This module loads after the plugins, so zero does not see the field.
mediafile.MediaFile.add_field(MEDIA_FIELD, MoodField())


def add_mood(item: Item, path: bytes, tags: dict[str, Any]) -> None:
    """For beets' `write` event: puts the mood among the tags. `path` may be a copy, as for convert."""
    tags[MEDIA_FIELD] = None
    own, last = _text(values_in(own_mood(item))), item.get(FILE_MOOD, "", with_album=False)
    is_copy, edited = path != item.path, MOOD in map(str.lower, item._dirty)
    if not (own or last or is_copy or edited):
        return
    in_file, last = "", _text(values_in(last))
    with suppress(FileProblem):  # beets' own write will name it, or convert has moved the original away
        in_file = _file_mood(item.filepath)
    if own:
        # If only the file has changed since the two last agreed, that edit stays.
        wanted = in_file if in_file and not edited and own == last else own
    else:
        wanted = "" if edited or in_file == last else in_file
    if wanted != in_file or (is_copy and wanted):
        tags[MEDIA_FIELD] = list(values_in(wanted))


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
    if not str(item.get(MOOD) or "").strip() and (text := _file_mood(item.filepath)):
        item.update({MOOD: text, FILE_MOOD: text})


def read_moods(
    lib: Library,
    ids: Ints,
    on_skip: Callable[[Skip], None] = lambda skip: None,
    track: Callable[[list[int]], Iterable[int]] = iter,
) -> Outcome:
    """Give those of the items that have no mood the moods in their files. `track` may show the progress."""
    outcome = Outcome(on_skip)
    statement = f"SELECT id FROM items WHERE trim(ifnull({flexible_value()}, '')) = '' AND id"
    empty = read_in_pieces(lib, statement, [MOOD, MOOD], ids)
    remaining = iter(track([id_ for (id_,) in empty]))
    while batch := list(islice(remaining, BATCH)):
        found: dict[int, Texts] = {}
        for id_, identity in identities(lib, batch):
            try:
                if text := _file_mood(identity.file(lib)):
                    found[id_] = {MOOD: text, FILE_MOOD: text}
            except FileProblem as problem:
                outcome.skip(id_, identity.file(lib), problem)
        if found:
            with atomic(lib) as tx:
                rows = read_rows(tx, found, [MOOD]).values()
                still_empty = {row.id: found[row.id] for row in rows if not "".join(row.values(MOOD)).strip()}
                write_texts(tx, Item, still_empty)
            outcome.changed.update(still_empty)
            announce_stored(lib, still_empty)
    return outcome


def _file_mood(path: Path) -> str:
    return _text(read_values(path, [MOOD])[MOOD])


def _text(values: Iterable[str]) -> str:
    """Moods in the form that the database holds, so that equal moods give equal text."""
    return JOINER.join(dict.fromkeys(name for value in values for name in split_value(value, False)))
