"""The folder of things that can be rebuilt, and plain-data files in it."""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from beets import config
from beets.util import normpath, syspath

if TYPE_CHECKING:
    from beets.library import Library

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
    return cache_folder(lib) / "model.npz"


def save_arrays(path: Path, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> None:
    """Replaces the file in one step, so a reader or a kill never meets half of it.

    A cache that cannot be written costs only time, and fails no command.
    """
    text = np.frombuffer(json.dumps(header).encode(), np.uint8)
    with suppress(OSError):
        path.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            draft = Path(scratch, path.name)
            with draft.open("wb") as file:
                np.savez(file, header=text, **arrays)
            draft.replace(path)


def load_arrays(path: Path, **expected: Any) -> tuple[dict[str, Any], dict[str, Any]] | None:
    """The header and the arrays; None if the file is missing or damaged, or its header is not as expected."""
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
            header = json.loads(stored["header"].tobytes())
            if any(header[key] != value for key, value in expected.items()):
                return None
            return header, {name: stored[name] for name in stored.files if name != "header"}
    except Exception:  # damage surfaces as almost any error of zipfile, zlib, numpy or json
        return None
