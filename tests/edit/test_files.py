import errno
import os
import shutil
import struct
import subprocess
import sys
from unittest.mock import Mock

import av
import mutagen
import pytest
from mediafile import Image, MediaFile
from mutagen import id3

from beetsplug.tagverify.edit import files
from beetsplug.tagverify.edit.files import FileProblem, TagFile, read_values
from demo.synth import CODECS, write_audio

MOOD_SLOTS = {
    ".mp3": "TMOO",
    ".aiff": "TMOO",
    ".wav": "TMOO",
    ".m4a": "----:com.apple.iTunes:MOOD",
    ".wma": "WM/Mood",
}
COVER = b"\x89PNG\r\n\x1a\n" + bytes(5000)
V1 = b"TAG" + b"Old title".ljust(90, b"\0") + b"1999" + b"only in v1".ljust(30, b"\0")

# Writes a genre, and ends the process just before its nth sync, link or rename.
KILLED_WRITE = """
import itertools, os, sys
from pathlib import Path
from beetsplug.tagverify.edit.files import TagFile

path, step, genre = sys.argv[1:]
steps = itertools.count(1)
for name in ("fsync", "link", "replace"):
    setattr(os, name, lambda *a, call=getattr(os, name): os._exit(9) if next(steps) == int(step) else call(*a))
file = TagFile(Path(path), ["genres"])
file.set({"genres": [genre]})
file.save({"genres": [genre]})
"""


def write(path, **fields):
    file = TagFile(path, fields)
    file.set(fields)
    before, after = file.states()
    file.save(after["values"])
    return before


def restore(path, state):
    file = TagFile(path, state["values"])
    file.restore(state)
    file.save(state["values"])


def all_tags(path):
    tags = mutagen.File(path).tags
    if isinstance(tags, id3.ID3):
        tags = type(mutagen.File(path))(path, translate=False, load_v1=False).tags
        return {
            "version": tags.version,
            **{key: frame.pprint() + repr(vars(frame).get("text")) for key, frame in tags.items()},
        }
    return {key: repr(value) for key, value in tags.items()}


def sound(path):
    with av.open(str(path)) as file:
        return [bytes(packet) for packet in file.demux(audio=0)]


@pytest.mark.parametrize("suffix", CODECS)
def test_only_the_tag_changes_and_it_can_be_put_back(tmp_path, suffix):
    path = write_audio(tmp_path / f"a{suffix}", title="Tune", genres=["Rock"], year=1999, images=[Image(COVER)])
    tags, packets = all_tags(path), sound(path)
    genres = ["R&B/Soul", "Forró " * 400 + "同人"]

    before = write(path, genres=genres, mood=["Warm", "Dark"])

    assert MediaFile(path).genres == genres
    stored = mutagen.File(path)[MOOD_SLOTS.get(suffix, "MOOD")]
    assert [mood.decode() if isinstance(mood, bytes) else str(mood) for mood in stored] == ["Warm", "Dark"]
    assert sum(tags.get(key) != value for key, value in all_tags(path).items()) == 2
    assert sound(path) == packets
    restore(path, before)
    assert all_tags(path) == tags
    assert os.listdir(tmp_path) == [path.name]


@pytest.fixture
def old_mp3(tmp_path):
    """ID3v2.3 with frames that v2.4 lacks, and an ID3v1 tag that says more."""
    path = write_audio(tmp_path / "old.mp3")
    tags = id3.ID3()
    for frame in (
        id3.TCON(text="(17)"),
        id3.TYER(text="1999"),
        id3.TRDA(text="May"),
        id3.TPE1(text=["A", "B"]),
    ):
        tags.add(frame)
    tags.save(path, v2_version=3, v23_sep=None)
    path.write_bytes(path.read_bytes() + V1 + bytes([17]))
    return path


def test_id3v23_keeps_its_version_its_old_frames_and_its_id3v1(old_mp3):
    tags = all_tags(old_mp3)

    before = write(old_mp3, genres=["R&B/Soul", "Funk"], mood=["Warm", "Dark"])

    now = all_tags(old_mp3)
    assert {key for key in now if now[key] != tags.get(key)} == {"TCON", "TXXX:mood"}
    assert read_values(old_mp3, ["genres", "mood"]) == {
        "genres": ["R&B/Soul", "Funk"],
        "mood": ["Warm", "Dark"],
    }
    assert old_mp3.read_bytes().endswith(V1 + bytes([5]))
    restore(old_mp3, before)
    assert all_tags(old_mp3) == tags
    assert old_mp3.read_bytes().endswith(V1 + bytes([17]))


