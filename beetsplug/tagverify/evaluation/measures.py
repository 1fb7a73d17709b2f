"""The paper's eight measures of a multi-label classifier."""

from dataclasses import dataclass

import numpy as np
from sklearn import metrics

from ..classifiers.base import Bools, Prediction


@dataclass(frozen=True)
class Measure:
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


def measure(truth: Bools, prediction: Prediction, seed: int = 0) -> dict[str, float]:
    """Return each of MEASURES by name, for two or more tags.

    The four ranking measures leave out tracks with no tag, and break tied scores at
    random. Coverage counts from 0. The macro measures average over the tags that occur
    in `truth`, and a tag that is never chosen has precision 0. With no tag on any
    track, only Hamming loss is defined, and scikit-learn raises ValueError.
    """
    tagged = truth.any(axis=1)
    held, scores = truth[tagged], prediction.scores[tagged]
    lots = np.random.default_rng(seed).random(scores.shape)
    places = np.lexsort((lots, scores)).argsort(axis=1)
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        truth, prediction.chosen, labels=np.flatnonzero(truth.any(axis=0)), average="macro", zero_division=0
    )
    values = {
        "hamming_loss": np.mean(truth != prediction.chosen),
        "one_error": np.mean(~held[np.arange(len(held)), places.argmax(axis=1)]),
        "coverage": metrics.coverage_error(held, places) - 1,
        "ranking_loss": metrics.label_ranking_loss(held, places),
        "average_precision": metrics.label_ranking_average_precision_score(held, places),
        "f1": f1,
        "precision": precision,
        "recall": recall,
    }
    return {name: float(value) for name, value in values.items()}
