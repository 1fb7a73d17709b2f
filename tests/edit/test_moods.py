import mutagen
from mutagen.id3 import TMOO

from tests.samples import write_audio


def mp3_with_mood(path, *moods):
    file = mutagen.File(write_audio(path, title=path.stem, genres=["Jazz"]))
    file.tags.add(TMOO(encoding=3, text=list(moods)))
    file.save()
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