def test_a_removed_genre_does_not_show_through_from_id3v1(old_mp3):
    write(old_mp3, genres=[])
    assert not MediaFile(old_mp3).genres


def test_a_file_with_only_id3v1_keeps_its_title(old_mp3):
    id3.delete(old_mp3, delete_v1=False)
    before = write(old_mp3, genres=["Zeuhl"])
    assert str(id3.ID3(old_mp3, load_v1=False)["TIT2"]) == "Old title"
    restore(old_mp3, before)
    assert MediaFile(old_mp3).genres == ["Rock"]


def test_a_date_that_mutagen_cannot_parse_survives(tmp_path):
    path = write_audio(tmp_path / "a.mp3", date=None, title="Tune", year=1999)
    path.write_bytes(path.read_bytes().replace(b"1999", b"late", 1))
    write(path, genres=["Ska"])
    assert b"late" in path.read_bytes()[:500]


def frame(version, name, body):
    if version == 2:
        return name + len(body).to_bytes(3) + body
    return name + id3.BitPaddedInt.to_str(len(body), bits=7 if version == 4 else 8) + b"\0\0" + body


def id3_tag(version, body, flags=0):
    return b"ID3" + bytes([version, 0, flags]) + id3.BitPaddedInt.to_str(len(body)) + body


def with_id3(path, tag):
    """A file with just these bytes for its tag."""
    write_audio(path)
    if path.suffix == ".mp3":
        id3.delete(path)
        path.write_bytes(tag + path.read_bytes())
    else:
        order, name = ("big", b"ID3 ") if path.suffix == ".aiff" else ("little", b"id3 ")
        data = path.read_bytes() + name + len(tag).to_bytes(4, order) + tag + bytes(len(tag) % 2)
        path.write_bytes(data[:4] + (len(data) - 8).to_bytes(4, order) + data[8:])
    return path


ODD_FRAMES = [
    (b"USLT", b"\0eng\0first lyrics"),
    (b"USLT", b"\0eng\0second lyrics" * 20),
    (b"WOAF", b"http://one"),
    (b"WOAF", b"http://two"),
    (b"POPM", b"me\0\x80"),
    (b"POPM", b"me\0\x40"),
    (b"COMM", b"\0\xff\xfe\0\0bad language"),
    (b"TIT2", b"\3Caf\xe9"),
    (b"RVA2", b"track\0\2\1\0\0\3\2\0\0"),
    (b"TPE2", b""),
    (b"TXXX", b"\7"),
]


@pytest.mark.parametrize("suffix", [".mp3", ".aiff", ".wav"])
@pytest.mark.parametrize("version", [2, 3, 4])
def test_every_other_id3_frame_keeps_its_bytes(tmp_path, suffix, version):
    odd = [(b"TT2", b"\0Caf\xe9"), (b"ULT", b"\0eng\0one"), (b"ULT", b"\0eng\0two"), (b"TCP", b"\x001")]
    others = b"".join(frame(version, *each) for each in (odd if version == 2 else ODD_FRAMES))
    genre = frame(version, b"TCO" if version == 2 else b"TCON", b"\0(17)\0")
    path = with_id3(tmp_path / f"a{suffix}", id3_tag(version, genre + others + bytes(200)))
    original = path.read_bytes()

    before = write(path, genres=["R&B/Soul", "同人"], mood=["Warm", "Dark"])

    assert others in path.read_bytes()
    assert mutagen.File(path).tags.version == (2, version, 0)
    assert read_values(path, ["genres", "mood"]) == {"genres": ["R&B/Soul", "同人"], "mood": ["Warm", "Dark"]}
    restore(path, before)
    assert path.read_bytes() == original


LYRICS = b"\0eng\0" + b"la \xff\xe0" * 60
V23_FRAMES = frame(3, b"USLT", LYRICS) + frame(3, b"TCON", b"\0Rock") + frame(3, b"TIT2", b"\0Tune")


