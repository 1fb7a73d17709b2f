"""The 2011 paper's comparison of classifiers: eight measures, cross-validation by artist, and paired t-tests.

scikit-learn takes a second to load, so it is imported where it is used.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from statistics import fmean, stdev
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..audio import model as audio_model
from ..errors import UserError

LEAST_TRACKS, LEAST_TAGS = 20, 2
LEAST_TRACKS_TO_LEARN_FROM = 5
MOST_WORKERS = 8  # On the largest sample, each needs over half a gigabyte.
SIGNIFICANCE = 0.05
_ROUNDING = 1e-12


class Measure(NamedTuple):
    """`name` is the key in results and JSON; `short` heads a column."""

    name: str
    title: str
    short: str
    higher_is_better: bool


MEASURES = (
    Measure("hamming_loss", "Hamming loss", "HL", higher_is_better=False),
    Measure("one_error", "one-error", "OE", higher_is_better=False),
    Measure("coverage", "coverage", "CO", higher_is_better=False),
    Measure("ranking_loss", "ranking loss", "RL", higher_is_better=False),
    Measure("average_precision", "average precision", "AP", higher_is_better=True),
    Measure("f1", "macro F1", "F1", higher_is_better=True),
    Measure("precision", "macro precision", "P", higher_is_better=True),
    Measure("recall", "macro recall", "R", higher_is_better=True),
)


def measure(truth: Mask, scores: Floats, chosen: Mask, seed: int = 0) -> dict[str, float]:
    """Each of `MEASURES` by name, for two or more tags and at least one tagged track.

    The four ranking measures leave out tracks with no tag, and break tied scores at random. Coverage counts from 0.
    The macro measures average over the tags that occur in `truth`, and a tag that is never chosen has precision 0.
    """
    from sklearn import metrics

    tagged = truth.any(axis=1)
    held, scores = truth[tagged], scores[tagged]
    ties = np.random.default_rng(seed).random(scores.shape)
    places = np.lexsort((ties, scores)).argsort(axis=1)
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        truth, chosen, labels=np.flatnonzero(truth.any(axis=0)), average="macro", zero_division=0
    )
    values = {
        "hamming_loss": np.mean(truth != chosen),
        "one_error": np.mean(~held[np.arange(len(held)), places.argmax(axis=1)]),
        "coverage": metrics.coverage_error(held, places) - 1,
        "ranking_loss": metrics.label_ranking_loss(held, places),
        "average_precision": metrics.label_ranking_average_precision_score(held, places),
        "f1": f1,
        "precision": precision,
        "recall": recall,
    }
    return {name: float(value) for name, value in values.items()}


class Trial(NamedTuple):
    """One classifier on one fold. Every track holds at least one tag."""

    classifier: str
    features: Floats
    labels: Mask
    artists: Ints
    held_out: Mask
    seed: int

    def run(self) -> dict[str, float]:
        """Learns from the other tracks, and takes the measures on those held out."""
        from .classifiers import make_classifier

        rest = ~self.held_out
        model = make_classifier(self.classifier, self.seed)
        model.fit(self.features[rest], self.labels[rest], self.artists[rest])
        return measure(self.labels[self.held_out], *model.predict(self.features[self.held_out]), self.seed)


def split_by_artist(labels: Mask, artists: Ints, folds: int, seed: int) -> list[Mask]:
    """Each fold's tracks. Refuses with what the data lacks."""
    from sklearn.model_selection import GroupKFold

    (tracks, tags), artist_count = labels.shape, len(np.unique(artists))
    if tracks < LEAST_TRACKS:
        raise UserError(f"comparing classifiers needs {LEAST_TRACKS} tagged tracks with audio; found {tracks}")
    if tags < LEAST_TAGS:
        raise UserError(
            f"comparing classifiers needs {LEAST_TAGS} tags that are each on {audio_model.LEAST_TRACKS} tracks "
            f"by {audio_model.LEAST_ARTISTS} artists, and missing from as many; found {tags}"
        )
    if artist_count < folds:
        way_out = f" (try --folds {artist_count})" if artist_count > 1 else ""
        raise UserError(f"{folds} folds need tagged tracks by {folds} artists; found {artist_count}{way_out}")
    splitter = GroupKFold(folds, shuffle=True, random_state=seed)
    held_out = [np.isin(np.arange(tracks), test) for _, test in splitter.split(labels, groups=artists)]
    fewest = min(np.count_nonzero(~fold) for fold in held_out)
    if fewest < LEAST_TRACKS_TO_LEARN_FROM:
        raise UserError(
            f"each fold needs {LEAST_TRACKS_TO_LEARN_FROM} tagged tracks by other artists to learn from; "
            f"one has {fewest}"
        )
    return held_out


def run_all(trials: Sequence[Trial]) -> Iterator[dict[str, float]]:
    """Each trial's measures, in order. Several run at once."""
    from joblib import Parallel, cpu_count, delayed

    workers = Parallel(min(cpu_count(), MOST_WORKERS), return_as="generator")
    yield from workers(delayed(trial.run)() for trial in trials)


class RankedClassifier(NamedTuple):
    """How one classifier did. Each mapping is by measure."""

    classifier: str
    means: Mapping[str, float]
    deviations: Mapping[str, float]
    beats: Mapping[str, Sequence[str]]
    """The classifiers that it is significantly better than."""
    score: int
    """Its significant wins less its significant losses, over all measures."""


def total_order(results: Mapping[str, Sequence[Mapping[str, float]]]) -> list[RankedClassifier]:
    """Ranks classifiers by their measures on the same folds, best first; average precision breaks ties."""
    beats: dict[str, dict[str, list[str]]] = {name: {each.name: [] for each in MEASURES} for name in results}
    scores = dict.fromkeys(results, 0)
    for each in MEASURES:
        values = {name: [fold[each.name] for fold in folds] for name, folds in results.items()}
        for pair in combinations(results, 2):
            if differ(values[pair[0]], values[pair[1]]):
                winner, loser = sorted(pair, key=lambda name: fmean(values[name]), reverse=each.higher_is_better)
                beats[winner][each.name].append(loser)
                scores[winner] += 1
                scores[loser] -= 1
    ranking = [
        RankedClassifier(
            name,
            {each.name: fmean(fold[each.name] for fold in folds) for each in MEASURES},
            {each.name: stdev(fold[each.name] for fold in folds) for each in MEASURES},
            beats[name],
            scores[name],
        )
        for name, folds in results.items()
    ]
    return sorted(ranking, key=lambda ranked: (-ranked.score, -ranked.means["average_precision"]))


def differ(first: Sequence[float], second: Sequence[float]) -> bool:
    """A two-tailed paired t-test."""
    from scipy.stats import ttest_rel

    gaps = np.subtract(first, second)
    if np.ptp(gaps) < _ROUNDING:  # The same gap in every fold leaves t without a denominator.
        return bool(abs(gaps[0]) > _ROUNDING)
    return bool(ttest_rel(first, second).pvalue < SIGNIFICANCE)
