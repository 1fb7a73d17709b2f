import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from beetsplug.tagverify.text import fold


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
