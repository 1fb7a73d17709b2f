import os
import time

import mutagen
import pytest
from mediafile import MediaFile

from demo.synth import write_audio
from tests.samples import GENRES, album, import_album, in_files, spy, stored, tidy_tracks

MERGE = ("tagfix", "--yes", "--merge", "Rock=Pop")


def edit_outside(path, **tags):
    media = MediaFile(path)
    media.update(tags)
    media.save()
    os.utime(path, (time.time() + 60,) * 2)


def singles(*genres):
    return [{"artist": f"Solo {n}", "genres": values} for n, values in enumerate(genres)]


def test_yes_mends_what_is_sure_and_pretend_nothing(beet):
    left = [
        ["Hip-Hop/Rap"],
        ["Folk, World, & Country"],
        ["Folk", "World", "& Country"],
        ["80s"],
        ["Zeuhl"],
        ["Other"],
    ]
    beet.add(singles(["Drum & Bass;Dub"], ["Rock\0Pop"], ["(17)"], ["IDM"], ["IDM", "IDM"], ["idm"], *left))
    database = beet.database.read_bytes()
    assert "idm -> IDM" in beet.run("tagfix", "--pretend").stdout
    assert "idm -> IDM" in beet.run("tagfix", "--pretend", "--yes").stdout
    assert beet.database.read_bytes() == database

    beet.run("tagfix", "--yes", "-W")

    assert stored(beet) == [
        "Drum & Bass; Dub",
        "Rock; Pop",
        "Rock",
        "IDM",
        "IDM",
        "IDM",
        *map("; ".join, left),
    ]
    assert beet.field("tagverify_expert") == {}
    assert "Changed" not in beet.run("tagfix", "--yes", "-W").stdout


def test_yes_applies_sure_replacements_but_makes_no_expert(beet):
    known = {"Bob Marley": "Reggae", "Slayer": "Metal", "Kraftwerk": "Electronic", "Maria Callas": "Classical"}
    tracks = [t for name, genre in known.items() for n in range(4) for t in album(name, f"{name} {n}", genre, tracks=1)]
    right, wrong = [track["genres"][0] for track in tracks], range(0, len(tracks), 4)
    for place in wrong:
        tracks[place]["genres"] = ["Blues"]
    beet.add([*tracks, *tidy_tracks()])
    beet.run("tagfix", "-yW")
    assert stored(beet)[: len(right)] == right
    assert set(beet.field("tagverify_predicted")) == {place + 1 for place in wrong}
    assert beet.field("tagverify_expert") == {}


