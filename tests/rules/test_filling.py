import numpy as np
import pytest
from beets.library import Library

from beetsplug.tagverify.library.hearing.suggesting import Suggester, doubted
from beetsplug.tagverify.library.hearing.teachers import teachers
from beetsplug.tagverify.library.marks import stamp
from beetsplug.tagverify.library.reading import read_catalog
from beetsplug.tagverify.settings import Settings
from tests.samples import GENRES, album, tidy_tracks

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def suggest(beet, tracks, field="genres"):
    """For each track that lacks the field, in order."""
    beet.add(tracks)
    lib = Library(beet.database)
    catalog = read_catalog(lib, Settings())
    taught = teachers(catalog, field, doubted(lib, catalog))
    rows = np.flatnonzero(~catalog.tags[field].filled)
    return list(Suggester(lib, Settings(), catalog, field, taught).suggest(catalog, taught, rows))


def proposed(*args):
    return [(list(each.proposed), each.reasons) for each in suggest(*args)]


def single(artist, title="Gap", **fields):
    return album(artist, title, tracks=1, **fields)


def test_the_artist_and_the_album_speak_even_for_a_rare_tag(beet):
    rare = [track for n in range(3) for track in album("Magma", f"Old {n}", "Zeuhl")]
    many = [track for n in range(250) for track in album(f"Band {n}", "Only", f"Style {chr(0x4E00 + n)}", tracks=2)]
    gaps = [
        *single("Jazz Band 1"),
        *single("Magma"),
        *album("Solo", "Gap", "Folk"),
        *single("Solo"),
        *single("Z"),
    ]
    assert proposed(beet, [*tidy_tracks(), *many, *many[::2], *rare, *gaps]) == [
        (["Jazz"], ["the artist's other albums"]),
        (["Zeuhl"], ["the artist's other albums"]),
        (["Folk"], ["the rest of the album"]),
        ([], []),
    ]


def test_a_genre_tells_the_mood_unless_it_was_predicted_itself(beet):
    moods = dict(zip(GENRES, ["Cool", "Angry", "Driving", "Warm", "Sunny", "Grave"], strict=True))
    known = [{**track, "mood": [moods[track["genres"][0]]]} for track in tidy_tracks(12, 1, 1)]
    guessed = album("B", "Gap", "Metal", tracks=1, tagverify_predicted=stamp({"genres": ["Metal"]}))
    gaps = [*album("A", "Gap", "Metal", tracks=1), *guessed]
    assert proposed(beet, [*known, *gaps], "mood") == [(["Angry"], ["other tags"]), ([], [])]


def test_being_common_is_no_reason(beet):
    rock = [track for n in range(40) for track in album(f"Band {n}", "Only", "Rock", year=1990)]
    [suggestion] = suggest(beet, [*rock, *album("Trio", "Only", "Jazz", year=1990), *single("Stranger", year=1990)])
    assert suggestion.ranked()["Rock"] > 0.9
    assert not suggestion.proposed


@pytest.mark.parametrize(
    "others",
    [
        album("X", "Old", "Jazz", tagverify_predicted=stamp({"genres": ["Jazz"]})),
        album("X", "Old", "Jazz", tagverify="pta"),
        album("X", "Old", "www.example.com"),
    ],
    ids=["predicted", "doubted", "junk"],
)
def test_untrusted_tags_are_not_spread(beet, others):
    assert proposed(beet, [*tidy_tracks(), *others, *single("X")]) == [([], [])]


def test_an_expert_album_outweighs_unmarked_ones(beet):
    others = [
        *album("X", "1", "Folk"),
        *album("X", "2", "Folk"),
        *album("X", "3", "Jazz", tagverify_expert=1),
    ]
    [suggestion] = suggest(beet, [*tidy_tracks(), *others, *single("X")])
    assert list(suggestion.ranked(2)) == ["Jazz", "Folk"]
    assert sum(suggestion.ranked().values()) < 1.001


def test_probabilities_follow_how_often_artists_keep_their_genre(beet):
    random, tracks = np.random.default_rng(0), []
    for artist in range(600):
        first = GENRES[artist % 6]
        second = first if random.random() < 0.6 else GENRES[(artist + random.integers(1, 6)) % 6]
        tracks += [
            *album(f"Band {artist}", "1", first, tracks=1),
            *album(f"Band {artist}", "2", second, tracks=1),
        ]
    [suggestion] = suggest(beet, [*tracks, *album("X", "Old", "Jazz"), *single("X")])
    assert suggestion.ranked()["Jazz"] == pytest.approx(0.6, abs=0.06)
    assert not suggestion.proposed


def test_one_tagged_album_is_enough_to_run(beet):
    assert proposed(beet, [*album("A", "Old", "Jazz"), *single("B")]) == [([], [])]


@pytest.mark.parametrize(("experts", "alone"), [(4, False), (5, True)])
def test_experts_teach_alone_once_they_are_many(beet, experts, alone):
    tracks = tidy_tracks(artists=6, albums=1, tracks=2)
    beet.add([{**t, "tagverify_expert": int(int(t["artist"][-1]) <= experts)} for t in tracks])
    taught = teachers(read_catalog(Library(beet.database), Settings()), "genres")
    assert (taught.experts_only, len(taught.rows)) == (alone, 60 if alone else 72)


def test_experts_who_cover_few_of_the_tags_do_not_teach_alone(beet):
    tracks = tidy_tracks(artists=20, albums=1, tracks=1)
    beet.add([{**t, "tagverify_expert": int(t["genres"][0] in GENRES[:2])} for t in tracks])
    assert len(teachers(read_catalog(Library(beet.database), Settings()), "genres").rows) == 120
