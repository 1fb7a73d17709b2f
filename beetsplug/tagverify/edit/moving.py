"""Moves changed tracks to where beets' path formats put them, and back on undo.

`Item.move` stores the new path only after the file has gone from the old one, and `beet update` removes a track
whose file is missing. So here the file has both names until the new one is stored.
"""

import json
import os
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from beets import config, plugins, util
from beets.dbcore.db import Transaction
from beets.library import Album, Item, Library
from beets.util import syspath

from ..library.cache import cache_folder
from ..library.sql import IN_LIST, as_list, atomic
from . import journal
from .journal import Entry, State
from .rows import announce_stored, identities, load_items


def affects_paths(lib: Library, fields: Iterable[str]) -> bool:
    """Whether a path may depend on these fields: by name, or through a field that a plugin computes."""
    formats = [(query, getattr(template, "original", template)) for query, template in lib.path_formats]
    text = repr([formats, config["aunique"].flatten(), config["sunique"].flatten()]).lower()
    names = (*fields, *plugins.item_field_getters(), *plugins.album_field_getters())
    return any(name.lower().removesuffix("s") in text for name in names)


class Mover:
    """Moves the files of one batch of entries, once the database holds their tags."""

    def __init__(self, lib: Library, skip: Callable[[int, Path, str], None]) -> None:
        self.lib, self.skip = lib, skip
        self.moved: set[int] = set()

    def forward(self, entries: Sequence[Entry]) -> None:
        """An album's genre decides the paths of all its tracks, so its other tracks move too, and get entries."""
        by_id = {entry.item_id: entry for entry in entries if entry.path}
        others = self._album_tracks(by_id.values()) - by_id.keys()
        for id_, identity in identities(self.lib, others):
            by_id[id_] = Entry(entries[0].run, State.DONE, id_, identity, {}, {})
        self._move_all([(item, item.destination(), by_id[item.id or 0]) for item in self._movable(by_id)])

    def back(self, entries: Sequence[Entry], by_formats: bool) -> None:
        """A file that is where the run left it returns to its old path.

        With `by_formats`, one that beets has moved since goes where the restored tags put it, as does its album.
        """
        paths = {id_: track.path for id_, track in identities(self.lib, (entry.item_id for entry in entries))}
        away = [e for e in entries if e.item_id in paths and paths[e.item_id] != e.identity.path]
        old = {e.item_id: os.fsencode(e.identity.file(self.lib)) for e in away if paths[e.item_id] == e.path}
        moves = [(item, old[item.id or 0]) for item in load_items(self.lib, old)]
        rest = [entry for entry in away if entry.item_id not in old]
        if by_formats and rest and affects_paths(self.lib, {name for entry in rest for name in entry.after}):
            ids = {entry.item_id for entry in rest} | self._album_tracks(rest)
            moves += [(item, item.destination()) for item in self._movable(ids - old.keys())]
        self._move_all([(item, destination, None) for item, destination in moves])

    def _album_tracks(self, entries: Iterable[Entry]) -> set[int]:
        """All the items of the albums whose own tags these entries changed."""
        query = f"SELECT id FROM items WHERE album_id IN (SELECT album_id FROM items WHERE id {IN_LIST})"
        with self.lib.transaction() as tx:
            return {id_ for (id_,) in tx.query(query, [as_list(entry.item_id for entry in entries if entry.album)])}

    def _movable(self, ids: Collection[int]) -> list[Item]:
        """As with `beet modify`, files outside the music folder stay."""
        return [item for item in load_items(self.lib, ids) if self.lib.directory in util.ancestry(item.path)]

    def _move_all(self, moves: Sequence[tuple[Item, bytes, Entry | None]]) -> None:
        folders, albums = set(), {}
        for item, destination, entry in moves:
            source = item.path
            if destination == source or not os.path.exists(syspath(source)):
                continue
            try:
                self._move(item, destination, entry)
            except (util.FilesystemError, OSError) as error:
                self.skip(item.id or 0, item.filepath, f"its tags are stored, but it could not be moved ({error})")
                finish_move(self.lib)
                continue
            self.moved.add(item.id or 0)
            folders.add(os.path.dirname(source))
            albums[item.album_id] = item
        for item in albums.values():
            self._move_art(item)
        for folder in folders:
            util.prune_dirs(folder, self.lib.directory, clutter=config["clutter"].as_str_seq())

    def _move(self, item: Item, destination: bytes, entry: Entry | None) -> None:
        source = item.path
        is_same_file = util.samefile(source, destination)  # only the case differs, or it is a hard link
        if not is_same_file:
            destination = util.unique_path(destination)
        util.mkdirall(destination)
        plugins.send("before_item_moved", item=item, source=source, destination=destination)
        if not is_same_file:
            move_note(self.lib).write_text(json.dumps([item.id, os.fsdecode(source), os.fsdecode(destination)]))
            try:
                os.link(syspath(source), syspath(destination), follow_symlinks=False)
            except (OSError, NotImplementedError):  # another disk, or one without hard links
                util.move(source, destination)
        with atomic(self.lib) as tx:
            stored = _store_path(self.lib, tx, item, "path", destination)
            if entry:
                entry.path = stored
                (journal.update if entry.id else journal.add)(tx, [entry])
        finish_move(self.lib)
        plugins.send("item_moved", item=item, source=source, destination=destination)
        item.path = destination

    def _move_art(self, item: Item) -> None:
        if not (album := self.lib.get_album(item)) or not (art := album.artpath):
            return
        try:
            album.move_art()
        except util.FilesystemError as error:
            self.skip(item.id or 0, item.filepath, f"its album's art could not be moved ({error})")
        if album.artpath and album.artpath != art:
            with atomic(self.lib) as tx:
                _store_path(self.lib, tx, album, "artpath", album.artpath)
            announce_stored(self.lib, [], [album.id or 0])


def finish_move(lib: Library) -> None:
    """Leave the file of the latest move with one name, the one in the database."""
    with suppress(OSError, ValueError, TypeError):  # there is no note, or it was cut short before the move began
        id_, *names = json.loads(move_note(lib).read_text())
        paths = list(map(os.fsencode, names))
        for item in load_items(lib, [id_]):
            is_lost = item.path == paths[0] and not os.path.lexists(syspath(item.path))
            for other in (path for path in paths if path != item.path):
                if util.samefile(item.path, other):
                    os.unlink(syspath(other))
                elif is_lost and os.path.exists(syspath(other)):
                    with atomic(lib) as tx:
                        _store_path(lib, tx, item, "path", other)
    move_note(lib).unlink(missing_ok=True)


def move_note(lib: Library) -> Path:
    """The file that names the move under way, in case the process is killed."""
    return cache_folder(lib) / "move.json"


def _store_path(lib: Library, tx: Transaction, model: Item | Album, field: str, path: bytes) -> str:
    """Gives the path as it is stored."""
    with lib.music_dir_context():
        stored: Any = model._type(field).to_sql(path)
    tx.mutate(f"UPDATE {model._table} SET {field} = ? WHERE id = ?", [stored, model.id])
    return os.fsdecode(bytes(stored))
