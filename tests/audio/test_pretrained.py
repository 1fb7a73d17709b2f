"""The real weights of musicnn, fetched through the package index as a user's are."""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from mediafile import MediaFile

from beetsplug.tagverify.audio.cold_start import Translation, genre_probabilities
from beetsplug.tagverify.audio.network import CHECKPOINTS, TAGS, load_networks, patch_of
from beetsplug.tagverify.commands.analyze import MODEL_HINT
from beetsplug.tagverify.library.audio_features import FILE_NAME
from demo.sandbox import Sandbox
from demo.synth import synthesize, write_sound
from tests.music import copy_piece, fill_with_analysed_music, noise, piece, speech
from tools.check_platforms import requirements

needs_essentia = pytest.mark.skipif(not find_spec("essentia"), reason="Essentia has no wheel for this platform")
STRINGS = (2, 3, 4, 6, 8, 9)
"""Seeds of the Classical style that sound most like real strings."""


@pytest.fixture(scope="session")
def downloaded(tmp_path_factory):
    """A user's cache folder after `taganalyze --download`, and what that printed."""
    cache = tmp_path_factory.mktemp("downloaded")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(cache))
        return cache, Sandbox(tmp_path_factory.mktemp("home")).run("taganalyze", "--download").stdout


@pytest.fixture
def model(downloaded, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(downloaded[0]))
    [folder] = downloaded[0].glob("*/musicnn*")
    return folder


def record(artist, style, seeds, *genres, album="Debut", **fields):
    return [
        {"artist": artist, "album": album, "genres": list(genres), "path": piece(style, n), **fields} for n in seeds
    ]


def proposed(beet):
    return {row["id"]: row["proposed"] for row in map(json.loads, beet.run("tagsuggest", "--json").stdout.splitlines())}


def cache_rows(beet):
    with closing(sqlite3.connect(f"{beet.database}.tagverify/{FILE_NAME}")) as db:
        return db.execute("SELECT rowid, recipe, vector FROM features ORDER BY rowid").fetchall()


def test_the_tags_are_those_of_the_makers_own_code(model):
    golden = json.loads((Path(__file__).parents[1] / "fixtures" / "musicnn.json").read_text())
    for style, tags in golden["tags"].items():
        patch = patch_of(synthesize(style, golden["seed"], golden["seconds"]) * golden["gain"])
        assert np.concatenate([network(patch)[0] for network in load_networks(model)]) == pytest.approx(tags, abs=0.003)


def test_the_makers_are_credited_and_a_second_download_fetches_nothing(beet, downloaded, model, monkeypatch):
    assert "Jordi Pons and Xavier Serra" in downloaded[1]
    assert "Music Technology Group" in (model / "LICENSE.md").read_text()
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    assert beet.run("taganalyze", "--download").stdout.startswith(f"The pretrained model is already in {model}.")


