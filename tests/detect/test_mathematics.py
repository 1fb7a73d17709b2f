"""The model's mathematics, each part against scikit-learn, scipy or a plain loop."""

from collections import Counter

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, Ridge

from beetsplug.tagverify.audio.kernel import Calibration
from beetsplug.tagverify.catalog import FOLDS
from beetsplug.tagverify.detect.context import ArtistCounts, products_by_fold, without_each_fold
from beetsplug.tagverify.detect.model import Examples, Regression, ScoredTags, calibrate
from beetsplug.tagverify.detect.sources.rules import discriminants, lifts, regressions
from beetsplug.tagverify.detect.sparse import row_sums
from beetsplug.tagverify.detect.table import TagTable
from beetsplug.tagverify.knowledge.artists import Artists
from benchmarks.datasets import catalog_of


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


def examples_of(rng, size=3000):
    features = rng.normal(size=(size, 5))
    labels = rng.random(size) < expit(features @ rng.normal(size=5))
    return Examples(features, labels, rng.uniform(0.2, 2, size))


def test_a_regression_with_no_prior_is_scikit_learns(rng):
    examples = examples_of(rng)
    theirs = LogisticRegression(C=1 / 3, fit_intercept=False, tol=1e-8)
    theirs.fit(examples.features, examples.labels, examples.weights)
    assert Regression(np.zeros(5), np.full(5, 3.0)).fit(examples) == pytest.approx(theirs.coef_[0], abs=0.02)


def test_a_regression_with_a_prior_and_an_offset_finds_the_least_loss(rng):
    examples, prior, penalty = examples_of(rng, 200), rng.normal(size=5), rng.uniform(1, 50, 5)

    def loss(weights):
        chances = expit(examples.features @ weights - 0.7)
        likelihood = examples.weights @ np.log(np.where(examples.labels, chances, 1 - chances))
        return penalty @ (weights - prior) ** 2 / 2 - likelihood

    assert Regression(prior, penalty, -0.7).fit(examples) == pytest.approx(minimize(loss, prior).x, abs=0.02)


def test_one_step_without_a_fold_is_a_refit_without_it(rng):
    examples, folds, regression = examples_of(rng), rng.integers(FOLDS, size=3000), Regression(np.zeros(5), np.ones(5))
    stepped = regression.without_each_fold(examples, folds, regression.fit(examples))
    for fold, own in enumerate(stepped):
        rest = examples.take(folds != fold)
        refit = LogisticRegression(fit_intercept=False, tol=1e-8).fit(rest.features, rest.labels, rest.weights)
        assert own == pytest.approx(refit.coef_[0], abs=0.005)


def tags_of(rng, size=4000):
    """Six tags that go together through two hidden causes."""
    return (rng.random((size, 6)) < expit(rng.normal(size=(size, 2)) @ rng.normal(size=(2, 6)) - 1)).astype(float)


def gram_of(tags):
    held = np.column_stack([tags, np.ones(len(tags))])
    return held.T @ held


def test_one_inverse_gives_the_ridge_regression_of_each_tag(rng):
    tags = tags_of(rng)
    for tag, weights in enumerate(regressions(gram_of(tags), 20).T):
        theirs = Ridge(20).fit(np.delete(tags, tag, axis=1), tags[:, tag])
        assert np.delete(weights, tag) == pytest.approx([*theirs.coef_, theirs.intercept_], abs=1e-4)


def test_the_discriminants_rank_as_logistic_regressions_do(rng):
    tags = tags_of(rng)
    logits = np.column_stack([tags, np.ones(len(tags))]) @ discriminants(gram_of(tags), tags.mean(axis=0))
    for tag in range(6):
        others = np.delete(tags, tag, axis=1)
        theirs = LogisticRegression().fit(others, tags[:, tag]).decision_function(others)
        assert np.corrcoef(logits[:, tag], theirs)[0, 1] > 0.99
        assert expit(logits[:, tag]).mean() == pytest.approx(tags[:, tag].mean(), abs=0.02)


def test_a_lift_compares_a_pair_with_the_other_tags_of_its_field(rng):
    together, fields = gram_of(tags_of(rng))[:-1, :-1], np.array([0, 0, 0, 1, 1, 1])
    lift, _ = lifts(together, fields)
    for given, implied in zip(*np.nonzero(1 - np.eye(6)), strict=True):
        rivals = [tag for tag in range(6) if fields[tag] == fields[implied] and tag != given]
        share = (together[implied, implied] + 0.5) / sum(together[tag, tag] + 0.5 for tag in rivals)
        by_chance = share * together[given, rivals].sum()
        assert np.exp(lift[given, implied]) == pytest.approx((together[given, implied] + 1) / (by_chance + 1), rel=1e-4)


def test_counts_without_a_fold_are_those_of_the_other_rows(rng):
    tags, folds = tags_of(rng, 200), rng.integers(FOLDS, size=200)
    counts = without_each_fold(products_by_fold(csr_array(tags), csr_array(tags[:, :2]), folds))
    for fold in range(FOLDS):
        assert (counts[fold] == tags[folds != fold].T @ tags[folds != fold, :2]).all()


@pytest.mark.parametrize("rows", [0, 1, 40])
@pytest.mark.parametrize("density", [0, 0.1, 1])
def test_row_sums_are_those_of_the_dense_table(rows, density):
    rng = np.random.default_rng(rows)
    table = rng.random((rows, 6)) * (rng.random((rows, 6)) < density)
    matrix = csr_array(table)
    np.testing.assert_allclose(row_sums(matrix, matrix.data), table.sum(axis=1))


def test_an_album_does_not_vote_for_itself(rng):
    albums = [(f"Act {rng.integers(6)}", f"No. {n}", rng.choice(["Jazz", "Folk", "Pop"])) for n in range(40)]
    tracks = [{"artist": a, "albumartist": a, "album": title, "genres": [g], "mood": []} for a, title, g in albums]
    table = TagTable(catalog_of(tracks), Artists([]))
    held, credit_of = Counter((artist, genre) for artist, _, genre in albums), table.groups.credit[table.group_of]
    for tag, name in enumerate(table.names[:3]):
        agreeing, _ = ArtistCounts(table).agreeing(credit_of, np.full(40, tag))
        assert agreeing.tolist() == [held[artist, name] - (genre == name) for artist, _, genre in albums]


@pytest.mark.parametrize("prevalence", [0.01, 0.04, 0.12])
def test_the_prevalence_of_a_known_mixture_is_recovered(rng, prevalence):
    # With these normals, a score is exactly the log of the likelihood ratio.
    size, distance = 20_000, 3.5
    wrong = rng.random(size) < prevalence
    scores = rng.normal(np.where(wrong, 1, -1) * distance**2 / 2, distance)
    planted, expert = rng.normal(distance**2 / 2, distance, 6000), np.zeros(size, bool)
    found = calibrate(planted, 6000, ScoredTags(scores, expert, np.zeros(size), size, 0), common=0.5)
    assert found.prevalence == pytest.approx(wrong.mean(), rel=0.15)
    assert found.slope == pytest.approx(1, abs=0.2)


def test_with_many_examples_a_tags_curve_is_platts(rng):
    scores = rng.normal(size=(20_000, 1))
    labels = rng.random(scores.shape) < expit(2 * scores - 1)
    theirs = LogisticRegression(C=1e6).fit(scores, labels[:, 0]).predict_proba(scores)[:, 1:]
    assert Calibration.fit(scores, labels, np.ones(len(scores)))(scores) == pytest.approx(theirs, abs=0.005)
