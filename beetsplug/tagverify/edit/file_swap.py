"""Change a file all at once or not at all, by working on a copy that then takes its place."""

from __future__ import annotations

import errno
import hashlib
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def working_copy(path: Path) -> Iterator[Path]:
    """A copy of `path` that replaces it if the block ends well. A symbolic link stays a link.

    Tag libraries shift the audio about within the file, so a kill or a full disk would ruin the original.
    """
    original = path.resolve()
    before = original.stat()
    require_writable(original)
    copy = _copy_path(original)
    try:
        copy.unlink(missing_ok=True)
        shutil.copyfile(original, copy)
        yield copy
        with copy.open("rb+") as file:
            os.fsync(file.fileno())
        _copy_ownership(before, copy)
        shutil.copystat(original, copy)
        os.utime(copy)
        now = original.stat()
        if (now.st_mtime_ns, now.st_size, now.st_ino) != (before.st_mtime_ns, before.st_size, before.st_ino):
            raise OSError(errno.EBUSY, "another program is changing it")
        copy.replace(original)
    finally:
        discard_copy(original)


def require_writable(path: Path) -> None:
    """Replacing a file needs no right to write it, but a read-only file is meant to stay as it is."""
    if not (os.access(path, os.W_OK) and path.stat().st_mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH)):
        raise PermissionError(errno.EACCES, "the file is read-only")
    if not os.access(path.resolve().parent, os.W_OK):
        raise PermissionError(errno.EACCES, "its folder is read-only")


def discard_copy(path: Path) -> None:
    """Remove the working copy that a killed process may have left beside `path`."""
    with suppress(OSError):
        _copy_path(path.resolve()).unlink()


def _copy_path(original: Path) -> Path:
    # Hidden from importers, short enough for any file system, and with the suffix that tells its format.
    digest = hashlib.blake2s(os.fsencode(original.name), digest_size=6).hexdigest()
    return original.with_name(f".tagverify-{digest}{original.suffix[:8]}")


def _copy_ownership(original: os.stat_result, copy: Path) -> None:
    made = copy.stat()
    # Only root may give a file away; any member may hand it to the group.
    with suppress(PermissionError):
        if made.st_gid != original.st_gid:
            os.chown(copy, -1, original.st_gid)
        if made.st_uid != original.st_uid:
            os.chown(copy, original.st_uid, -1)
