import json

import pytest

from tests.samples import tidy_tracks

MOODS = {"Jazz": "Calm", "Folk": "Calm", "Classical": "Calm"}


@pytest.fixture(autouse=True)
def library(beet):
    beet.add([{**t, "mood": MOODS.get(t["genres"][0], "Loud"), "tagverify_expert": 1} for t in tidy_tracks()])


def rules(beet, *args):
    rows = map(json.loads, beet.run("tagrules", "--json", *args).stdout.splitlines())
    return {(*row["antecedent"], *row["consequent"]): row for row in rows}


def test_lists_rules_for_and_against_with_true_counts(beet):
    found = rules(beet, "JAZZ")
    assert all("Jazz" in " ".join(rule) for rule in found)
    for_it, against = found["mood:Calm", "Jazz"], found["mood:Loud", "Jazz"]
    assert (for_it["agreeing"], for_it["holding"], for_it["support"]) == (12, 36, pytest.approx(12 / 72))
    assert (against["agreeing"], against["confidence"]) == (0, 0)
    assert against["lift"] < 1 < for_it["lift"]
    assert found["Jazz on the artist's other albums", "Jazz"]["confidence"] == 1
    assert "against  mood:Loud → Jazz" in beet.run("tagrules", "Jazz").stdout


def test_the_papers_rules_count_tracks(beet):
    rule = rules(beet, "--method", "paper", "mood:calm")["Jazz", "mood:Calm"]
    assert (rule["agreeing"], rule["holding"], rule["lift"]) == (36, 36, pytest.approx(2))


def test_an_unknown_tag_is_named(beet):
    assert "did you mean Jazz?" in beet.run("tagrules", "Jaz", status=1).stderr
