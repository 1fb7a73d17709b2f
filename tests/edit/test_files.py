import os
import shutil

import av
import mutagen
import pytest
from mediafile import Image, MediaFile
from mutagen import id3

from beetsplug.tagverify.edit.files import FileProblem, TagFile, read_values
from tests.samples import CODECS, write_audio

MOOD_SLOTS = {
    ".mp3": "TMOO",
    ".aiff": "TMOO",
    ".wav": "TMOO",
    ".m4a": "----:com.apple.iTunes:MOOD",
    ".wma": "WM/Mood",
}
COVER = b"\x89PNG\r\n\x1a\n" + bytes(5000)
V1 = b"TAG" + b"Old title".ljust(90, b"\0") + b"1999" + b"only in v1".ljust(30, b"\0")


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


def test_id3v22_is_not_converted(tmp_path):
    path = write_audio(tmp_path / "a.mp3")
    id3.delete(path)
    path.write_bytes(b"ID3\2\0\0\0\0\0\x0bTCO\0\0\5\0Rock" + path.read_bytes())
    with pytest.raises(FileProblem, match=r"ID3v2\.2"):
        write(path, genres=["Ska"])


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


def test_links_and_permissions_stay(tmp_path):
    path = write_audio(tmp_path / "a.flac")
    path.chmod(0o640)
    link = tmp_path / "link.flac"
    link.symlink_to(path)
    write(link, genres=["Ska"])
    assert link.is_symlink()
    assert (MediaFile(path).genres, path.stat().st_mode & 0o777) == (["Ska"], 0o640)


def test_another_programs_write_is_not_overwritten(tmp_path):
    path = write_audio(tmp_path / "a.flac")
    file = TagFile(path, ["genres"])
    file.set({"genres": ["Ska"]})
    shutil.copy(write_audio(tmp_path / "b.flac", title="Treplacements"), path)
    with pytest.raises(FileProblem, match="another program"):
        file.save({"genres": ["Ska"]})
    assert MediaFile(path).title == "Treplacements"
