"""Folding, kinship and artists' names."""

import unicodedata

import pytest
from beetsplug.tagverify.tags.kinship import lineage, stems
from beetsplug.tagverify.tags.tree import ancestors, known_genres
from hypothesis import given
from hypothesis import strategies as st

from beetsplug.tagverify.folding import fold
from beetsplug.tagverify.knowledge.names import artist_key


@pytest.mark.parametrize(
    "spellings",
    [
        ["Hip Hop", "hip-hop", " HIPHOP ", "Hip‐Hop", "Ｈｉｐ Ｈｏｐ"],
        ["Drum & Bass", "Drum and Bass", "drum'n'bass", "Drum&Bass"],
        ["Forró", "Forro\u0301", "FORRO"],
        ["Рок", "РОК"],
    ],
)
def test_spellings_fold_together(spellings):
    assert len(set(map(fold, spellings))) == 1


@pytest.mark.parametrize(
    ("first", "second"), [("J-Pop", "K-Pop"), ("ハード", "バード"), ("दिल", "दाल"), ("???", "!!!")]
)
def test_different_tags_stay_apart(first, second):
    assert fold(first) != fold(second)


@given(st.text(st.characters(categories=["L", "N", "Zs"], max_codepoint=0x52F), min_size=1))
def test_folding_ignores_the_unicode_form(text):
    assert fold(unicodedata.normalize("NFD", f"x{text}")) == fold(unicodedata.normalize("NFC", f"x{text} "))


def test_lastgenres_files_are_still_there():
    assert known_genres()["hiphop"] == "hip hop"
    assert "jazz" in ancestors()["bebop"]


def test_kinship():
    assert stems("Hip-Hop/Rap") & stems("Rap")
    assert stems("poprock") & stems("Hard Rock")
    assert not stems("Rock & Roll") & stems("Drum & Bass")
    assert "heavymetal" in lineage("Blackened Viking Metal")
    assert lineage("Zeuhl") == set()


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
def test_artist_keys(artist, album_artist, key):
    assert artist_key(artist, album_artist) == key
