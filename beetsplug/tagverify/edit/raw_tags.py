"""A file's tag in each format, as text by *slot* (`TCON`, `TXXX:mood`) and as unparsed *records*.

The journal keeps the slots, so that undo puts back `(17)` and not the Rock that it means. Writing replaces single
records, because mutagen saves only what it has parsed: it merges frames that share a key, drops malformed ones, and
re-encodes text.
"""

import io
import os
import re
import shutil
import struct
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from mutagen import MutagenError
from mutagen.apev2 import APETextValue, APEv2
from mutagen.asf import ASF, ASFTags, ASFUnicodeAttribute
from mutagen.flac import FLAC
from mutagen.id3 import ID3, TXXX, BitPaddedInt, Encoding, Frames, Frames_2_2, TextFrame
from mutagen.mp3 import MP3
from mutagen.mp4 import MP4, Atoms, MP4Tags
from mutagen.ogg import OggPage

Slots = dict[str, list[str]]
"""Texts by slot. An empty list stands for a slot that is absent."""

PADDING = 1024
"""Left after a tag that has outgrown its space, so that the next edit need not shift the audio."""
ID3V1_SIZE = 128
MP4_FREEFORM = "----:"


def read_slots(tags: Any) -> Slots:
    """The text in any of mutagen's tag containers."""
    if isinstance(tags, ID3):
        return {key: [str(text) for text in frame] for key, frame in tags.items() if isinstance(frame, TextFrame)}
    if isinstance(tags, APEv2):
        return {key: list(value) for key, value in tags.items() if isinstance(value, APETextValue)}
    if isinstance(tags, MP4Tags):
        return {
            key: [value.decode(errors="surrogateescape") if isinstance(value, bytes) else value for value in values]
            for key, values in tags.items()
            if key.startswith((MP4_FREEFORM, "©"))
        }
    slots: Slots = {}
    for key, value in tags:  # Vorbis comments and ASF attributes are lists of pairs
        if isinstance(value, str | ASFUnicodeAttribute):
            slots.setdefault(key, []).append(str(value))
    return slots


def put_slots(tags: Any, slots: Slots) -> None:
    """Set or remove each of `slots`, and leave the others."""
    # Removals go first: where case does not matter, `genre` and `GENRE` are one slot.
    for key, texts in sorted(slots.items(), key=lambda slot: bool(slot[1])):
        if isinstance(tags, list):
            pairs = list(tags)
            place = next((i for i, pair in enumerate(pairs) if pair[0] == key), len(pairs))
            added = [(key, ASFUnicodeAttribute(text) if isinstance(tags, ASFTags) else text) for text in texts]
            tags[:] = pairs[:place] + added + [pair for pair in pairs[place:] if pair[0] != key]
        elif not texts:
            tags.pop(key, None)
        elif isinstance(tags, ID3):
            tags.add(_text_frame(key, texts))
        elif key.startswith(MP4_FREEFORM):
            tags[key] = [text.encode(errors="surrogateescape") for text in texts]
        else:
            tags[key] = texts


def _text_frame(key: str, texts: list[str], id3_version: int = 4) -> Any:
    is_latin1 = id3_version < 4 and max("".join(texts), default="") <= "\xff"
    encoding = Encoding.LATIN1 if is_latin1 else Encoding.UTF8  # which mutagen saves as UTF-16 before ID3v2.4
    name, _, description = key.partition(":")
    if name == "TXXX":
        return TXXX(encoding=encoding, desc=description, text=texts)
    if name == "COMM":
        description, _, language = description.rpartition(":")
        return Frames[name](encoding=encoding, desc=description, lang=language, text=texts)
    return Frames[name](encoding=encoding, text=texts)


class Record(NamedTuple):
    """An ID3 frame, a Vorbis comment, an MP4 atom, an APE item or an ASF attribute."""

    slot: str
    data: bytes


