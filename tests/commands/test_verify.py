import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from beets.library import Item, Library

from beetsplug.tagverify.config import Settings
from beetsplug.tagverify.judgement import Flag
from beetsplug.tagverify.library.reading import read_other_library
from beetsplug.tagverify.library.verifying import verify
from demo.sandbox import Sandbox
from demo.synth import write_audio
from tests.samples import album, tidy_tracks

WHY = "Metalcore: 4 of this artist's 4 other albums are Jazz"


@pytest.fixture
def wrong(beet):
    """The ids of a jazz band's Metalcore album, in a tidy library."""
    beet.add(tidy_tracks())
    return beet.add(album("Jazz Band 1", "Odd One", "Metalcore"))


def flagged(beet, flag="pta"):
    return sorted(item for item, value in beet.field("tagverify").items() if value == flag)


def rows(beet, *args):
    return [json.loads(line) for line in beet.run("tagverify", "--json", *args).stdout.splitlines()]


def test_finds_the_wrong_album_says_why_and_names_the_next_command(beet, wrong):
    genres = beet.field("genres")
    lines = beet.run("tagverify").stdout.splitlines()
    assert len(lines) <= 23
    assert "no track is marked expert" in lines[0]
    assert WHY in [line.strip() for line in lines]
    assert "beet tagfix" in lines[-1]
    assert flagged(beet) == wrong
    assert len(flagged(beet, "sta")) == len(genres) - len(wrong)
    assert beet.field("tagverify_why") == dict.fromkeys(wrong, WHY)
    assert {len(score) for score in beet.field("tagverify_score").values()} == {len("0.1234")}
    assert beet.field("genres") == genres
    assert beet.sql("SELECT * FROM album_attributes") == []


def test_a_query_narrows_the_report_but_not_the_verdicts(beet, wrong):
    everything = {row["id"]: row for row in rows(beet, "--pretend")}
    assert beet.field("tagverify") == {}
    assert rows(beet, "album:Odd") == [everything[item] for item in wrong]
    assert len(beet.field("tagverify")) == len(everything)
    [row] = rows(beet, "-a", "tagverify:pta")
    assert (row["ids"], row["flag"], row["doubts"][0]["replacement"]) == (wrong, "pta", "Jazz")


def test_format_shows_this_runs_verdicts(beet, wrong):
    assert beet.run("tagverify", "-p", "-f", "$id $tagverify").stdout.splitlines() == [f"{i} pta" for i in wrong]
    assert beet.run("tagverify", "-ap", "-f", "$album: $tagverify_why").stdout == f"Odd One: {WHY}\n"


def test_an_explanation_adds_up_to_the_score(beet, wrong):
    assert "4 of this artist's 4 other albums are Jazz" in beet.run("tagverify", "--explain").stdout
    [row] = rows(beet, "--explain", "-a", "Odd One")
    [explanation] = row["explanations"]
    total = sum(statement["weight"] for statement in explanation["evidence"])
    assert 1 / (1 + 2.718282**-total) == pytest.approx(row["score"], abs=0.002)


def test_a_rerun_writes_nothing_until_another_program_changes_a_tag(beet, wrong):
    first = beet.run("tagverify").stdout
    before = beet.database.read_bytes()
    assert beet.run("tagverify").stdout == first
    assert beet.database.read_bytes() == before
    beet.sql("UPDATE items SET genres = 'Jazz' WHERE album = 'Odd One'")
    beet.run("tagverify")
    assert flagged(beet) == []
    assert beet.field("tagverify_why") == {}


