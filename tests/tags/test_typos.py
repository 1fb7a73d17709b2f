from hypothesis import given
from hypothesis import strategies as st

from beetsplug.tagverify.tags.junk import Typos, listed_genres
from beetsplug.tagverify.text import fold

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
