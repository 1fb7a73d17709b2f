"""The plugin beside beets' own."""

import shlex
import sys

import pytest

from demo.synth import write_audio
from tests.samples import album, tidy_tracks

# Answers pylast's requests in place of Last.fm: every album is Techno.
LAST_FM = """
import pylast
from beets.plugins import BeetsPlugin

ANSWER = '<lfm status="ok"><toptags><tag><name>techno</name><count>100</count></tag></toptags></lfm>'
pylast._Request._download_response = lambda request: ANSWER

class StandIn(BeetsPlugin):
    pass
"""
EDITOR = "import sys, pathlib; p = pathlib.Path(sys.argv[1]); p.write_text(p.read_text().replace('Metal', 'Jazz'))"


@pytest.fixture
def wrong(beet):
    beet.add(tidy_tracks())
    return beet.add(album("Jazz Band 1", "Odd One", "Metal"))


@pytest.mark.parametrize("order", [["lastgenre", "tagverify"], ["tagverify", "lastgenre"]])
def test_an_import_is_checked_after_lastgenre(beet, order):
    beet.add(tidy_tracks())
    (beet.home / "standin.py").write_text(LAST_FM)
    beet.configure(plugins=["standin", *order], pluginpath=[str(beet.home)])
    write_audio(beet.home / "in" / "1.flac", artist="Jazz Band 1", album="New", title="One")
    assert (
        "New: pta, Techno: 4 of this artist's 4 other albums are Jazz"
        in beet.run("import", "-Aq", beet.home / "in").stderr
    )


def test_smart_playlists_follow_verifying_edits_and_imports(beet, wrong):
    lists = [
        {"name": "wrong.m3u", "query": "tagverify:pta"},
        {"name": "albums.m3u", "album_query": ["tagverify:=pta", "tagverify:gta"]},
    ]
    beet.configure(
        plugins=["smartplaylist", "tagverify"],
        smartplaylist={"playlist_dir": ".", "playlists": [*lists, {"name": "other.m3u", "query": "Folk"}]},
    )

    def lengths():
        return {len((beet.home / playlist["name"]).read_text().splitlines()) for playlist in lists}

    assert beet.run("tagverify").stderr == ""
    assert lengths() == {len(wrong)}
    assert not (beet.home / "other.m3u").exists()
    beet.run("modify", "-yWM", "album:Odd", "genres=Jazz")
    assert lengths() == {0}
    write_audio(beet.home / "in" / "1.flac", artist="Folk Band 1", album="New", title="One", genres=["Techno"])
    beet.run("import", "-Aq", beet.home / "in")
    assert lengths() == {1}
    beet.run("remove", "-f", "album:New")
    assert lengths() == {0}


def test_edit_gives_a_fresh_verdict(beet, wrong, monkeypatch):
    monkeypatch.setenv("VISUAL", shlex.join([sys.executable, "-c", EDITOR]))
    beet.configure(plugins=["tagverify", "edit"], **{"import": {"write": False, "copy": False}})
    beet.run("tagverify")
    beet.run("edit", "-f", "genres", "album:Odd", stdin="a\n")
    assert {beet.field("tagverify")[item] for item in wrong} == {"sta"}


def test_inline_and_types_fields_can_choose_the_experts(beet, wrong):
    beet.sql("INSERT INTO item_attributes (entity_id, key, value) VALUES (1, 'rating', '10'), (2, 'rating', '3')")
    beet.configure(
        plugins=["tagverify", "inline", "types"],
        types={"rating": "int"},
        item_fields={"first": "'yes' if id == 4 else 'no'", "percent": "round(100 * tagverify_score)"},
    )
    for query, tracks in [("rating:5..", 1), ("first:yes , rating:1..", 3)]:
        beet.configure(tagverify={"expert_query": query})
        assert f"Experts: {tracks} track" in beet.run("tagexpert").stdout
    beet.run("tagverify")
    assert beet.run("ls", "-f", "$percent", "id:1").stdout == "100\n"
