"""Gives the probability that each tag is right, for tracks that lack a field.

A logistic model over the sources' features says which tag the owner would choose. It starts from shipped weights, and
is fitted to tagged tracks with their own tags hidden, once for each combination of sources that a track can have.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ..arrays import Floats, Ints, Mask, any_of, batches, logistic, totals
from ..audio.kernel import MOST_TAGS, SURE, artist_votes, sample
from ..detect.assignments import Assignments, gaps
from ..detect.candidates import Candidates
from ..detect.model import Examples, Regression
from ..detect.sources import Sources
from ..detect.sources.sound import Sound
from ..detect.sparse import lookup

OPTIONAL = ("experts", "known", "sound", "artist", "album")
"""The sources that have nothing to say of some tracks."""
EXAMPLES = 2000
BATCH = 1000
PENALTY = 4.0
ONE_TAG_SHARE = 0.95
"""Where this share of the tracks hold one tag only, a track's probabilities sum to 1 at most."""
FITTING, FITTING_IF_KNOWN = 0.6, 0.5
"""A genre is right if it is this near to the one that the owner would choose. Less will do for a known artist."""
NEGLIGIBLE = 0.002
UNLISTED_AND_FAR = 0.3
"""Where the owner chooses none of a known artist's candidates, about this share of the choices are far from them."""


class Predictions(NamedTuple):
    """Tables of groups by `tags`."""

    tags: Ints
    probabilities: Floats
    """NaN for a rare tag that no source offers."""
    proposed: Mask
    reasons: dict[str, Mask]
    """By the source's title, then group."""


class TrainingSet(NamedTuple):
    """The candidates of some tagged tracks."""

    candidates: Candidates
    examples: Examples
    available: Mask
    """Examples by `OPTIONAL`: the source has candidates for that track."""
    unoffered: float
    """How much less often than usual a track has a tag that no source offers."""

    @classmethod
    def of(cls, sources: Sources, field: int, groups: Ints, excluded: Collection[int]) -> TrainingSet:
        table = sources.table
        asked = gaps(table, field, groups)
        found, votes = Candidates.of(sources, asked, excluded), artist_votes(asked.artist)
        held = lookup(table.votes, groups[found.decision], found.tag) > 0
        common = common_tags(sources, field, excluded)
        unoffered = ~dense(found, np.ones(len(held)), len(groups), common).astype(bool)
        actual, usual = (
            (tags * unoffered).sum()
            for tags in (table.votes[groups][:, common].toarray(), usual_rates(sources, asked, common))
        )
        examples = Examples(found.features, held, votes[found.decision])
        return cls(found, examples, availability(found, len(groups))[found.decision], float((actual + 1) / (usual + 2)))

    def without(self, absent: Collection[str], among: Mask | bool = True) -> Examples:
        """The examples as they would be if these sources had nothing to say."""
        found = self.candidates
        used = np.array([name.partition(".")[0] not in absent for name in found.weights])
        offered = [mask for name, mask in found.offered.items() if name not in absent]
        own = self.examples.take(any_of(offered, len(found.tag)) & among)
        return Examples(own.features * used, own.labels, own.weights)