class RawTag(ABC):
    """Raises ValueError for a tag that cannot be rewritten whole."""

    def __init__(self, path: Path, audio: Any, id3_version: int) -> None:
        self.path, self.audio, self.id3_version = path, audio, id3_version
        with path.open("rb") as file:
            self.records = self.read(file)

    @abstractmethod
    def read(self, file: BinaryIO) -> list[Record]: ...

    @abstractmethod
    def render(self, slot: str, texts: list[str]) -> list[bytes]:
        """The data of the records that hold these texts."""

    @abstractmethod
    def write(self, copy: Path) -> None:
        """Make `copy` the same as the file, but with `self.records`."""

    def key(self, slot: str) -> str:
        """How the records name a slot."""
        return slot

    def data(self, slot: str) -> list[bytes]:
        return [record.data for record in self.records if record.slot == self.key(slot)]

    def replace(self, slots: Mapping[str, Sequence[bytes]]) -> None:
        """The new records take the place of the first that goes, or else come last."""
        keys = set(map(self.key, slots))
        place = next((i for i, record in enumerate(self.records) if record.slot in keys), len(self.records))
        added = dict.fromkeys((self.key(slot), tuple(datas)) for slot, datas in slots.items())
        self.records = [record for record in self.records if record.slot not in keys]
        self.records[place:place] = [Record(key, data) for key, datas in added for data in datas]

    def is_in(self, copy: Path) -> bool:
        """Whether a file has just these records."""
        return sorted(type(self)(copy, self.audio, self.id3_version).records) == sorted(self.records)

    def splice(self, copy: Path, start: int, end: int, data: bytes) -> None:
        """Copy the file, with `data` in the place of the bytes from `start` to `end`."""
        with self.path.open("rb") as source, copy.open("wb") as target:
            if start:
                shutil.copyfileobj(source, target)
                target.seek(start)
            target.write(data)
            source.seek(end)
            shutil.copyfileobj(source, target)
            target.truncate()


def read_raw_tag(path: Path, audio: Any, id3_version: int) -> RawTag:
    """`audio` is the file as mutagen has loaded it. `id3_version` is the minor version of its ID3v2 tag, if any."""
    kinds: dict[type, type[RawTag]] = {FLAC: FlacTag, MP4: Mp4Tag, ASF: AsfTag}
    kind = ApeTag if isinstance(audio.tags, APEv2) else kinds.get(type(audio), OggTag)
    return (Id3Tag if id3_version else kind)(path, audio, id3_version)


def id3v1_trailer(file: BinaryIO) -> bytes:
    file.seek(max(0, file.seek(0, os.SEEK_END) - ID3V1_SIZE - 3))
    end = file.read()
    return end[3:] if end[3:6] == b"TAG" and not end.startswith(b"APETAGEX") else b""


def _is_frame(data: bytes) -> bool:
    return data[:4].decode("latin-1") in Frames


class Id3Tag(RawTag):
    """ID3v2.2 to v2.4. A record is a frame without its size."""

    UNSYNCHRONISED, EXTENDED, FOOTER = 0x80, 0x40, 0x10

    def read(self, file: BinaryIO) -> list[Record]:
        self.width = 3 if self.id3_version == 2 else 4
        self.size, self.flags, self.unparsed = 0, 0, b""
        header = file.read(10) if self._seek_tag(file) else b""
        if not header.startswith(b"ID3"):
            return []
        if header[3] != self.id3_version:
            raise ValueError(f"ID3v2.{header[3]} is unknown")
        body, flags = file.read(BitPaddedInt(header[6:])), header[5]
        self.size = 10 + len(body) + 10 * bool(flags & self.FOOTER and file.read(3) == b"3DI")
        if self.id3_version == 4:  # where each frame is unsynchronised by itself
            self.flags = flags & self.UNSYNCHRONISED
        elif flags & self.UNSYNCHRONISED:
            body = body.replace(b"\xff\0", b"\xff")
        # The extended header holds a checksum and sizes, which an edit makes wrong. Some taggers only set its flag.
        if flags & self.EXTENDED and not _is_frame(body):
            body = body[BitPaddedInt(body[:4]) if self.id3_version == 4 else 4 + int.from_bytes(body[:4]) :]
        # Old versions of iTunes wrote ID3v2.4 with the 8-bit sizes of v2.3.
        readings = [self._split(body, bits) for bits in ((7, 8) if self.id3_version == 4 else (8,))]
        frames, self.unparsed = max(readings, key=lambda r: (sum(map(_is_frame, r[0])), not r[1]))
        return [Record(self._slot(frame), frame) for frame in frames]

    def render(self, slot: str, texts: list[str]) -> list[bytes]:
        tags, buffer = ID3(), io.BytesIO()
        tags.add(frame := _text_frame(slot, texts, self.id3_version))
        tags.save(buffer, v2_version=max(3, self.id3_version), v23_sep=None, padding=lambda _: 0)
        body = buffer.getvalue()[20:]
        if self.id3_version > 2:
            return [frame.FrameID.encode() + b"\0\0" + body] if body else []
        for name, kind in Frames_2_2.items():
            if kind.__base__ is type(frame):
                return [name.encode() + body]
        raise ValueError(f"ID3v2.2 has no {slot} frame")

    def write(self, copy: Path) -> None:
        body = b"".join(self._sized(record.data) for record in self.records) + self.unparsed
        if not self.unparsed:
            room = self.size - 10 - len(body)
            body += bytes(room if room >= 0 else PADDING)
        if isinstance(self.audio, MP3):
            self.splice(copy, 0, self.size, self._tag(body))
            return
        # AIFF, WAV and DSF: mutagen makes a chunk of the right size, and the tag is written over its content.
        shutil.copyfile(self.path, copy)
        type(self.audio.tags)().save(copy, padding=lambda _: len(body))
        with copy.open("rb+") as file:
            self._seek_tag(file)
            file.write(self._tag(body))

    def _seek_tag(self, file: BinaryIO) -> bool:
        with suppress(MutagenError):
            self.audio.tags._pre_load_header(file)  # mutagen has no public way to tell where the tag is
            return True
        return False

    def _split(self, body: bytes, bits: int) -> tuple[list[bytes], bytes]:
        """The frames, and what follows them unless it is only padding."""
        frames, start, width = [], 0, self.width
        while body[start : start + width].strip(b"\0"):
            size = BitPaddedInt(body[start + width : start + 2 * width], bits)
            end = start + (6 if width == 3 else 10) + size
            if end > len(body):
                break
            frames.append(body[start : start + width] + body[start + 2 * width : end])
            start = end
        return frames, body[start:] if body[start:].strip(b"\0") else b""

    def _sized(self, frame: bytes) -> bytes:
        size = len(frame) - (3 if self.width == 3 else 6)
        field: bytes = BitPaddedInt.to_str(size, bits=7 if self.id3_version == 4 else 8, width=self.width)
        return frame[: self.width] + field + frame[self.width :]

    def _tag(self, body: bytes) -> bytes:
        size: bytes = BitPaddedInt.to_str(len(body))
        return b"ID3" + bytes([self.id3_version, 0, self.flags]) + size + body

    def _slot(self, frame: bytes) -> str:
        name = frame[: self.width].rstrip(b"\0").decode("latin-1")
        if name in Frames_2_2:
            name = Frames_2_2[name].__bases__[0].__name__
        if name not in ("TXXX", "COMM"):
            return name
        alone = ID3(io.BytesIO(self._tag(self._sized(frame))), translate=False, load_v1=False)
        return next(iter(alone.keys()), name)


