import pytest
from hypothesis import given
from hypothesis import strategies as st

from beetsplug.tagverify.knowledge.genres import known_genres
from beetsplug.tagverify.tags.junk import Typos, junk_reason, listed_genres
from beetsplug.tagverify.tags.values import ID3_GENRES
from beetsplug.tagverify.text import fold

JUNK = {
    "a web address": "http://x.example/a|WWW.EXAMPLE.ORG|tunes.example.de|[example.net]|at example.co.uk",
    "an e-mail address": "someone@example.org",
    "a placeholder": "Unknown|<unknown>|No Genre|n/a|Misc.|Default|?|-|Genre 1|Unbekanntes Genre|Sin género"
    "|Другое|その他|未知流派|People & Blogs|General Unclassifiable|(null)|Not Set|—|– –|…|？|・・・",
    "a year": "1999|(2004)|1970-1979",
    "a date": "2004-05-01|01.05.2004",
    "a bare number": "4711|886971234528",
    "an unknown ID3 code": "(240)",
    "a catalogue number": "WXYZ-1234|Warp092|SVWC 7001|kdsd-00012|CDP 7 46001 2",
    "a file format or bitrate": "320 kbps|MP3|FLAC 24bit|V0|320k|CD 1",
    "a ripper's credit": "Ripped by Someone|@channel",
    "the name of a shop or a program": "YouTube|Bandcamp",
    "garbled text": "Ðîê|VariÃ©tÃ©|Ro\ufffdk",
    "a personal note, not a genre": "Seen Live|albums I own|my favourites|Awesome|5 stars|to listen|best of 2011",
}
GENRES = (
    "80s|1980's|'70s|00s|2-Step|8-bit|16-bit|4x4|2 Tone|C86|UK82|Top 100|Pop 2010|1974 R&B|Alt.Country"
    "|Lo.Fi|Sci.Fi"
    "|J.Pop|A.O.R.|Nō|No Wave|New Music|General Classical|Rock i Pop|Live|Love Songs|Lovers Rock"
    "|Oi!|Þjóðlög|Jùjú|Audiobook|Y2K|MPB"
    "|Саундтрек|同人|トランス|트로트|طرب|ลูกทุ่ง|Λαϊκά|भजन|Unknown Mortal Pop|Great American Songbook"
)

LIBRARY = dict.fromkeys(map(fold, ["Rock", "Rap", "Dub", "J-Rock", "Funk Metal", "Vocaloid", "80s Rock", "Рок"]), 12)
SLIPS = {
    "Rcok": "rock",
    "Rockk": "rock",
    "Vocalod": "vocaloid",
    "Funk Meatl": "funkmetal",
    "Regae": "reggae",
    "Trash Metal": "thrashmetal",
    "Psycadelic Rock": "psychedelicrock",
    "Electornic": "electronic",
}
OTHERS = "Trap|Club|K-Rock|Punk Metal|Trap Metal|90s Rock|Ostrock|Latino|Jazzy|Elektro|Zeuhl|Рэп|Рог|Phonk|Rocks"


@pytest.mark.parametrize(("reason", "values"), JUNK.items(), ids=JUNK)
def test_junk_is_named(reason, values):
    found = {value: junk_reason(value, genre=True) for value in values.split("|")}
    assert found == dict.fromkeys(found, reason)


def test_real_genres_are_no_junk():
    genres = [*GENRES.split("|"), *known_genres().names.values(), *ID3_GENRES]
    assert [genre for genre in genres if junk_reason(genre, genre=True)] == ["Other"]


def test_other_fields_may_hold_what_a_genre_may_not():
    values = [
        "Empty",
        "Awesome",
        "1999",
        "4AD",
        "WXYZ-1234",
        "[no label]",
        "NA",
        "🙂",
        "Unknown",
        "www.x.org",
    ]
    assert [value for value in values if junk_reason(value, genre=False)] == ["Unknown", "www.x.org"]


def find_typos(albums, genre):
    typos = Typos(albums, genre)
    return {key: meant for key in albums if (meant := typos.meant(key))}


def test_slips_name_what_was_meant_and_neighbours_are_left_alone():
    albums = LIBRARY | dict.fromkeys(map(fold, [*SLIPS, *OTHERS.split("|")]), 1)
    assert find_typos(albums, genre=True) == {fold(slip): meant for slip, meant in SLIPS.items()}


def test_a_listed_genre_is_never_a_slip():
    assert find_typos(dict.fromkeys(listed_genres(), 1) | LIBRARY, genre=True) == {}


def test_a_spelling_on_many_albums_is_a_choice():
    assert find_typos({"moonwobble": 12, "moonwoble": 9}, genre=True) == {}


def test_moods_that_differ_by_a_letter_are_different_moods():
    common = dict.fromkeys(["happy", "lively", "dreamy", "sweet", "tense", "energetic"], 20)
    rare = dict.fromkeys(["nothappy", "sappy", "lovely", "dreary", "sweat", "dense", "hapy", "energtic"], 1)
    assert find_typos(common | rare, genre=False) == {"hapy": "happy", "energtic": "energetic"}


@given(
    st.dictionaries(st.text("ab", min_size=1, max_size=7).map("mel{}ow".format), st.integers(1, 30)),
    st.booleans(),
)
def test_checking_one_key_agrees_with_checking_all(albums, genre):
    found = find_typos(albums, genre)
    assert not found.keys() & set(found.values())
    for key in albums:
        assert Typos(albums, genre).meant(key) == found.get(key, "")
