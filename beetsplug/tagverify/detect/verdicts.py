"""From the scores of tags to each track's verdict, and to the list of doubts."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Mask, Ragged, batches, largest, totals
from ..judgement import Doubt, Flag, Judgement
from .assignments import Assignments, held_tags
from .candidates import replacements
from .model import FieldModel
from .scoring import Fault, Scores
from .sources import Sources
from .sparse import entry_rows, in_threads
from .table import TagTable

PROBLEMATIC_FROM, GRAY_FROM, SURE_FROM = 0.6, 0.2, 0.9
"""The probability of being wrong from which a tag is `pta`, is `gta`, and may be replaced unasked."""
DOUBTS_AT_ONCE = 300
"""Each has dozens of candidates, which are each compared with dozens of tags."""


class Wording(NamedTuple):
    reason: str
    replacement: str
    sure: bool
    choices: tuple[str, ...]


class FlaggedTag(NamedTuple):
    album: int
    tag: int
    flag: Flag
    wording: Wording


class GroupVerdicts(NamedTuple):
    """On one field of some groups."""

    field: str
    groups: Ints
    odds: Floats
    flags: Ints
    flagged: dict[FlaggedTag, list[int]]
    """The groups that hold each."""


def assign_verdicts(
    sources: Sources,
    models: Mapping[str, FieldModel],
    faults: Mapping[int, Fault],
    albums: Mask | None,
    trust_experts: bool,
) -> Judgement:
    """Only the tracks on `albums` get true verdicts. Without `trust_experts`, they are judged like the rest."""
    table, catalog = sources.table, sources.table.catalog
    odds, flagged = np.zeros(len(table.groups)), dict[FlaggedTag, list[int]]()
    flags = {field: np.zeros(len(table.groups), np.int8) for field in table.judged}
    held = in_threads(lambda field: list(held_tags(table, field, albums).batches()), range(len(table.judged)))
    judge = partial(judge_batch, sources, models, faults, trust_experts)
    for found in in_threads(judge, [batch for own in held for batch in own]):
        odds[found.groups] += found.odds
        flags[found.field][found.groups] = found.flags
        flagged |= found.flagged
    tagged = np.asarray(table.has_field(table.tags)[:, : len(table.judged)].any(axis=1))
    scores = np.where(tagged, 1 / (1 + odds), np.nan).round(4)[table.group_of]
    return Judgement(
        method="weighted",
        ids=catalog.ids,
        albums=catalog.album,
        album_ids=catalog.album_ids,
        flags=np.max(list(flags.values()), axis=0)[table.group_of],
        scores=scores,
        tagged=tagged[table.group_of],
        field_flags={field: own[table.group_of] for field, own in flags.items()},
        doubts=sorted(doubts_of(table, flagged, scores, faults), key=Doubt.rank),
        basis="",
    )


def doubts_of(
    table: TagTable, flagged: Mapping[FlaggedTag, list[int]], scores: Floats, faults: Mapping[int, Fault]
) -> Iterator[Doubt]:
    catalog, tracks = table.catalog, Ragged.grouped(table.group_of, np.arange(len(scores)), len(table.groups))
    for found, groups in flagged.items():
        rows = np.sort(np.concatenate([tracks[group] for group in groups]))
        yield Doubt(
            album=found.album,
            album_id=int(catalog.album_ids[rows[0]]),
            name=catalog.album_names[found.album],
            ids=catalog.ids[rows].tolist(),
            field=table.keys[found.tag][0],
            tag=table.names[found.tag],
            flag=found.flag,
            score=float(scores[rows].min()),
            in_value=found.tag in faults,
            corrected=found.tag in faults and bool(faults[found.tag].correction),
            **found.wording._asdict(),
        )


def judge_batch(
    sources: Sources,
    models: Mapping[str, FieldModel],
    faults: Mapping[int, Fault],
    trust_experts: bool,
    asked: Assignments,
) -> GroupVerdicts:
    """The batch holds whole albums. Unless named otherwise, arrays have an entry for each tag of each group."""
    table, field = sources.table, sources.table.judged[asked.field]
    scores, row = Scores(sources, models[field], asked, faults), entry_rows(asked.tracks)
    groups, group = np.unique(asked.tracks.indices, return_inverse=True)
    decision, junk = asked.decision[row], table.is_junk[asked.tag[row]]
    on_expert = (asked.tracks @ table.groups.expert > 0)[row]
    vouched = (on_expert & trust_experts & ~junk) | table.groups.kept[asked.tracks.indices]
    odds, faulty = scores.odds[decision] * ~vouched, scores.faulty[decision]

    # The model's doubts about a track's tags add up, and the worst tag that has a reason is flagged for them.
    summed = totals(group, scores.model_odds[decision] * ~vouched * ~faulty, len(groups))
    reasoned = odds * scores.objected[decision] * ~faulty
    highest, worst = largest(group, reasoned, len(groups))
    reasoned[worst[worst >= 0]] = np.maximum(summed, highest)[worst >= 0]
    wrong = reasoned / (1 + reasoned)
    flags = np.select(
        [vouched, junk | (wrong >= PROBLEMATIC_FROM), faulty | (wrong >= GRAY_FROM), scores.confirmed[decision]],
        [Flag.STA, Flag.PTA, Flag.GTA, Flag.STA],
        Flag.ZTA,
    )

    doubtful, flagged = np.flatnonzero(flags >= Flag.GTA), defaultdict(list)
    decisions = np.unique(decision[doubtful])
    worded = dict(zip(decisions.tolist(), word_doubts(scores, decisions), strict=True))
    for entry in doubtful.tolist():
        about = int(asked.album[row[entry]]), int(asked.tag[row[entry]]), Flag(flags[entry])
        flagged[FlaggedTag(*about, worded[decision[entry]])].append(groups[group[entry]])
    group_odds = np.maximum(summed, largest(group, odds, len(groups))[0])
    return GroupVerdicts(field, groups, group_odds, largest(group, flags, len(groups))[0], flagged)


def word_doubts(scores: Scores, decisions: Ints) -> Iterator[Wording]:
    """One for each decision."""
    if not len(decisions):
        return
    names = scores.sources.table.names
    parts = (scores.asked.repeated(batch) for batch in batches(decisions, DOUBTS_AT_ONCE))
    tags = np.vstack([replacements(scores.sources, part, scores.faults) for part in parts])
    sure = sure_replacements(scores)[decisions]
    for decision, (tag, *ranked), unanimous in zip(decisions.tolist(), tags.tolist(), sure.tolist(), strict=True):
        fault = scores.faults.get(int(scores.tag[decision]))
        replacement = (fault and fault.correction) or (names[tag] if tag >= 0 else "")
        choices = tuple(names[choice] for choice in ranked if choice >= 0)
        yield Wording(scores.reason(decision), replacement, not fault and tag >= 0 and tag == unanimous, choices)


def sure_replacements(scores: Scores) -> Ints:
    """By decision, a tag or -1.

    Counts cannot tell an error from an artist's one real excursion. So the artist's other albums or the album's other
    tracks must be unanimous, a reference must deny the tag, and the same tag must be wrong on other artists.
    """
    unanimous = np.maximum(scores.evidence["artist"].unanimous, scores.evidence["album"].unanimous)
    denied = scores.objects["known"] & scores.objects["reliability"]
    is_sure = denied & (np.bincount(scores.asked.decision) == 1) & (scores.odds / (1 + scores.odds) >= SURE_FROM)
    return np.where(is_sure, unanimous[scores.asked.first_rows], -1)
