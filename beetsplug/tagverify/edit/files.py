"""Read and write single tags in audio files, leaving every other tag and the ID3 version as they are.

beets' own `Item.write` rewrites every field and upgrades the ID3 version, so it is not used.

A file's path always holds a whole file, the old or the new. A plain rename would give it another inode, with another
owner, no attributes and no hard links. So the edited copy stands at the path only while the original, under a hidden
name, is overwritten. Then the original returns.
"""

import errno
import hashlib
import os
import shutil
import stat
import struct
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from beets import config
from beets.util import syspath
from mediafile import FileTypeError, ListMediaField, MediaFile, UnreadableFileError
from mutagen import MutagenError
from mutagen.apev2 import APEv2
from mutagen.id3 import ID3, TCON

from ..library.fields import JOINER
from ..tags import GENRES, MOOD
from ..tags.values import ID3_GENRES
from .raw_tags import Slots, id3v1_trailer, put_slots, read_raw_tag, read_slots

# The slots in which Picard puts moods.
_ID3V24_MOOD, _ID3V23_MOOD, _VORBIS_MOOD = "TMOO", "TXXX:mood", "MOOD"
_OTHER_MOODS = {"MP4": "----:com.apple.iTunes:MOOD", "ASF": "WM/Mood"}
_ANY_MOOD = {slot.lower() for slot in (_ID3V24_MOOD, _ID3V23_MOOD, _VORBIS_MOOD, *_OTHER_MOODS.values())}
_V1_GENRE, _V1_NO_GENRE = "ID3v1:genre", 255


class FileProblem(Exception):
    """Why a file cannot be read or written, as a phrase to put after its name."""


class FileState(TypedDict):
    """Some fields of a file: their values as beets reads them, and the slots that hold them."""

    format: str
    values: dict[str, list[str]]
    slots: Slots
    records: NotRequired[dict[str, list[str]]]
    """The slots' bytes, in hexadecimal."""


def is_in_files(field: str) -> bool:
    """Whether files have a place for this field."""
    return field == MOOD or field in vars(MediaFile)


def read_values(path: Path, fields: Iterable[str]) -> dict[str, list[str]]:
    with _problems():
        media = MediaFile(syspath(path))
        return {field: _values(media, field) for field in fields}


def same_values(one: Mapping[str, Sequence[str]], other: Mapping[str, Sequence[str]]) -> bool:
    """beets joins a list with slashes when it writes ID3v2.3, which changes no value."""
    return all("/".join(values) == "/".join(other[field]) for field, values in one.items())


def recover(path: Path, former: Path) -> None:
    """Clear up after a write that was killed when the file was at `former`."""
    with _problems():
        _finish_swap(Path(syspath(path)), None if former == path else Path(syspath(former)))


