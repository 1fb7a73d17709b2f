import pytest
from hypothesis import given
from hypothesis import strategies as st

from beetsplug.tagverify.tags.values import compound_parts, split_value


@pytest.mark.parametrize(
    ("value", "tags"),
    [
        ("(8)", ["Jazz"]),
        ("(008)", ["Jazz"]),
        ("8", ["8"]),
        ("(8)Jazz", ["Jazz"]),
        ("(7) hip hop", ["hip hop"]),
        ("(8)(0)", ["Jazz", "Blues"]),
        ("(4)Eurodisco", ["Disco", "Eurodisco"]),
        ("(12)Zeuhl", ["Zeuhl"]),
        ("(255)Zeuhl", ["Zeuhl"]),
        ("(RX)", ["Remix"]),
        ("(240)", ["(240)"]),
        ("80", ["80"]),
        ("80s", ["80s"]),
        ("(1999) Rock", ["(1999) Rock"]),
        ("Drum & Bass;Dub", ["Drum & Bass", "Dub"]),
        ("Rock\0Pop\0", ["Rock", "Pop"]),
        ("Rock\\␀Pop", ["Rock", "Pop"]),
        ("Jazz; (8)", ["Jazz"]),
        ("R&amp;B", ["R&B"]),
        ("\ufeff Ska ", ["Ska"]),
        ("Hip-Hop/Rap", ["Hip-Hop/Rap"]),
        ("Folk, World, & Country", ["Folk, World, & Country"]),
        (" ; ", []),
    ],
)
def test_a_genre_value_means(value, tags):
    assert list(split_value(value, genre=True)) == tags


def test_other_fields_have_no_codes():
    assert split_value("(8);4", genre=False) == ("(8)", "4")


def test_a_long_run_of_codes_is_no_trouble():
    assert split_value("(8)" * 5000 + "Ska", genre=True) == ("Jazz", "Ska")


@pytest.mark.parametrize(
    ("value", "parts"),
    [
        ("Hip-Hop/Rap", ("Hip-Hop", "Rap")),
        ("Folk, World, & Country", ("Folk", "World", "Country")),
        ("Metal - Doom", ("Metal", "Doom")),
        ("Drum & Bass", ()),
        ("R/B", ()),
        ("Rock/", ()),
    ],
)
def test_compound_parts(value, parts):
    assert compound_parts(value) == parts


@given(st.text("ab ;/&()178\0"), st.booleans())
def test_a_tag_splits_no_further(value, genre):
    for tag in split_value(value, genre):
        assert split_value(tag, genre) == (tag,)