@pytest.mark.parametrize(
    "tag",
    [
        id3_tag(3, V23_FRAMES.replace(b"\xff", b"\xff\0"), 0x80),
        id3_tag(3, b"\0\0\0\6" + bytes(6) + V23_FRAMES, 0x40),
        id3_tag(3, V23_FRAMES, 0x40),
        id3_tag(4, V23_FRAMES + bytes(30)),
        id3_tag(3, V23_FRAMES + b"APIC\0\1\0\0\0\0cut short"),
    ],
    ids=["unsynchronised", "extended header", "its flag alone", "v2.3 sizes in v2.4", "last frame cut short"],
)
def test_unusual_id3_layouts_are_mended(tmp_path, tag):
    path = with_id3(tmp_path / "a.mp3", tag)
    write(path, genres=["Ska"])
    media = MediaFile(path)
    assert (media.genres, media.title, media.lyrics) == (["Ska"], "Tune", LYRICS[5:].decode("latin-1"))
    assert (b"cut short" in path.read_bytes()) == (b"cut short" in tag)


@pytest.mark.parametrize("suffix", [".flac", ".m4a", ".wv"])
def test_badly_encoded_text_keeps_its_bytes(tmp_path, suffix):
    path = write_audio(tmp_path / f"a{suffix}", genres=["Rock"], images=[Image(COVER, "Cover#")], title="Cafe!")
    path.write_bytes(original := path.read_bytes().replace(b"Cover#", b"Cover\xe9"))
    if suffix != ".wv":  # beets cannot read such an APE tag at all
        path.write_bytes(original := original.replace(b"Cafe!", b"Caf\xe9!"))
    before = write(path, genres=["Ska"])
    assert [path.read_bytes().count(text) for text in (b"Caf\xe9!", b"Cover\xe9")] == [
        original.count(text) for text in (b"Caf\xe9!", b"Cover\xe9")
    ]
    restore(path, before)
    assert path.read_bytes() == original


@pytest.mark.parametrize("suffix", [".ogg", ".opus"])
def test_a_latin1_ogg_comment_keeps_its_bytes(tmp_path, suffix):
    file = mutagen.File(path := write_audio(tmp_path / f"a{suffix}", title="Cafe!", genres=["Rock"]))
    block = file.tags.write(framing=suffix == ".ogg").replace(b"Cafe!", b"Caf\xe9!")
    file.tags.write = lambda **_: block
    file.save()
    write(path, genres=["Ska"])
    assert (MediaFile(path).genres, b"=Caf\xe9!" in path.read_bytes()) == (["Ska"], True)


def test_an_mp4_genre_code_is_replaced_and_put_back(tmp_path):
    path = write_audio(tmp_path / "a.m4a", genres=["ab"])
    text, code = b"\xa9gen\0\0\0\x12data\0\0\0\1\0\0\0\0ab", b"gnre\0\0\0\x12data" + bytes(9) + b"\x12"
    path.write_bytes(original := path.read_bytes().replace(text, code))
    before = write(path, genres=["Ska"])
    assert (before["values"]["genres"], MediaFile(path).genres) == (["Rock"], ["Ska"])
    restore(path, before)
    assert path.read_bytes() == original


def test_a_dsf_file_gains_a_tag_and_can_be_mended(tmp_path):
    samples = b"data" + struct.pack("<Q", 12 + 8192) + b"i" * 8192
    about = b"fmt " + struct.pack("<Q6IQ2I", 52, 1, 0, 2, 2, 2822400, 1, 32768, 4096, 0)
    (path := tmp_path / "a.dsf").write_bytes(b"DSD " + struct.pack("<3Q", 28, 80 + len(samples), 0) + about + samples)
    for genre in ("Rock", "Ska" * 500):
        write(path, genres=[genre])
        assert (MediaFile(path).genres, samples in path.read_bytes()) == ([genre], True)


def test_a_file_that_cannot_be_kept_whole_is_refused(tmp_path):
    path = write_audio(tmp_path / "a.flac", genres=["Rock"])
    data = bytearray(path.read_bytes())
    data[45] -= 1  # the size of the comment block, which mutagen does not go by
    path.write_bytes(data)
    with pytest.raises(FileProblem, match="damaged"):
        write(path, genres=["Ska"])
    assert path.read_bytes() == data


