"""What `beet tageval` measures: how many planted errors are found, and how well the sound predicts each tag."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from .arrays import Floats, Ints, Mask, Ragged, totals
from .audio.kernel import SURE
from .audio.model import AudioFeatures, SoundModel
from .catalog import Catalog, Column
from .config import PaperSettings
from .detect.assignments import held_tags
from .detect.context import Context
from .detect.detector import Detector
from .detect.sparse import entry_rows
from .detect.table import TagTable
from .detect.training import Kind, kinds_of, one_per_album, plant
from .errors import UserError
from .judgement import Flag, Judgement
from .knowledge.artists import Artists
from .papers.method import PaperMethod

RATE = 0.08
FEWEST_ALBUMS = 30
WANTED_ERRORS, MOST_RUNS = 150, 4
STAND_IN_EXPERTS = 0.3
MIX = {Kind.SWAP: 0.6, Kind.STRAY: 0.2, Kind.EXTRA: 0.15, Kind.CLASH: 0.05}


class Error(NamedTuple):
    field: str
    kind: Kind
    old: str
    """The tag that was replaced, if any."""
    new: str


class PlantedCatalog(NamedTuple):
    catalog: Catalog
    errors: dict[int, Error]
    """By album."""
    open_albums: Ints
    """The albums that could have been altered: tagged, and with no expert mark, review or junk."""


@dataclass
class FoundErrors:
    planted: int = 0
    pta: int = 0
    gta: int = 0


@dataclass
class Detection:
    """Albums, summed over the runs. The library's own errors count as false alarms."""

    method: str
    runs: int = 0
    errors: dict[tuple[str, Kind], FoundErrors] = field(default_factory=dict)
    """By field and kind."""
    unspoiled: int = 0
    false_pta: int = 0
    false_gta: int = 0
    stand_in_experts: bool = False
    """No track is marked, so the paper's method took a random share of the untouched albums as its experts."""
    refusal: str = ""
    """Why the method could not be tried."""

    def add(self, altered: PlantedCatalog, judgement: Judgement, albums: Ints) -> None:
        self.runs += 1
        flags = album_verdicts(judgement)[0]
        for album, error in altered.errors.items():
            found = self.errors.setdefault((error.field, error.kind), FoundErrors())
            found.planted += 1
            found.pta += int(flags[album] == Flag.PTA)
            found.gta += int(flags[album] == Flag.GTA)
        counts = Counter(flags[np.setdiff1d(albums, list(altered.errors))].tolist())
        self.unspoiled += counts.total()
        self.false_pta += counts[Flag.PTA]
        self.false_gta += counts[Flag.GTA]


def album_verdicts(judgement: Judgement) -> tuple[Ints, Floats]:
    """By album: its tracks' highest flag and lowest score."""
    size = int(judgement.albums.max()) + 1
    flags, scores = np.zeros(size, np.int8), np.full(size, np.inf)
    np.maximum.at(flags, judgement.albums, judgement.flags)
    np.fmin.at(scores, judgement.albums, judgement.scores.astype(float))
    return flags, scores


def open_albums(table: TagTable) -> Ints:
    groups, judged = table.groups, table.field < len(table.judged)
    real, stored = table.votes @ judged, table.tags @ judged
    closed: Mask = groups.expert | groups.kept | (real < stored)
    albums, size = table.credits.album[groups.credit], len(table.catalog.album_names)
    return np.flatnonzero((totals(albums, real, size) > 0) & (totals(albums, closed, size) == 0))


def plant_errors(
    context: Context, rng: np.random.Generator, fields: Sequence[str] = (), kinds: Sequence[Kind] = ()
) -> PlantedCatalog:
    """Puts one error in `RATE` of the open albums, in any of these fields and of any of these kinds."""
    table, catalog = context.table, context.table.catalog
    albums, tracks = open_albums(table), Ragged.grouped(table.group_of, np.arange(len(catalog)), len(table.groups))
    waiting = rng.choice(albums, max(1, round(RATE * len(albums))), replace=False)
    codes = {name: column.codes.copy() for name, column in catalog.tags.items()}
    lists = {name: list(column.lists) for name, column in catalog.tags.items()}
    chosen_albums = np.isin(np.arange(len(catalog.album_names)), waiting)
    held = {
        name: held_tags(table, number, chosen_albums)
        for number, name in enumerate(table.judged)
        if name in (fields or [name])
    }
    options = [
        (name, kind) for name, own in held.items() for kind in kinds_of(context, own.field) if kind in (kinds or [kind])
    ]
    errors: dict[int, Error] = {}
    # Each album tries the options in its own random order, until one fits it.
    orders = np.argsort(rng.exponential(size=(len(waiting), len(options))) / [MIX[kind] for _, kind in options])
    for turn in orders.T:
        for option, (name, kind) in enumerate(options):
            own = held[name]
            chosen = np.intersect1d(waiting[(turn == option) & ~np.isin(waiting, list(errors))], own.album)
            if not len(chosen):
                continue
            planted = plant(context, own, one_per_album(own, chosen, rng), kind, rng)
            wrong, old_tags = planted.wrong, own.tag[own.first_rows[planted.origin]]
            for row, group, size in zip(entry_rows(wrong.tracks), wrong.tracks.indices, wrong.tracks.data, strict=True):
                old = "" if kind is Kind.EXTRA else table.names[old_tags[wrong.decision[row]]]
                errors[int(wrong.album[row])] = error = Error(name, kind, old, table.names[wrong.tag[row]])
                tags = table.tags.indices[table.tags.indptr[group] : table.tags.indptr[group + 1]]
                kept = [table.names[tag] for tag in tags if table.field[tag] == own.field and table.names[tag] != old]
                codes[name][tracks[group][: int(size)]] = len(lists[name])
                lists[name].append((*kept, error.new))
    columns = {name: Column(codes[name], lists[name]) for name in codes}
    return PlantedCatalog(replace(catalog, tags=columns), errors, albums)