class TagFile:
    """A file opened to plan an edit in memory, and then perhaps to save it."""

    def __init__(self, path: Path, fields: Iterable[str]) -> None:
        self.path = path = Path(syspath(path))
        with _problems():
            _finish_swap(path)
            self._stat = path.stat()
            _require_writable(path)
            self._media = MediaFile(path)
            self.values = {field: _values(self._media, field) for field in fields}
            self._id3_version = self._load_id3_untranslated()
            self._raw = read_raw_tag(path, self._media.mgfile, self._id3_version)
            self._trailer = b""
            if self._media.type == "mp3" or isinstance(self._tags, APEv2):
                with path.open("rb") as file:
                    self._trailer = id3v1_trailer(file)
        self._format = type(self._media.mgfile).__name__ + (f" ID3v2.{self._id3_version}" if self._id3_version else "")
        self.mtime = int(self._stat.st_mtime)  # beets counts whole seconds
        self._found = self._slots()
        self._restored: dict[str, list[bytes]] = {}

    def set(self, wanted: Mapping[str, Sequence[str]]) -> None:
        """Give each field these values, in the places where other programs look for them."""
        with _problems():
            for field, values in wanted.items():
                # Before v2.4, ID3 has no lists. The usual slash would cut R&B/Soul in two; beets cuts at `; `.
                texts = [JOINER.join(values)] if values and self._id3_version in (2, 3) else list(values)
                if field == MOOD:
                    self._put(dict.fromkeys(self._mood_targets(), texts))
                elif not values:
                    delattr(self._media, field)
                else:
                    is_list = isinstance(vars(MediaFile)[field], ListMediaField)
                    setattr(self._media, field, texts if is_list else JOINER.join(values))
                if field == GENRES and self._trailer:
                    code = next((ID3_GENRES.index(name) for name in values if name in ID3_GENRES), _V1_NO_GENRE)
                    self._put({_V1_GENRE: [str(code)]})

    def restore(self, state: FileState) -> None:
        """Take on `state`: byte for byte, unless the file has since been converted."""
        if state["format"] == self._format:
            self._put(state["slots"])
            self._restored = {slot: list(map(bytes.fromhex, own)) for slot, own in state.get("records", {}).items()}
        if differing := {f: own for f, own in state["values"].items() if not same_values({f: own}, self._planned())}:
            self._restored = {}
            self.set(differing)

    def states(self) -> tuple[FileState, FileState]:
        """The file as it was found and as it would be saved, with only the slots that differ."""
        changed = self._changed_slots()
        found = {slot: self._found.get(slot, []) for slot in changed}
        records = {slot: [data.hex() for data in own] for slot in changed if (own := self._raw.data(slot))}
        return (
            FileState(format=self._format, values=self.values, slots=found, records=records),
            FileState(format=self._format, values=self._planned(), slots=changed),
        )

    def save(self, expected: Mapping[str, list[str]]) -> None:
        """Write the edit, if there is one. It must read back as `expected`, with every other tag as it was."""
        if not (slots := self._changed_slots()):
            return
        if self._id3_version and not self._tags.size:
            slots = self._slots()  # a first ID3v2 tag hides ID3v1 from players, so it takes over the title and the rest
        with _problems(), _edited_copy(self.path, self._stat) as copy:
            self._raw.replace(
                {
                    slot: self._restored.get(slot) or self._raw.render(slot, texts) if texts else []
                    for slot, texts in slots.items()
                    if slot != _V1_GENRE
                }
            )
            self._raw.write(copy)
            if self._trailer:
                with copy.open("rb+") as file:
                    file.seek(-1, os.SEEK_END)
                    file.write(self._trailer[-1:])
            if not same_values(expected, read_values(copy, expected)):
                raise FileProblem("the tag did not read back as it was written")
            if not self._raw.is_in(copy):
                raise FileProblem("writing it would alter its other tags")

    @property
    def _tags(self) -> Any:
        return self._media.mgfile.tags

    def _load_id3_untranslated(self) -> int:
        """Reload an ID3 tag with its frames as they are, and give the minor version to save it in, or else 0."""
        if not isinstance(self._tags, ID3):
            return 0
        if self._tags.size:
            self._media.mgfile = type(self._media.mgfile)(self.path, translate=False, load_v1=False)
            return int(self._tags.version[1])
        if config["id3v23"].get(bool):
            self._tags.update_to_v23()
            return 3
        return 4

    def _mood_targets(self) -> list[str]:
        """Every slot that has moods now, and the usual one unless it is among them in another case."""
        found, usual = mood_slots(self._tags), usual_mood_slot(self._media, self._id3_version)
        return [*found] if usual.lower() in map(str.lower, found) else [*found, usual]

    def _planned(self) -> dict[str, list[str]]:
        """The values that the saved file would have."""
        values = {field: _values(self._media, field) for field in self.values}
        if values.get(GENRES) == [] and self._id3_version and self._trailer and self._trailer[-1] != _V1_NO_GENRE:
            values[GENRES] = TCON(text=[str(self._trailer[-1])]).genres  # ID3v1 counts where ID3v2 has no genre
        return values

    def _changed_slots(self) -> Slots:
        slots = self._slots()
        return {
            key: slots.get(key, []) for key in sorted(slots | self._found) if slots.get(key) != self._found.get(key)
        }

    def _slots(self) -> Slots:
        return read_slots(self._tags) | ({_V1_GENRE: [str(self._trailer[-1])]} if self._trailer else {})

    def _put(self, slots: Slots) -> None:
        put_slots(self._tags, {key: texts for key, texts in slots.items() if key != _V1_GENRE})
        if self._trailer and slots.get(_V1_GENRE):
            self._trailer = self._trailer[:-1] + bytes([int(slots[_V1_GENRE][0])])


def _values(media: MediaFile, field: str) -> list[str]:
    if field == MOOD:
        tags = media.mgfile.tags
        slots = mood_slots(tags)
        texts = [text for texts in slots.values() for text in texts]
        # Picard joins moods with slashes in ID3v2.3, and its frame outlives a conversion to v2.4.
        is_slashed = isinstance(tags, ID3) and (tags.version < (2, 4) or _ID3V24_MOOD not in slots)
        parts = (part for text in texts for part in text.split("/" if is_slashed and JOINER not in text else JOINER))
        return list(dict.fromkeys(part for part in parts if part.strip()))
    value = getattr(media, field) or []
    texts = value if isinstance(value, list) else [str(value)]
    if field == GENRES and isinstance(media.mgfile.tags, ID3):
        texts = TCON(text=texts).genres
    return [part for text in texts for part in text.split(JOINER) if part]


def mood_slots(tags: Any) -> Slots:
    return {key: texts for key, texts in sorted(read_slots(tags).items()) if key.lower() in _ANY_MOOD}


def usual_mood_slot(media: MediaFile, id3_version: int) -> str:
    if isinstance(media.mgfile.tags, ID3):
        return _ID3V24_MOOD if id3_version == 4 else _ID3V23_MOOD
    return _OTHER_MOODS.get(type(media.mgfile).__name__, _VORBIS_MOOD)


@contextmanager
def _problems() -> Iterator[None]:
    """Turn whatever a file can raise into a FileProblem that names the root cause."""
    try:
        yield
    except FileTypeError as error:
        raise FileProblem("it is damaged, or not audio that beets can tag") from error
    except (OSError, UnreadableFileError, MutagenError, ValueError, EOFError, OverflowError, struct.error) as error:
        cause: BaseException | None = error
        while cause and not (isinstance(cause, OSError) and cause.strerror):
            cause = cause.__context__
        if isinstance(cause, FileNotFoundError):
            raise FileProblem("the file is missing") from error
        if isinstance(cause, OSError) and cause.strerror:
            raise FileProblem(cause.strerror[0].lower() + cause.strerror[1:]) from error
        raise FileProblem(f"it is damaged ({error.__context__ or error})") from error


@contextmanager
def _edited_copy(path: Path, opened: os.stat_result) -> Iterator[Path]:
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
        _finish_swap(path)


def _finish_swap(path: Path, former: Path | None = None) -> None:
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


def _require_writable(path: Path) -> None:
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
        while block := new.read(1 << 16):
            if old.read(len(block)) != block:
                old.seek(new.tell() - len(block))
                old.write(block)
        old.truncate(new.tell())
        old.flush()
        os.fsync(old.fileno())
