import random

import pytest
from beets.library import Album, Item, Library, parse_query_parts

from beetsplug.tagverify.library.fields import ALBUM_QUERIES, ITEM_QUERIES
from beetsplug.tagverify.library.selection import select
from tests.samples import album, tidy_tracks

QUERIES = [
    "tagverify:pta",
    "tagverify:PTA",
    "tagverify:gray",
    "tagverify:pta,gta",
    "^tagverify:pta",
    "tagverify:",
    "tagverify_score:..0.5",
    "tagverify_score:0.25..0.75",
    "^tagverify_score:0.5..",
    "tagverify_why:100%",
    "tagverify_expert:1",
    "tagverify_expert:no",
    "^tagverify_expert:1",
    "tagverify:sta year:1990..",
    "tagverify:pta , albumartist:Folk",
]


@pytest.fixture
def lib(beet, monkeypatch):
    rng = random.Random(0)
    choices = {
        "tagverify": ["", "pta", "gta", "sta", "zta"],
        "tagverify_score": ["", "0.0000", "0.2500", "0.6000", "1.0000"],
        "tagverify_why": ["", "100% wrong", "1000 wrong"],
        "tagverify_expert": ["", "", "", "1", "0", "Yes"],
        "shelf": ["", "Top", "bottom"],
        "year": [1980, 2000],
    }
    tracks = [*tidy_tracks(artists=1), *album("Alone", "", "Pop")]
    beet.add([track | {field: rng.choice(values) for field, values in choices.items()} for track in tracks])
    for number, field, value in [(1, "tagverify_expert", "1"), (2, "tagverify_expert", "1"), (3, "shelf", "Top")]:
        beet.sql("INSERT INTO album_attributes (entity_id, key, value) VALUES (?, ?, ?)", number, field, value)
    monkeypatch.setattr(Item, "_queries", ITEM_QUERIES)
    monkeypatch.setattr(Album, "_queries", ALBUM_QUERIES)
    library = Library(beet.database)
    yield library
    library._close()


@pytest.mark.parametrize("model", [Item, Album])
@pytest.mark.parametrize("text", QUERIES)
def test_sql_and_python_agree(lib, model, text):
    query, _ = parse_query_parts(text.split(), model)
    fetch = lib.items if model is Item else lib.albums
    assert query.clause()[0]
    assert {found.id for found in fetch(query)} == {found.id for found in fetch() if query.match(found)} != set()


@pytest.mark.parametrize(
    "text",
    [*QUERIES, "shelf:top", "^shelf:top", "shelf::^b", "shelf::^$", "shelf:top , Jazz", "singleton:true", "Folk"],
)
def test_selection_matches_what_beets_lists(lib, text):
    assert select(lib, text.split()).tolist() == sorted(item.id for item in lib.items(text.split()))
    on_albums = sorted(item.id for found in lib.albums(text.split()) for item in found.items())
    assert select(lib, text.split(), albums=True).tolist() == on_albums


def test_the_command_line_sorts_and_refuses(beet):
    beet.add([{"artist": "A", "tagverify": "pta", "tagverify_score": score} for score in ("0.3000", "0.0100")])
    assert beet.run("ls", "-f", "$tagverify_score", "tagverify:pta", "tagverify_score+").stdout == "0.0100\n0.3000\n"
    assert "pta, gta, sta or zta" in beet.run("ls", "tagverify:bad", status=1).stderr


@pytest.mark.parametrize("query", ["tagverify:=pta", "tagverify:=~PTA", "tagverify::^p", "^tagverify:=sta"])
def test_albums_match_by_their_tracks_with_any_prefix(beet, query):
    beet.add([*album("A", "Wrong", tagverify="pta"), *album("A", "Wrong"), *album("A", "Right", tagverify="sta")])
    assert beet.run("ls", "-a", query).stdout == "A - Wrong\n"
