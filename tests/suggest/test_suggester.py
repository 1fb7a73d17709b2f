import numpy as np
import pytest
from beets.library import Library

from beetsplug.tagverify.config import Settings
from beetsplug.tagverify.library.marks import stamp
from beetsplug.tagverify.library.reading import read_catalog
from beetsplug.tagverify.suggest.suggester import Suggester, training_tracks
from tests.samples import GENRES, album, tidy_tracks

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def suggest(beet, tracks, field="genres"):
    """For each track that lacks the field, in order."""
    beet.add(tracks)
    lib = Library(beet.database)
    catalog = read_catalog(lib, Settings())
    doubts = np.isin(catalog.ids, list(beet.field("tagverify")))
    suggester = Suggester(lib, Settings(), catalog, {field: training_tracks(catalog, field, doubts)}, doubts)
    return list(suggester.suggest(suggester.sources, field, np.flatnonzero(~catalog.tags[field].filled)))


def proposed(*args):
    return [(list(each.proposed), each.reasons) for each in suggest(*args)]


def single(artist, title="Gap", **fields):
    return album(artist, title, tracks=1, **fields)


def test_the_artist_and_the_album_support_even_a_rare_tag(beet):
    rare = [track for n in range(3) for track in album("Zeuhl Act", f"Old {n}", "Zeuhl")]
    many = [track for n in range(250) for track in album(f"Band {n}", "Only", f"Style {chr(0x4E00 + n)}", tracks=2)]
    gaps = [
        *single("Jazz Band 1"),
        *single("Zeuhl Act"),
        *album("Solo", "Gap", "Folk"),
        *single("Solo"),
        *single("Act Z"),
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
    guessed = album("Act B", "Gap", "Metal", tracks=1, tagverify_predicted=stamp({"genres": ["Metal"]}))
    gaps = [*album("Act A", "Gap", "Metal", tracks=1), *guessed]
    assert proposed(beet, [*known, *gaps], "mood") == [(["Angry"], ["other tags"]), ([], [])]


def test_being_common_is_no_reason(beet):
    rock = [track for n in range(40) for track in album(f"Band {n}", "Only", "Rock", year=1990)]
    [suggestion] = suggest(beet, [*rock, *album("Trio", "Only", "Jazz", year=1990), *single("Stranger", year=1990)])
    assert suggestion.ranked()["Rock"] > 0.9
    assert not suggestion.proposed


@pytest.mark.parametrize(
    "others",
    [
        album("Act X", "Old", "Jazz", tagverify_predicted=stamp({"genres": ["Jazz"]})),
        album("Act X", "Old", "Jazz", tagverify="pta"),
        album("Act X", "Old", "www.example.com"),
    ],
    ids=["predicted", "doubted", "junk"],
)
def test_untrusted_tags_are_not_spread(beet, others):
    assert proposed(beet, [*tidy_tracks(), *others, *single("Act X")]) == [([], [])]


def test_an_expert_album_outweighs_unmarked_ones(beet):
    others = [
        *album("Act X", "1", "Folk"),
        *album("Act X", "2", "Folk"),
        *album("Act X", "3", "Jazz", tagverify_expert=1),
    ]
    [suggestion] = suggest(beet, [*tidy_tracks(), *others, *single("Act X")])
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
    [suggestion] = suggest(beet, [*tracks, *album("Act X", "Old", "Jazz"), *single("Act X")])
    assert suggestion.ranked()["Jazz"] == pytest.approx(0.6, abs=0.06)
    assert not suggestion.proposed


KNOWN = ["what the artist is known for"]
DETAILED = ["Thrash Metal", "East Coast Hip Hop", "Baroque"]


@pytest.mark.parametrize(
    ("vocabulary", "expected"),
    [(["Metal", "Rap", "Classique", "Jazz"], ["Metal", "Rap", "Classique"]), ([*DETAILED, "Doom Metal"], DETAILED)],
    ids=["broad", "detailed"],
)
def test_a_known_artist_gets_a_genre_in_the_librarys_own_words(beet, vocabulary, expected):
    tagged = [t for genre in vocabulary for n in range(6) for t in album(f"{genre} Act {n}", "Old", genre, tracks=1)]
    gaps = [*single("Slayer"), *single("Nas feat. AZ"), *single("Vivaldi, Antonio")]
    assert proposed(beet, [*tagged, *gaps]) == [([genre], KNOWN) for genre in expected]


def test_a_library_with_no_genre_at_all_gets_those_of_its_known_artists(beet):
    gaps = [*single("Bob Marley"), *single("Miles Davis"), *single("Act Z")]
    assert proposed(beet, gaps) == [(["Reggae"], KNOWN), (["Jazz"], KNOWN), ([], [])]


@pytest.mark.parametrize("value", ["Regae", "Jamaica", "Bob Marley"])
def test_a_typo_or_a_non_genre_is_never_proposed(beet, value):
    old = [t for n in range(3) for t in album("Bob Marley", f"Old {n}", value, tagverify="gta")]
    assert proposed(beet, [*tidy_tracks(), *old, *single("Bob Marley")]) == [(["Reggae"], KNOWN)]


def test_one_tagged_album_is_enough_to_run(beet):
    assert proposed(beet, [*album("Act A", "Old", "Jazz"), *single("Act B")]) == [([], [])]


@pytest.mark.parametrize(("experts", "alone"), [(4, False), (5, True)])
def test_only_experts_are_learned_from_once_they_are_many(beet, experts, alone):
    tracks = tidy_tracks(artists=6, albums=1, tracks=2)
    beet.add([{**t, "tagverify_expert": int(int(t["artist"][-1]) <= experts)} for t in tracks])
    training = training_tracks(read_catalog(Library(beet.database), Settings()), "genres")
    assert (training.experts_only, len(training.rows)) == (alone, 60 if alone else 72)


def test_experts_who_cover_few_of_the_tags_are_joined_by_other_tracks(beet):
    tracks = tidy_tracks(artists=20, albums=1, tracks=1)
    beet.add([{**t, "tagverify_expert": int(t["genres"][0] in GENRES[:2])} for t in tracks])
    assert len(training_tracks(read_catalog(Library(beet.database), Settings()), "genres").rows) == 120