def measure_detection(
    catalog: Catalog,
    artists: Artists,
    paper: PaperSettings,
    audio: AudioFeatures | None = None,
    seed: int = 0,
    progress: Callable[[range], Iterable[int]] = iter,
) -> list[Detection]:
    """The weighted method's results, then the paper's. A small library is altered several times over."""
    context, rng = Context(TagTable(catalog, artists)), np.random.default_rng([seed, 1 << 20])
    albums = len(open_albums(context.table))
    if albums < FEWEST_ALBUMS:
        raise UserError(
            f"planting errors needs {FEWEST_ALBUMS} tagged albums that are not marked expert; there are {albums}"
        )
    weighted, by_paper = Detection("weighted"), Detection("paper", stand_in_experts=not catalog.expert.any())
    for _ in progress(range(min(MOST_RUNS, int(np.ceil(WANTED_ERRORS / RATE / albums))))):
        altered = plant_errors(context, rng)
        if not altered.errors:
            raise UserError("planting errors needs two unrelated tags in one field, and this library has none")
        copy, judged = altered.catalog, altered.open_albums
        weighted.add(altered, Detector.fit(copy, artists, audio).judge(copy), judged)
        if by_paper.stand_in_experts:
            clean = np.setdiff1d(judged, list(altered.errors))
            experts = clean[rng.random(len(clean)) < STAND_IN_EXPERTS]
            copy, judged = replace(copy, expert=np.isin(copy.album, experts)), np.setdiff1d(judged, experts)
        try:
            by_paper.add(altered, PaperMethod.learn(copy, paper).judge(copy), judged)
        except UserError as error:
            by_paper.refusal = str(error)
    return [weighted, replace(by_paper, refusal="") if by_paper.runs else by_paper]


@dataclass(frozen=True)
class TagAccuracy:
    tag: str
    tracks: int
    auc: float
    """The chance that a track with the tag is ranked above one without. Guessing gives 0.5."""
    average_precision: float
    precision: float | None
    """The share of its proposals that were right. None if it was never proposed."""
    recall: float
    """The share of its tracks for which it was proposed."""


@dataclass(frozen=True)
class TaggingAccuracy:
    field: str
    tracks: int
    artists: int
    auc: float
    """The mean over the tags."""
    answered: float
    """The share of the tracks that got a proposal. The others got "not sure"."""
    precision: float | None
    """The share of all proposals that were right. None if there were none."""
    tags: Sequence[TagAccuracy]
    """The commonest first."""


def measure_tagging(
    field: str, names: Sequence[str], labels: csr_array, artists: Ints, model: SoundModel, chances: Floats
) -> TaggingAccuracy:
    """`chances` are the model's probabilities for the rows of `labels`, each with its fold held out."""
    from sklearn.metrics import average_precision_score, roc_auc_score

    truth = labels[:, model.tags].toarray() > 0
    proposed = (chances >= SURE) & (chances > model.rates)
    tags = [
        TagAccuracy(
            names[tag],
            int(held.sum()),
            float(roc_auc_score(held, scores)),
            float(average_precision_score(held, scores)),
            share_right(held, chosen),
            float(chosen[held].mean()),
        )
        for tag, held, scores, chosen in zip(model.tags, truth.T, chances.T, proposed.T, strict=True)
    ]
    return TaggingAccuracy(
        field,
        len(truth),
        len(np.unique(artists)),
        float(np.mean([tag.auc for tag in tags])),
        float(proposed.any(axis=1).mean()),
        share_right(truth, proposed),
        sorted(tags, key=lambda tag: (-tag.tracks, tag.tag)),
    )


def share_right(truth: Mask, proposed: Mask) -> float | None:
    return float(truth[proposed].mean()) if proposed.any() else None