class VorbisTag(RawTag):
    """Vorbis comments. A record is `NAME=value`."""

    vendor = b""

    def parse(self, file: BinaryIO) -> list[Record]:
        def sized() -> bytes:
            return file.read(struct.unpack("<I", file.read(4))[0])

        self.vendor = sized()
        comments = [sized() for _ in range(struct.unpack("<I", file.read(4))[0])]
        return [Record(comment.partition(b"=")[0].decode("latin-1"), comment) for comment in comments]

    def render(self, slot: str, texts: list[str]) -> list[bytes]:
        return [f"{slot}={text}".encode() for text in texts]

    def block(self) -> bytes:
        vendor, *comments = (struct.pack("<I", len(d)) + d for d in (self.vendor, *(r.data for r in self.records)))
        return vendor + struct.pack("<I", len(comments)) + b"".join(comments)


class FlacTag(VorbisTag):
    PADDING_BLOCK, COMMENT_BLOCK, LAST = 1, 4, 0x80

    def read(self, file: BinaryIO) -> list[Record]:
        header = file.read(10)
        file.seek(10 + BitPaddedInt(header[6:]) if header.startswith(b"ID3") else 0)
        self.start = file.seek(4, os.SEEK_CUR)
        self.blocks: list[tuple[int, bytes]] = []
        code = 0
        while not code & self.LAST:
            code, size = struct.unpack("B3s", file.read(4))
            self.blocks.append((code & ~self.LAST, file.read(int.from_bytes(size))))
        self.end = file.tell()
        if not re.match(rb"\xff[\xf8\xf9]|$", file.read(2)):
            raise ValueError("no audio follows its FLAC blocks")
        comments = [data for code, data in self.blocks if code == self.COMMENT_BLOCK]
        return self.parse(io.BytesIO(comments[0])) if comments else []

    def write(self, copy: Path) -> None:
        blocks = [block for block in self.blocks if block[0] != self.PADDING_BLOCK]
        place = next((i for i, (code, _) in enumerate(blocks) if code == self.COMMENT_BLOCK), len(blocks))
        blocks[place : place + 1] = [(self.COMMENT_BLOCK, self.block())]
        room = self.end - self.start - sum(4 + len(data) for _, data in blocks) - 4
        blocks.append((self.PADDING_BLOCK | self.LAST, bytes(room if 0 <= room < 1 << 24 else PADDING)))
        data = b"".join(bytes([code]) + len(data).to_bytes(3) + data for code, data in blocks)
        self.splice(copy, self.start, self.end, data)