@pytest.mark.parametrize(
    ("artist", "usual", "odd"),
    [("Oscar Peterson", "Jazz", "Classical"), ("Slayer", "Metal", "Audiobook"), ("Newcomer", "Pop", "Weihnachten")],
)
def test_yes_leaves_what_may_be_an_excursion_however_many_errors_there_are(beet, artist, usual, odd):
    tracks = tidy_tracks(artists=6, albums=6, tracks=1)
    for place in range(0, len(tracks), 18):
        tracks[place]["genres"] = [GENRES[(place // 36 + 1) % 6]]
    tracks += [t for n, genre in enumerate([usual] * 5 + [odd]) for t in album(artist, f"No. {n}", genre, tracks=1)]
    beet.add(tracks)
    beet.run("tagfix", "-yW")
    assert stored(beet)[-1] == odd


def test_a_query_limits_the_change_but_not_the_choice_of_spelling(beet):
    beet.add(
        [
            *album("A", "One", "ska", tracks=1),
            *album("B", "Two", "ska", tracks=1),
            *album("C", "Three", "Ska"),
        ]
    )
    beet.run("tagfix", "-yW", "album_id:1")
    assert stored(beet) == ["Ska", "ska", "Ska", "Ska", "Ska"]
    beet.run("tagfix", "-yW", "--merge", "ska=Dub", "-a", "album:Two")
    assert stored(beet) == ["Ska", "Dub", "Ska", "Ska", "Ska"]


def test_spelling_answers_are_saved_and_remembered(beet):
    beet.add(singles(*[["Ska"]] * 4, *[["ska"]] * 3, ["Dub"], ["Dub"], ["dub"], ["Folk", "World", "& Country"]))
    beet.run("tagfix", "-W", stdin="1\nk\ne\nDub Reggae\n\na\n" + "s\n" * 19)
    assert stored(beet) == [*["Ska"] * 4, *["ska"] * 3, *["Dub Reggae"] * 3, "Folk, World, & Country"]
    assert "->" not in beet.run("tagfix", "-yW").stdout
    beet.run("tagundo", "-y")
    assert "ska -> Ska" in beet.run("tagfix", "-p").stdout


def test_a_spelling_that_the_user_chose_outranks_the_standard(beet):
    beet.add(singles(["Hardcore"], ["Hardcore"]))
    beet.run("tagfix", "-yW", "--merge", "Hardcore=Hard Core")
    beet.add(singles(["Hardcore"]))
    beet.run("tagfix", "-yW")
    assert stored(beet) == ["Hard Core"] * 3


def test_enter_does_not_confirm_a_merge_that_empties_a_field(beet):
    beet.add(singles(["Other"]))
    beet.run("tagfix", "-W", "--merge", "Other=", stdin="\nn\n")
    assert stored(beet) == ["Other"]


def test_a_merge_empties_a_field_only_when_confirmed(beet):
    beet.add(singles(["Other"], ["Other", "Ska"]))
    beet.run("tagfix", "-yW", "--merge", "other=")
    assert stored(beet) == ["Other", "Ska"]
    beet.run("tagfix", "-W", "--merge", "other=", stdin="y\n")
    assert stored(beet) == ["", "Ska"]
    assert "Did you mean Ska?" in beet.run("tagfix", "--merge", "Skaa=Dub").stdout


@pytest.mark.parametrize(
    ("args", "message"),
    [(["--merge", "Rock"], "OLD=NEW"), (["--field", "x"], "genres, mood"), (["nobody"], "no track")],
)
def test_bad_input_is_named(beet, args, message):
    beet.add(singles(["Rock"]))
    assert message in beet.run("tagfix", *args, status=1).stderr


def test_a_fix_reaches_files_album_and_listeners_and_survives_update(beet):
    paths = import_album(beet, ["Rock", "Rock", "Jazz"])
    events = spy(beet)
    beet.run(*MERGE)
    assert sorted(events.read_text().splitlines()) == sorted(
        ["write Item Pop", "after_write Item Pop", "database_change Item Pop"] * 2 + ["database_change Album Pop"]
    )
    beet.run("update", "-M")
    assert stored(beet) == in_files(paths) == ["Pop", "Pop", "Jazz"]
    assert beet.sql("SELECT genres FROM albums") == [("Pop",)]


def test_writing_follows_import_write_and_the_flags(beet):
    paths = import_album(beet, ["Rock", "Jazz"])
    beet.configure(**{"import": {"write": False}})
    beet.run(*MERGE)
    beet.run("tagfix", "-yw", "--merge", "Jazz=Ska")
    assert (stored(beet), in_files(paths)) == (["Pop", "Ska"], ["Rock", "Ska"])


def test_the_zero_plugin_keeps_genres_out_of_files(beet):
    paths = import_album(beet, ["Rock"])
    beet.configure(plugins=["tagverify", "zero"], zero={"fields": ["genres"]})
    beet.run(*MERGE)
    assert (stored(beet), in_files(paths)) == (["Pop"], ["Rock"])


@pytest.mark.parametrize("flags", ["-ACWs", "-ACws"])
def test_edits_made_outside_beets_are_neither_lost_nor_hidden(beet, flags):
    # As singletons, since `beet update` gives all of an album's tracks the genre of its first.
    paths = import_album(beet, ["Rock"] * 2, flags=flags)
    edit_outside(paths[0], title="New title")
    edit_outside(paths[1], genres=["Ska"])
    assert "2.flac: its genres tag was edited outside beets" in beet.run(*MERGE, status=1).stderr
    beet.run("update", "-M")
    assert beet.field("title")[1] == "New title"
    assert stored(beet) == in_files(paths) == ["Pop", "Ska"]


def test_undo_gives_the_file_and_the_database_each_its_own_old_value(beet):
    paths = import_album(beet, ["Ska"])
    beet.run("modify", "-yWM", "genres=Rock")
    beet.run(*MERGE)
    assert stored(beet) == in_files(paths) == ["Pop"]
    beet.run("tagundo", "-y")
    assert (stored(beet), in_files(paths)) == (["Rock"], ["Ska"])


def test_an_unwritten_edit_is_mended_beside_importadded(beet):
    beet.configure(plugins=["tagverify", "importadded"])
    source = write_audio(beet.home / "in" / "a.flac", genres=["Ska"], title="Tune")
    os.utime(source, (1e9, 1e9))
    beet.run("import", "-As", source)
    beet.run("modify", "-yW", "genres=Rock")
    beet.run(*MERGE)
    assert stored(beet) == in_files((beet.home / "music").rglob("*.flac")) == ["Pop"]


def test_a_file_that_an_earlier_run_did_not_write_is_no_outside_edit(beet):
    paths = import_album(beet, ["Rock"])
    edit_outside(paths[0], title="New title")
    beet.run(*MERGE, "-W")
    beet.run("tagfix", "-y", "--merge", "Pop=Ska")
    assert stored(beet) == in_files(paths) == ["Ska"]


def test_a_damaged_lock_file_blocks_nothing(beet):
    beet.add(singles(["Rock"]))
    (folder := beet.home / "library.db.tagverify").mkdir()
    (folder / "changes.lock").write_bytes(b"not a database" * 100)
    beet.run(*MERGE, "-W")
    assert stored(beet) == ["Pop"]


def test_two_tracks_that_are_one_file_are_both_mended(beet):
    paths = import_album(beet, ["Rock"] * 2)
    paths[1].unlink()
    paths[1].hardlink_to(paths[0])
    beet.run(*MERGE)
    assert stored(beet) == in_files(paths) == ["Pop"] * 2
    beet.run("tagundo", "-y")
    assert stored(beet) == in_files(paths) == ["Rock"] * 2


def test_two_genres_survive_in_id3v23(beet):
    path = write_audio(beet.home / "music" / os.fsdecode(b"caf\xe9.mp3"), genres=["Rock"])
    MediaFile(path, id3v23=True).save()
    beet.run("import", "-ACW", path.parent)
    beet.run("tagfix", "-y", "--merge", "Rock=R&B/Soul; Funk")
    edit_time = time.time() + 60
    os.utime(path, (edit_time, edit_time))
    beet.run("update", "-M")
    assert stored(beet) == ["R&B/Soul; Funk"]
    assert mutagen.File(path).tags.version == (2, 3, 0)
    assert "Nothing to mend" in beet.run("tagfix", "-y").stdout


def test_an_unplugged_disk_takes_one_line(beet):
    paths = import_album(beet, ["Rock"] * 5)
    beet.run(*MERGE)
    for path in paths:
        path.unlink()
    for command in (("tagundo", "-y"), ("tagfix", "-y", "--merge", "Pop=Jazz")):
        [line] = beet.run(*command, status=1).stderr.splitlines()
        assert line.startswith("skipped 5 tracks whose files cannot be found")
    assert stored(beet) == ["Pop"] * 5


def test_bad_files_are_named_and_the_rest_go_on(beet):
    paths = import_album(beet, ["Rock"] * 4)
    paths[0].unlink()
    paths[1].chmod(0o444)
    paths[2].write_bytes(b"fLaC and then nonsense")
    errors = beet.run(*MERGE, status=1).stderr
    for problem in ("1.flac: the file is missing", "2.flac: the file is read-only", "3.flac: it is damaged"):
        assert problem in errors
    assert stored(beet) == ["Rock", "Rock", "Rock", "Pop"]
    beet.run("tagundo", "-y")
    assert in_files(paths[3:]) == ["Rock"]
