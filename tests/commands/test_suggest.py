import json
import subprocess
import sys

import numpy as np
import pytest
from mediafile import MediaFile
from mutagen.flac import FLAC

from beetsplug.tagverify.audio import RATE
from beetsplug.tagverify.commands.analyze import MODEL_HINT
from demo.synth import synthesize, write_sound
from tests.music import SECONDS, copy_piece, fill_with_analysed_music, noise, piece, tagged_tracks
from tests.samples import album, tidy_tracks


@pytest.fixture
def music(beet):
    return fill_with_analysed_music(beet)


def newcomer(name, path, **fields):
    return {"artist": name, "album": "Debut", "title": "Song", "path": path, **fields}


def suggested(beet, *args, status=0):
    lines = beet.run("tagsuggest", "--json", *args, status=status).stdout.splitlines()
    return {row["id"]: row for row in map(json.loads, lines)}


def test_new_artists_get_genres_and_moods_by_their_sound_or_not_sure(music, tmp_path):
    rates = [
        write_sound(tmp_path / f"{rate}.flac", synthesize("Folk", 50, SECONDS), rate) for rate in (22050, 44100, 96000)
    ]
    *folk, metal, hiss, jazz, quiet = music.add(
        [
            *(newcomer(f"Singer {path.stem}", path) for path in rates),
            newcomer("Loud\x1b[2J", piece("Metal", 50), genres=["Rock"]),
            newcomer("Hiss", write_sound(tmp_path / "hiss.flac", noise(SECONDS))),
            newcomer("Unheard Of", piece("Ambient", 50)),
            newcomer("Folk Band 1", write_sound(tmp_path / "quiet.flac", np.zeros(5 * RATE))),
        ]
    )
    before = music.field("genres"), music.field("mood")

    rows = suggested(music, status=1)
    assert set(rows) == {*folk, metal, hiss, jazz, quiet}
    for id_ in folk:
        assert rows[id_]["proposed"] == {"genres": ["Folk"], "mood": ["Calm"]}
        assert rows[id_]["genres"] == pytest.approx(rows[folk[0]]["genres"], abs=0.02)
    assert set(rows[folk[0]]["genres"]) >= {"Folk", "Metal", "Techno"}
    assert "genres" not in rows[metal]
    assert rows[metal]["proposed"] == {"mood": ["Energetic"]}
    assert rows[hiss]["proposed"] == rows[jazz]["proposed"] == {"genres": [], "mood": []}

    done = music.run("tagsuggest", status=1)
    assert done.stderr == f"skipped {tmp_path / 'quiet.flac'}: it is silent\n"
    assert "Hiss - Debut\n  genres, 1 track: not sure" in done.stdout
    assert "Singer 22050 - Debut\n  genres, 1 track: Folk (0.9" in done.stdout
    assert "The sound of 3 genres was learned from 37 tracks by 19 artists." in done.stdout
    assert "\x1b" not in done.stdout
    assert (music.field("genres"), music.field("mood")) == before
    assert list(suggested(music, "Hiss")) == [hiss]


def test_a_sound_between_two_near_genres_gets_neither(beet):
    alike = [track for track in tagged_tracks() if track["genres"] == ["Metal"]]
    twins = [t | {"artist": f"Other {t['artist']}", "genres": ["Hard Rock"]} for t in alike]
    *_, new = beet.add([*tagged_tracks(), *twins, newcomer("Unheard Of", piece("Metal", 50))])
    row = suggested(beet)[new]
    assert all(0.15 < row["genres"][genre] < 0.55 for genre in ("Metal", "Hard Rock"))
    assert not row["proposed"]["genres"]


def test_apply_fills_only_empty_fields_and_can_be_undone(music, tmp_path):
    paths = [copy_piece("Metal", seed, tmp_path / f"{seed}.flac") for seed in range(3)]
    file = FLAC(paths[2])
    file["mood"] = "Grim"
    file.save()
    bare, rock, grim = music.add(
        [newcomer("A", paths[0]), newcomer("B", paths[1], genres=["Rock"]), newcomer("C", paths[2])]
    )
    before = music.field("genres"), music.field("mood")

    music.run("tagsuggest", "--apply", stdin="n\n")
    music.run("tagsuggest", "--apply", "--pretend", "--yes")
    assert "add --yes" in music.run("tagsuggest", "--apply", "--json", status=1).stderr
    assert (music.field("genres"), music.field("mood")) == before

    done = music.run("tagsuggest", "--apply", stdin="y\n")
    assert "Tagged 3 tracks." in done.stdout
    assert "Gave no mood to 1 track whose files have one" in done.stdout
    assert music.field("genres") == before[0] | {bare: "Metal", grim: "Metal"}
    assert music.field("mood") == before[1] | {bare: "Energetic", rock: "Energetic"}
    assert [MediaFile(path).genres for path in paths] == [["Metal"], None, ["Metal"]]
    assert [FLAC(path)["mood"] for path in paths] == [["Energetic"], ["Energetic"], ["Grim"]]
    assert set(music.field("tagverify_predicted")) == {bare, rock, grim}
    # Predictions are not learned from.
    assert "The sound of 2 moods was learned from 36 tracks" in music.run("tagsuggest").stdout

    music.run("tagundo", "--yes")
    assert (music.field("genres"), music.field("mood")) == before
    assert MediaFile(paths[0]).genres is None
    assert not music.field("tagverify_predicted")


def test_one_of_the_papers_classifiers_can_do_the_tagging(music):
    music.configure(tagverify={"fields": ["genres"], "audio": {"classifier": "clr-svm"}})
    [id_] = music.add([newcomer("New", piece("Techno", 0))])
    assert suggested(music)[id_]["proposed"] == {"genres": ["Techno"]}


def test_with_no_moods_it_says_how_many_examples_it_needs(music):
    music.sql("DELETE FROM item_attributes")
    said = music.run("tagsuggest").stdout
    assert said.startswith("There is no mood to learn from. It takes 5 tracks with usable audio, by 3 artists")
    assert said.splitlines()[1:] == [MODEL_HINT]


def test_without_the_extra_the_rules_still_answer(beet):
    ids = beet.add([*tidy_tracks(), *album("Jazz Band 1", "Lost", tracks=2), *album("Nobody Known", "Lost")])
    script = (
        "import sys; sys.modules['av'] = None; from beets.ui import main;"
        " main(['tagsuggest', '--apply', '--yes', '--nowrite'])"
    )
    for id_ in ids:  # the files must exist for there to be anything to analyse
        copy_piece("Folk", 0, beet.home / "music" / f"{id_}.mp3")
    done = subprocess.run([sys.executable, "-c", script], env=beet.environment, capture_output=True, text=True)
    assert done.returncode == 1
    assert "pip install 'beets-tagverify[audio]'" in done.stderr
    assert "genres, 2 tracks: Jazz (0.9" in done.stdout
    assert "from the artist's other albums" in done.stdout
    assert [beet.field("genres")[id_] for id_ in ids[-5:]] == ["Jazz", "Jazz", "", "", ""]


def test_nothing_to_do(beet):
    assert beet.run("tagsuggest").stdout == "No tracks match.\n"
    beet.add(album("A", "B", "Jazz", mood=["Calm"]))
    assert beet.run("tagsuggest").stdout == "No track lacks genres or mood.\n"
    assert beet.run("tagsuggest", "--json").stdout == ""
