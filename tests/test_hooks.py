"""Import checks, and fresh verdicts after edits."""

import subprocess
import sys

import pytest
from mediafile import MediaFile

from demo.synth import write_audio
from tests.samples import album, tidy_tracks

WARNING = "Jazz Band 1 - Odd One: pta, Metalcore: 4 of this artist's 4 other albums are Jazz"
QUIET = ("-y", "-W", "-M")


@pytest.fixture(autouse=True)
def library(beet):
    beet.add(tidy_tracks())


def files(beet, genre, title="Odd One", artist="Jazz Band 1"):
    folder = beet.home / "in" / title
    for n in (1, 2):
        write_audio(folder / f"{n}.flac", 0.1, artist=artist, album=title, title=f"Odd {n}", track=n, genres=[genre])
    return folder


def verdicts(beet, query="album:Odd"):
    return set(beet.run("ls", "-f", "$tagverify", query).stdout.split())


def warnings(done):
    return [line.removeprefix("tagverify: ") for line in done.stderr.splitlines() if line.startswith("tagverify: ")]


def test_an_import_warns_once_for_a_doubtful_album_and_not_for_a_right_one(beet):
    done = beet.run("import", "-Aq", files(beet, "Metalcore"), files(beet, "Folk", "Fine", "Folk Band 1"))
    assert warnings(done) == [WARNING]
    assert (verdicts(beet), verdicts(beet, "album:Fine")) == ({"pta"}, {"sta"})


def test_an_album_that_later_ones_contradict_is_named_at_the_end(beet):
    beet.configure(threaded=False)
    folders = [files(beet, "Metal" if n == 0 else "Jazz", f"Album {n}", "Newcomer") for n in range(5)]
    assert warnings(beet.run("import", "-Aq", *folders))[-1].startswith("Newcomer - Album 0: pta, Metal: 4 of")


def test_an_import_is_judged_by_what_the_artist_is_known_for(beet):
    [line] = warnings(beet.run("import", "-Aq", files(beet, "Classical", "Kaya", "Bob Marley")))
    assert line.startswith("Bob Marley - Kaya: pta, Classical: Bob Marley is known for Reggae")


@pytest.mark.parametrize("index", ["kept", "damaged"])
def test_an_edit_finds_the_artists_albums_that_came_after_the_last_run(beet, index):
    beet.run("tagverify")
    beet.add(album("Newcomer", "Odd One", "Metal"))
    beet.run("modify", *QUIET, "album:Jazz 1.", "artist=Newcomer", "albumartist=Newcomer")
    assert verdicts(beet) == {"pta"}
    if index == "damaged":
        (beet.home / "library.db.tagverify" / "artists.msgpack").write_bytes(b"PK")
    beet.run("modify", *QUIET, "album:Jazz 1.1", "genres=Metal")
    beet.run("modify", *QUIET, "album:Odd", "genres=Jazz")
    assert beet.run("ls", "-f", "$tagverify_why", "album:Jazz 1.1").stdout.startswith("Metal: 4 of this artist's 4")


def test_an_import_beside_a_large_catalogue_is_judged_by_its_latest_albums_and_then_by_all(beet):
    beet.add([track for n in range(70) for track in album("Jazz Band 1", f"More {n}", "Jazz", tracks=1)])
    assert "49 of this artist's 49 other albums" in beet.run("import", "-Aq", files(beet, "Metalcore")).stderr
    assert "74 of this artist's 74" in beet.run("ls", "-f", "$tagverify_why", "album:Odd").stdout


def test_an_artist_under_two_names_is_judged_again_by_its_id(beet):
    same = {"mb_artistid": "0383dadf-2a4e-4d10-a46a-e9e041da8eb3"}
    beet.add([t for n in range(3) for t in album("Old Name", f"Early {n}", "Jazz", **same)])
    beet.add(album("New Name", "Odd One", "Metal", **same))
    beet.run("tagverify")
    assert verdicts(beet) == {"pta"}
    beet.run("modify", *QUIET, "album:Early", "genres=Metal")
    assert verdicts(beet) == {"sta"}


