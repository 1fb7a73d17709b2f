"""The additive model of one field. It gives the odds that a tag is wrong, summed over the kinds of error.

For genres, one kind is the errors of real libraries, whose weights ship with the plugin. The other kinds are learned
from errors planted in the library, and count as far as the library shows such errors.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..catalog import FOLDS
from .assignments import Assignments, held_tags
from .fitting import Examples, Regression, ScoredTags, calibrate
from .planting import Kind, kinds_of, one_per_album, plant
from .sources import Sources
from .sources.base import INTERCEPT, AllEvidence, feature_matrix, shipped_weights

# A sample of this size fixes the weights well enough.
MOST_ALBUMS, MOST_ROWS = 8000, 20_000
PLANTED = {Kind.SWAP: 6000, Kind.STRAY: 1500, Kind.EXTRA: 1500, Kind.CLASH: 1000}
PLANTED_WEIGHT = 0.5
"""The planted errors of one kind weigh as much as this share of the albums."""
PENALTY, KNOT_PENALTY, INTERCEPT_PENALTY = 2.0, 6.0, 0.3
QUANTILES = (0.01, 0.3, 0.7, 0.99)
"""Of each feature's values other than 0: its least, two knots, and its greatest."""
ROUNDS = 2
DISCOUNTED_PREVALENCE = 0.06
"""Tags are discounted as if each kind were this common, since errors that were fitted as right hide their kind."""
# The prior probability that a kind is common in a library. Tags are set an album at a time, so most errors are swaps.
COMMON = dict.fromkeys(Kind, 0.1) | {Kind.SWAP: 0.7}
# However clean a library is, its next import may be wrong.
LEAST_PREVALENCE = dict.fromkeys(Kind, 0.001) | {Kind.SWAP: 0.005}
TRUE_ERROR_SHARE = 0.7
"""The rest of what looks like a planted error is an artist's real excursion."""
HIGHEST_PLANTED_ODDS = 12.0
"""A model of planted errors is too sure of albums that are unlike any that it has seen."""
FEW_OUTLIERS = 3
"""Where more artists than this have outliers, the model has examples enough to judge them."""
USUAL_DOUBT = 0.012
"""The mean probability of a real error that the shipped weights give an album whose genres are right."""


@dataclass(frozen=True)
class Spline:
    """Lets each feature bend at its knots, and holds it within the range that was seen."""

    bounds: Floats
    knot_features: Ints
    knots: Floats

    @classmethod
    def fit(cls, sample: Floats) -> Spline:
        bounds, knots = np.full((2, sample.shape[1]), [[-np.inf], [np.inf]], np.float32), []
        for number, column in enumerate(sample.T):
            if len(np.unique(values := column[column != 0])) > len(QUANTILES):
                low, *inner, high = np.quantile(values, QUANTILES)
                bounds[:, number] = min(low, 0), max(high, 0)
                knots += [(number, knot) for knot in np.unique(inner)]
        return cls(bounds, np.array([n for n, _ in knots], np.int64), np.array([k for _, k in knots], np.float32))

    def transform(self, features: Floats) -> Floats:
        """The features, then for each knot how far its feature is beyond it, away from 0."""
        features = features.clip(*self.bounds)
        return np.hstack([features, ((features[:, self.knot_features] - self.knots) * np.sign(self.knots)).clip(0)])


