import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from beetsplug.tagverify.catalog import Column
from beetsplug.tagverify.knowledge.genres import known_genres
from beetsplug.tagverify.review.simplifying import broader_genres
from beetsplug.tagverify.tags.tidying import KINDS, GenreRules, Tidying
from beetsplug.tagverify.tags.values import Merges, respelled


def groups_of(lists):
    none, every = np.zeros(len(lists), bool), np.ones(len(lists), bool)
    return Tidying("genres", Column.of(lists), none, every, Merges([], genre=True), GenreRules()).groups()


def tidied(lists):
    """After every offer, one kind at a time."""
    for kind in KINDS:
        renames = {old: new for g in groups_of(lists) if g.kind == kind for old, new in g.renames.items()}
        lists = [respelled(values, renames) for values in lists]
    return lists


@pytest.mark.parametrize(
    ("values", "wanted"),
    [
        ("Rap | Rap | Hip-Hop | Hip Hop/Rap | Rap & Hip Hop", "Hip-Hop"),
        ("Rap | Rap | Hip-Hop/Rap", "Rap"),
        ("Musique classique | Рок | Jazz | Jazz | Jazz", "Classical | Rock | Jazz"),
        ("Klassik | Klassik | Classical | Volksmusik", "Klassik | Volksmusik"),
        ("General Indie Pop | Game | Trap | Rap", "Indie Pop | Game | Trap | Rap"),
        ("Ã‰lectronique | Electronic | Electronic | Electronica", "Electronic | Electronica"),
        ("Art Rock/Prog Rock | Progressive Rock", "Art Rock; Progressive Rock | Progressive Rock"),
        ("Garage/Hard Rock | Death/Doom Metal", "Garage Rock; Hard Rock | Death Metal; Doom Metal"),
        ("Jazz Funk | Jazz+Funk | Jazz+Funk | Pop, Rock | Pop Rock", "Jazz+Funk | Pop; Rock | Pop Rock"),
    ],
)
def test_other_names_are_offered(values, wanted):
    lists = [(value,) for value in values.split(" | ")]
    assert " | ".join(dict.fromkeys(map("; ".join, tidied(lists)))) == wanted
    assert not any(group.sure for group in groups_of(lists))


VALUES = ["Rap", "rap", "Hip Hop", "Hip-Hop/Rap", "Рок", "Rock", "Rock/Rap", "OST", "Soundtracks", "(17)", "Pop/Rock"]


@given(st.lists(st.lists(st.sampled_from(VALUES), max_size=3).map(tuple), min_size=1, max_size=10))
def test_one_pass_leaves_no_offer_and_empties_no_field(lists):
    once = tidied(lists)
    assert groups_of(once) == []
    assert list(map(bool, once)) == list(map(bool, lists))


@given(st.lists(st.tuples(*[st.sampled_from(["A", "a", "B", "C", "D"])] * 2), max_size=6), st.sampled_from("AaBCD"))
def test_remembered_merges_settle_in_one_step_and_the_last_one_holds(renames, tag):
    merges = Merges([((old,), (new,)) for old, new in renames], genre=True)
    once = merges.merged((tag,))
    assert merges.merged(once) == once
    for old, new in renames[-1:]:
        assert merges.merged((old,)) == (new,)


@given(
    st.dictionaries(st.sampled_from(sorted(known_genres().by_name)), st.integers(1, 500), min_size=1, max_size=40),
    st.integers(0, 20),
)
def test_each_genre_gets_a_broader_one_and_the_number_holds(tracks, more):
    lineage = known_genres().lineage
    most = len({lineage(genre)[-1] for genre in tracks}) + more
    broader = broader_genres(tracks, most, tracks, lambda _: True)
    assert all(broader[genre] in lineage(genre) for genre in tracks)
    assert len(set(broader.values())) <= most
    if most >= len(tracks):
        assert broader == {genre: genre for genre in tracks}
