import pytest

from beetsplug.tagverify.knowledge.artists import Artists, main_artist, shipped_references

ARTISTS = Artists(shipped_references())


@pytest.mark.parametrize(
    ("artist", "album_artist", "key"),
    [
        ("The Kinks", "The Kinks", "kinks"),
        ("Kinks, The", "", "kinks"),
        ("Kinks (feat. Someone)", "Various Artists", "kinks"),
        ("Kinks & Friends", "Kinks", "kinks"),
        ("Kinksmen", "Kinks", "kinksmen"),
        ("", "Kinks", "kinks"),
        ("V.A.", "Various Artists", ""),
    ],
)
def test_a_tracks_main_artist(artist, album_artist, key):
    assert main_artist(artist, album_artist)[0] == key


@pytest.mark.parametrize(
    ("typed", "genre"),
    [
        ("Beatles, The", "Rock"),
        ("MOTORHEAD", "Heavy Metal"),
        ("Bjork", "Art Pop"),
        ("Eminem ft. Rihanna", "Hip Hop"),
        ("Simon and Garfunkel", "Folk Rock"),
        ("Davis, Miles", "Jazz"),
        ("The Thelonious Monk Septet", "Jazz"),
        ("Someone Obscure & Johnny Cash", "Country"),
        ("Slayer / Skrillex", "Dubstep"),
        ("Earth, Wind & Fire with Someone Obscure", "Funk"),
        ("Кино", "Russian Rock"),
        ("J.S. Bach", "Baroque"),
    ],
)
def test_names_are_found_as_people_type_them(typed, genre):
    assert genre in ARTISTS.find(typed).genres


@pytest.mark.parametrize(
    "name", ["Slayer & Moonwobble", "Madonna Trio", "Nirvana (2)", "Various Artists", "", "?", " & "]
)
def test_a_word_or_a_numbered_namesake_is_not_the_artist(name):
    assert ARTISTS.find(name) is None


def test_the_second_table_adds_many_artists():
    own, wikipedia = (table.genres.keys() for table in shipped_references())
    assert len(own - wikipedia) > 12_000
