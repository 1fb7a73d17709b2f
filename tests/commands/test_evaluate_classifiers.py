import json
import shutil

import pexpect
import pytest

from beetsplug.tagverify.config import CLASSIFIERS
from beetsplug.tagverify.papers.measures import MEASURES
from demo.sandbox import Sandbox
from demo.synth import write_track

STYLES = ("Techno", "Metal", "Classical")
QUICK = "--only", "brknn,clr-svm", "--folds", 3


@pytest.fixture(autouse=True)
def one_process(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")


@pytest.fixture(scope="module")
def analysed(tmp_path_factory):
    """Three styles, each with six artists of two tracks. Only Metal has a mood."""
    music, beet = tmp_path_factory.mktemp("music"), Sandbox(tmp_path_factory.mktemp("analysed"))
    tracks = [
        {
            "artist": f"{style} Band {number // 2}",
            "genres": [style],
            "mood": ["Angry"] if style == "Metal" else [],
            "path": music / f"{style} {number}.wav",
        }
        for style in STYLES
        for number in range(12)
    ]
    for seed, track in enumerate(tracks):
        write_track(track["path"], track["genres"][0], seed, seconds=4)
    beet.add(tracks)
    beet.run("taganalyze")
    return beet


@pytest.fixture
def heard(analysed, tmp_path):
    return Sandbox(shutil.copytree(analysed.home, tmp_path / "heard"))


def rows(beet, *args, status=0):
    done = beet.run("tageval", "--classifiers", "--json", *args, status=status)
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_every_classifier_gets_a_row_and_the_library_is_unchanged(heard):
    before = heard.database.read_bytes()
    found = rows(heard, "--folds", 3)
    assert sorted(row["classifier"] for row in found) == sorted(CLASSIFIERS)
    assert [row["score"] for row in found] == sorted((row["score"] for row in found), reverse=True)
    for row in found:
        assert (row["field"], row["tracks"], row["tags"], row["folds"]) == ("genres", 36, 3, 3)
        assert all(row[each.name] >= 0 and row["std"][each.name] >= 0 for each in MEASURES)
    assert max(row["average_precision"] for row in found) > 0.9
    assert heard.database.read_bytes() == before


def test_the_seed_decides_the_results_however_many_cores_run(heard, monkeypatch):
    heard.sql("UPDATE items SET genres = 'Metal' WHERE id % 5 = 0")  # Or every seed gives full marks.
    alone, other_seed = rows(heard, *QUICK, "--seed", 1), rows(heard, *QUICK, "--seed", 2)
    monkeypatch.delenv("LOKY_MAX_CPU_COUNT")
    assert rows(heard, *QUICK, "--seed", 1) == alone != other_seed


def test_the_tables_state_the_sample_and_the_field_left_out(heard, tmp_path):
    done = heard.run("tageval", "--classifiers", *QUICK, "--sample", 33, "--plot", tmp_path / "plot.svg")
    assert done.stdout.startswith("genres: 33 of 36 tracks by ")
    assert "3 tags, 3 folds split by artist" in done.stdout
    assert "won-lost" in done.stdout
    assert "Total order: " in done.stdout
    assert max(map(len, done.stdout.splitlines())) <= 80
    assert "leaving out mood: comparing classifiers needs 20 tagged tracks with audio; found 12" in done.stderr
    assert all(each.title in (tmp_path / "plot.svg").read_text() for each in MEASURES)


def test_feature_sets_and_frame_sizes_are_analysed_and_compared(heard, tmp_path):
    chosen = "--only", "BRkNN", "--folds", 2, "--features", "Spectral, timbral", "--frame-sizes", "4096;2048"
    found = rows(heard, *chosen, "--plot", tmp_path / "plot.svg")
    assert [(row["features"], row["frame_size"]) for row in found] == [
        (features, size) for features in ("spectral", "timbral") for size in (2048, 4096)
    ]
    assert "timbral" in (tmp_path / "plot.svg").read_text()
    best = max(row["average_precision"] for row in found)
    summary = heard.run("tageval", "--classifiers", *chosen).stdout.split("best classifier")[1]
    assert f"{best:.3f} ±" in summary.splitlines()[1]


def test_a_query_and_the_number_of_tags_narrow_the_comparison(heard):
    for narrowing in (["^genres:Techno"], ["--tags", 2]):
        assert {(row["tracks"], row["tags"]) for row in rows(heard, *QUICK, *narrowing)} == {(24, 2)}


def test_a_missing_file_is_named_and_the_rest_are_compared(heard):
    heard.add([{"artist": "Lost", "genres": ["Metal"], "path": "/nowhere/lost.mp3"}])
    done = heard.run("tageval", "--classifiers", "--json", *QUICK, status=1)
    assert "skipped /nowhere/lost.mp3" in done.stderr
    assert [json.loads(line)["tracks"] for line in done.stdout.splitlines()] == [36, 36]


def test_a_long_run_shows_progress_on_a_terminal(heard):
    command, *args = heard.command("tageval", "--classifiers", "--folds", 18)
    child = pexpect.spawn(command, args, env=heard.environment, timeout=120)
    try:
        assert child.expect([r"Cross-validating.*/198", pexpect.EOF]) == 0
    finally:
        child.close(force=True)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--only", "clr-svn"], "did you mean clr-svm?"),
        (["--features", "timbral", "beat"], "join values with commas: timbral,beat"),
        (["--frame-sizes", "1000"], "one of 256, 512, 1024, 2048, 4096"),
        (["--sample", "100,000"], "from 20 to 5000"),
        (["--folds", "1"], "from 2 to 100"),
        (["--folds", "19"], "19 folds need tagged tracks by 19 artists; found 18"),
        (["nothing-like-this"], "no tracks match"),
    ],
)
def test_what_cannot_be_done_is_refused_with_the_cause(heard, args, message):
    done = heard.run("tageval", "--classifiers", *args, status=1)
    assert message in done.stderr
    assert not done.stdout


def test_too_few_tags_are_refused_before_any_file_is_opened(beet):
    beet.add([{"artist": f"Band {number}", "genres": ["Rock", f"Rare {number}"]} for number in range(30)])
    done = beet.run("tageval", "--classifiers", status=1)
    assert "needs 2 tags that are each on 5 tracks by 3 artists" in done.stderr
    assert "skipped" not in done.stderr
