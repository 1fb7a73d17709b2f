import os
import shlex

import mutagen
import pytest
from mediafile import MediaFile
from mutagen.id3 import TMOO

from beetsplug.tagverify.edit.files import read_values
from demo.synth import CODECS, write_audio


def mp3_with_mood(path, *moods):
    file = mutagen.File(write_audio(path, title=path.stem, genres=["Jazz"]))
    file.tags.add(TMOO(encoding=3, text=list(moods)))
    file.save()
    return path


def mood_in(path):
    return read_values(path, ["mood"])["mood"]


def set_in_file(path, mood):
    file = mutagen.File(path)
    file.tags.add(TMOO(encoding=3, text=[mood]))
    file.save()


@pytest.fixture
def warm(beet):
    """An MP3 with a mood, imported in place."""
    path = mp3_with_mood(beet.home / "music" / "a.mp3", "Warm")
    beet.run("import", "-AC", path.parent)
    return path


def test_import_reads_moods_and_id3v23_does_not_drop_them(beet):
    path = mp3_with_mood(beet.home / "music" / "a.mp3", "Warm", "Dark")
    beet.configure(id3v23=True)
    beet.run("import", "-AC", path.parent)
    beet.run("modify", "-yM", "title=Renamed")
    beet.run("update", "-M")
    assert beet.field("mood") == {1: "Warm; Dark"}
    tags = mutagen.File(path).tags
    assert (tags.version, str(tags["TXXX:mood"])) == ((2, 3, 0), "Warm; Dark")


def test_read_moods_fills_only_empty_moods_and_names_missing_files(beet, tmp_path):
    paths = [mp3_with_mood(tmp_path / f"{n}.mp3", "Warm") for n in range(2)]
    contents = [path.read_bytes() for path in paths]
    tracks = [{"path": paths[0]}, {"path": paths[1], "mood": "Dark"}, {"path": tmp_path / "gone.mp3"}]
    beet.add([{"artist": "A", "genres": ["Jazz"], **track} for track in tracks])
    assert "gone.mp3" in beet.run("tagverify", "--read-moods", status=1).stderr
    assert beet.field("mood") == {1: "Warm", 2: "Dark"}
    assert [path.read_bytes() for path in paths] == contents


def test_a_mood_field_with_a_capital_is_judged_mended_and_written(beet, tmp_path):
    path = write_audio(tmp_path / "a.flac", genres=["Jazz"])
    beet.run("import", "-AC", path)
    beet.run("modify", "-yM", "Mood=www.example.com")
    assert mood_in(path) == ["www.example.com"]
    assert "a web address" in beet.run("tagverify").stdout
    beet.run("tagfix", "-y", "--merge", "www.example.com=Calm")
    assert (beet.field("Mood"), beet.field("mood"), mood_in(path)) == ({1: "Calm"}, {}, ["Calm"])
    assert beet.field("tagverify") != {1: "pta"}
    beet.run("tagundo", "-y")
    assert (beet.field("Mood"), beet.field("mood")) == ({1: "www.example.com"}, {})


@pytest.mark.parametrize("id3v23", [False, True])
def test_modify_sets_and_removes_the_mood_in_every_format(beet, id3v23):
    paths = [write_audio(beet.home / "music" / f"a{suffix}", title=suffix, album="A") for suffix in CODECS]
    beet.configure(id3v23=id3v23)
    beet.run("import", "-AC", beet.home / "music")
    steps = [
        (["mood=Warm; Dark"], ["Warm", "Dark"]),
        (["mood!"], []),
        (["-a", "mood=Calm"], ["Calm"]),
        (["-a", "mood!"], []),
    ]
    for change, moods in steps:
        beet.run("modify", "-yM", *change)
        assert [mood_in(path) for path in paths] == [moods] * len(paths)
    assert beet.field("tagverify_file_mood") == {}


