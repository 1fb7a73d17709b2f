import json

import numpy as np
import pytest
from mediafile import MediaFile

from beetsplug.tagverify.audio import RATE
from demo.synth import write_audio, write_sound
from tests.music import copy_piece, fill_with_analysed_music, noise, speech
from tests.samples import album, tidy_tracks


@pytest.fixture
def inbox(tmp_path):
    """Albums in the order of their import."""

    def tagged(path, **tags):
        media = MediaFile(path)
        media.update({"artist": path.parent.name, "album": "Debut", "title": path.stem, **tags})
        media.save()

    inbox = tmp_path / "inbox"
    tagged(copy_piece("Folk", 60, inbox / "A" / "folk.flac"))
    tagged(copy_piece("Folk", 61, inbox / "A" / "more folk.flac"))
    tagged(copy_piece("Metal", 60, inbox / "B" / "rock.flac"), genres=["Rock"])
    tagged(copy_piece("Metal", 60, inbox / "B2" / "rock.flac"), genres=["Rock"], artist="B", album="Live")
    tagged(write_sound(inbox / "C" / "hiss.flac", noise(4)))
    tagged(write_sound(inbox / "D" / "quiet.flac", np.zeros(5 * RATE)), artist="B", album="Second")
    return inbox


def tags(beet):
    lines = beet.run("ls", "-f", "$title|$genres|%ifdef{mood,$mood}", "added:2000..").stdout.splitlines()
    return {title: rest for title, *rest in (line.split("|") for line in lines)}


def test_an_import_is_tagged_in_one_run_that_can_be_undone(beet, inbox):
    fill_with_analysed_music(beet).configure(tagverify={"audio": {"auto": True}})
    done = beet.run("import", "-A", inbox)
    assert tags(beet) == {
        "folk": ["Folk", "Calm"],
        "more folk": ["Folk", "Calm"],
        "rock": ["Rock", "Energetic"],
        "hiss": ["", ""],
        "quiet": ["Rock", ""],
    }
    said = done.stdout + done.stderr
    assert "tagged A - Debut: Folk (2 of 2), Calm (2 of 2)" in said
    assert said.count("skipped") == said.count("quiet.flac: it is silent") == 1
    [copy] = (beet.home / "music").rglob("*more folk.flac")
    assert MediaFile(copy).genres == ["Folk"]
    assert MediaFile(inbox / "A" / "folk.flac").genres is None
    assert len(beet.field("tagverify_predicted")) == 5

    beet.run("tagundo", "--yes")
    assert tags(beet) == {title: ["Rock" * (title == "rock"), ""] for title in tags(beet)}


def test_speech_and_noise_get_no_music_genre_even_beside_examples_like_them(beet, tmp_path):
    sounds = {"talk": speech, "hiss": noise}
    fill_with_analysed_music(beet).configure(tagverify={"audio": {"auto": True}})
    # Albums of music have spoken interludes, so speech is not unlike everything learned.
    beet.add(
        {
            "artist": f"Techno Band {n}",
            "genres": ["Techno"],
            "path": write_sound(tmp_path / f"{name}{n}.flac", make(8, n)),
        }
        for name, make in sounds.items()
        for n in range(3)
    )
    for name, make in sounds.items():
        media = MediaFile(write_sound(tmp_path / "in" / name / "1.flac", make(8, 9)))
        media.update({"artist": name, "album": name, "title": name})
        media.save()
    beet.run("import", "-A", tmp_path / "in")
    assert tags(beet) == {"talk": ["", ""], "hiss": ["", ""]}


def test_a_wrong_genre_is_not_spread_whether_or_not_the_library_was_verified(beet, tmp_path):
    beet.add([*tidy_tracks(), *album("Bob Marley", "Kaya", "Classical"), *album("Bob Marley", "Exodus", "Classical")])
    write_audio(tmp_path / "in" / "1.flac", artist="Bob Marley", album="Survival", title="New")
    [new] = beet.add([{"artist": "Bob Marley", "album": "Survival"}])
    before = beet.run("tagsuggest", "--json", f"id:{new}", status=None).stdout
    assert json.loads(before)["proposed"]["genres"] == ["Reggae"]
    beet.run("tagverify")
    assert beet.run("tagsuggest", "--json", f"id:{new}", status=None).stdout == before

    beet.sql("DELETE FROM item_attributes")
    beet.run("remove", "-f", f"id:{new}")
    beet.configure(tagverify={"audio": {"auto": True}})
    beet.run("import", "-A", tmp_path / "in")
    assert tags(beet) == {"New": ["Reggae", ""]}


def test_by_default_an_import_is_not_tagged(beet, inbox):
    fill_with_analysed_music(beet).run("import", "-A", inbox / "A")
    assert tags(beet) == {"folk": ["", ""], "more folk": ["", ""]}
