"""Rewrites the smart playlists that use the plugin's fields.

Events cannot do this. smartplaylist rewrites a playlist only for a stored track that matches it, so it would miss a
track that leaves one, and in beets 2.14 it ignores `database_change` altogether.
"""

import copy
import logging
import os
import shlex
from collections.abc import Mapping
from typing import Any

from beets import plugins
from beets.library import Library
from beets.util import sanitize_path, syspath

from .fields import FLAG
from .selection import select


def update_playlists(lib: Library) -> None:
    """Does what `beet splupdate NAME...` does, and empties the playlists that nothing matches any more."""
    loaded = next((plugin for plugin in plugins.find_plugins() if plugin.name == "smartplaylist"), None)
    if loaded is None or not loaded.config["auto"] or loaded.config["pretend"]:
        return
    entries = [entry for entry in loaded.config["playlists"].get(list) if "name" in entry]
    ours = sorted({entry["name"] for entry in entries if FLAG in str(entry)})
    if not ours:
        return
    # A copy, so that the plugin's own list of playlists to rewrite stays as it is.
    [command] = copy.copy(loaded).commands()
    options, names = command.parse_args(["--", *ours])
    # Resolved here, or the command would take a relative folder to start at the working directory.
    options.playlist_dir = folder = loaded.config["playlist_dir"].as_filename()
    log = logging.getLogger("beets.smartplaylist")
    log.setLevel(logging.WARNING)
    try:
        command.func(lib, options, names)
    finally:
        log.setLevel(logging.NOTSET)
    # smartplaylist leaves the old file in place of an empty playlist. Several entries may share a file.
    for name in ours:
        path = syspath(os.path.normpath(os.path.join(folder, sanitize_path(name, lib.replacements))))
        if os.path.isfile(path) and not any(has_tracks(lib, entry) for entry in entries if entry["name"] == name):
            with open(path, "wb") as file:
                file.write(b"#EXTM3U\n" if loaded.config["output"].get() == "extm3u" else b"")


def has_tracks(lib: Library, playlist: Mapping[str, Any]) -> bool:
    for key in ("query", "album_query"):
        queries = playlist.get(key)
        for query in [queries] if isinstance(queries, str) else queries or []:
            if len(select(lib, shlex.split(query), albums=key == "album_query")):
                return True
    return False
