"""What someone would use instead. Each peer gives, for each setting tried, a score a track: the lower, the worse."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from itertools import product

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from beetsplug.tagverify.arrays import Floats
from beetsplug.tagverify.catalog import FOLDS, Catalog
from beetsplug.tagverify.config import PaperSettings
from beetsplug.tagverify.detect.context import ArtistCounts
from beetsplug.tagverify.detect.sparse import entry_rows, one_per_row
from beetsplug.tagverify.detect.table import TagTable
from beetsplug.tagverify.errors import UserError
from beetsplug.tagverify.knowledge.artists import Artists
from beetsplug.tagverify.papers.method import PaperMethod


def paper(catalog: Catalog, field: str) -> Iterator[Floats]:
    """With no experts or no rules, all tracks tie."""
    yield np.zeros(len(catalog))
    for support, confidence in product((0.05, 0.005), (0.2, 0.5)):
        with suppress(UserError):
            yield PaperMethod.learn(catalog, PaperSettings(support, confidence)).judge(catalog).scores


def artist_majority(catalog: Catalog, field: str) -> Iterator[Floats]:
    """The share of the artist's albums, and then of the artist's tracks, that hold a track's rarest tag."""
    table = TagTable(catalog, Artists([]))
    counts, number, size = ArtistCounts(table), table.judged.index(field), len(catalog.artists)
    group, tag = entry_rows(table.votes), table.votes.indices
    group, tag = group[table.field[tag] == number], tag[table.field[tag] == number]
    artist = table.credits.artist[table.groups.credit[group]]
    tracks = one_per_row(table.credits.artist, size).T @ table.credit_votes
    tagged = np.bincount(table.credits.artist, table.tagged_tracks()[:, number], size)
    for holding, voters in ((counts.artist_holds, counts.voters[:, number]), (tracks.tocsr(), tagged)):
        scores = np.ones(len(table.groups))
        np.minimum.at(scores, group, (holding[artist, tag] - 0.5) / voters[artist])
        yield scores[table.group_of]


def cleanlab(catalog: Catalog, field: str) -> Iterator[Floats]:
    """Label quality from one out-of-fold logistic regression a tag, on the artist, the decade and the other tags.

    It is tried with and without the field's own other tags, and at two strengths.
    """
    from cleanlab.multilabel_classification.rank import get_label_quality_scores

    table = TagTable(catalog, Artists([]))
    own = table.field == table.judged.index(field)
    groups = np.flatnonzero(table.votes @ own)
    held, credits = table.votes[groups], table.groups.credit[groups]
    everything = sparse.hstack([held, one_per_row(table.credits.artist[credits], len(catalog.artists))]).tocsc()
    tags, folds = np.flatnonzero(own), table.credits.album[credits] % FOLDS
    labels = held[:, tags].toarray() > 0
    for with_own_field, strength in product((False, True), (1, 30)):
        chances = np.full(labels.shape, 1e-4)
        for column, tag in enumerate(tags):
            hidden = [tag] if with_own_field else tags
            features = sparse.csr_matrix(
                everything[:, np.setdiff1d(np.arange(everything.shape[1]), hidden)], dtype=float
            )
            features.indices, features.indptr = features.indices.astype(np.int32), features.indptr.astype(np.int32)
            for test in (folds == fold for fold in range(FOLDS)):
                if test.any() and 0 < labels[~test, column].mean() < 1:
                    model = LogisticRegression(C=strength, solver="liblinear")
                    chances[test, column] = model.fit(features[~test], labels[~test, column]).predict_proba(
                        features[test]
                    )[:, 1]
        scores = np.ones(len(table.groups))
        scores[groups] = get_label_quality_scores([list(np.flatnonzero(row)) for row in labels], chances)
        yield scores[table.group_of]


PEERS = {"paper": paper, "artist majority": artist_majority, "cleanlab": cleanlab}