def test_singletons_are_checked(beet):
    [line] = warnings(beet.run("import", "-Aqs", files(beet, "Metalcore") / "1.flac"))
    assert line.startswith("Jazz Band 1 - Odd 1: pta, Metalcore")


def test_an_import_uses_the_stored_model_until_the_library_outgrows_it(beet):
    beet.run("tagverify")
    model = beet.home / "library.db.tagverify" / "model.msgpack"
    before = model.read_bytes()
    command = [sys.executable, "-X", "importtime", "-m", "beets", "import", "-Aq", files(beet, "Metalcore")]
    done = subprocess.run(command, env=beet.environment, capture_output=True, text=True, check=True)
    assert warnings(done) == [WARNING]
    assert not any(f" {heavy}\n" in done.stderr for heavy in ("pandas", "sklearn", "mlxtend"))
    assert model.read_bytes() == before
    beet.add(album("Polka Band", "Big Box", "Polka", tracks=60))
    beet.run("import", "-Aq", files(beet, "Folk", "Fine", "Folk Band 1"))
    assert model.read_bytes() != before


@pytest.mark.parametrize(("settings", "cause"), [({"method": "paper"}, "expert tracks"), ({"auto": "maybe"}, "auto")])
def test_a_check_that_cannot_run_is_named_once_and_stops_no_import(beet, settings, cause):
    beet.configure(tagverify=settings)
    [line] = warnings(beet.run("import", "-Aq", files(beet, "Metalcore"), files(beet, "Folk", "Odd Two")))
    assert cause in line
    assert len(beet.run("ls", "-a", "album:Odd").stdout.splitlines()) == 2


@pytest.mark.parametrize(("auto", "after"), [(True, {"sta"}), (False, {"$tagverify"})])
def test_a_reimport_leaves_no_stale_flag(beet, auto, after):
    folder = files(beet, "Metalcore")
    beet.run("import", "-AqCW", folder)
    for path in folder.iterdir():
        media = MediaFile(path)
        media.genres = ["Jazz"]
        media.save()
    beet.configure(tagverify={"auto": auto})
    assert warnings(beet.run("import", "-AqCW", folder)) == []
    assert verdicts(beet) == after
    assert beet.field("tagverify_why") == {}


def test_update_judges_the_files_new_tags(beet):
    folder = files(beet, "Jazz")
    (beet.home / "music").mkdir()
    beet.run("import", "-AqCW", folder)
    beet.sql("UPDATE items SET mtime = 1")
    for path in folder.iterdir():
        media = MediaFile(path)
        media.genres = ["Techno"]
        media.save()
    beet.run("update", "-M", "album:Odd")
    assert verdicts(beet) == {"pta"}


@pytest.mark.parametrize(
    ("change", "after"),
    [
        (["genres=Jazz"], "sta"),
        (["-a", "genres=Jazz"], "sta"),
        (["genres!"], "zta"),
        (["artist=Metal Band 1", "albumartist=Metal Band 1"], "sta"),
        (["tagverify_expert=yes"], "sta"),
        (["-a", "-I", "tagverify_expert=1"], "sta"),
        (["title=Other words"], "pta"),
    ],
)
def test_modify_gives_a_fresh_verdict(beet, change, after):
    [first, *_] = beet.add(album("Jazz Band 1", "Odd One", "Metal"))
    beet.run("tagverify")
    beet.run("modify", *QUIET, "album:Odd", *change)
    assert verdicts(beet) == {after}
    assert (first in beet.field("tagverify_why")) == (after == "pta")


def test_an_edit_is_judged_as_the_whole_library_was(beet):
    beet.add(
        [*album("Jazz Band 1", "Odd One", "Metal", year=1999), *album("Folk Band 1", "Odd One", "Jazz", year=1999)]
    )
    beet.run("tagverify")
    scores = beet.field("tagverify_score")
    for genre in ("Polka", "Metal"):
        beet.run("modify", *QUIET, "album:Odd", "artist:Jazz", f"genres={genre}")
        assert (beet.field("tagverify_score") == scores) == (genre == "Metal")