@dataclass(frozen=True)
class FieldModel:
    names: list[str]
    """The features of the planted kinds."""
    spline: Spline
    weights: Floats
    """Folds by planted kinds by the spline's columns."""
    real: dict[str, float]
    """The weights for real errors. Empty outside genres."""
    outlier_trust: dict[str, float]
    """By source, where its outliers are many: the factor on their least odds."""

    def predict(self, asked: Assignments, evidence: AllEvidence) -> tuple[Floats, dict[str, Floats]]:
        """By decision: the odds, and each source's term in the log-odds of the likeliest kind of error."""
        folds = asked.fold[asked.leaders]
        columns = self.spline.transform(feature_matrix(asked, evidence, self.names))
        logits = logits_by_fold(columns, self.weights, folds)
        names = self.names + [self.names[number] for number in self.spline.knot_features]
        terms = source_terms(columns * self.weights[folds, logits.argmax(axis=1)], names)
        odds = saturated(TRUE_ERROR_SHARE * odds_of(logits).sum(axis=1), HIGHEST_PLANTED_ODDS)
        if not self.real:
            return odds, terms
        products = feature_matrix(asked, evidence, list(self.real)) * np.array(list(self.real.values()), np.float32)
        real_odds, real_terms = odds_of(products.sum(axis=1)), source_terms(products, list(self.real))
        for name in terms | real_terms:
            terms[name] = np.where(real_odds > odds, real_terms.get(name, 0), terms.get(name, 0))
        return odds + real_odds, terms

    def pack(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Plain data for JSON, and arrays."""
        return {"names": self.names, "real": self.real, "outlier_trust": self.outlier_trust}, {
            "weights": self.weights,
            **vars(self.spline),
        }

    @classmethod
    def unpack(cls, plain: Mapping[str, Any], arrays: Mapping[str, Any]) -> FieldModel:
        spline = Spline(arrays["bounds"], arrays["knot_features"], arrays["knots"])
        return cls(spline=spline, weights=arrays["weights"], **plain)


def source_terms(terms: Floats, names: Sequence[str]) -> dict[str, Floats]:
    """Sums the columns of each source."""
    sources = np.array([name.partition(".")[0] for name in names])
    return {source: terms @ (sources == source) for source in dict.fromkeys(sources.tolist())}


def odds_of(logits: Floats) -> Floats:
    odds: Floats = np.exp(logits.astype(float).clip(-30, 30))
    return odds


def saturated(odds: Floats, limit: float) -> Floats:
    """Odds in the same order, but below a limit."""
    lowered: Floats = odds * limit / (odds + limit)
    return lowered


def logits_by_fold(columns: Floats, weights: Floats, folds: Ints) -> Floats:
    """Rows by kinds: each row under the weights of its fold."""
    logits = columns @ weights.reshape(-1, weights.shape[-1]).T.astype(np.float32)
    own: Floats = logits.reshape(len(columns), *weights.shape[:-1])[np.arange(len(columns)), folds]
    return own


class PlantedSample:
    """The features of a sample of one field's tags, and of wrong ones planted on the same albums."""

    def __init__(self, sources: Sources, field: int, names: list[str]) -> None:
        table, context, rng = sources.table, sources.context, np.random.default_rng(field)
        self.sources, self.names = sources, names
        held = held_tags(table, field)
        held = held.take(np.flatnonzero(~table.is_junk[held.tag]))
        album_of = held.album
        albums, rows = np.unique(album_of, return_counts=True)
        order = rng.permutation(len(albums))[:MOST_ALBUMS]
        order = order[np.cumsum(rows[order]) - rows[order] < MOST_ROWS]
        held = held.take(np.flatnonzero(np.isin(album_of, albums[order])))
        self.album_of = held.album[held.leaders]
        self.expert: Mask = np.isin(self.album_of, table.catalog.album[table.catalog.expert])
        self.outliers: dict[str, set[int]] = defaultdict(set)
        """By source: the artists of the real tags that it calls outliers."""
        self.real, self.folds = self.features_of(held, self.outliers)

        self.planted: dict[Kind, tuple[Floats, Ints]] = {}
        # A folder of thousands of tracks may have been imported as one album, and is too costly to plant on.
        usual = albums[order][rows[order] <= MOST_ROWS / 100]
        for kind in kinds_of(context, field) if len(usual) else ():
            decisions = one_per_album(held, np.resize(usual, PLANTED[kind]), rng)
            if len(wrong := plant(context, held, decisions, kind, rng).wrong):
                self.planted[kind] = self.features_of(wrong)

    def features_of(self, asked: Assignments, outliers: Mapping[str, set[int]] | None = None) -> tuple[Floats, Ints]:
        """Also each decision's fold."""
        batches = [np.zeros((0, len(self.names)), np.float32)]
        for batch in asked.batches():
            evidence = self.sources.evidence(batch)
            batches.append(feature_matrix(batch, evidence, self.names))
            for name, said in evidence.items():
                if outliers is not None:
                    outliers[name].update(batch.table.credits.artist_hash[batch.credit[said.outlier]].tolist())
        return np.vstack(batches), asked.fold[asked.leaders]

    def outlier_trust(self) -> dict[str, float]:
        many = {name: len(owners) for name, owners in self.outliers.items() if len(owners) > FEW_OUTLIERS}
        return {name: (FEW_OUTLIERS / count) ** 2 for name, count in many.items()}

    def albums(self, among: Mask) -> int:
        return len(np.unique(self.album_of[among]))


def fit_field(sources: Sources, field: int) -> FieldModel:
    is_genre = field == sources.table.genre_field
    prior = shipped_weights()["planted_genres" if is_genre else "planted_tags"]
    real = shipped_weights()["real_genres"] if is_genre else {}
    training = PlantedSample(sources, field, list(prior | real))
    real_odds = np.zeros(len(training.real))
    if real:
        real_odds = odds_of(training.real @ np.array([real.get(name, 0) for name in training.names]))
        # The shipped weights are trusted less where they doubt the user's experts more than right albums usually.
        doubt = (real_odds / (1 + real_odds))[training.expert].sum()
        trust = min(1, (1 + USUAL_DOUBT * training.albums(training.expert)) / (1 + doubt)) ** 2
        real, real_odds = real | {INTERCEPT: real[INTERCEPT] + float(np.log(trust))}, real_odds * trust
    sample = np.vstack([training.real[::3], *(features for features, _ in training.planted.values())])
    spline = Spline.fit(sample[:, : len(prior)])
    weights = fit_planted(training, spline, prior, real_odds)
    return FieldModel(list(prior), spline, weights.astype(np.float32), real, training.outlier_trust())


def fit_planted(training: PlantedSample, spline: Spline, shipped: Mapping[str, float], real_odds: Floats) -> Floats:
    """Folds by kinds by columns.

    The library's own errors are among its examples of right tags, so each round discounts those that were found.
    """
    knots, intercept = len(spline.knots), list(shipped).index(INTERCEPT)
    prior = np.append(list(shipped.values()), np.zeros(knots))
    penalty = np.repeat([PENALTY, KNOT_PENALTY], [len(shipped), knots])
    penalty[intercept] = INTERCEPT_PENALTY
    weights = np.tile(prior, (FOLDS, max(len(training.planted), 1), 1))
    if not training.planted:  # no two tags are unrelated
        weights[..., intercept] += np.log(LEAST_PREVALENCE[Kind.SWAP])
        return weights

    real, expert = spline.transform(training.real[:, : len(shipped)]), training.expert
    planted = {kind: spline.transform(features[:, : len(shipped)]) for kind, (features, _) in training.planted.items()}
    used = np.any([columns.any(axis=0) for columns in (real, *planted.values())], axis=0)
    features = {kind: np.vstack([real[:, used], columns[:, used]]) for kind, columns in planted.items()}
    albums = training.albums(~expert), training.albums(expert)
    regression = Regression(prior[used], penalty[used], np.log(PLANTED_WEIGHT))
    fitted, odds = dict.fromkeys(planted, regression.prior), dict.fromkeys(planted, 0 * real_odds)
    discount = dict(odds)
    for _ in range(ROUNDS):
        right = np.where(expert, 1, 1 / (1 + real_odds + sum(discount.values())))
        for number, (kind, (_, planted_folds)) in enumerate(training.planted.items()):
            folds, weight = np.append(training.folds, planted_folds), PLANTED_WEIGHT * sum(albums) / PLANTED[kind]
            wrong = np.arange(len(folds)) >= len(real)
            examples = Examples(features[kind], wrong, np.append(right, np.full(len(planted_folds), weight)))
            fitted[kind] = regression.fit(examples, fitted[kind])
            by_fold = regression.without_each_fold(examples, folds, fitted[kind])
            scores, everything = logits_by_fold(examples.features, by_fold, folds), real_odds + sum(odds.values())
            sample = ScoredTags(scores[~wrong], expert, (everything - odds[kind]) / (1 + everything), *albums)
            found = calibrate(scores[wrong], PLANTED[kind], sample, COMMON[kind])
            prevalence = max(found.prevalence, LEAST_PREVALENCE[kind])
            shift = found.shift + np.log(prevalence)
            odds[kind] = odds_of(found.slope * sample.scores + shift)
            discount[kind] = odds[kind] * max(1, DISCOUNTED_PREVALENCE / prevalence)
            weights[:, number, used] = found.slope * by_fold
            weights[:, number, intercept] += shift
    return weights
