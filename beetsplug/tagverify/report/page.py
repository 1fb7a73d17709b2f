"""The report: one HTML page that needs no other file and no network."""

from __future__ import annotations

import math
from base64 import b64encode
from collections import defaultdict
from collections.abc import Sequence
from hashlib import sha256
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from ..judgement import Doubt, Flag, Judgement
from ..ragged import Floats, Ints
from ..tags.spellings import Group
from ..text import album_query, plural, printable

WORST_FIRST = (Flag.PTA, Flag.GTA, Flag.STA, Flag.ZTA)
SIGNATURE = "beets-tagverify"
BINS = 20
MOST_TAGS = 8
MOST_SPELLINGS = 200


class Spelling(NamedTuple):
    group: Group
    tracks: int


class Part(NamedTuple):
    flag: Flag
    tracks: int
    share: float


def render_page(judgement: Judgement, spellings: Sequence[Spelling]) -> str:
    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters |= {"number": "{:,}".format, "percent": _percent, "plural": plural}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    template, style, script = (
        files(__package__).joinpath(f"page.{kind}").read_text("utf-8") for kind in ("html", "css", "js")
    )
    return environment.from_string(template).render(
        signature=SIGNATURE,
        style=Markup(style),
        script=Markup(script),
        script_hash=f"sha256-{b64encode(sha256(script.encode()).digest()).decode()}",
        method=judgement.method,
        basis=judgement.basis,
        track_count=len(judgement.ids),
        album_count=len(np.unique(judgement.albums)),
        overall=_parts(judgement.flags),
        fields={field: _parts(flags) for field, flags in judgement.field_flags.items()},
        histogram=_histogram(judgement),
        doubted_tags=_doubted_tags(judgement.doubts),
        listing=_album_list(judgement),
        rules=judgement.rules,
        spellings=sorted(spellings, key=lambda spelling: -spelling.tracks),
        most_spellings=MOST_SPELLINGS,
    )


def _percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def _parts(flags: Ints) -> list[Part]:
    counts = np.bincount(flags, minlength=len(Flag)).tolist()
    return [Part(flag, counts[flag], counts[flag] / max(len(flags), 1)) for flag in WORST_FIRST]


def _histogram(judgement: Judgement) -> list[dict[str, Any]]:
    scored = ~np.isnan(judgement.scores)
    scores, flags = judgement.scores[scored], judgement.flags[scored]
    if not len(scores):
        return []
    if judgement.method == "paper":
        low, high = min(int(scores.min()), -BINS // 4), max(int(scores.max()), BINS // 4)
        step = math.ceil((high - low + 1) / BINS)
        # A bin begins at 1, so that none mixes gains with losses.
        starts: Floats = np.arange(low - (low - 1) % step, high + 1, step)
        ranges = [(str(start), str(start + step - 1)) for start in starts]
    else:
        starts = np.arange(BINS) / BINS
        ranges = [(f"{start:.0%}", f"{start + 1 / BINS:.0%}") for start in starts]
    bins = np.searchsorted(starts, scores, side="right") - 1
    counts = np.bincount(bins, minlength=len(starts)).tolist()
    return [
        {
            "low": first,
            "high": last,
            "label": first if first == last else f"{first} to {last}",
            "tracks": counts[place],
            "height": math.log1p(counts[place]) / math.log1p(max(counts)),
            "parts": _parts(flags[bins == place]),
        }
        for place, (first, last) in enumerate(ranges)
    ]


def _doubted_tags(doubts: Sequence[Doubt]) -> list[dict[str, Any]]:
    flags: defaultdict[tuple[str, str], list[Flag]] = defaultdict(list)
    for doubt in doubts:
        flags[doubt.field, doubt.tag] += [doubt.flag] * len(doubt.ids)
    most = sorted(flags.items(), key=lambda entry: -len(entry[1]))[:MOST_TAGS]
    return [
        {"field": field, "name": tag, "tracks": len(held), "parts": _parts(np.array(held))}
        for (field, tag), held in most
    ]


def _album_list(judgement: Judgement) -> dict[str, Any]:
    """As rows for page.js, with each distinct remark stored once: a small file is what opens quickly."""
    remarks: dict[tuple[str, ...], int] = {}
    albums = []
    for doubts in judgement.by_album():
        worst, items = doubts[0], sorted({item for doubt in doubts for item in doubt.ids})
        query = album_query(worst.album_id, items)
        flag, score = max(doubt.flag for doubt in doubts), float(min(doubt.score for doubt in doubts))
        said = [remarks.setdefault((d.field, d.tag, d.reason, d.replacement), len(remarks)) for d in doubts]
        albums.append([printable(worst.name), flag.code, len(items), round(score, 4), query, *said])
    return {
        "method": judgement.method,
        "remarks": [list(map(printable, remark)) for remark in remarks],
        "albums": albums,
    }