@pytest.mark.parametrize("command", [["modify", *QUIET, "album:Odd", "genres=Jazz"], ["remove", "-f", "album:Odd"]])
def test_the_artists_other_albums_follow(beet, command):
    beet.add([*album("Duo", "Right", "Jazz"), *album("Duo", "Odd One", "Metal", tagverify_expert=1)])
    beet.run("tagverify")
    assert verdicts(beet, "album:Right") <= {"pta", "gta"}
    beet.run(*command)
    assert verdicts(beet, "album:Right") <= {"sta", "zta"}


def test_without_a_model_an_edit_still_drops_the_verdicts_that_it_touches(beet):
    beet.run("tagverify")
    (beet.home / "library.db.tagverify" / "model.msgpack").unlink()
    beet.run("modify", *QUIET, "id:1", "mood=Calm")
    assert verdicts(beet, "artist:Jazz Band 1") == {"$tagverify"}
    assert verdicts(beet, "artist:Jazz Band 2") == {"sta"}
    assert beet.sql("SELECT name FROM sqlite_master WHERE type = 'trigger'") == []


def test_a_reviews_marks_lapse_with_the_tags(beet):
    stamp = '{"v": 1, "tags": {"genres": ["Metal"]}}'
    beet.add(album("Jazz Band 1", "Odd One", "Metal", tagverify_kept=stamp))
    beet.add(album("Polka Band", "Odd Two", "Metal", tagverify_reviewed=stamp, tagverify_expert=1))
    beet.run("tagverify")
    beet.run("modify", *QUIET, "album:Odd", "genres=METAL")
    assert verdicts(beet) == {"sta"}
    beet.run("modify", *QUIET, "album:Odd", "genres=Techno")
    assert verdicts(beet, "album:Odd One") == {"pta"}
    assert [beet.field(f"tagverify_{mark}") for mark in ("kept", "reviewed", "expert")] == [{}, {}, {}]


def with_plugin(beet, source):
    """Runs this code in every `beet`, after the plugin has loaded."""
    (beet.home / "extra.py").write_text(
        f"from beets.plugins import BeetsPlugin\n{source}\nclass Extra(BeetsPlugin): ..."
    )
    beet.configure(plugins=["tagverify", "extra"], pluginpath=[str(beet.home)])


BROKEN = """
import sys
for name in ("edit.moods", "library.models", "library.playlists", "suggest.autotag"):
    sys.modules[f"beetsplug.tagverify.{name}"] = None
"""
OLD_SQLITE = """
import sqlite3
connect = sqlite3.connect
NEWER = {"iif", "format", "unixepoch", "concat", "concat_ws", "string_agg", "octet_length", "->", "->>"}

def old_connect(*args, **options):
    connection = connect(*args, **options)
    connection.set_authorizer(lambda action, _, name, *more: action == sqlite3.SQLITE_FUNCTION and name in NEWER)
    return connection

sqlite3.connect = old_connect
"""


def test_no_error_in_a_hook_fails_a_command(beet):
    with_plugin(beet, BROKEN)
    beet.configure(tagverify={"audio": {"auto": True}})
    assert all(line.startswith("skipped") for line in warnings(beet.run("import", "-Aq", files(beet, "Metalcore"))))
    assert warnings(beet.run("modify", "-y", "album:Odd", "genres=Jazz"))
    assert [MediaFile(path).genres for path in (beet.home / "music").rglob("*.flac")] == [["Jazz"]] * 2


def test_everything_works_without_the_functions_of_a_newer_sqlite(beet):
    with_plugin(beet, OLD_SQLITE)
    assert warnings(beet.run("import", "-Aq", files(beet, "Metalcore"))) == [WARNING]
    beet.run("tagverify", "^shelf:top")
    assert warnings(beet.run("modify", *QUIET, "album:Odd", "genres=Jazz")) == []
    assert verdicts(beet) == {"sta"}