class TagPredictor:
    """Fitted to one catalog; it can then be asked about any."""

    def __init__(self, sources: Sources, field: int, rows: Sequence[Ints], excluded: Collection[int]) -> None:
        """Each of `rows` holds tagged tracks, of which a sample is taken."""
        table = sources.table
        chosen = [own[sample(artist_votes(table.catalog.artist[own]), EXAMPLES)] for own in rows]
        groups = np.unique(table.group_of[np.concatenate(chosen)])
        self.field, self.training = field, TrainingSet.of(sources, field, groups, excluded)
        counts = table.votes[groups] @ (table.field == field).astype(np.float32)
        self.exclusive = bool(len(counts)) and np.mean(counts == 1) >= ONE_TAG_SHARE
        self.fitted: dict[bytes, Floats] = {}

    def weights(self, available: Mask) -> Floats:
        """For tracks that have just these of the `OPTIONAL` sources, from the examples that have at least these."""
        if available.tobytes() not in self.fitted:
            absent = [name for name, present in zip(OPTIONAL, available, strict=True) if not present]
            examples = self.training.without(absent, np.asarray(self.training.available[:, available].all(axis=1)))
            shipped = self.training.candidates.weights
            if set(absent) == set(OPTIONAL) - {"sound"}:  # its probability needs no weighing
                shipped = {name: float(name == "sound.odds") for name in shipped}
            prior = np.array(list(shipped.values()))
            self.fitted[available.tobytes()] = Regression(prior, np.full(len(prior), PENALTY)).fit(examples)
        return self.fitted[available.tobytes()]

    def predict(self, sources: Sources, groups: Ints, excluded: Collection[int]) -> Iterator[Predictions]:
        """A batch of these groups at a time."""
        common = common_tags(sources, self.field, excluded)
        for batch in batches(groups, BATCH):
            yield self.predict_batch(sources, gaps(sources.table, self.field, batch), excluded, common)

    def predict_batch(
        self, sources: Sources, asked: Assignments, excluded: Collection[int], common: Ints
    ) -> Predictions:
        found = Candidates.of(sources, asked, excluded)
        tags, available = np.union1d(common, found.tag), availability(found, len(asked))
        as_table = partial(dense, found, size=len(asked), tags=tags)
        patterns, pattern_of = np.unique(available, axis=0, return_inverse=True)
        weights = np.array(list(map(self.weights, patterns)))[pattern_of.ravel()[found.decision]]

        # The probability that the owner would choose each tag.
        chosen = as_table(logistic((found.features * weights).sum(axis=1)))
        offered, is_common = as_table(np.ones(len(found.tag))) > 0, np.isin(tags, common)
        chosen += (is_common & ~offered) * usual_rates(sources, asked, tags) * min(self.training.unoffered, 1)
        if self.exclusive:
            chosen /= chosen.sum(axis=1, keepdims=True).clip(1)
        reasoned, right = as_table(found.has_reason) > 0, chosen
        if asked.is_genre:
            known, by_sound = (available[:, OPTIONAL.index(name)] for name in ("known", "sound"))
            # A sound between two near genres is a doubt about the music, not a choice of names. But the pretrained
            # model's broad genres are true of the music on either side.
            pooled = reasoned * np.where((known | ~by_sound)[:, None], 1, broad_shares(sources, asked, tags))
            right = chosen + pooled * (chance_of_fitting(sources, tags, chosen, known) - chosen)

        # Of several genres that would do, only the one that the owner is likeliest to choose is proposed.
        eligible = reasoned & (right >= SURE)
        likeliest = np.argsort(-chosen * eligible, axis=1, kind="stable")[:, :1]
        proposed = eligible & ((chosen >= SURE) | (np.arange(len(tags)) == likeliest))
        reasons = {
            sources.by_name[name].title: (as_table(mask) * proposed).any(axis=1) for name, mask in found.reasons.items()
        }
        return Predictions(tags, np.where(offered | is_common, right, np.nan), proposed, reasons)


def availability(found: Candidates, size: int) -> Mask:
    """Decisions by `OPTIONAL`."""
    nothing = np.zeros(len(found.tag))
    return np.transpose([totals(found.decision, found.offered.get(name, nothing), size) > 0 for name in OPTIONAL])


def common_tags(sources: Sources, field: int, excluded: Collection[int]) -> Ints:
    """The library's commonest tags, which get a probability whether or not a source offers them."""
    table, albums = sources.table, sources.context.by_tag(sources.context.statistics.albums)
    tags = np.setdiff1d(np.flatnonzero((table.field == field) & (albums > 0)), list(excluded))
    return np.sort(tags[np.argsort(-albums[tags], kind="stable")[:MOST_TAGS]]).astype(np.int64)


def usual_rates(sources: Sources, asked: Assignments, tags: Ints) -> Floats:
    """Rows by `tags`: the probability that the sound gives, else the tag's share of the albums."""
    rates: Floats = sources.context.rate[:, tags][asked.fold].clip(max=1)
    if found := sources.get(Sound).estimate(asked):
        blend, means = found
        learned, pretrained = blend.shares(means, tags[None])
        judged = (learned > 0) | ((pretrained > 0) & blend.translation.known[tags])
        rates = np.where(judged, blend.probabilities(means, tags[None]), rates)
    return rates


def broad_shares(sources: Sources, asked: Assignments, tags: Ints) -> Floats:
    """Rows by `tags`: the pretrained model's weight, for the tags that name its broad genres."""
    if not (found := sources.get(Sound).estimate(asked)):
        return np.zeros((len(asked), len(tags)))
    blend, means = found
    shares: Floats = blend.shares(means, tags[None])[1] * blend.translation.broad[tags]
    return shares


def dense(found: Candidates, values: Floats, size: int, tags: Ints) -> Floats:
    """Decisions by `tags`, which ascend."""
    width = max(int(found.tag.max(initial=0)), int(tags.max(initial=0))) + 1
    table: Floats = csr_array((values.astype(float), (found.decision, found.tag)), (size, width))[:, tags].toarray()
    return table


def chance_of_fitting(sources: Sources, tags: Ints, chosen: Floats, known: Mask) -> Floats:
    """An owner has several names for one kind of music, so a genre is right if any that it fits would be chosen."""
    # Only tags that are likely somewhere add much.
    likely = np.flatnonzero(chosen.max(axis=0, initial=0) >= NEGLIGIBLE)
    near = sources.context.similarity.nearness_table(tags, tags[likely]).T
    total = chosen.sum(axis=1, keepdims=True)
    rest = (1 - total).clip(0) * np.where(known, UNLISTED_AND_FAR, 1)[:, None]
    fits = np.where(known[:, None], *(chosen[:, likely] @ (near >= least) for least in (FITTING_IF_KNOWN, FITTING)))
    fitting: Floats = np.maximum(chosen, fits / (total + rest))
    return fitting