class OggTag(VorbisTag):
    def read(self, file: BinaryIO) -> list[Record]:
        pages: list[Any] = []
        while not pages or not (pages[-1].complete or len(pages[-1].packets) > 1):
            page = OggPage(file)
            if page.serial == self.audio.info.serial and not page.first:
                pages.append(page)
        packet = io.BytesIO(OggPage.to_packets(pages)[0])
        packet.seek(len(b"OpusTags" if packet.read(4) == b"Opus" else b"\x03vorbis"))
        return self.parse(packet)

    def write(self, copy: Path) -> None:
        shutil.copyfile(self.path, copy)
        audio = type(self.audio)(copy)
        audio.tags.write = lambda framing=True: self.block() + b"\1" * framing
        audio.save()


class Mp4Tag(RawTag):
    """A record is a whole atom of the `ilst` list."""

    class Verbatim(MP4Tags):
        def _render(self, key: str, value: Any) -> Any:
            return value

    def read(self, file: BinaryIO) -> list[Record]:
        atoms, records = Atoms(file), []
        for atom in atoms[b"moov.udta.meta.ilst"].children if b"moov.udta.meta.ilst" in atoms else ():
            file.seek(atom.offset)
            data = file.read(atom.length)
            name = b"\xa9gen" if atom.name == b"gnre" else atom.name  # the genre as an ID3 code
            if name == b"----":  # named by the two atoms that it starts with
                second = 8 + int.from_bytes(data[8:12])
                third = second + int.from_bytes(data[second : second + 4])
                name = b":".join((name, data[20:second], data[second + 12 : third]))
            records.append(Record(name.decode("latin-1"), data))
        return records

    def render(self, slot: str, texts: list[str]) -> list[bytes]:
        put_slots(tags := MP4Tags(), {slot: texts})
        return [tags._render(slot, tags[slot])]

    def write(self, copy: Path) -> None:
        shutil.copyfile(self.path, copy)
        tags = self.Verbatim()
        tags["ilst"] = b"".join(record.data for record in self.records)
        tags.save(copy, padding=lambda info: info.padding if info.padding >= 0 else PADDING)


class ApeTag(RawTag):
    """APEv2 at the end of the file. A record is a whole item."""

    FOOTER = struct.Struct("<8s4I8x")
    HAS_HEADER, IS_HEADER = 1 << 31, 1 << 29

    def key(self, slot: str) -> str:
        return slot.lower()

    def read(self, file: BinaryIO) -> list[Record]:
        self.start = self.end = file.seek(-len(id3v1_trailer(file)), os.SEEK_END)
        file.seek(self.end - self.FOOTER.size)
        magic, _, size, count, flags = self.FOOTER.unpack(file.read(self.FOOTER.size))
        if magic != b"APETAGEX":
            with suppress(MutagenError):
                APEv2(self.path)
                raise ValueError("its APE tag is not at the end")
            return []
        self.start = file.seek(self.end - size) - self.FOOTER.size * bool(flags & self.HAS_HEADER)
        body, start, records = file.read(size - self.FOOTER.size), 0, list[Record]()
        while len(records) < count and start < len(body):
            name_end = body.index(b"\0", start + 8)
            end = name_end + 1 + int.from_bytes(body[start : start + 4], "little")
            records.append(Record(self.key(body[start + 8 : name_end].decode("latin-1")), body[start:end]))
            start = end
        return records

    def render(self, slot: str, texts: list[str]) -> list[bytes]:
        value = "\0".join(texts).encode()
        return [struct.pack("<2I", len(value), 0) + slot.encode() + b"\0" + value]

    def write(self, copy: Path) -> None:
        body = b"".join(record.data for record in self.records)
        header, footer = (
            self.FOOTER.pack(b"APETAGEX", 2000, len(body) + self.FOOTER.size, len(self.records), flags)
            for flags in (self.HAS_HEADER | self.IS_HEADER, self.HAS_HEADER)
        )
        self.splice(copy, self.start, self.end, header + body + footer)


class AsfTag(RawTag):
    """mutagen keeps every ASF attribute, so it does the writing. A record is a type's number and a value."""

    def read(self, file: BinaryIO) -> list[Record]:
        self.found = [Record(name, f"{a.TYPE}{a.value}".encode()) for name, a in ASF(file).tags or ()]
        return self.found

    def render(self, slot: str, texts: list[str]) -> list[bytes]:
        return [f"{ASFUnicodeAttribute.TYPE}{text}".encode() for text in texts]

    def write(self, copy: Path) -> None:
        shutil.copyfile(self.path, copy)
        audio = ASF(copy)
        changed = {
            slot: [data[1:].decode() for data in self.data(slot)]
            for slot in {record.slot for record in (*self.found, *self.records)}
            if self.data(slot) != [record.data for record in self.found if record.slot == slot]
        }
        put_slots(audio.tags, changed)
        audio.save()
