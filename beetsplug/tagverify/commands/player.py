"""Plays excerpts while a question is open."""

from __future__ import annotations

import shlex
import shutil
import subprocess
from typing import TYPE_CHECKING

from beets import config
from beets.util import open_anything

from ..text import printable
from .output import say, warn

if TYPE_CHECKING:
    from beets.library import Library

SECONDS = 20
PLAYERS = (
    "mpv --no-video --really-quiet --start={start} --length={seconds}",
    "ffplay -nodisp -autoexit -loglevel quiet -ss {start} -t {seconds}",
)


class Player:
    def __init__(self, lib: Library) -> None:
        self.lib = lib
        self.playing: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        self.stop()

    def play(self, id_: int) -> None:
        """From a third of the way in. Without mpv or ffplay, the whole track goes to the user's own player."""
        self.stop()
        item = self.lib.get_item(id_)
        if item is None or not item.filepath.is_file():
            warn(f"cannot play {item.filepath if item else f'track {id_}'}: the file is missing")
            return
        found = next((player for player in PLAYERS if shutil.which(player.split()[0])), "")
        own = config["play"]["command"].get() if config["play"]["command"].exists() else None
        command = found.format(start=int(item.length / 3), seconds=SECONDS) or own or open_anything()
        try:
            quiet = subprocess.DEVNULL
            words = [word for word in shlex.split(command) if word not in ("$args", "$playlist")]
            self.playing = subprocess.Popen([*words, item.filepath], stdin=quiet, stdout=quiet, stderr=quiet)
        except (OSError, ValueError) as error:
            warn(f"cannot play with {command}: {error}. Install mpv or ffplay, or set play.command.")
        else:
            say(printable(f"Playing {item.artist} - {item.title}"))

    def stop(self) -> None:
        if self.playing:
            self.playing.terminate()
            self.playing.wait()
            self.playing = None
