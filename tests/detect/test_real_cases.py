"""Verdicts on the kinds of tag that real libraries hold, through `beet tagverify`."""

import json
import math
import re

import numpy as np
import pytest

from beetsplug.tagverify.audio.model import AudioFeatures
from beetsplug.tagverify.detect.detector import Detector
from beetsplug.tagverify.judgement import Flag
from beetsplug.tagverify.knowledge.artists import Artists
from benchmarks.datasets import catalog_of
from tests.music import clusters
from tests.samples import GENRES, album, tidy_tracks

IDS = ["5b11f4ce-a62d-471e-81fc-a69a8278c7da", "9282c8b4-ca0b-4c6b-b7e3-4f7762dfc4d6"]
KEPT = '{{"v": 1, "tags": {{"genres": ["{}"]}}}}'
DOUBTED = {"pta", "gta"}


def verdicts(beet, *albums, base=None):
    """The JSON row of the first track of each of these albums, inside a tidy library."""
    beet.add(tidy_tracks() if base is None else base)
    ids = iter(beet.add([track for tracks in albums for track in tracks]))
    rows = {row["id"]: row for row in map(json.loads, beet.run("tagverify", "--json").stdout.splitlines())}
    return [rows[next(iter([next(ids) for _ in tracks]))] for tracks in albums]


def flags(rows):
    return [row["flag"] for row in rows]


def others(artist, *genres, count=3, **fields):
    return [track for n in range(count) for track in album(artist, f"{artist} {n}", *genres, **fields)]


def test_near_genres_are_no_error(beet):
    pairs = [("Metal", "Hard Rock"), ("Techno", "Electronic"), ("Grunge", "Rock"), ("Rap", "Hip-Hop"), ("Рок", "Rock")]
    base = [*tidy_tracks(), *(t for odd, usual in pairs for t in others(f"{odd} Act", usual))]
    base += album("Duo Act", "Mixed", "Electronic", tracks=9)
    odd = [album(f"{odd} Act", "Odd", odd) for odd, _ in pairs]
    two = [album("Heavy Act", genre, genre) for genre in ("Death Metal", "Progressive Deathcore")]
    lone = album("Duo Act", "Mixed", "Electronica", tracks=1)
    beet.add(base[:-9])
    found = verdicts(beet, *odd, *two, lone, base[-9:], base=[])
    assert flags(found) == ["sta"] * len(found)


def test_a_known_artist_under_a_far_genre_is_wrong_however_often(beet):
    albums = [album("Bob Marley", title, "Blues") for title in ("Kaya", "Exodus")]
    *marley, madonna = verdicts(beet, *albums, album("Madonna", "", "Blues", tracks=1))
    assert flags([*marley, madonna]) == ["pta"] * 3
    assert re.match(r"Blues: Madonna is known for .*Pop", madonna["why"])
    assert [row["doubts"][0]["replacement"] for row in marley] == ["Reggae"] * 2
    assert max(row["score"] for row in [*marley, madonna]) < 0.45


def test_that_a_tag_misfits_other_artists_is_named_and_spares_those_who_play_it(beet):
    wrong = [album(name, "Hits", "Blues") for name in ("Madonna", "Kraftwerk", "Slayer", "Eminem", "ABBA")]
    first, *_, right = verdicts(beet, *wrong, album("Muddy Waters", "Hits", "Blues"))
    assert first["why"].endswith(", and 4 of the 5 other known artists tagged Blues here do not play it")
    assert right["flag"] == "sta"


def test_what_an_artist_is_known_for_outranks_the_artists_other_albums(beet):
    [row] = verdicts(
        beet, album("Ray Charles", "Odd", "Country"), base=[*tidy_tracks(), *others("Ray Charles", "Soul")]
    )
    assert row["flag"] == "sta"


def test_a_compilations_genre_is_judged_by_all_its_artists(beet):
    def compilation(title, genre, artists):
        return [t for name in artists for t in album(name, title, genre, tracks=1, albumartist="Various Artists")]

    folk = [f"Folk Band {n}" for n in (1, 2, 3)]
    wrong, right = verdicts(
        beet, compilation("Wrong", "Melodic Death Metal", folk), compilation("Right", "Folk", [*folk, "Metal Band 1"])
    )
    assert wrong["flag"] in DOUBTED
    assert wrong["why"].endswith(
        "Folk Band 1's 5 other albums are Folk, and likewise for 2 of the album's other artists"
    )
    assert right["flag"] not in DOUBTED


