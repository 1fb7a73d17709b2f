"""Read and write single tags in audio files, leaving every other tag and the ID3 version as they are.

beets' own `Item.write` rewrites every field and upgrades the ID3 version, so it is not used.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypedDict

from beets import config
from mediafile import FileTypeError, ListMediaField, MediaFile, UnreadableFileError
from mutagen import MutagenError
from mutagen.apev2 import APEv2
from mutagen.id3 import ID3, TCON, Frames, TimeStampTextFrame

from ..library.fields import JOINER
from ..tags import GENRES, MOOD
from ..tags.splitting import ID3_GENRES
from .file_slots import Slots, put_slots, read_slots
from .file_swap import require_writable, working_copy

_ID3_MOOD, _ID3V23_MOOD = "TMOO", "TXXX:mood"
_MOOD_SLOTS = {"MP4": "----:com.apple.iTunes:MOOD", "ASF": "WM/Mood"}
_ANY_MOOD_SLOT = {slot.lower() for slot in (MOOD, _ID3_MOOD, _ID3V23_MOOD, *_MOOD_SLOTS.values())}
_V1_GENRE, _V1_SIZE, _V1_NO_GENRE = "ID3v1:genre", 128, 255
# mutagen blanks dates that it cannot parse, but copies the frames that it is not told about.
_FRAMES = {name: frame for name, frame in Frames.items() if not issubclass(frame, TimeStampTextFrame)}


class FileProblem(Exception):
    """Why a file cannot be read or written, as a phrase to put after its name."""


class FileState(TypedDict):
    """Some fields of a file: their values as beets reads them, and the slots that hold them."""

    format: str
    values: dict[str, list[str]]
    slots: Slots


def is_in_files(field: str) -> bool:
    """Whether files have a place for this field."""
    return field == MOOD or field in vars(MediaFile)


def read_values(path: Path, fields: Iterable[str]) -> dict[str, list[str]]:
    with _problems():
        media = MediaFile(path)
        return {field: _values(media, field) for field in fields}


class TagFile:
    """A file opened to plan an edit in memory, and then perhaps to save it."""

    def __init__(self, path: Path, fields: Iterable[str]) -> None:
        self.path = path
        with _problems():
            self._stamp = path.stat()
            require_writable(path)
            self._media = MediaFile(path)
            self.values = {field: _values(self._media, field) for field in fields}
            self._id3_version = self._load_id3_untranslated()
            self._trailer = _id3v1_trailer(path) if self._media.type == "mp3" or isinstance(self._tags, APEv2) else b""
        self._format = type(self._media.mgfile).__name__ + (f" ID3v2.{self._id3_version}" if self._id3_version else "")
        self._found = self._slots()

    @property
    def mtime(self) -> int:
        """When the file was last changed before it was opened, as beets counts it."""
        return int(self._stamp.st_mtime)

    def set(self, wanted: Mapping[str, Sequence[str]]) -> None:
        """Give each field these values, in the places where other programs look for them."""
        with _problems():
            for field, values in wanted.items():
                # ID3v2.3 has no lists. Its usual slash would cut R&B/Soul in two; beets cuts at this.
                texts = [JOINER.join(values)] if values and self._id3_version == 3 else list(values)
                if field == MOOD:
                    self._put(dict.fromkeys({self._mood_slot(), *_mood_slots(self._tags)}, texts))
                elif not values:
                    delattr(self._media, field)
                else:
                    is_list = isinstance(vars(MediaFile)[field], ListMediaField)
                    setattr(self._media, field, texts if is_list else JOINER.join(values))
                if field == GENRES and self._trailer:
                    code = next((ID3_GENRES.index(name) for name in values if name in ID3_GENRES), _V1_NO_GENRE)
                    self._put({_V1_GENRE: [str(code)]})

    def restore(self, state: FileState) -> None:
        """Take on `state`: to the letter, unless the file has since been converted."""
        if state["format"] == self._format:
            self._put(state["slots"])
        self.set({field: own for field, own in state["values"].items() if self._planned(field) != own})

    def guard_mood(self) -> None:
        """Copy the mood to the slot that outlives a conversion to ID3v2.3."""
        if _ID3_MOOD in self._found:
            self._put({_ID3V23_MOOD: [JOINER.join(self.values[MOOD])]})

    def states(self) -> tuple[FileState, FileState]:
        """The file as it was found and as it would be saved, with only the slots that differ."""
        slots = self._slots()
        differing = sorted(key for key in slots.keys() | self._found.keys() if slots.get(key) != self._found.get(key))
        planned = {field: self._planned(field) for field in self.values}
        return (
            FileState(
                format=self._format, values=self.values, slots={key: self._found.get(key, []) for key in differing}
            ),
            FileState(format=self._format, values=planned, slots={key: slots.get(key, []) for key in differing}),
        )

    def save(self, expected: Mapping[str, list[str]]) -> None:
        """Write the edit, if there is one. The file is replaced only once it has read back as `expected`."""
        if self._slots() == self._found:
            return
        with _problems(), working_copy(self.path) as copy:
            if self.path.stat().st_mtime_ns != self._stamp.st_mtime_ns:
                raise FileProblem("another program is changing it")
            options = {"v2_version": self._id3_version, "v23_sep": None} if self._id3_version else {}
            self._media.mgfile.save(copy, **options)
            if self._trailer:  # mutagen rebuilds or drops it
                with copy.open("rb+") as file:
                    file.seek(-len(_id3v1_trailer(copy)), os.SEEK_END)
                    file.write(self._trailer)
            if read_values(copy, expected) != expected:
                raise FileProblem("the tag did not read back as it was written")

    @property
    def _tags(self) -> Any:
        return self._media.mgfile.tags

    def _load_id3_untranslated(self) -> int | None:
        """Reload an ID3 tag with its frames as they are, and give the minor version to save it in."""
        if not isinstance(self._tags, ID3):
            return None
        load, version = type(self._media.mgfile), self._tags.version[:2]
        if version == (2, 2):
            raise FileProblem("its ID3v2.2 tag cannot be written without converting it, which `beet write -f` does")
        if self._tags.size:
            self._media.mgfile = load(self.path, translate=False, load_v1=False, known_frames=_FRAMES)
            return int(version[1])
        # A first ID3v2 tag hides ID3v1 from players, so it takes over the title and the rest.
        if config["id3v23"].get(bool):
            self._tags.update_to_v23()
            return 3
        return 4

    def _mood_slot(self) -> str:
        if self._id3_version:
            slot = _ID3V23_MOOD if self._id3_version == 3 else _ID3_MOOD
        else:
            slot = _MOOD_SLOTS.get(self._format, MOOD.upper())
        return next((found for found in _mood_slots(self._tags) if found.lower() == slot.lower()), slot)

    def _planned(self, field: str) -> list[str]:
        values = _values(self._media, field)
        if field == GENRES and not values and self._id3_version and self._trailer:
            code = self._trailer[-1]  # ID3v1 shows through where ID3v2 is silent
            return [] if code == _V1_NO_GENRE else list(TCON(text=[str(code)]).genres)
        return values

    def _slots(self) -> Slots:
        return read_slots(self._tags) | ({_V1_GENRE: [str(self._trailer[-1])]} if self._trailer else {})

    def _put(self, slots: Slots) -> None:
        put_slots(self._tags, {key: texts for key, texts in slots.items() if key != _V1_GENRE})
        if self._trailer and slots.get(_V1_GENRE):
            self._trailer = self._trailer[:-1] + bytes([int(slots[_V1_GENRE][0])])


def _values(media: MediaFile, field: str) -> list[str]:
    if field == MOOD:
        texts = [text for texts in _mood_slots(media.mgfile.tags).values() for text in texts]
        return list(dict.fromkeys(part for text in texts for part in text.split(JOINER) if part.strip()))
    value = getattr(media, field) or []
    texts = value if isinstance(value, list) else [str(value)]
    if field == GENRES and isinstance(media.mgfile.tags, ID3):
        texts = TCON(text=texts).genres
    return [part for text in texts for part in text.split(JOINER) if part]


def _mood_slots(tags: Any) -> Slots:
    return {key: texts for key, texts in sorted(read_slots(tags).items()) if key.lower() in _ANY_MOOD_SLOT}


def _id3v1_trailer(path: Path) -> bytes:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _V1_SIZE - 3))
        end = file.read()
    is_trailer = end[3:6] == b"TAG" and not end.startswith(b"APETAGEX")
    return end[3:] if is_trailer else b""


@contextmanager
def _problems() -> Iterator[None]:
    """Turn whatever a file can raise into a FileProblem that names the root cause."""
    try:
        yield
    except FileTypeError as error:
        raise FileProblem("it is damaged, or not audio that beets can tag") from error
    except (OSError, UnreadableFileError, MutagenError, ValueError) as error:
        cause: BaseException | None = error
        while cause and not (isinstance(cause, OSError) and cause.strerror):
            cause = cause.__context__
        if isinstance(cause, FileNotFoundError):
            raise FileProblem("the file is missing") from error
        if isinstance(cause, OSError) and cause.strerror:
            raise FileProblem(cause.strerror[0].lower() + cause.strerror[1:]) from error
        raise FileProblem(f"it is damaged ({error.__context__ or error})") from error
