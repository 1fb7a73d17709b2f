import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from beetsplug.tagverify.detect.nearness import NEAR, PLAINLY_FAR
from beetsplug.tagverify.knowledge import DATA
from beetsplug.tagverify.knowledge.genres import known_genres
from tools.build_knowledge import build, own_artists

GENRES = known_genres()


@pytest.mark.parametrize(
    ("value", "genres"),
    [
        ("hip-hop/RAP", {"Hip Hop"}),
        ("Musique classique", {"Classical"}),
        ("Рок", {"Rock"}),
        ("ジャズ", {"Jazz"}),
        ("日本語ラップ", {"Hip Hop"}),
        ("General Country", {"Country"}),
        ("Progressive Melodic Power Metal", {"Power Metal"}),
        ("Ska / Reggae", {"Ska", "Reggae"}),
        ("schwedenpunk", {"Punk"}),
        ("Christmas Jazz", {"Jazz"}),
        ("Moonwobble", set()),
        ("Modern Life", set()),
    ],
)
def test_a_typed_value_stands_for_known_genres(value, genres):
    assert set(GENRES.resolve(value)) == genres


def test_occasions_are_known_in_many_languages():
    occasions = ["OST", "Bande originale", "Hörbuch", "クリスマス", "Саундтрек", "Navidad", "1980's", "90er", "Live"]
    assert [value for value in [*occasions, "Jazz", "Christian Rock", "1980"] if GENRES.is_occasion(value)] == occasions


def test_nearness_is_graded():
    metal, *others = GENRES.vectors(
        [[name] for name in ("Heavy Metal", "Thrash Metal", "Hard Rock", "Indie Rock", "Soul", "Salsa")]
    )
    near = [float(metal @ other) for other in others]
    assert near == sorted(near, reverse=True)
    assert near[1] > NEAR > PLAINLY_FAR > near[3]


def test_influence_is_no_kinship():
    assert GENRES.lineage("Melodic Death Metal") == ["Melodic Death Metal", "Death Metal", "Metal", "Rock"]
    assert "Blues" not in GENRES.broader("Heavy Metal")
    assert {"Blues", "Rock"} <= GENRES.broader("Blues Rock")


@given(st.lists(st.sampled_from([*GENRES.by_name][::40]) | st.text(max_size=12), max_size=40))
def test_any_value_has_a_unit_vector_or_none(parts):
    [vector] = GENRES.vectors([genres := GENRES.resolve(" ".join(parts))])
    assert np.linalg.norm(vector) == pytest.approx(float(bool(genres)), abs=1e-3)


def test_every_artist_has_only_known_genres():
    typed = {genre for entry in own_artists() for genre in (*entry.heading, *entry.extra)}
    assert [genre for genre in typed if not GENRES.resolve(genre)] == []


def test_the_shipped_data_is_what_its_sources_give():
    """lastgenre's files differ between versions of beets, so a few lines may."""
    texts, _ = build()
    for name, text in texts.items():
        built, shipped = set(text.splitlines()), set((DATA / name).read_text(encoding="utf-8").splitlines())
        assert len(built ^ shipped) <= 0.02 * len(shipped), name