@pytest.mark.parametrize(
    ("version", "name", "body", "moods"),
    [
        (3, b"TXXX", b"\0mood\0Warm/Dark", ["Warm", "Dark"]),
        (3, b"TMOO", b"\0Warm/Dark", ["Warm", "Dark"]),
        (4, b"TXXX", b"\0Mood\0Warm/Dark", ["Warm", "Dark"]),
        (3, b"TXXX", b"\0MOOD\0Happy/Sad; Dark", ["Happy/Sad", "Dark"]),
        (4, b"TMOO", b"\0Happy/Sad", ["Happy/Sad"]),
    ],
)
def test_moods_are_read_as_other_taggers_write_them(tmp_path, version, name, body, moods):
    path = with_id3(tmp_path / "a.mp3", id3_tag(version, frame(version, name, body)))
    assert read_values(path, ["mood"]) == {"mood": moods}


def test_a_mood_under_another_case_is_replaced_not_doubled(tmp_path):
    path = write_audio(tmp_path / "a.flac")
    file = mutagen.File(path)
    file["Mood"] = "Warm"
    file.save()
    write(path, mood=["Dark"])
    assert mutagen.File(path)["mood"] == ["Dark"]


def test_other_text_fields_can_be_written(tmp_path):
    path = write_audio(tmp_path / "a.m4a", label="warp")
    write(path, label=["Warp"])
    assert MediaFile(path).label == "Warp"


def test_a_converted_file_is_restored_by_value(tmp_path):
    before = write(write_audio(tmp_path / "a.mp3", genres=["Rock"]), genres=["Ska"])
    converted = write_audio(tmp_path / "a.flac", genres=["Ska"])
    restore(converted, before)
    assert MediaFile(converted).genres == ["Rock"]


@pytest.mark.parametrize("has_hard_links", [True, False])
def test_the_file_stays_the_same_file(tmp_path, monkeypatch, has_hard_links):
    """The inode holds the owner, the permissions and the attributes."""
    path = write_audio(tmp_path / "a.flac")
    path.chmod(0o640)
    (soft := tmp_path / "soft.flac").symlink_to(path)
    (hard := tmp_path / "hard.flac").hardlink_to(path)
    if not has_hard_links:
        monkeypatch.setattr(os, "link", Mock(side_effect=PermissionError))
    before = path.stat()
    write(soft, genres=["Ska" * 5000])
    assert soft.is_symlink()
    assert MediaFile(hard).genres == ["Ska" * 5000]
    assert path.stat()[:6] == before[:6]  # mode, inode, device, links, owner, group


@pytest.mark.parametrize("step", range(1, 6))
def test_a_kill_at_any_step_of_a_write_leaves_a_whole_file(tmp_path, step):
    path = write_audio(tmp_path / "a.flac", genres=["Rock"])
    (hard := tmp_path / "hard.flac").hardlink_to(path)
    packets, genres = sound(path), ["Ska" * 5000]
    assert subprocess.run([sys.executable, "-c", KILLED_WRITE, path, str(step), *genres]).returncode == 9
    found = MediaFile(path).genres
    assert found in (["Rock"], genres)
    assert sound(path) == packets
    TagFile(path, [])
    assert (MediaFile(hard).genres, hard.samefile(path)) == (found, True)
    assert sorted(os.listdir(tmp_path)) == ["a.flac", "hard.flac"]


def test_a_disk_that_fills_up_in_the_last_step_leaves_the_old_file(tmp_path, monkeypatch):
    def extend(target, source):
        target.write_bytes(target.read_bytes() + b"some")
        raise OSError(errno.ENOSPC, "No space left on device")

    path = write_audio(tmp_path / "a.flac", genres=["Rock"])
    content, inode = path.read_bytes(), path.stat().st_ino
    monkeypatch.setattr(files, "_extend", extend)
    with pytest.raises(FileProblem, match="no space"):
        write(path, genres=["Ska"])
    assert (path.read_bytes(), path.stat().st_ino, os.listdir(tmp_path)) == (content, inode, ["a.flac"])


def test_another_programs_write_is_not_overwritten(tmp_path):
    path = write_audio(tmp_path / "a.flac")
    file = TagFile(path, ["genres"])
    file.set({"genres": ["Ska"]})
    shutil.copy(write_audio(tmp_path / "b.flac", title="Theirs"), path)
    with pytest.raises(FileProblem, match="another program"):
        file.save({"genres": ["Ska"]})
    assert MediaFile(path).title == "Theirs"
