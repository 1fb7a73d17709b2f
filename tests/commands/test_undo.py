import json
import os
import resource
import signal
import subprocess

import pytest
from mediafile import MediaFile

from tests.samples import album, import_album, in_files, spy, stored

MERGE = ("tagfix", "--yes", "--merge", "Rock=Pop")


def test_runs_are_listed_and_undone_latest_first(beet):
    beet.add(album("A", "B", "Rock", tracks=1))
    assert "Nothing to undo" in beet.run("tagundo").stdout
    beet.run(*MERGE, "-W")
    beet.run("tagfix", "-yW", "--merge", "Pop=Ska")
    assert "Ska -> Pop" in beet.run("tagundo", stdin="n\n").stdout
    assert "edited since" in beet.run("tagundo", "-y", "1", status=1).stderr
    assert "no run 7" in beet.run("tagundo", "7", status=1).stderr
    beet.run("tagundo", "-y")
    assert stored(beet) == ["Pop"]
    runs = list(map(json.loads, beet.run("tagundo", "--json").stdout.splitlines()))
    assert [(run["number"], run["standing"]) for run in runs] == [(2, 0), (1, 1)]
    beet.run("tagundo", "-y", "1")
    assert stored(beet) == ["Rock"]
    assert "tagfix -yW --merge Pop=Ska" in beet.run("tagundo", "--list").stdout


def test_undo_finds_tracks_after_a_move_and_a_reimport(beet):
    import_album(beet, ["Rock", "Rock", "Jazz"])
    beet.run(*MERGE)
    beet.add(album("Someone", "Else", "Pop", tracks=1))
    beet.run("modify", "-ym", "track:1", "title=Renamed")
    beet.run("move", "artist:A")
    beet.run("import", "-AL", "album:B")
    assert 1 not in beet.field("title")

    beet.run("tagundo", "-y")

    assert stored(beet) == ["Pop", "Rock", "Rock", "Jazz"]
    assert sorted(in_files((beet.home / "music").rglob("*.flac"))) == ["Jazz", "Rock", "Rock"]
    assert beet.sql("SELECT genres FROM albums WHERE album = 'B'") == [("Rock",)]


def test_later_edits_stand_and_a_locked_file_is_tried_again(beet):
    paths = import_album(beet, ["Rock"] * 4)
    beet.run(*MERGE)
    beet.run("modify", "-yM", "track:1", "genres=Ska")
    media = MediaFile(paths[1])
    media.genres = ["Dub"]
    media.save()
    paths[2].chmod(0o444)

    errors = beet.run("tagundo", "-y", status=1).stderr
    assert errors.count("skipped") == 3
    assert "genres stays Ska, and was Rock" in errors
    assert (stored(beet), in_files(paths)) == (["Ska", "Pop", "Pop", "Rock"], ["Ska", "Dub", "Pop", "Rock"])
    paths[2].chmod(0o644)
    beet.run("tagundo", "-y", status=1)
    assert in_files(paths) == ["Ska", "Dub", "Rock", "Rock"]
    assert "Nothing to undo" in beet.run("tagundo", "-y").stdout


@pytest.mark.parametrize(
    ("event", "stop", "then", "genre"),
    [
        ("after_write", signal.SIGKILL, ("tagundo", "-y"), "Rock"),
        ("write", signal.SIGKILL, MERGE, "Pop"),
        ("after_write", signal.SIGINT, ("tagundo", "-y"), "Rock"),
    ],
)
def test_a_stopped_fix_can_be_undone_or_finished(beet, event, stop, then, genre):
    paths = import_album(beet, ["Rock"] * 5)
    spy(beet, event, stop)
    beet.run(*MERGE, status=None)
    assert set(in_files(paths)) == {"Rock", "Pop"}
    if stop == signal.SIGINT:
        assert stored(beet) == in_files(paths)
    spy(beet)
    beet.run(*then)
    assert stored(beet) == in_files(paths) == [genre] * 5
    assert beet.sql("SELECT genres FROM albums") == [(genre,)]


@pytest.mark.parametrize("mtime", [0, 1e9])
@pytest.mark.parametrize("event", ["write", "after_write"])
def test_undo_after_a_kill_and_an_update(beet, event, mtime):
    genres = [*["Rock"] * 5, "Jazz"]
    paths = import_album(beet, genres)
    # As if the import were long ago, since beets compares whole seconds.
    for path in paths:
        os.utime(path, (1e9, 1e9))
    beet.sql("UPDATE items SET mtime = ?", mtime)
    spy(beet, event, signal.SIGKILL)
    beet.run(*MERGE, status=-signal.SIGKILL)
    spy(beet)
    beet.run("update", "-M")
    beet.run("tagundo", "-y")
    assert stored(beet) == in_files(paths) == genres
    assert beet.sql("SELECT genres FROM albums") == [("Rock",)]


@pytest.mark.parametrize("plugins", [[], ["importadded"]])
def test_undo_restores_files_that_beets_wrote_later(beet, plugins):
    beet.configure(plugins=["tagverify", *plugins], importadded={"preserve_write_mtimes": True})
    paths = import_album(beet, ["Rock", "Rock", "Pop"])
    beet.run("modify", "-yWM", "track:3", "genres=Rock")
    beet.run(*MERGE, "-W")
    beet.run("write", "track:1")
    assert "wrote 1 file" in beet.run("tagundo", "-y").stdout
    assert (stored(beet), in_files(paths)) == (["Rock"] * 3, ["Rock", "Rock", "Pop"])


def test_a_killed_undo_can_be_finished(beet):
    paths = import_album(beet, ["Rock"] * 5)
    beet.run(*MERGE)
    spy(beet, "after_write", signal.SIGKILL)
    beet.run("tagundo", "-y", status=-signal.SIGKILL)
    spy(beet)
    beet.run("tagundo", "-y")
    assert stored(beet) == in_files(paths) == ["Rock"] * 5


@pytest.mark.parametrize(("room", "message"), [(400_000, "file too large"), (10_000, "cannot use the library")])
def test_a_full_disk_harms_no_file(beet, room, message):
    """A limit on file size stands in for the disk. One stops the audio files, one the database."""
    paths = import_album(beet, ["Rock"] * 2, ".aiff", seconds=3)
    contents = [path.read_bytes() for path in paths]
    done = subprocess.run(
        beet.command(*MERGE),
        env=beet.environment,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, message in done.stderr, "Traceback" in done.stderr) == (1, True, False), done.stderr
    assert [path.read_bytes() for path in paths] == contents
    assert len(os.listdir(paths[0].parent)) == 2
    assert stored(beet) == ["Rock"] * 2
    beet.run(*MERGE)
    assert stored(beet) == in_files(paths) == ["Pop"] * 2


def test_two_fixes_at_once_lose_nothing(beet):
    paths = import_album(beet, ["Rock"] * 8)
    commands = [beet.command("tagfix", "-y", "--merge", f"Rock={new}") for new in ("Pop", "Ska")]
    for process in [subprocess.Popen(command, env=beet.environment) for command in commands]:
        process.wait()
    assert stored(beet) == in_files(paths)
    assert set(stored(beet)) in ({"Pop"}, {"Ska"})
    beet.run("tagundo", "-y")
    assert stored(beet) == in_files(paths) == ["Rock"] * 8


def test_a_journal_in_a_newer_format_is_left_alone(beet):
    beet.add(album("A", "B", "Rock", tracks=1))
    beet.run(*MERGE, "-W")
    beet.sql("UPDATE tagverify_format SET version = 2")
    assert "format 2" in beet.run("tagundo", "-y", status=1).stderr
    assert stored(beet) == ["Pop"]