@pytest.mark.parametrize(("change", "moods"), [("mood=Dark", ["Dark"]), ("mood!", [])])
def test_an_unwritten_mood_reaches_the_file_with_the_next_write(beet, warm, change, moods):
    beet.run("modify", "-yMW", change)
    assert mood_in(warm) == ["Warm"]
    beet.run("write", "-f")
    assert mood_in(warm) == moods
    assert beet.field("mtime") == {1: int(warm.stat().st_mtime)}


@pytest.mark.parametrize("known", [True, False])
def test_a_mood_edited_in_the_file_outlasts_other_edits(beet, warm, known):
    if not known:
        beet.sql("DELETE FROM item_attributes")
    set_in_file(warm, "Dark")
    beet.run("modify", "-yM", "title=New")
    beet.run("write", "-f")
    assert mood_in(warm) == ["Dark"]


def test_id3v23_keeps_a_hard_link_and_a_mood_that_only_the_file_has(beet, warm):
    beet.sql("DELETE FROM item_attributes")
    os.link(warm, link := beet.home / "link.mp3")
    beet.configure(id3v23=True)
    beet.run("modify", "-yM", "title=New")
    assert link.samefile(warm)
    assert (mutagen.File(link).tags.version, MediaFile(link).title, mood_in(link)) == ((2, 3, 0), "New", ["Warm"])


@pytest.mark.parametrize("plugins", [["scrub", "tagverify"], ["tagverify", "scrub"]])
def test_scrub_keeps_the_mood(beet, plugins):
    beet.configure(plugins=plugins, id3v23=plugins[0] == "scrub")
    beet.run("import", "-Am", mp3_with_mood(beet.home / "in" / "a.mp3", "Warm").parent)
    [path] = (beet.home / "music").rglob("*.mp3")
    assert (beet.field("mood"), mood_in(path)) == ({1: "Warm"}, ["Warm"])
    beet.run("scrub")
    assert mood_in(path) == ["Warm"]


def convert(beet, suffix, **settings):
    """Turns on convert, with an encoder that carries no tags over."""
    blank = write_audio(beet.home / f"blank{suffix}")
    formats = {"other": {"command": f"cp {shlex.quote(str(blank))} $dest", "extension": suffix[1:]}}
    settings = {"dest": str(beet.home / "out"), "format": "other", "formats": formats, **settings}
    beet.configure(plugins=["convert", "tagverify"], convert=settings)


@pytest.mark.parametrize("known", [True, False])
@pytest.mark.parametrize(("suffix", "settings"), [(".mp3", {"format": "mp3", "id3v23": True}), (".opus", {})])
def test_a_converted_copy_has_the_mood(beet, warm, suffix, settings, known):
    if not known:
        beet.sql("DELETE FROM item_attributes")
    before = warm.read_bytes()
    convert(beet, suffix, **settings)
    beet.run("convert", "-y")
    [copy] = (beet.home / "out").rglob(f"*{suffix}")
    assert (mood_in(copy), warm.read_bytes()) == (["Warm"], before)


def test_converting_at_import_keeps_the_mood(beet):
    convert(beet, ".opus", auto=True)
    beet.run("import", "-A", mp3_with_mood(beet.home / "in" / "a.mp3", "Warm").parent)
    [path] = (beet.home / "music").rglob("*.opus")
    assert (beet.field("mood"), mood_in(path)) == ({1: "Warm"}, ["Warm"])


def test_zero_and_importadded_work_beside_a_mood(beet, warm):
    beet.configure(
        plugins=["tagverify", "zero", "importadded"],
        zero={"keep_fields": ["title"]},
        importadded={"preserve_write_mtimes": True},
    )
    beet.sql("UPDATE items SET added = 1000000000")
    beet.run("modify", "-yM", "mood=Dark")
    assert (mood_in(warm), MediaFile(warm).genres) == (["Dark"], None)
    assert warm.stat().st_mtime == 1000000000


def test_a_mended_mood_can_be_set_back(beet, warm):
    beet.run("tagfix", "--merge", "Warm=Calm", "--yes")
    assert mood_in(warm) == ["Calm"]
    beet.run("modify", "-yMW", "mood=Warm")
    beet.run("write", "-f")
    assert mood_in(warm) == ["Warm"]
