import numpy as np
import pytest
from mediafile import MediaFile

from beetsplug.tagverify.audio.recipe import RATE
from demo.synth import write_sound
from tests.music import copy_piece, fill_with_analysed_music, noise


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


def test_by_default_an_import_is_not_tagged(beet, inbox):
    fill_with_analysed_music(beet).run("import", "-A", inbox / "A")
    assert tags(beet) == {"folk": ["", ""], "more folk": ["", ""]}
