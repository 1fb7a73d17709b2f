import os
import signal

import pytest

from demo.synth import write_audio
from tests.samples import album, import_album, spy, stored, tidy_tracks

MERGE = ("tagfix", "--yes", "--merge", "Rock=Pop")


def files(beet):
    music = beet.home / "music"
    found = sorted(str(path.relative_to(music)) for path in music.rglob("*") if path.is_file())
    known = beet.run("ls", "-f", "$path").stdout + beet.run("ls", "-af", "$artpath").stdout
    assert sorted(known.replace(f"{music}/", "").split()) == found
    return found


@pytest.fixture
def by_genre(beet):
    """An album of four Rock tracks and a Jazz one, with a cover, in the folder Rock."""
    beet.configure(paths={"default": "$genres/$title"})
    import_album(beet, [*["Rock"] * 4, "Jazz"], flags="-Ac")
    (cover := beet.home / "music" / "Rock" / "cover.jpg").write_bytes(b"art")
    beet.sql("UPDATE albums SET artpath = ?", bytes(cover))
    return files(beet)


def test_an_album_moves_with_its_genre_and_back(beet, by_genre):
    events = spy(beet)
    assert "moved 5 files" in beet.run(*MERGE).stdout
    assert files(beet) == [name.replace("Rock", "Pop") for name in by_genre]
    assert not (beet.home / "music" / "Rock").exists()
    assert events.read_text().count("\nitem_moved") == 5
    beet.configure(paths={"default": "$genres/New $title"})
    beet.run("tagundo", "-y")
    assert files(beet) == by_genre


def test_moving_follows_the_import_settings_and_the_flags(beet, by_genre):
    beet.run(*MERGE, "-M")
    beet.configure(**{"import": {"copy": False}})
    beet.run("tagfix", "-y", "--merge", "Pop=Ska")
    assert files(beet) == by_genre
    beet.run("tagfix", "-ymW", "--merge", "Ska=Dub")
    assert files(beet) == [name.replace("Rock", "Dub") for name in by_genre]


def test_a_suggested_genre_moves_the_file(beet):
    beet.configure(paths={"default": "$genres/$title"})
    path = write_audio(beet.home / "music" / "new.flac", 0.1)
    beet.add([*album("Jazz Band 1", "New", tracks=1, path=path), *tidy_tracks()])
    beet.run("tagsuggest", "--apply", "-y", "album:New", status=None)
    assert (beet.home / "music" / "Jazz" / "Track 1.flac").exists()
    beet.run("tagundo", "-y")
    assert os.listdir(path.parent) == ["new.flac"]


def test_undo_moves_back_what_beets_moved_later(beet, by_genre):
    beet.run(*MERGE, "-M")
    beet.run("move")
    beet.run("tagundo", "-y")
    assert files(beet) == by_genre


def test_a_computed_path_field_counts_and_files_outside_the_library_stay(beet):
    paths = import_album(beet, ["Rock"] * 2)
    beet.configure(
        plugins=["tagverify", "inline"], item_fields={"shelf": "genres[0][0]"}, paths={"default": "$shelf/$title"}
    )
    beet.run("move", "track:1")
    beet.run(*MERGE)
    assert beet.run("ls", "-f", "$path").stdout.split() == [str(beet.home / "music/P/T1.flac"), str(paths[1])]


@pytest.mark.parametrize(("then", "folder"), [(MERGE, "Pop"), (("tagundo", "-y"), "Rock")])
def test_a_killed_move_loses_no_track(beet, by_genre, then, folder):
    spy(beet, "item_moved", signal.SIGKILL)
    beet.run(*MERGE, status=-signal.SIGKILL)
    spy(beet)
    beet.run("update", "-M")
    beet.run(*then)
    assert files(beet) == [name.replace("Rock", folder) for name in by_genre]
    assert stored(beet) == [*[folder] * 4, "Jazz"]


def test_a_file_that_cannot_be_moved_is_named(beet, by_genre):
    (blocker := beet.home / "music" / "Pop").write_text("in the way")
    assert "could not be moved" in beet.run(*MERGE, status=1).stderr
    blocker.unlink()
    assert files(beet) == by_genre
