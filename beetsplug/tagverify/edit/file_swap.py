"""Changes a file's content so that its path always holds a whole file, the old or the new.

A plain rename would give the path another inode, with another owner, no attributes and no hard links. So the edited
copy stands at the path only while the original, under a hidden name, is overwritten. Then the original returns.
"""

from __future__ import annotations

import errno
import hashlib
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

BLOCK = 1 << 16


@contextmanager
def edited_copy(path: Path, opened: os.stat_result) -> Iterator[Path]:
    """A path to write the new content to. If the block ends well, the file gets it, unless changed since `opened`."""
    path = path.resolve()
    copy, original = _hidden_paths(path)
    try:
        copy.unlink(missing_ok=True)
        copy.touch(0o600)
        yield copy
        with copy.open("rb+") as file:
            os.fsync(file.fileno())
        with suppress(OSError):  # some network and FAT file systems have no permissions
            shutil.copymode(path, copy)
        now = path.stat()
        if (now.st_mtime_ns, now.st_size) != (opened.st_mtime_ns, opened.st_size):
            raise OSError(errno.EBUSY, "another program is changing it")
        try:
            os.link(path, original)
        except OSError:  # a file system without hard links
            path.replace(original)
        copy.replace(path)
        try:
            _extend(original, path)
        except OSError:  # the disk is full, and nothing has been overwritten yet
            os.truncate(original, now.st_size)
            original.replace(path)
            with suppress(OSError):
                os.utime(path, ns=(now.st_atime_ns, now.st_mtime_ns))
            raise
    finally:
        finish_swap(path)


def finish_swap(path: Path, former: Path | None = None) -> None:
    """Put the original file back with the content at `path`, and remove the copy. Also mends what a kill left.

    `former` is where the file was at the time, if it has been moved since.
    """
    path = path.resolve()
    copy, original = _hidden_paths(former.resolve() if former else path)
    if original.exists():
        if path.exists() and path.samefile(original):
            original.unlink()
        elif path.exists():
            _overwrite(original, path)
            original.replace(path)
        elif not former:
            original.replace(path)
    with suppress(OSError):
        copy.unlink()


def require_writable(path: Path) -> None:
    """Even root leaves a file that is marked read-only."""
    file, folder = path.stat(), path.resolve().parent
    if not (os.access(path, os.W_OK) and file.st_mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH)):
        raise PermissionError(errno.EACCES, "the file is read-only")
    if not os.access(folder, os.W_OK):
        raise PermissionError(errno.EACCES, "its folder is read-only")
    if folder.stat().st_mode & stat.S_ISVTX and os.geteuid() not in (0, file.st_uid, folder.stat().st_uid):
        raise PermissionError(errno.EACCES, "its folder lets only the file's owner rename it")


def _hidden_paths(path: Path) -> tuple[Path, Path]:
    """For the copy and the original: hidden from importers, short, and with the suffix that tells the format."""
    name = ".tagverify-" + hashlib.blake2s(os.fsencode(path.name), digest_size=6).hexdigest()
    return path.with_name(name + path.suffix[:8]), path.with_name(f"{name}-original{path.suffix[:8]}")


def _extend(target: Path, source: Path) -> None:
    with source.open("rb") as new, target.open("ab") as old:
        new.seek(old.tell())
        shutil.copyfileobj(new, old)


def _overwrite(target: Path, source: Path) -> None:
    """Writes only the blocks that differ."""
    with source.open("rb") as new, target.open("rb+") as old:
        while block := new.read(BLOCK):
            if old.read(len(block)) != block:
                old.seek(new.tell() - len(block))
                old.write(block)
        old.truncate(new.tell())
        old.flush()
        os.fsync(old.fileno())
