"""Tests classifiers on artists that they have not learned from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from joblib import Parallel, cpu_count, delayed
from sklearn.model_selection import GroupKFold

from ..audio import model as audio_model
from ..classifiers import make_classifier
from ..classifiers.base import LEAST_TAGS, LEAST_TRACKS, Bools, Floats, Ints
from ..errors import UserError
from .measures import measure

LEAST_TRACKS_TO_LEARN_FROM = 5
MOST_WORKERS = 8  # On the largest sample, each needs over half a gigabyte.


@dataclass(frozen=True)
class Trial:
    """One classifier on one fold. Every track holds at least one tag."""

    classifier: str
    features: Floats
    labels: Bools
    artists: Ints
    held_out: Bools
    seed: int

    def run(self) -> dict[str, float]:
        """Learn from the other tracks, and take the measures on those held out."""
        rest = ~self.held_out
        model = make_classifier(self.classifier, self.seed)
        model.fit(self.features[rest], self.labels[rest], self.artists[rest])
        return measure(self.labels[self.held_out], model.predict(self.features[self.held_out]), self.seed)


def split_by_artist(labels: Bools, artists: Ints, folds: int, seed: int) -> list[Bools]:
    """Return each fold's tracks, or refuse with what the data lacks."""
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
    """Yield each trial's measures, in order, running several at once."""
    workers = Parallel(min(cpu_count(), MOST_WORKERS), return_as="generator")
    yield from workers(delayed(trial.run)() for trial in trials)