@pytest.mark.parametrize(("expert", "doubted"), [(0, DOUBTED), (1, {"pta"})])
def test_albums_that_share_a_jumble_of_genres_do_not_outvote_the_right_ones(beet, expert, doubted):
    jumbled = [album("Grim Act", f"Jumble {n}", "Reggaeton", "Queercore", "Goregrind") for n in range(3)]
    right = [
        album("Grim Act", "Right 1", "Black Metal", "Metal", tagverify_expert=expert),
        album("Grim Act", "Right 2", "Black Metal", "Atmospheric Black Metal"),
    ]
    found = flags(verdicts(beet, *jumbled, *right))
    assert set(found[:3]) <= doubted
    assert not set(found[3:]) & DOUBTED


@pytest.mark.parametrize("artist", ["Jazz Band 1", "Newcomer Act"])
def test_one_far_genre_among_near_ones_is_doubted_alone(beet, artist):
    [row] = verdicts(beet, album(artist, "Odd", "Jazz", "Hard Bop", "Thrash Metal"))
    assert [(doubt["tag"], doubt["replacement"]) for doubt in row["doubts"]] == [("Thrash Metal", None)]


def test_copies_of_one_mistake_do_not_outvote_the_sound():
    genres = ("Rock", "Classical", "Techno", "Jazz")
    features, held = clusters(400, apart=9)
    tracks = [t for n, tag in enumerate(held) for t in album(f"Act {n // 2} {tag}", f"No. {n}", genres[tag], tracks=1)]
    wrong = np.flatnonzero(held == 1)[:3]
    for n, row in enumerate(wrong):
        tracks[row] = album("Quartet Act", f"Opus {n}", "Rock", tracks=1)[0]
    catalog = catalog_of(tracks)
    judgement = Detector.fit(catalog, Artists([]), AudioFeatures(np.arange(len(tracks)), {"timbral": features})).judge(
        catalog
    )
    assert (judgement.flags[wrong] >= Flag.GTA).all()
    assert {d.reason[:21] for d in judgement.doubts if d.name.startswith("Quartet")} == {"sounds like Classical"}


@pytest.mark.parametrize("name", ["Twin Act", "Nirvana"])
def test_namesakes_with_their_own_ids_are_judged_apart(beet, name):
    base = [*tidy_tracks(), *others(name, "Grunge", mb_artistid=IDS[0])]
    [row] = verdicts(beet, album(name, "Other", "Salsa", mb_artistid=IDS[1]), base=base)
    assert row["flag"] not in DOUBTED


def test_albums_that_agree_on_a_narrow_genre_may_be_a_namesakes(beet):
    [row] = verdicts(beet, album("Slayer", "One", "Bolero"), base=[*tidy_tracks(), *others("Slayer", "Bolero")])
    assert row["flag"] == "gta"
    assert row["why"].endswith("unless this is a namesake")


def test_a_title_that_names_the_genre_explains_an_excursion(beet):
    found = verdicts(beet, album("Jazz Band 1", "Reggae Sessions", "Reggae"), album("Slayer", "World Tour", "World"))
    assert flags(found) == ["sta", "pta"]


def test_a_remix_may_be_in_a_dance_style_but_not_in_any(beet):
    bands = ["Slayer", "Queen", "Johnny Cash", "Miles Davis"]
    titles = ["Hit (Club Remix)", "The Remixes", "Remixed", "Hit [RMX]"]
    remixes = [album(band, title, "House") for band, title in zip(bands, titles, strict=True)]
    wrong = [album("Metallica", "Remixed", "Bluegrass"), album("Pantera", "Premixed", "House")]
    *found, folk, house = verdicts(beet, *remixes, *wrong)
    assert flags(found) == ["sta"] * 4
    assert {folk["flag"], house["flag"]} <= DOUBTED
    assert "other known artists" not in house["why"]


def test_an_album_older_than_all_of_an_artists_styles_is_a_namesakes(beet):
    old, new = verdicts(beet, album("Pantera", "Old", "Bolero", year=1958), album("Slayer", "New", "Bolero", year=1998))
    assert (old["flag"], new["flag"]) == ("zta", "pta")


@pytest.mark.parametrize("mark", [{"tagverify_expert": 1}, {"tagverify_kept": KEPT.format("Salsa")}])
def test_the_users_word_outranks_what_is_known_of_the_artist(beet, mark):
    found = verdicts(beet, album("Slayer", "Vouched", "Salsa", **mark), album("Slayer", "Next", "Salsa"))
    assert flags(found) == ["sta", "sta"]


def test_without_the_builtin_artists_the_library_alone_counts(beet):
    beet.configure(tagverify={"builtin": False})
    assert flags(verdicts(beet, album("Madonna", "Hits", "Blues"))) == ["zta"]


