"""The report: one HTML page that needs no other file and no network."""

import math
from base64 import b64encode
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from hashlib import sha256
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from ..arrays import Floats
from ..judgement import Doubt, Flag, Judgement
from ..review.finder import Finder
from ..review.questions import grouped, ids_of, questions_of
from ..text import PLAIN_LETTERS, album_query, listed, plural, printable

SIGNATURE = "beets-tagverify"
BINS = 20
SHOWN = 10
"""How many tags, branches of the tree and empty albums are listed: about one screen of a phone."""


class Run(NamedTuple):
    """What the page needs from the command."""

    scope: str
    """The query in words; empty for the whole library."""
    arguments: str
    """The query as the end of a command."""
    stored: bool
    option: str
    """The option, if any, that made these verdicts differ from those that `tagfix` goes by."""
    suggests_lookup: bool
    noun: Callable[[str], str]
    """Gives what one tag of a field is called."""
    track_names: Mapping[int, str]


def render_page(judgement: Judgement, finder: Finder, run: Run) -> str:
    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters |= {"number": "{:,}".format, "percent": "{:.1%}".format, "plural": plural, "noun": run.noun}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    template, style, script = (
        files(__package__).joinpath(f"page.{kind}").read_text("utf-8") for kind in ("html", "css", "js")
    )
    names, doubts = finder.names(), judgement.doubts
    sure = [name.ids for name in names if name.sure]
    sure += [doubt.ids for doubt in doubts if doubt.sure and doubt.replacement and not run.option]
    gaps = sorted(finder.emptied(judgement.ids.tolist()), key=lambda gap: -len(gap.ids))
    album_ids = finder.catalog.album_ids
    return environment.from_string(template).render(
        signature=SIGNATURE,
        style=Markup(style),
        script=Markup(script),
        script_hash=f"sha256-{b64encode(sha256(script.encode()).digest()).decode()}",
        run=run,
        judgement=judgement,
        shown=SHOWN,
        sure_tracks=len({item for ids in sure for item in ids}),
        doubted_tags=Counter((doubt.field, doubt.tag) for doubt in doubts for _ in doubt.ids).most_common(),
        listing=_album_list(judgement, run),
        trees=finder.trees(names, doubts),
        questions=questions_of(names),
        ids_of=ids_of,
        gaps=gaps,
        query_of=lambda gap: album_query(album_ids[finder.albums.tracks[gap.album][0]], gap.ids),
        histogram=_histogram(judgement),
    )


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
            "parts": [(flag.code, int((flags[bins == place] == flag).sum())) for flag in reversed(Flag)],
        }
        for place, (first, last) in enumerate(ranges)
    ]


def _album_list(judgement: Judgement, run: Run) -> dict[str, Any]:
    """As rows for page.js, with each distinct remark stored once: a small file is what opens quickly."""
    remarks: dict[tuple[str, ...], int] = {}

    def remark(doubts: Sequence[Doubt]) -> int:
        first, others = doubts[0], dict.fromkeys(d.replacement for d in doubts if d.replacement)
        return remarks.setdefault((run.noun(first.field), first.tag, first.reason, listed([*others])), len(remarks))

    albums = []
    for group, members in enumerate(judgement.alike()):
        for doubts in members:
            worst, items = doubts[0], sorted({item for doubt in doubts for item in doubt.ids})
            titles = [run.track_names.get(item, "") for item in items]
            # A singleton's name holds its title already.
            titles = [printable(title) for title in titles if worst.album_id or not worst.name.endswith(title)]
            said = list(map(remark, grouped(doubts, lambda doubt: (doubt.field, doubt.why))))
            about = [printable(worst.name), worst.flag.code, round(worst.score, 4), len(items), titles]
            albums.append([group, *about, album_query(worst.album_id, items), said])
    return {
        "method": judgement.method,
        "meanings": {flag.code: flag.meaning for flag in Flag},
        "plainLetters": {chr(letter): plain for letter, plain in PLAIN_LETTERS.items()},
        "remarks": [list(map(printable, remark)) for remark in remarks],
        "albums": albums,
    }
