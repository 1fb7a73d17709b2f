import random
import re

import numpy as np
import pytest

from beetsplug.tagverify.config import Settings
from beetsplug.tagverify.detect.context import Context
from beetsplug.tagverify.detect.detector import Detector, LibraryModel
from beetsplug.tagverify.detect.table import TagTable
from beetsplug.tagverify.detect.training import Kind
from beetsplug.tagverify.evaluation import album_verdicts, plant_errors
from beetsplug.tagverify.judgement import Flag
from beetsplug.tagverify.knowledge.artists import Artists, shipped_references
from beetsplug.tagverify.library.cache import load_cache, save_cache
from beetsplug.tagverify.library.reading import read_other_library
from tests.samples import GENRES, album, tidy_tracks

ARTISTS = Artists(shipped_references())
MOODS = dict(zip(GENRES, ["Smooth", "Angry", "Hypnotic", "Gentle", "Sunny", "Solemn"], strict=True))


def catalog_of(beet, tracks):
    beet.add(tracks)
    return read_other_library(str(beet.database), Settings())


def judge(beet, odd, base=None):
    """The flags of the odd tracks, and the doubts about any track."""
    catalog = catalog_of(beet, [*odd, *(tidy_tracks() if base is None else base)])
    judgement = Detector.fit(catalog, ARTISTS).judge(catalog)
    return [Flag(flag).code for flag in judgement.flags[: len(odd)]], [doubt.why for doubt in judgement.doubts]


def with_moods(artists=5):
    return [{**track, "mood": MOODS[track["genres"][0]]} for track in tidy_tracks(artists)]


def test_one_stray_track(beet):
    odd = [*album("Newcomer", "Debut", "Jazz", tracks=7), *album("Newcomer", "Debut", "Metal", tracks=1)]
    assert judge(beet, odd) == (["zta"] * 7 + ["pta"], ["Metal: 7 of this album's 7 other tracks are Jazz"])