DAMAGES = {
    "emptied": lambda data: b"",
    "cut": lambda data: data[: len(data) // 2],
    "reversed": lambda data: data[::-1],
    "altered": lambda data: data.replace(b"Metal", b"Polka"),
}


@pytest.mark.parametrize("damage", DAMAGES.values(), ids=DAMAGES)
def test_a_damaged_cache_is_rebuilt(beet, wrong, damage):
    first = beet.run("tagverify").stdout
    for name in ("last_run", "model"):
        file = beet.home / "library.db.tagverify" / f"{name}.msgpack"
        damaged = damage(file.read_bytes())
        assert damaged != file.read_bytes()
        file.write_bytes(damaged)
        assert beet.run("tagverify").stdout == first


def test_a_cache_folder_that_cannot_be_made_costs_only_speed(beet, wrong):
    (beet.home / "library.db.tagverify").write_text("in the way")
    assert WHY in beet.run("tagverify").stdout
    assert flagged(beet) == wrong


def test_a_locked_database_is_named_and_left_whole(beet, wrong):
    beet.configure(timeout=0.1)
    with closing(sqlite3.connect(beet.database)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert "locked" in beet.run("tagverify", status=1).stderr
    assert beet.field("tagverify") == {}


def test_two_runs_at_once_agree(beet, wrong):
    runs = [subprocess.Popen(beet.command("tagverify"), env=beet.environment, stdout=subprocess.PIPE) for _ in "ab"]
    first, second = (run.communicate()[0] for run in runs)
    assert [run.returncode for run in runs] == [0, 0]
    assert first == second
    assert flagged(beet) == wrong


@pytest.mark.parametrize(
    ("tracks", "args", "message"),
    [
        ([], [], "the library is empty"),
        (album("A", "B"), [], "no track has genres or mood"),
        (album("A", "B", "Rock"), ["Crosby,"], "a comma with nothing on one side"),
        (album("A", "B", "Rock"), ["year:soon"], "soon"),
        (album("A", "B", "Rock"), ["--method", "papr"], "did you mean paper?"),
        (album("A", "B", "Rock"), ["--method", "paper"], "beet tagexpert"),
        (album("A", "B", "Rock", tagverify_expert=1), ["--method", "paper"], "two tags on one track"),
        (album("A", "B", "Rock"), ["--experts-from", "nowhere.db"], "no library file at nowhere.db"),
        (album("A", "B", "Rock"), ["--experts-from", __file__], "as a beets library"),
    ],
)
def test_bad_input_is_named(beet, tracks, args, message):
    beet.add(tracks)
    assert message in beet.run("tagverify", *args, status=1).stderr


def test_queries_that_match_nothing_are_named_and_are_no_error(beet, wrong):
    beet.configure(tagverify={"expert_query": "ratng:5"})
    done = beet.run("tagverify", "--json", "tagverify:gta")
    assert done.stdout == ""
    assert "ratng:5" in done.stderr
    assert "No track matches tagverify:gta" in done.stderr


def test_a_stray_track_is_named(beet, wrong):
    beet.sql("UPDATE items SET genres = 'Other' WHERE id = 2")
    assert "Jazz 1.1 (1 track: Track 2)" in beet.run("tagverify").stdout


def test_the_defaults_show_in_beets_config(beet):
    assert "gray_range: [-2, 0]" in beet.run("config", "--default").stdout


def test_a_misspelled_field_is_named(beet, wrong):
    beet.configure(tagverify={"fields": ["genres", "modd"]})
    assert "modd" in beet.run("tagverify", status=1).stderr


def test_a_misspelled_setting_stops_only_the_plugins_commands(beet, wrong):
    beet.configure(tagverify={"methd": "paper"})
    assert "did you mean method?" in beet.run("tagverify", status=1).stderr
    assert beet.run("ls", "Odd").stderr == ""


def test_any_field_can_be_judged(beet):
    beet.configure(tagverify={"fields": "Label, shelf"})
    beet.add([{**track, "label": track["genres"][0], "shelf": track["artist"][:4]} for track in tidy_tracks()])
    wrong = beet.add(album("Jazz Band 1", "Odd One", "Metal", label="Folk", shelf="Jazz"))
    assert {row["id"]: row["doubts"][0]["field"] for row in rows(beet) if row["doubts"]} == dict.fromkeys(
        wrong, "label"
    )


def test_tags_cannot_drive_the_terminal(beet):
    beet.add([*tidy_tracks(), *album("Jazz Band 1", "\x1b[2J", "www.\x1b[31mexample.com")])
    assert "\x1b" not in beet.run("tagverify", "--explain").stdout + "".join(beet.field("tagverify_why").values())


def test_text_that_is_not_utf8_is_junk(beet, wrong):
    beet.sql("UPDATE items SET artist = CAST(x'41ff42fe' AS TEXT), genres = CAST(x'52ff' AS TEXT) WHERE id IN (20, 21)")
    beet.run("tagverify")
    assert flagged(beet) == [20, 21, *wrong]
    assert "garbled" in beet.field("tagverify_why")[20]


def test_a_track_with_too_many_tags_is_refused_by_name(beet, wrong):
    [item] = beet.add(album("A", "B", *(f"Genre {n}" for n in range(201)), tracks=1))
    assert f"id:{item}" in beet.run("tagverify", status=1).stderr


def test_the_papers_method_stores_its_own_score(beet):
    beet.add(album("A", "Experts", "Metal", tracks=10, mood="Angry", tagverify_expert=1))
    beet.add(album("B", "Experts too", "Folk", tracks=10, mood="Calm", tagverify_expert=1))
    [sound], [gray], [unknown] = (
        beet.add(album("C", genre, genre, tracks=1, mood=mood))
        for genre, mood in [("Folk", "Calm"), ("Metal", "Calm"), ("Jazz", "")]
    )
    beet.run("tagverify")
    assert "Nothing was stored" in beet.run("tagverify", "--method", "paper").stdout
    assert beet.field("tagverify_paper_score") == {}
    beet.configure(tagverify={"method": "paper"})
    assert "10 of the 10 expert tracks tagged" in beet.run("tagverify", "--explain").stdout
    flags, scores = beet.field("tagverify"), beet.field("tagverify_paper_score")
    assert [(flags[i], scores[i]) for i in (sound, gray, unknown)] == [("sta", "2"), ("gta", "-2"), ("zta", "0")]
    assert beet.field("tagverify_score") == {}


def test_another_librarys_experts_judge_the_tags_that_both_know(beet, tmp_path, empty_database):
    theirs = Sandbox(tmp_path)
    shutil.copy(empty_database, theirs.database)
    theirs.add(tidy_tracks())
    theirs.run("tagexpert", "album:Jazz 1.1")
    before = theirs.database.read_bytes()
    wrong, right = beet.add(album("Jazz Band 1", "X", "Metal")), beet.add(album("Jazz Band 2", "Y", "Jazz"))
    unshared = beet.add(album("Jazz Band 3", "Z", "Polka"))
    beet.run("tagverify", "--experts-from", theirs.database)
    assert [flagged(beet, flag) for flag in ("pta", "sta", "zta")] == [wrong, right, unshared]
    assert theirs.database.read_bytes() == before


def test_an_old_librarys_genres_are_split_as_beets_would_migrate_them(beet, tmp_path, empty_database):
    theirs = Sandbox(tmp_path)
    theirs.database = shutil.copy(empty_database, tmp_path / "old #1?.db")
    theirs.add([*album("A", "B", "Rock, Pop"), *album("A", "C", "Jazz / Funk"), *album("A", "D", "Hip-Hop/Rap")])
    theirs.sql("ALTER TABLE items RENAME COLUMN genres TO genre")
    genres = read_other_library(str(theirs.database), Settings()).tags["genres"]
    assert genres.lists == [("Rock", "Pop"), ("Jazz", "Funk"), ("Hip-Hop/Rap",)]


def test_a_library_in_memory_leaves_no_folder(beet, monkeypatch):
    monkeypatch.chdir(beet.home)
    write_audio(beet.home / "in" / "1.flac", artist="Bob Marley", album="Kaya", genres=["Classical"])
    assert "Kaya: pta" in beet.run("-l", ":memory:", "import", "-AC", "in").stderr
    lib = Library(":memory:")
    lib.add(Item(artist="Bob Marley", genres=["Classical"]))
    assert [verify(lib, Settings()).flags.tolist() for _ in range(2)] == [[Flag.PTA]] * 2
    assert not list(beet.home.glob("*.tagverify"))


def test_a_plain_listing_imports_nothing_heavy(beet, wrong):
    command = [sys.executable, "-X", "importtime", "-m", "beets", "ls", "tagverify:pta"]
    log = subprocess.run(command, env=beet.environment, capture_output=True, text=True, check=True).stderr
    modules = {line.rpartition("|")[2].strip().partition(".")[0] for line in log.splitlines()}
    assert "beets" in modules
    assert not modules & {"scipy", "pandas", "sklearn", "mlxtend", "essentia", "av", "matplotlib"}


@pytest.mark.parametrize("command", ["tagverify", "tagexpert", "tagrules"])
def test_help_says_what_the_command_does(beet, command):
    text = beet.run("help", command).stdout
    assert text == beet.run(command, "--help").stdout
    assert "--json" in text