@needs_essentia
@pytest.mark.parametrize(("forged", "message"), [(False, "pip could not fetch musicnn"), (True, "is damaged")])
def test_after_a_failed_download_rich_alone_goes_on(beet, tmp_path, monkeypatch, forged, message):
    if forged:
        with ZipFile(tmp_path / "musicnn-0.1.0-py3-none-any.whl", "w") as wheel:
            wheel.writestr("musicnn-0.1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: musicnn\nVersion: 0.1.0\n")
            wheel.writestr("musicnn-0.1.0.dist-info/WHEEL", "Wheel-Version: 1.0\n")
    for name, value in {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": tmp_path, "PIP_CONFIG_FILE": os.devnull}.items():
        monkeypatch.setenv(name, str(value))
    beet.add(record("A", "Folk", [0]))
    done = beet.run("taganalyze", "--download", status=1)
    assert message in done.stderr
    assert len(done.stderr.splitlines()) == 1
    assert done.stdout.startswith("Analysed 1 track;")
    assert beet.run("taganalyze").stdout.splitlines()[-1] == MODEL_HINT


@needs_essentia
def test_a_named_folder_is_used_until_it_is_damaged_and_only_the_new_part_is_computed(beet, model):
    beet.add(record("A", "Techno", [0]))
    beet.configure(tagverify={"audio": {"model": False}})
    assert MODEL_HINT not in beet.run("taganalyze").stdout
    assert "switched off" in beet.run("taganalyze", "--download", status=1).stderr
    [rich] = cache_rows(beet)

    beet.configure(tagverify={"audio": {"model": "my models"}})
    assert "my models" in beet.run("taganalyze", status=1).stderr
    copy = shutil.copytree(model, beet.home / "my models" / "musicnn")
    beet.run("taganalyze")
    kept, (_, added, _) = cache_rows(beet)
    assert (kept, rich[1], added) == (rich, "rich/2048/2", "musicnn/512/2")

    beet.add(record("B", "Folk", [0]))
    (copy / next(iter(CHECKPOINTS))).write_bytes(b"cut short")
    done = beet.run("taganalyze", status=1)
    assert "is damaged" in done.stderr
    assert done.stdout.startswith("Analysed 1 track; 1 already cached")
    assert "Downloaded" in beet.run("taganalyze", "--download").stdout
    assert len(cache_rows(beet)) == 4


@pytest.mark.parametrize("essentia", [pytest.param(True, marks=needs_essentia), False])
def test_a_library_with_no_tags_gets_genres_and_moods_but_not_for_speech(beet, model, tmp_path, monkeypatch, essentia):
    if not essentia:
        (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['essentia'] = None")
        monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")]))
    others = [
        {"artist": f.__name__, "path": write_sound(tmp_path / f"{f.__name__}.flac", f(8))} for f in (speech, noise)
    ]
    techno, strings, *others = beet.add([*record("A", "Techno", [1]), *record("B", "Classical", STRINGS[:1]), *others])
    found = proposed(beet)
    assert found[techno] == {"genres": ["Electronic"], "mood": ["Energetic"]}
    assert found[strings]["genres"] == ["Classical"]
    assert [found[id_] for id_ in others] == [{"genres": [], "mood": []}] * 2
    assert {recipe.split("/")[0] for _, recipe, _ in cache_rows(beet)} == {"musicnn", "rich" if essentia else "speech"}
    if not essentia:
        beet.configure(tagverify={"audio": {"features": "timbral"}})
        assert "the `timbral` features need Essentia" in beet.run("taganalyze", status=1).stderr


def test_proposals_are_in_the_librarys_words(beet, model):
    tagged = [
        *record("A", "Classical", STRINGS[1:2], "Klassik"),
        *record("B", "Techno", [0], "Electronica", mood=["Upbeat"]),
    ]
    *_, techno, strings = beet.add([*tagged, *record("C", "Techno", [1]), *record("D", "Classical", STRINGS[:1])])
    found = proposed(beet)
    assert found[techno] == {"genres": ["Electronica"], "mood": ["Upbeat"]}
    assert found[strings]["genres"] == ["Klassik"]


def test_the_users_examples_take_over(beet, model):
    styles = {"Techno": "Schranz", "Folk": "Folk"}
    examples = [
        t for n in range(15) for s, tag in styles.items() for t in record(f"{s} {n}", s, [2 * n, 2 * n + 1], tag)
    ]
    *_, new = beet.add([*examples, *record("New", "Techno", [50])])
    assert proposed(beet)[new]["genres"] == ["Schranz"]


@pytest.mark.parametrize("artists", ["A", "AAA", "ABC"])
def test_strings_tagged_metal_are_doubted_among_ten_albums_even_if_three_are(beet, model, artists):
    wrong = [
        t
        for n, name in enumerate(artists)
        for t in record(name, "Classical", STRINGS[2 * n :][:2], "Metal", album=f"Op. {n}")
    ]
    right = [t for n in range(10 - len(artists)) for t in record(f"DJ {n}", "Techno", [2 * n, 2 * n + 1], "Techno")]
    beet.add([*wrong, *right])
    beet.run("taganalyze")
    assert beet.run("tagverify", "-n", "0").stdout.count("Metal: sounds like Classical") == len(artists)
    flags = [flag for _, flag in sorted(beet.field("tagverify").items())]
    assert flags == ["pta"] * len(wrong) + ["sta"] * len(right)


@needs_essentia
def test_tracks_analysed_before_the_download_are_still_learned_from_beside_newer_ones(beet, model):
    fill_with_analysed_music(beet)
    beet.add(record("Quartet", "Classical", STRINGS[:2], "Reggae"))
    beet.run("taganalyze", "Quartet")
    said = beet.run("tagverify").stdout
    assert "from the sound of 38 tracks" in said
    assert "1 doubtful album" in said
    assert "Reggae: sounds like Classical" in said


def test_the_first_imports_are_tagged_and_checked(beet, model, tmp_path):
    for name, style, genres in (("1", "Techno", []), ("2", "Classical", ["Death Metal"])):
        media = MediaFile(copy_piece(style, STRINGS[0], tmp_path / "in" / name / "a.flac"))
        media.update({"artist": f"Act {name}", "album": "Debut", "title": name, "genres": genres})
        media.save()
    beet.configure(tagverify={"audio": {"auto": True}})
    done = beet.run("import", "-A", tmp_path / "in")
    assert beet.field("genres") == {1: "Electronic", 2: "Death Metal"}
    assert "sounds like Classical" in done.stdout + done.stderr


@given(arrays(float, (3, len(TAGS)), elements=st.floats(0, 1)))
def test_the_broad_genres_leave_room_for_other_music(tags):
    probabilities = genre_probabilities(tags)
    assert (probabilities >= 0).all()
    assert (probabilities.sum(axis=1) < 1).all()


def test_a_starter_mood_takes_its_commonest_name_and_never_its_negation():
    names = ["not Calm", "Mellow", "Calming/Soothing", "Calm", "Energetic", "Dark"]
    choice = Translation.of_moods(names, np.array([9, 2, 5, 0, 0, 9])).choice
    assert [names[tag] for tag in choice.argmax(axis=0)] == ["Calming/Soothing", "Energetic"]


@pytest.mark.parametrize(
    ("platform", "wanted"),
    [("Windows", 0), ("Linux aarch64", 0), ("macOS 14 arm64", 0), ("macOS 26 arm64", 1), ("Linux x86_64", 1)],
)
def test_essentia_is_required_only_where_it_has_wheels(platform, wanted):
    for python in ("3.11", "3.14"):
        assert sum(name.startswith("essentia") for name in requirements(platform, python)) == wanted