def test_strays_that_follow_a_pattern_are_still_worth_a_look(beet):
    tracks = tidy_tracks(artists=6, albums=6, tracks=8)
    strays = range(0, len(tracks), 144)
    for n, place in enumerate(strays):
        tracks[place] = tracks[place] | {"genres": [GENRES[(n // 2 + 1 + n % 5) % 6]]}
    flags, _ = judge(beet, tracks, base=[])
    assert [place for place, flag in enumerate(flags) if flag != "sta"] == list(strays)


def test_an_album_imported_as_singletons_does_not_vouch_for_itself(beet):
    beet.add([{**track, "album": ""} for track in album("Jazz Band 1", "", "Metal", tracks=8)])
    beet.sql("UPDATE items SET album = 'Loose', year = 1999")
    assert judge(beet, [], tidy_tracks())[1] == ["Metal: 4 of this artist's 4 other albums are Jazz"]


def test_a_folder_imported_as_one_album_is_judged_artist_by_artist(beet):
    tracks = [t for n in range(2500) for t in album(f"Act {n}", "Dump", GENRES[n % 6], tracks=1, albumartist="Various")]
    odd = album("Miles Davis", "Dump", "Metal", tracks=1, albumartist="Various")
    flags, [why] = judge(beet, odd, tracks)
    assert set(flags) <= {"pta", "gta"}
    assert re.match("Metal: Miles Davis is known for .*Jazz", why)


def test_keeping_one_excursion_casts_no_doubt_on_the_artists_other_albums(beet):
    odd = album("Jazz Band 1", "Meant", "Metal", tagverify_kept='{"v": 1, "tags": {"genres": ["Metal"]}}')
    assert judge(beet, odd) == (["sta"] * 3, [])


def test_one_tag_too_many(beet):
    flags, [why] = judge(beet, album("Jazz Band 1", "More", "Jazz", "Techno"))
    assert set(flags) <= {"pta", "gta"}
    assert why == "Techno: none of this artist's 4 other albums is Techno"


def test_a_mood_at_odds_with_the_genre(beet):
    odd = [*album("Newcomer", "Debut", "Folk", mood="Gentle"), *album("Newcomer", "Next", "Folk", mood="Angry")]
    flags, whys = judge(beet, odd, with_moods())
    assert flags == ["sta"] * 3 + ["pta"] * 3
    assert whys[0].startswith("Angry: ")


def test_rules_alone_doubt_a_newcomers_tags(beet):
    flags, whys = judge(beet, album("Newcomer", "Debut", "Folk", mood="Angry"), with_moods())
    assert set(flags) <= {"pta", "gta"}
    assert any("only 1 of the 21 albums tagged" in why for why in whys)


def test_one_expert_album_outweighs_any_number_of_others(beet):
    odd = [t for n in range(12) for t in album("Odd Act", f"Album {n}", "Techno", tracks=1)]
    flags, whys = judge(beet, [*odd, *album("Odd Act", "Vouched", "Folk", tracks=1, tagverify_expert=1)])
    assert set(flags[:-1]) <= {"pta", "gta"}
    assert flags[-1] == "sta"
    assert set(whys) == {"Techno: this artist's expert album is Folk"}


def test_junk_is_wrong_even_on_an_expert_and_a_typo_is_gray(beet):
    odd = [*album("A", "B", "Unknown", tracks=1, tagverify_expert=1), *album("C", "D", "Classsical", tracks=1)]
    assert judge(beet, odd) == (
        ["pta", "gta"],
        ["Unknown: a placeholder", "Classsical: looks like a typo for Classical"],
    )


@pytest.mark.parametrize(
    "odd",
    [
        album("Jazz Band 1", "A subgenre", "Bebop"),
        album("Jazz Band 1", "A shared word", "Jazz Fusion"),
        album("Jazz Band 1", "A compound", "Funk/Jazz"),
        album("Jazz Band 1", "Another spelling", " JAZZ"),
        album("Jazz Band 1", "Known to no list", "Moonwobble"),
        album("Jazz Band 1", "An occasion", "Soundtrack"),
        album("Jazz Band 1", "An occasion in German", "Weihnachten"),
        album("Jazz Band 1", "A decade", "80s"),
        album("Jazz Band 1", "No genre"),
        album("Newcomer", "Nothing to go on", "Metal"),
        album("Newcomer", "Two genres", "Metal", "Folk"),
        [t for genre in GENRES for t in album("Various Artists", f"{genre} Hits", genre)],
        [t for g in GENRES for t in album(f"{g} Band 1", "Sampler", g, tracks=1, albumartist="Various Artists")],
        [
            t
            for g in GENRES
            for t in album(f"{g} Band 1", "Film", "Soundtrack", tracks=1, albumartist="Various Artists")
        ],
        [t for g in GENRES[:2] for t in album(f"{g} Band 1", "Split", g, albumartist="Both")],
        [t for n in range(8) for t in album("Restless", f"{n}", "Folk" if n < 4 else "Metal", year=1970 + 3 * n)],
    ],
    ids=lambda odd: odd[0]["album"],
)
def test_what_is_not_wrong_is_left_alone(beet, odd):
    assert judge(beet, odd)[1] == []


def test_nothing_is_learned_from_predicted_tags(beet):
    stamp = '{"v": 1, "tags": {"genres": ["Metal"]}}'
    guesses = [t for n in range(6) for t in album("Odd Act", f"Guess {n}", "Metal", tagverify_predicted=stamp)]
    assert judge(beet, [*album("Odd Act", "Real", "Folk", tracks=1), *guesses])[0][0] == "zta"


@pytest.mark.parametrize("seed", range(25))
def test_any_small_library_is_judged_whole(beet, seed):
    rng = random.Random(seed)
    values = [*GENRES[: rng.randint(1, 6)], "", " ", "Other", "(17)", "同人"]
    tracks = [
        {
            "artist": rng.choice(["A", "B", "C", "", "Various Artists"]),
            "album": rng.choice(["X", "Y", "Z", ""]),
            "year": rng.choice([0, -5, 1999, 20200204]),
            "genres": rng.sample(values, rng.randint(0, 3)),
            "mood": rng.choice(["", "Happy", "not Happy; Calm"]) * (seed % 2),
            "tagverify_expert": rng.choice(["", "1"]) * (seed % 3 == 0),
        }
        for _ in range(rng.choice([1, 2, 5, 40]))
    ]
    catalog = catalog_of(beet, tracks)
    method = Detector.fit(catalog, ARTISTS)
    save_cache(beet.home / "model", "", method.model)
    judgement = Detector(load_cache(beet.home / "model", "", LibraryModel), ARTISTS).judge(catalog)
    np.testing.assert_array_equal(judgement.scores, method.judge(catalog).scores)
    np.testing.assert_array_equal(
        np.isnan(judgement.scores), ~(catalog.tags["genres"].filled | catalog.tags["mood"].filled)
    )
    assert {i for doubt in judgement.doubts for i in doubt.ids} == set(
        catalog.ids[judgement.flags >= Flag.GTA].tolist()
    )
    assert all(0 <= found.score <= 1 for found in method.explain(catalog, None, np.arange(len(catalog))))


def varied_tracks(rng):
    """Artists with one to six albums. A few albums leave the artist's genre in earnest, and some are expert."""
    tracks = []
    for artist in range(500):
        usual = rng.choice(GENRES)
        for n in range(rng.randint(1, 6)):
            genre = rng.choice(GENRES) if rng.random() < 0.002 else usual
            tracks += album(f"Band {artist}", f"{artist}.{n}", genre, tracks=5, tagverify_expert=rng.random() < 0.3)
    return tracks


@pytest.mark.parametrize("kind", [Kind.SWAP, Kind.STRAY, Kind.EXTRA])
def test_planted_errors_are_found_and_their_replacements_are_right(beet, kind):
    context = Context(TagTable(catalog_of(beet, varied_tracks(random.Random(1))), ARTISTS))
    spoiled = plant_errors(context, np.random.default_rng(1), kinds=[kind])
    judgement = Detector.fit(spoiled.catalog, ARTISTS).judge(spoiled.catalog)
    flags, _ = album_verdicts(judgement)
    wrong = np.isin(np.arange(len(flags)), list(spoiled.errors))
    assert wrong[flags == Flag.PTA].mean() > 0.8
    assert (flags[wrong] == Flag.PTA).mean() > 0.6
    restored = [d.replacement == spoiled.errors[d.album].old for d in judgement.doubts if d.album in spoiled.errors]
    assert np.mean(restored) > 0.9
