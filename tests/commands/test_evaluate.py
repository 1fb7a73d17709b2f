import json

import pytest

from demo.sandbox import Sandbox
from tests.music import fill_with_analysed_music
from tests.samples import album, tidy_tracks

RATES = ("star", "ptar", "gtar", "ztar")


def songs(count, *genres, **fields):
    return [{"artist": f"Artist {n}", "genres": list(genres), **fields} for n in range(count)]


def rows(beet, *args):
    return [json.loads(line) for line in beet.run("tageval", "--json", *args).stdout.splitlines()]


def at(found, support, confidence):
    return {row["series"]: row for row in found if (row["support"], row["confidence"]) == (support, confidence)}


@pytest.fixture(scope="module")
def paired(tmp_path_factory):
    """Jazz goes with Calm and Metal with Angry, but for a few tracks."""
    beet = Sandbox(tmp_path_factory.mktemp("paired"))
    beet.add(songs(60, "Jazz", mood=["Calm"]) + songs(50, "Metal", mood=["Angry"]) + songs(10, "Jazz"))
    return beet


def test_planted_errors_are_found_and_nothing_changes(beet, tmp_path):
    beet.add(tidy_tracks(artists=6, albums=6))
    before = beet.database.read_bytes()

    weighted, by_paper = rows(beet, "--seed", 3)
    text = " ".join(beet.run("tageval", "--seed", 3, "--plot", tmp_path / "found.svg").stdout.split())

    assert weighted["pta_recall"] > 0.7
    assert weighted["pta_precision"] > 0.9
    assert weighted["planted"] == sum(kind["planted"] for kind in weighted["errors"])
    assert f"it called {weighted['pta']} pta" in text
    assert "not how often a `pta` on your library is right" in text
    assert by_paper["pta_recall"] is None
    assert "two tags on one track" in text
    assert "beet taganalyze" in text
    assert "<svg" in (tmp_path / "found.svg").read_text()
    assert beet.database.read_bytes() == before


def test_simulation_1_compares_two_halves_over_the_grid(paired, tmp_path):
    found = rows(paired, "--simulation", 1, "--plot", tmp_path / "halves.png")
    assert len(found) == 2 * 19 * 19
    assert all(sum(row[rate] for rate in RATES) == pytest.approx(1) for row in found)
    first, second = at(found, 0.05, 0.5).values()
    assert first["star"] == pytest.approx(second["star"], abs=0.15)
    assert at(found, 0.95, 0.95)["half 1"]["ztar"] == 1
    assert (tmp_path / "halves.png").read_bytes().startswith(b"\x89PNG")
    assert "the halves' rates differ by" in paired.run("tageval", "--simulation", 1).stdout


def test_simulation_2_is_seeded_and_its_table_agrees_with_its_json(paired):
    found = rows(paired, "--simulation", 2)
    row = at(found, 0.05, 0.5)["library"]
    assert (row["experts"], row["tracks"], row["splits"]) == (36, 84, 10)
    assert (row["star"], row["gtar"]) == pytest.approx((110 / 120, 10 / 120), abs=0.03)
    assert found != rows(paired, "--simulation", 2, "--seed", 1)
    lines = [line.split() for line in paired.run("tageval", "--simulation", 2).stdout.splitlines()]
    assert ["5%", "50%", "4", *(f"{100 * row[rate]:.1f}" for rate in RATES)] in lines


def test_simulation_2_by_another_librarys_experts_uses_the_shared_tags(beet, paired):
    beet.add(songs(45, "JAZZ", mood=["calm"]) + songs(15, "Jazz", mood=["Odd"]) + songs(20, "Polka"))
    [row] = at(rows(beet, "--simulation", 2, "--experts-from", paired.database), 0.05, 0.5).values()
    assert (row["series"], row["experts"], row["tracks"]) == ("2 shared tags", 70, 60)
    assert (row["star"], row["gtar"]) == (0.75, 0.25)


def test_simulation_3_merges_spellings_and_synonyms(beet):
    beet.add([song for genre in ("Hip-Hop", "hip hop", "Rap") for song in songs(40, genre, mood=["Cool"])])
    spelled = at(rows(beet, "--simulation", 3), 0.45, 0.5)
    merged = at(rows(beet, "--simulation", 3, "--merge", "rap=Hip-Hop"), 0.95, 0.95)
    assert spelled["before"]["star"] < 0.2
    assert spelled["after"]["star"] == pytest.approx(2 / 3, abs=0.05)
    assert (merged["before"]["ztar"], merged["after"]["star"]) == (1, 1)
    assert "merging takes STAR from" in beet.run("tageval", "--simulation", 3).stdout


def test_one_tag_a_track_says_why_there_are_no_rules(beet):
    beet.add(tidy_tracks())
    assert "A rule needs two tags on one track" in beet.run("tageval", "--simulation", 2).stdout


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("--simulation 1 genres:Jazz", "needs 100 tagged tracks, and found 70"),
        ("--simulation 2 artist:nobody", "no track matches"),
        ("--simulation 2 --classifiers", "either --simulation or --classifiers"),
        ("--simulation 2 --merge a=b", "--merge goes with --simulation 3"),
        ("--simulation 3 --merge Jaz=Metal", "did you mean Jazz?"),
        ("--simulation 2 --experts-from missing.db", "no library file"),
        ("--folds 3", "--folds goes with --classifiers"),
        ("--seed -1", "--seed must be"),
        ("--plot figure.doc", "ends in one of .png"),
        ("--plot no/such/figure.png", "there is no folder"),
        ("simulation 1", "needs --simulation N"),
    ],
)
def test_bad_input_is_refused_with_its_cause(paired, args, message):
    done = paired.run("tageval", *args.split(), status=1)
    assert message in done.stderr
    assert done.stdout == ""


def test_too_small_a_library_is_told_how_much_it_needs(beet):
    assert "empty" in beet.run("tageval", status=1).stderr
    beet.add(album("Solo", "Debut", "Jazz"))
    assert "needs 30 tagged albums" in beet.run("tageval", status=1).stderr


def test_cached_features_add_tagging_accuracy_even_with_too_few_albums_to_spoil(beet, tmp_path):
    fill_with_analysed_music(beet)
    genres, moods = rows(beet, "--plot", tmp_path / "sound.svg")
    assert (genres["test"], genres["field"], moods["field"]) == ("tagging", "genres", "mood")
    assert {tag["tag"] for tag in genres["tags"]} == {"Techno", "Metal", "Folk"}
    assert genres["auc"] > 0.9
    assert "Techno" in (tmp_path / "sound.svg").read_text()
    done = beet.run("tageval")
    assert "Tagging genres by sound, on 36 tracks by 18 artists" in done.stdout
    assert "needs 30 tagged albums" in done.stderr
