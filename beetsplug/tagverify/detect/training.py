"""Plants wrong tags in a sample of the library, and trains a field's model to tell them from the real ones."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import Enum

import numpy as np

from ..arrays import Floats, Ints, Mask, totals
from ..catalog import FOLDS
from .assignments import Assignments, held_tags, tags_beside, without_tag
from .context import Context
from .model import Examples, FieldModel, Regression, ScoredTags, Spline, calibrate, logits_by_fold, odds_of
from .nearness import NEAR
from .sources import Sources
from .sources.base import INTERCEPT, feature_matrix, shipped_weights
from .sparse import entry_rows, lookup, masked, one_per_row, row_maxima, sum_rows, top_per_row


class Kind(Enum):
    SWAP = "a wrong tag on a whole album"
    STRAY = "a wrong tag on one track"
    EXTRA = "one tag too many"
    CLASH = "a tag that denies another"


DRAWS = 12
"""Tags tried for each album, of which the first that fits is taken."""
EVEN_SHARE = 0.05
"""Most wrong tags are drawn by frequency, so that rarity does not give them away; these are drawn evenly."""
MOST_COMPARED = 60
# A sample of this size fixes the weights well enough.
MOST_ALBUMS, MOST_ROWS = 8000, 20_000
PLANTED = {Kind.SWAP: 6000, Kind.STRAY: 1500, Kind.EXTRA: 1500, Kind.CLASH: 1000}
PLANTED_WEIGHT = 0.5
"""The planted errors of one kind weigh as much as this share of the albums."""
PENALTY, KNOT_PENALTY, INTERCEPT_PENALTY = 2.0, 6.0, 0.3
ROUNDS = 2
DISCOUNTED_PREVALENCE = 0.06
"""Tags are discounted as if each kind were this common, since errors that were fitted as right hide their kind."""
# The prior probability that a kind is common in a library. Tags are set an album at a time, so most errors are swaps.
COMMON_PRIOR = dict.fromkeys(Kind, 0.1) | {Kind.SWAP: 0.7}
# However clean a library is, its next import may be wrong.
LEAST_PREVALENCE = dict.fromkeys(Kind, 0.001) | {Kind.SWAP: 0.005}
FEW_OUTLIERS = 3
"""Where more artists than this have outliers, the model has examples enough to judge them."""
USUAL_DOUBT = 0.012
"""The mean probability of a real error that the shipped weights give an album whose genres are right."""


@dataclass(frozen=True)
class Planted:
    wrong: Assignments
    origin: Ints
    """By decision: the real one that it was made from. Its tag gave way, unless the kind is `EXTRA`."""


def kinds_of(context: Context, field: int) -> list[Kind]:
    """Tags that share a word may clash, as `not Happy` does with `Happy`. Genres that share one are only related."""
    return [kind for kind in Kind if kind is not Kind.CLASH or field != context.table.genre_field]


def one_per_album(held: Assignments, albums: Ints, rng: np.random.Generator) -> Ints:
    """A random decision on each of these albums, which may repeat and must have one."""
    album_of = held.album[held.first_rows]
    return rng.integers(np.searchsorted(album_of, albums), np.searchsorted(album_of, albums, side="right"))


def plant(context: Context, held: Assignments, decisions: Ints, kind: Kind, rng: np.random.Generator) -> Planted:
    """Makes an error of each of these decisions that can take one."""
    table = context.table
    if kind is Kind.STRAY:
        decisions = decisions[held.decision_tracks[held.first_rows[decisions]] > 1]
    tags = draw_tags(context, held, held.credit[held.first_rows[decisions]], kind is Kind.CLASH, rng)
    decisions, tags = decisions[tags >= 0], tags[tags >= 0]
    if kind is Kind.STRAY:
        # One group is drawn for each, in proportion to its tracks.
        rows = held.take(held.first_rows[decisions], np.arange(len(decisions)))
        groups = row_maxima(rows.tracks, rng.random(rows.tracks.nnz) ** (1 / rows.tracks.data))[1]
        track = one_per_row(groups, len(table.groups))
        beside = without_tag(tags_beside(table, track), rows.tag)
        return Planted(replace(rows, tag=tags, tracks=track, beside=beside), decisions)
    wrong = held.with_tags(decisions, tags)
    if kind is Kind.EXTRA:
        wrong = replace(wrong, beside=tags_beside(table, wrong.tracks))
    return Planted(wrong, decisions)


def draw_tags(context: Context, held: Assignments, credits: Ints, related: bool, rng: np.random.Generator) -> Ints:
    """For each credit a tag that its album lacks, and that is related to one of the album's or to none. Else -1."""
    table, similarity, albums = context.table, context.similarity, context.table.credits.album[credits]
    in_field = masked(table.credit_votes, table.field[table.credit_votes.indices] == held.field)
    on_album = sum_rows(in_field, table.credits.album, table.album_count)
    counts, commonest = np.bincount(on_album.indices, minlength=len(table)), top_per_row(on_album, MOST_COMPARED)
    tags, waiting = np.full(len(credits), -1), np.arange(len(credits) if counts.any() else 0)
    chances = (1 - EVEN_SHARE) * counts / max(counts.sum(), 1) + EVEN_SHARE * (counts > 0) / max((counts > 0).sum(), 1)
    for _ in range(DRAWS):
        if not len(waiting):
            break
        drawn, own = rng.choice(len(table), len(waiting), p=chances), commonest[albums[waiting]]
        rows = entry_rows(own)
        near: Mask = similarity.share_a_word(drawn[rows], own.indices)
        if held.is_genre:
            near |= similarity.nearness(table.credits.fold[credits[waiting]][rows], drawn[rows], own.indices) >= NEAR
        fits = ((totals(rows, near, len(waiting)) > 0) == related) & (lookup(on_album, albums[waiting], drawn) == 0)
        tags[waiting[fits]] = drawn[fits]
        waiting = waiting[~fits]
    return tags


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
        self.album_of = held.album[held.first_rows]
        self.expert: Mask = np.isin(self.album_of, table.catalog.album[table.catalog.expert])
        self.outliers: dict[str, set[int]] = defaultdict(set)
        """By source: the artists of the real tags that it calls outliers."""
        self.real, self.folds = self.features_of(held, is_real=True)

        self.planted: dict[Kind, tuple[Floats, Ints]] = {}
        # A folder of thousands of tracks may have been imported as one album, and is too costly to plant on.
        usual = albums[order][rows[order] <= MOST_ROWS / 100]
        for kind in kinds_of(context, field) if len(usual) else ():
            decisions = one_per_album(held, np.resize(usual, PLANTED[kind]), rng)
            if len(wrong := plant(context, held, decisions, kind, rng).wrong):
                self.planted[kind] = self.features_of(wrong)

    def features_of(self, asked: Assignments, is_real: bool = False) -> tuple[Floats, Ints]:
        """Also each decision's fold. Notes the outliers among real tags."""
        batches = [np.zeros((0, len(self.names)), np.float32)]
        for batch in asked.batches():
            evidence = self.sources.evidence(batch)
            batches.append(feature_matrix(batch, evidence, self.names))
            for name, said in evidence.items() if is_real else ():
                self.outliers[name].update(batch.table.credits.artist_hash[batch.credit[said.outlier]].tolist())
        return np.vstack(batches), asked.fold[asked.first_rows]

    def outlier_trust(self) -> dict[str, float]:
        many = {name: len(artists) for name, artists in self.outliers.items() if len(artists) > FEW_OUTLIERS}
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
            found = calibrate(scores[wrong], PLANTED[kind], sample, COMMON_PRIOR[kind])
            prevalence = max(found.prevalence, LEAST_PREVALENCE[kind])
            shift = found.shift + np.log(prevalence)
            odds[kind] = odds_of(found.slope * sample.scores + shift)
            discount[kind] = odds[kind] * max(1, DISCOUNTED_PREVALENCE / prevalence)
            weights[:, number, used] = found.slope * by_fold
            weights[:, number, intercept] += shift
    return weights
