"""beets' usual events for changes made by SQL. mpdupdate, smartplaylist and their like depend on them."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from beets import plugins
from beets.dbcore.sort import NullSort
from beets.library import FileOperationError, Item, Library

from ..library.fields import join_stored
from ..library.selection import IdQuery
from .files import FileProblem


def load_items(lib: Library, ids: Collection[int]) -> list[Item]:
    with lib.music_dir_context():
        return list(lib.items(IdQuery.among("items", ids), NullSort())) if ids else []


def announce_stored(lib: Library, item_ids: Collection[int], album_ids: Collection[int] = ()) -> None:
    if not plugins.BeetsPlugin.listeners["database_change"]:
        return  # loading the items would take longer than changing them did
    albums = lib.albums(IdQuery.among("albums", album_ids), NullSort()) if album_ids else []
    for model in (*load_items(lib, item_ids), *albums):
        plugins.send("database_change", lib=lib, model=model)


def announce_write(item: Item, values: Mapping[str, Sequence[str]]) -> bool:
    """Give `item` the values. False if a plugin, such as zero, keeps one of them out of the file."""
    for field, own in values.items():
        item[field] = Item._type(field).parse(join_stored(field, own))
    tags = {field: item[field] for field in values}
    allowed = dict(tags)
    try:
        plugins.send("write", item=item, path=item.path, tags=allowed)
    except FileOperationError as error:
        raise FileProblem(str(error.reason)) from error
    return all(allowed.get(field) == value for field, value in tags.items())


def announce_written(item: Item) -> None:
    plugins.send("after_write", item=item, path=item.path)
