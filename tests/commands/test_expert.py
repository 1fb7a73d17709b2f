import json

import pytest

from tests.samples import GENRES, album, tidy_tracks


@pytest.fixture(autouse=True)
def library(beet):
    beet.add(tidy_tracks())


def experts(beet):
    return set(beet.run("ls", "-f", "$album", "tagverify_expert:1").stdout.splitlines())


def test_marks_and_unmarks(beet):
    assert "Would mark 3 tracks on 1 album" in beet.run("tagexpert", "-p", "album:Jazz 1.1").stdout
    assert experts(beet) == set()
    beet.run("tagexpert", "-a", "album:Jazz 1.1", ",", "album:Folk 2.2")
    assert experts(beet) == {"Jazz 1.1", "Folk 2.2"}
    beet.run("tagexpert", "--remove", "Jazz")
    assert experts(beet) == {"Folk 2.2"}
    assert len(beet.field("tagverify_expert")) == 3


@pytest.mark.parametrize(
    "args",
    [["--remove"], ["--remove", ""], ["nothing-like-it"], ["--suggest", "0"], ["Jazz,"], [",", "Jazz"], ["year+"]],
)
def test_bad_requests_change_nothing(beet, args):
    beet.run("tagexpert", "id:1")
    beet.run("tagexpert", *args, status=1)
    assert beet.field("tagverify_expert") == {1: "1"}


def test_a_zero_overrides_the_albums_mark_and_the_query(beet):
    beet.configure(tagverify={"expert_query": "shelf:top"})
    beet.sql(
        "INSERT INTO album_attributes (entity_id, key, value) VALUES (1, 'tagverify_expert', 1), (2, 'shelf', 'Top')"
    )
    assert "6 tracks on 2 albums" in beet.run("tagexpert").stdout
    beet.run("tagexpert", "--remove", "id:1", ",", "id:4")
    assert beet.field("tagverify_expert") == {1: "0", 4: "0"}
    assert "4 tracks on 2 albums" in beet.run("tagexpert").stdout


def test_coverage_names_missing_genres_and_contradicted_experts(beet):
    assert "No track is marked expert" in beet.run("tagexpert").stdout
    beet.add(album("Jazz Band 1", "Odd One", "Metal", tagverify_expert=1))
    report = beet.run("tagexpert").stdout
    assert "1 of 6 tags" in report
    assert "Classical (36 tracks)" in report
    assert "Metal: 4 of this artist's 4 other albums are Jazz" in report


def test_suggestions_cover_every_genre_and_avoid_doubtful_albums(beet):
    beet.add(album("Jazz Band 1", "Odd One", "Metal"))
    rows = [json.loads(line) for line in beet.run("tagexpert", "--suggest", "6", "--json").stdout.splitlines()]
    assert sorted(tag for row in rows for tag in row["tags"]) == sorted(GENRES)
    assert not any("Odd One" in row["album"] for row in rows)
    assert "Marked 3 tracks" in beet.run("tagexpert", rows[0]["query"]).stdout
