import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from beetsplug.tagverify.catalog import Column
from beetsplug.tagverify.errors import UserError
from beetsplug.tagverify.tags.spellings import REPEATS, Spellings
from beetsplug.tagverify.tags.values import Merger, parse_merges, respelled

USUAL = [
    "Rock",
    "Pop",
    "IDM",
    "Post-Punk",
    "Rock & Roll",
    "Forró",
    "Ballad",
    "Blues",
    "Classic",
    "Epic Drama",
]


def mended(lists, sure_only=True, experts=(), field="genres"):
    expert = np.isin(np.arange(len(lists)), experts)
    groups = Spellings(field, Column.of(lists), expert, np.ones(len(lists), bool)).groups()
    chosen = [group for group in groups if group.kind != REPEATS and (group.sure or not sure_only)]
    renames = {old: new for group in chosen for old, new in group.renames.items()}
    return [list(respelled(values, renames) or values) for values in lists]


def in_tidy_library(values, **options):
    return mended([values, *([name] for name in USUAL * 3)], **options)[0]


@pytest.mark.parametrize(
    ("values", "wanted"),
    [
        (["idm"], ["IDM"]),
        (["PostPunk "], ["Post-Punk"]),
        (["rock'n'roll"], ["Rock & Roll"]),
        (["Forro\u0301"], ["Forró"]),
        (["Ballads"], ["Ballad"]),
        (["(17)", "rock", ""], ["Rock"]),
        (["(13)(8)"], ["Pop", "Jazz"]),
        (["(17)Rock"], ["Rock"]),
        (["Punk;77"], ["Punk", "77"]),
        (["pop;Zeuhl"], ["Pop", "Zeuhl"]),
        (["Viking  Metal"], ["Viking Metal"]),
    ],
)
def test_sure_mends(values, wanted):
    assert in_tidy_library(values) == wanted


@pytest.mark.parametrize(
    ("values", "offered"),
    [
        (["Rock/pop"], ["Rock", "Pop"]),
        (["Epic, Drama"], ["Epic Drama"]),
        (["Blue"], ["Blues"]),
        (["Dubstep", "140"], ["Dubstep", "Contemporary Christian"]),
        (["17"], ["Rock"]),
        (["80"], ["80"]),
        (["(01) Rock"], ["Classic Rock", "Rock"]),
        (["Punk;(77)"], ["Punk", "Musical"]),
        (["Rock ★★★★★"], ["Rock"]),
        (["Rock?"], ["Rock"]),
        (["Rock 🔥"], ["Rock"]),
        (["[Rock]"], ["Rock"]),
        (["_Rock"], ["Rock"]),
        (["Classics"], ["Classic"]),
        (["Pop", "Folk", "World", "& Country"], ["Pop", "Folk, World, & Country"]),
        (["Rock (Hard", "Soft)"], ["Rock (Hard, Soft)"]),
        (["Rock, Pop, & Blues"], ["Rock, Pop, & Blues"]),
        (["Hip-Hop/Rap"], ["Hip-Hop/Rap"]),
        (["Zeuhl"], ["Zeuhl"]),
        (["(12)"], ["(12)"]),
        ([" "], [" "]),
    ],
)
def test_what_is_not_sure_is_at_most_offered(values, offered):
    assert in_tidy_library(values) == values
    assert in_tidy_library(values, sure_only=False) == offered


def test_an_experts_spelling_wins():
    assert in_tidy_library(["Post Punk"], experts=[0]) == ["Post Punk"]
    assert mended([["Idm"], ["IDM"], ["IDM"]], experts=[0]) == [["Idm"]] * 3


@pytest.mark.parametrize(
    ("common", "rare", "winner"),
    [
        ("Hard Core", "Hardcore", "Hardcore"),
        ("JPop", "J-Pop", "J-Pop"),
        ("Post Rock", "Post-Rock", "Post-Rock"),
        ("Forro", "Forró", "Forró"),
        ("Soundtracks", "Soundtrack", "Soundtrack"),
        ("Hip-Hop", "Hip Hop", "Hip-Hop"),
        ("Drum and Bass", "Drum & Bass", "Drum and Bass"),
        ("jazz", "Jazz", "jazz"),
    ],
)
def test_the_standard_spelling_wins_and_else_the_commoner(common, rare, winner):
    assert mended([[common], [common], [rare]]) == [[winner]] * 3
    assert mended([[common], [common], [rare]], experts=[0]) == [[common]] * 3


def test_the_case_follows_the_rest_of_the_library():
    odd = [["art rock"], ["art rock"], ["Art Rock"]]
    assert mended([*odd, *[["Jazz"]] * 5])[:3] == [["Art Rock"]] * 3
    assert mended([*odd, *[["jazz"]] * 5])[:3] == [["art rock"]] * 3


def test_plural_moods_are_not_merged_unasked():
    assert mended([["Dream"], ["Dream"], ["Dreams"]], field="mood")[2] == ["Dreams"]


VALUES = st.sampled_from(
    [
        "Game",
        "game",
        "Games",
        "GAMES",
        "(36)",
        "Game;Pop",
        "pop",
        "Pop ",
        "Game/Pop",
        "game / pop",
        "GamePop",
        "",
        "Other",
    ]
)


@given(st.lists(st.lists(VALUES, max_size=3), min_size=1, max_size=12))
def test_a_second_pass_finds_nothing_and_no_field_is_emptied(lists):
    once = mended(lists)
    assert mended(once) == once
    assert list(map(bool, once)) == list(map(bool, lists))


@pytest.mark.parametrize(
    ("merges", "values", "wanted"),
    [
        (["hip hop=Rap"], ("Hip-Hop", "Jazz", "(7)"), ("Rap", "Jazz")),
        (["Rap=Hip-Hop"], ("Trap", "Hip-Hop/Rap"), ("Trap", "Hip-Hop/Rap")),
        ([" Pop/Rock = Pop; Rock "], ("Pop/Rock", "Pop Rock"), ("Pop", "Rock", "Pop Rock")),
        (["Ska=Dub", "Dub=Ska"], ("Ska;Jazz", "Dub"), ("Dub", "Jazz", "Ska")),
        (["x.org/?a=1="], ("x.org/?a=1", "Ska"), ("Ska",)),
    ],
)
def test_merges(merges, values, wanted):
    assert Merger(parse_merges(merges), genre=True).merged(values) == wanted


@pytest.mark.parametrize(
    "merges", [["Rock"], ["=Rock"], ["a=b", "A=c"], ["a=\x1b[2J"], ["a=\udce9"], ["a=" + "b" * 501]]
)
def test_bad_merges_are_refused(merges):
    with pytest.raises(UserError):
        parse_merges(merges)


@pytest.mark.parametrize("text", ["Rock=>Pop", "Rock ==> Pop", "Rock==Pop", "Rock := Pop"])
def test_an_arrow_in_a_merge_is_no_part_of_a_tag(text):
    with pytest.raises(UserError, match="Did you mean 'Rock=Pop'"):
        parse_merges([text])
