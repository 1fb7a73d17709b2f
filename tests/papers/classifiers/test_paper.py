"""What each of the paper's ten classifiers must do."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from beetsplug.tagverify.audio.kernel import MOST_TAGS, MOST_TRACKS
from beetsplug.tagverify.config import CLASSIFIERS
from beetsplug.tagverify.errors import UserError
from beetsplug.tagverify.papers.classifiers import make_classifier
from tests.papers.classifiers.tables import tagged

each_classifier = pytest.mark.parametrize("name", [name for name in CLASSIFIERS if name != "auto"])


@each_classifier
def test_learns_tags_that_follow_from_the_features(name):
    features, labels, new, truth = tagged(tracks=150, features=3 if name != "bpmll" else 20, noise=0.1)
    chosen = make_classifier(name).fit(features, labels).predict(new).chosen
    assert np.mean(chosen != truth) < 0.7 * truth.mean()


@each_classifier
def test_answers_depend_on_the_seed_and_data_but_not_on_units(name):
    features, labels, new, _ = tagged(tracks=40, tags=7)
    units = 2.0 ** np.arange(-9, 9, 3)
    first = make_classifier(name, 3).fit(features, labels).predict(new)
    second = make_classifier(name, 3).fit(features * units, labels).predict(new * units)
    assert np.array_equal(first.scores, second.scores)
    assert np.array_equal(first.chosen, second.chosen)


@each_classifier
def test_a_long_list_is_answered_as_its_parts_are(name):
    features, labels, new, _ = tagged(tracks=30)
    model = make_classifier(name).fit(features, labels)
    assert model.predict(np.tile(new, (30, 1))).scores == pytest.approx(np.tile(model.predict(new).scores, (30, 1)))
    assert model.predict(new[:0]).chosen.shape == (0, 5)


@each_classifier
def test_a_tag_on_every_track_is_chosen_and_one_on_none_is_not(name):
    features, labels, new, _ = tagged(tracks=60, tags=4)
    labels[:, 0], labels[:, 1] = True, False
    chosen = make_classifier(name).fit(features, labels).predict(new).chosen
    assert chosen[:, 0].all()
    assert not chosen[:, 1].any()


@each_classifier
@pytest.mark.filterwarnings("error")
@settings(max_examples=25)
@given(data=st.data(), tracks=st.integers(2, 12), tags=st.integers(1, 6), width=st.integers(1, 3))
def test_any_small_table_gives_scores_from_0_to_1(name, data, tracks, tags, width):
    values = st.sampled_from([0.0, 1.0, -2.5, 1e-9, 1e9])
    features = data.draw(arrays(np.float32, (tracks + 3, width), elements=values.map(np.float32)))
    labels = data.draw(arrays(bool, (tracks, tags)))
    answer = make_classifier(name).fit(features[:tracks], labels).predict(features)
    assert answer.scores.shape == answer.chosen.shape == (tracks + 3, tags)
    assert ((answer.scores >= 0) & (answer.scores <= 1)).all()


@each_classifier
@pytest.mark.parametrize(("tracks", "tags"), [(1, 2), (MOST_TRACKS + 1, 2), (9, MOST_TAGS + 1)])
def test_sizes_past_the_limits_are_refused(name, tracks, tags):
    with pytest.raises(UserError, match=f"not {tracks:,} and {tags}"):
        make_classifier(name).fit(np.zeros((tracks, 1)), np.zeros((tracks, tags), bool))


def test_the_names_load_no_maths():
    script = "import sys, beetsplug.tagverify.config; print({'scipy', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
