"""A file's text tags as plain data, under the names that its format gives them.

The journal keeps these, so that undo puts back `(17)` and not the Rock that it means.
"""

from __future__ import annotations

from typing import Any

from mutagen.apev2 import APETextValue, APEv2
from mutagen.asf import ASFTags, ASFUnicodeAttribute
from mutagen.id3 import ID3, TXXX, Encoding, Frames, TextFrame
from mutagen.mp4 import MP4Tags

Slots = dict[str, list[str]]
"""Texts by slot, such as `TCON` or `TXXX:mood`. An empty list stands for a slot that is absent."""

_FREEFORM = "----:"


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
            if key.startswith((_FREEFORM, "©"))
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
            _put_pairs(tags, key, texts)
        elif not texts:
            tags.pop(key, None)
        elif isinstance(tags, ID3):
            tags.add(text_frame(key, texts))
        elif key.startswith(_FREEFORM):
            tags[key] = [text.encode(errors="surrogateescape") for text in texts]
        else:
            tags[key] = texts


def _put_pairs(tags: Any, key: str, texts: list[str]) -> None:
    pairs = list(tags)
    place = next((i for i, pair in enumerate(pairs) if pair[0] == key), len(pairs))
    added = [(key, ASFUnicodeAttribute(text) if isinstance(tags, ASFTags) else text) for text in texts]
    tags[:] = pairs[:place] + added + [pair for pair in pairs[place:] if pair[0] != key]


def text_frame(key: str, texts: list[str], id3_version: int = 4) -> Any:
    is_latin1 = id3_version < 4 and max("".join(texts), default="") <= "\xff"
    encoding = Encoding.LATIN1 if is_latin1 else Encoding.UTF8  # which mutagen saves as UTF-16 before ID3v2.4
    name, _, description = key.partition(":")
    if name == "TXXX":
        return TXXX(encoding=encoding, desc=description, text=texts)
    if name == "COMM":
        description, _, language = description.rpartition(":")
        return Frames[name](encoding=encoding, desc=description, lang=language, text=texts)
    return Frames[name](encoding=encoding, text=texts)
