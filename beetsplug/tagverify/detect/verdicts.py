"""From the scores of tags to each track's verdict, and to the list of doubts."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from ..judgement import Doubt, Flag, Judgement
from ..ragged import Floats, Ints, Mask, Ragged, largest, totals
from .assignments import Assignments, held_tags
from .candidates import replacements
from .faults import Fault
from .model import FieldModel
from .scoring import Scores
from .sources import Sources
from .sparse import entry_rows

PROBLEMATIC_FROM, GRAY_FROM, SURE_FROM = 0.55, 0.18, 0.9
"""The probability of being wrong from which a tag is `pta`, is `gta`, and may be replaced unasked."""


class FlaggedTag(NamedTuple):
    album: int
    tag: int
    flag: Flag
    reason: str
    replacement: str
    sure: bool


class FieldVerdicts(NamedTuple):
    """By group."""

    odds: Floats
    flags: Ints
    flagged: dict[FlaggedTag, list[int]]


def assign_verdicts(
    sources: Sources,
    models: Mapping[str, FieldModel],
    faults: Mapping[int, Fault],
    albums: Mask | None,
    trust_experts: bool,
) -> Judgement:
    """Only the tracks on `albums` get true verdicts. Without `trust_experts`, they are judged like the rest."""
    table, catalog = sources.table, sources.table.catalog
    fields = {}
    for number, name in enumerate(table.judged):
        verdicts = FieldVerdicts(np.zeros(len(table.groups)), np.zeros(len(table.groups), np.int8), defaultdict(list))
        for asked in held_tags(table, number, albums).batches():
            judge_batch(Scores(sources, models[name], asked, faults), verdicts, trust_experts)
        fields[name] = verdicts
    tagged = table.has_field(table.tags)[:, : len(fields)].any(axis=1)
    scores = np.where(tagged, 1 / (1 + sum(field.odds for field in fields.values())), np.nan).round(4)[table.group_of]
    flags = {name: field.flags[table.group_of] for name, field in fields.items()}

    tracks = Ragged.grouped(table.group_of, np.arange(len(catalog)), len(table.groups))
    doubts = [
        Doubt(
            album=found.album,
            album_id=int(catalog.album_ids[rows[0]]),
            name=catalog.album_names[found.album],
            ids=sorted(catalog.ids[rows].tolist()),
            field=name,
            tag=table.names[found.tag],
            flag=found.flag,
            score=float(scores[rows].min()),
            reason=found.reason,
            replacement=found.replacement,
            sure=found.sure,
            in_value=found.tag in faults,
        )
        for name, field in fields.items()
        for found, groups in field.flagged.items()
        for rows in [np.concatenate([tracks[group] for group in groups])]
    ]
    worst = np.max(list(flags.values()), axis=0)
    return Judgement(
        "weighted",
        catalog.ids,
        catalog.album,
        catalog.album_ids,
        worst,
        scores,
        flags,
        sorted(doubts, key=Doubt.rank),
        "",
    )


def judge_batch(scores: Scores, verdicts: FieldVerdicts, trust_experts: bool) -> None:
    """Adds to `verdicts`. The batch holds whole albums."""
    asked, table = scores.asked, scores.sources.table
    row, group = entry_rows(asked.tracks), asked.tracks.indices
    decision = asked.decision[row]
    junk = np.array(table.junk, bool)[asked.tag]
    vouched = ((asked.tracks @ table.groups.expert > 0) & ~junk & trust_experts)[row] | table.groups.kept[group]
    odds, size = scores.odds[decision] * ~vouched, len(table.groups)
    # The model's doubts about a track's tags add up, and the worst tag that has a reason is flagged for them.
    summed = totals(group, scores.model_odds[decision] * ~vouched * ~scores.faulty[decision], size)
    odds_with_reason = odds * (scores.objected & ~scores.faulty)[decision]
    highest, worst = largest(group, odds_with_reason, size)
    odds_with_reason[worst[worst >= 0]] = np.maximum(summed, highest)[worst >= 0]
    wrong = odds_with_reason / (1 + odds_with_reason)
    flags = np.select(
        [
            vouched,
            junk[row] | (wrong >= PROBLEMATIC_FROM),
            scores.faulty[decision] | (wrong >= GRAY_FROM),
            scores.confirmed[decision],
        ],
        [Flag.STA, Flag.PTA, Flag.GTA, Flag.STA],
        Flag.ZTA,
    ).astype(np.int8)
    verdicts.odds[:] += np.maximum(summed, largest(group, odds, size)[0])
    np.maximum.at(verdicts.flags, group, flags)

    doubtful = np.flatnonzero(flags >= Flag.GTA)
    decisions = np.unique(decision[doubtful])
    worded = dict(zip(decisions.tolist(), word_doubts(scores, decisions), strict=True))
    albums = asked.album
    for entry in doubtful.tolist():
        found = FlaggedTag(
            int(albums[row[entry]]), int(asked.tag[row[entry]]), Flag(flags[entry]), *worded[decision[entry]]
        )
        verdicts.flagged[found].append(group[entry])


def word_doubts(scores: Scores, decisions: Ints) -> Iterator[tuple[str, str, bool]]:
    """For each decision: its reason, its replacement, and whether that is sure."""
    if not len(decisions):
        return
    names = scores.sources.table.names
    tags = replacements(scores.sources, scores.asked.repeated(decisions), scores.faults)
    sure = sure_replacements(scores, scores.asked)[decisions]
    for decision, tag, habit in zip(decisions.tolist(), tags.tolist(), sure.tolist(), strict=True):
        fault = scores.faults.get(int(scores.tag[decision]))
        replacement = (fault and fault.correction) or (names[tag] if tag >= 0 else "")
        yield scores.reason(decision), replacement, not fault and tag >= 0 and tag == habit


def sure_replacements(scores: Scores, asked: Assignments) -> Ints:
    """By decision, a tag or -1.

    Counts cannot tell an error from an artist's one real excursion. So besides a habit of the artist or the album,
    it takes a reference that denies the tag, and other artists on whom the same tag is wrong.
    """
    habits = [said.unanimous for name in ("artist", "album") if (said := scores.evidence[name]).unanimous is not None]
    denied = scores.objects.get("known", False) & scores.objects.get("record", False)
    alone = np.bincount(asked.decision) == 1
    return np.where(
        denied & alone & (scores.odds / (1 + scores.odds) >= SURE_FROM), np.max(habits, axis=0)[asked.leaders], -1
    )
