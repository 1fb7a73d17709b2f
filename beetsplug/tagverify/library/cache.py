"""The folder of things that can be rebuilt, and the dataclasses that are stored in it."""

import os
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar
from zlib import crc32

import numpy as np
from beets import config
from beets.library import Library
from beets.util import normpath, syspath
from msgspec import DecodeError, msgpack

T = TypeVar("T")
VERSION = 6
"""Raise it with any change to what is cached, or to the evidence, the shipped weights or the knowledge."""
GROWTH_BEFORE_RELEARNING = 1.25


def cache_folder(lib: Library) -> Path:
    """Beside the database, so that each library has its own. Whoever writes to it creates it."""
    database = database_file(lib)
    if database.name == ":memory:":
        return Path(temporary_folder(lib).name)
    return Path(f"{database}.tagverify")


@cache
def temporary_folder(lib: Library) -> tempfile.TemporaryDirectory[str]:
    """One for each library. It is removed when the process ends."""
    return tempfile.TemporaryDirectory(prefix="tagverify-")


def database_file(lib: Library) -> Path:
    return Path(syspath(os.path.abspath(lib.path)))


def configured_path(name: str) -> Path:
    """As for beets' own settings, a relative path starts at the configuration's folder."""
    return Path(syspath(normpath(Path(config.config_dir(), os.path.expanduser(name)))))


def model_file(lib: Library) -> Path:
    return cache_folder(lib) / "model.msgpack"


def save_cache(path: Path, state: str, content: object) -> None:
    """`state` is what the content was made from. A reader or a kill never meets half of the file.

    A cache that cannot be written costs only time, and fails no command.
    """
    with suppress(OSError, UnicodeError):
        data = msgpack.encode(content, enc_hook=from_numpy)
        path.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            draft = Path(scratch, path.name)
            draft.write_bytes(msgpack.encode((VERSION, state, crc32(data), data)))
            draft.replace(path)


def load_cache(path: Path, state: str, kind: type[T]) -> T | None:
    """None if the file is missing or damaged, or was saved in another state."""
    with suppress(OSError, DecodeError, UnicodeError):
        *header, checksum, data = msgpack.decode(path.read_bytes(), type=tuple[int, str, int, memoryview])
        if header == [VERSION, state] and checksum == crc32(data):
            return msgpack.decode(data, type=kind, dec_hook=to_numpy)
    return None


def from_numpy(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else (value.dtype.str, value.shape, value.tobytes())


def to_numpy(kind: type, stored: Any) -> Any:
    dtype, shape, data = stored
    return np.frombuffer(data, dtype).reshape(shape).copy()