def test_values_that_are_no_genre_are_doubted_as_such(beet):
    reasons = {
        "Moth Orchard": "the artist's name",
        "Depeche Mode": "an artist's name",
        "Quiet Harbour Records": "a record label",
        "Ninja Tune": "a record label",
        "Plover Tapes": "a record label",
        "Netherlands": "a place",
        "Swedish": "a nationality or language",
        "female vocalists": "a kind of performer",
        "Demos": "a kind of release",
        "dunno lol": "a remark",
    }
    junk = ["Unbekannt", "Otros", "अज्ञात", "غير محدد"]
    found = verdicts(
        beet, *(album("Moth Orchard", f"No. {n}", v, label="Plover Tapes") for n, v in enumerate([*reasons, *junk]))
    )
    assert [row["why"] for row in found] == [
        *(f"{value}: {reason}, not a genre" for value, reason in reasons.items()),
        *(f"{value}: a placeholder" for value in junk),
    ]
    assert flags(found) == ["gta"] * len(reasons) + ["pta"] * len(junk)


def test_garbled_text_is_offered_its_repair(beet):
    texts = [("Électronique", "utf-8", "cp1252"), ("Джаз", "utf-8", "cp1252"), ("ロック", "utf-8", "latin-1")]
    texts += [("Рок", "cp1251", "latin-1"), ("摇滚", "gbk", "latin-1"), ("Variété douce", "utf-8", "latin-1")]
    garbled = [text.encode(written).decode(read) for text, written, read in texts]
    found = verdicts(beet, *(album(f"Act {n}", "Only", value) for n, value in enumerate(garbled)))
    assert [(row["flag"], row["doubts"][0]["replacement"]) for row in found] == [("pta", text) for text, *_ in texts]


def test_a_real_genre_is_no_typo_for_its_neighbour(beet):
    base = [*tidy_tracks(), *(t for n in range(9) for t in album(f"Indie Act {n}", "Only", "Indie Pop"))]
    found = verdicts(beet, album("Desi Act", "One", "Indi-Pop"), album("Desi Act", "Two", "Indi-Pop"), base=base)
    assert flags(found) == ["sta", "sta"]


def test_singletons_with_no_names_are_judged_apart(beet):
    singles = [[{"artist": "", "title": "", "genres": [genre]}] for genre in ["Jazz"] * 6 + ["Metal"]]
    assert flags(verdicts(beet, *singles)) == ["zta"] * 7


def test_an_unknown_value_gets_its_place_from_its_artists_other_genres(beet):
    base = tidy_tracks()
    for name in ("Slayer", "Kreator", "Sepultura", "Exodus", "Testament", "Anthrax", "Megadeth", "Overkill"):
        base += [*album(name, "One", "Moonwobble"), *album(name, "Two", "Metal")]
    wrong, right = verdicts(
        beet, album("Bob Marley", "Kaya", "Moonwobble"), album("Sodom", "M-16", "Moonwobble"), base=base
    )
    assert (wrong["flag"] in DOUBTED, right["flag"]) == (True, "sta")


def test_every_line_of_an_explanation_points_the_way_that_it_reads(beet):
    random = np.random.default_rng(0)
    names = ["Madonna", "Slayer", "Miles Davis", "Bob Marley", "Kraftwerk", *(f"Act {n}" for n in range(25))]
    genres, moods = [*GENRES, "Blues", "Pop", "Hard Rock", "Other", "Jazzz"], ["Calm", "Angry", "Sad"]
    tracks = []
    for n in range(200):
        artist = random.integers(len(names))
        usual = random.choice(genres, random.integers(1, 3)) if random.random() < 0.2 else [genres[artist % 9]]
        mood = moods[artist % 3 if random.random() < 0.9 else n % 3]
        tracks += album(names[artist], f"No. {n}", *usual, mood=mood, tagverify_expert=int(random.random() < 0.1))
        tracks[-1] = tracks[-1] | ({"genres": [random.choice(genres)]} if random.random() < 0.1 else {})
    beet.add(tracks)
    rows = list(
        map(json.loads, beet.run("tagverify", "--json", "-a", "--explain", "-n0", "id:1..").stdout.splitlines())
    )
    against = re.compile(r"^(none|only) |\bnot\b|far from|placeholder|typo")
    in_favour = re.compile(r"\b(also|too|near|fits)\b")
    for explanation in (e for row in rows for e in row["explanations"]):
        total = sum(line["weight"] for line in explanation["evidence"])
        assert 1 / (1 + math.exp(-total)) == pytest.approx(explanation["score"], abs=0.002)
        for line in explanation["evidence"][1:]:
            assert not (against if line["weight"] > 0 else in_favour).search(line["text"]), line
    assert max(row["score"] for row in rows if row["flag"] in DOUBTED) < 0.83
