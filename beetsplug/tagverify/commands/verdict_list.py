"""What `beet tagverify` prints."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from math import isnan
from optparse import Values
from typing import TYPE_CHECKING, Any

import numpy as np
from beets.util.color import colorize

from ..arrays import Ints, batches
from ..judgement import Doubt, Explanation, Flag, Judgement
from ..library.fields import FLAG, PAPER_SCORE, SCORE, WHY
from ..library.lookups import lookup_is_due
from ..library.selection import IdQuery
from ..library.sql import read_in_pieces
from ..tags import GENRES
from ..text import plural, printable
from .output import print_json, say, table

if TYPE_CHECKING:
    from beets.library import Library

SHOWN_ALBUMS = 7
BATCH = 10_000
FEWEST_FOR_LOOKUP, SHARE_FOR_LOOKUP = 5, 0.1
"""`beet taglookup` is suggested from so many albums with no evidence, if they are this share of all."""
Explained = Mapping[int, Sequence[Explanation]]


def limit_of(opts: Values) -> int | None:
    return SHOWN_ALBUMS if opts.limit is None else opts.limit or None


def to_explain(judgement: Judgement, opts: Values, queried: bool) -> list[int]:
    """The doubtful albums, worst first, and after them the others that a query asks for."""
    albums = [doubt.album for doubt in judgement.doubts] + (judgement.albums.tolist() if queried else [])
    return list(dict.fromkeys(albums))[: limit_of(opts)]


def summary(
    lib: Library, judgement: Judgement, opts: Values, query: list[str], stored: bool, explained: Explained | None
) -> Iterator[str]:
    yield judgement.basis
    yield from rate_table(judgement)
    yield from album_list(lib, judgement, opts) if explained is None else explained_list(lib, judgement, explained)
    yield ""
    if opts.html:
        yield f"Wrote {printable(opts.html)}."
    yield from lookup_advice(lib, judgement)
    yield next_step(judgement, arguments(opts, query), stored)


def arguments(opts: Values, query: list[str]) -> str:
    """What makes another command match the same tracks, quoted for a shell."""
    options = ["-a"] * bool(opts.album and query) + ["--"] * any(term.startswith("-") for term in query)
    return printable("".join(f" {shlex.quote(word)}" for word in options + query))


def album_list(lib: Library, judgement: Judgement, opts: Values) -> Iterator[str]:
    """Unless a number is asked for, one album stands for all that are like it."""
    albums = judgement.by_album()
    shown = (judgement.alike() if opts.limit is None else [[doubts] for doubts in albums])[: limit_of(opts)]
    if albums:
        yield ""
        yield f"{plural(len(albums), 'doubtful album')}{'. The worst' if len(shown) < len(albums) else ''}:"
    for doubts, *others in shown:
        yield from doubt_lines(lib, judgement, doubts, like=len(others))


def explained_list(lib: Library, judgement: Judgement, explained: Explained) -> Iterator[str]:
    albums = {doubts[0].album: doubts for doubts in judgement.by_album()}
    for album, explanations in explained.items():
        if album in albums:
            yield from ("", *doubt_lines(lib, judgement, albums[album], every=True))
        elif explanations:
            yield from ("", printable(explanations[0].name))
        for explanation in explanations:
            yield from explanation_lines(judgement, explanation)


def rate_table(judgement: Judgement) -> list[str]:
    fields = judgement.field_shares()
    rows = [
        [f"{own.code}  {own.meaning}", f"{own.tracks:,}", *(f"{part.share:.1%}" for part in (own, *by_field))]
        for own, *by_field in zip(judgement.shares(judgement.flags), *fields.values(), strict=True)
    ]
    heading = ["", "tracks", "all" if fields else "share", *map(printable, fields)]
    return table([heading, *(rows[:-1] if judgement.tagged.all() else rows)], indent="  ")


def track_names(lib: Library, ids: Ints) -> dict[int, str]:
    """By item id, the title, after the artist if that is not the album's."""
    name = "CASE WHEN artist = albumartist THEN title ELSE artist || ' - ' || title END"
    rows = read_in_pieces(lib, f"SELECT id, CAST(ifnull({name}, '') AS BLOB) FROM items WHERE id", ids=ids)
    return {item: text.decode(errors="replace") for item, text in rows}


def score_text(judgement: Judgement, score: float) -> str:
    return f"{score:.2f}" if judgement.method == "weighted" else f"{score:+.0f}"


def doubt_lines(
    lib: Library, judgement: Judgement, doubts: Sequence[Doubt], every: bool = False, like: int = 0
) -> Iterator[str]:
    worst = doubts[0]
    flag = colorize("text_error" if worst.flag is Flag.PTA else "text_warning", worst.flag.code)
    ids = {item for doubt in doubts for item in doubt.ids}
    tracks = plural(len(ids), "track")
    if len(ids) == 1 and worst.album_id:
        tracks += printable("".join(f": {name}" for name in track_names(lib, np.array(worst.ids)).values()))
    others = f", and {plural(like, 'other album')} like it" if like else ""
    yield f"{flag} {score_text(judgement, worst.score)}  {printable(worst.name)} ({tracks}){others}"
    more = f" (and {len(doubts) - 1} more)" if len(doubts) > 1 and not every else ""
    for doubt in doubts if every else doubts[:1]:
        instead = f"; perhaps {doubt.replacement}" if doubt.replacement not in doubt.reason else ""
        yield f"          {printable(doubt.why + instead)}{more}"


def explanation_lines(judgement: Judgement, explanation: Explanation) -> Iterator[str]:
    yield f"  {printable(explanation.tag)}: score {score_text(judgement, explanation.score)}"
    form = "+5.1f" if judgement.method == "weighted" else "+3.0f"
    for weight, text in explanation.statements:
        yield f"    {weight:{form}}  {printable(text)}"
    for lift, text in explanation.rules:
        yield f"           lift {np.exp(lift):.2f}: {printable(text)}"
    if not explanation.statements:
        yield "         no rule applies"


def lookup_advice(lib: Library, judgement: Judgement) -> Iterator[str]:
    if judgement.method == "weighted" and GENRES in judgement.field_flags:
        albums, judged = np.bincount(judgement.albums) > 0, judgement.albums[judgement.field_flags[GENRES] != Flag.ZTA]
        unjudged = int(albums.sum() - np.count_nonzero(np.bincount(judged)))
        if unjudged >= max(FEWEST_FOR_LOOKUP, SHARE_FOR_LOOKUP * albums.sum()) and lookup_is_due(lib):
            yield f"There is no evidence on the genres of {unjudged:,} albums. `beet taglookup` asks MusicBrainz."


def next_step(judgement: Judgement, query: str, stored: bool) -> str:
    if not stored:
        return "Nothing was stored."
    if judgement.doubts:
        worst = judgement.doubts[0]
        listing = f"beet ls {'-a ' if worst.album_id else ''}tagverify:{worst.flag.code}"
        return f"Next: `beet tagfix{query}` for a review, or `{listing}` for a list."
    if (judgement.flags[judgement.tagged] == Flag.ZTA).sum() > judgement.tagged.sum() / 4:
        return "No tag is in doubt. The audio counts as evidence for the tracks that `beet taganalyze` has read."
    return "No tag is in doubt. Next: `beet tagfix` tidies spellings and fills empty tracks."


def print_rows(judgement: Judgement, by_album: bool, explained: Explained | None) -> None:
    """A line for each track, or for each album with its worst track's verdict."""
    doubts: dict[int, list[Doubt]] = {}
    for doubt in judgement.doubts:
        for owner in [doubt.album] if by_album else doubt.ids:
            doubts.setdefault(owner, []).append(doubt)
    members: dict[int, list[int]] = {}
    rows = np.arange(len(judgement.ids))
    if by_album:
        worst_first = np.lexsort((judgement.scores, -judgement.flags))
        rows = worst_first[np.unique(judgement.albums[worst_first], return_index=True)[1]]
        for album, item in zip(judgement.albums.tolist(), judgement.ids.tolist(), strict=True):
            members.setdefault(album, []).append(item)

    def lines(batch: Ints) -> Iterator[dict[str, Any]]:
        columns = (judgement.ids, judgement.albums, judgement.album_ids, judgement.flags, judgement.scores)
        for item, album, album_id, flag, score in zip(*(column[batch].tolist() for column in columns), strict=True):
            own = doubts.get(album if by_album else item, [])
            line = {"album_id": album_id or None, "ids": members[album]} if by_album else {"id": item}
            line |= {
                "album_id": album_id or None,
                "flag": Flag(flag).code,
                "score": None if isnan(score) else score,
                "why": own[0].why if own else None,
                "doubts": list(map(doubt_row, own)),
            }
            if explained is not None:
                line["explanations"] = list(map(explanation_row, explained.get(album, [])))
            yield line

    for batch in batches(rows, BATCH):
        print_json(*lines(batch))


def doubt_row(doubt: Doubt) -> dict[str, Any]:
    return {"field": doubt.field, "tag": doubt.tag, "reason": doubt.reason, "replacement": doubt.replacement or None}


def explanation_row(explanation: Explanation) -> dict[str, Any]:
    return {
        "tag": explanation.tag,
        "score": round(explanation.score, 4),
        "evidence": [{"weight": round(weight, 3), "text": text} for weight, text in explanation.statements],
        "rules": [{"lift": round(float(np.exp(lift)), 3), "text": text} for lift, text in explanation.rules],
    }


def print_formatted(lib: Library, judgement: Judgement, opts: Values) -> None:
    """The verdict fields are this run's, stored or not. An album shows its worst track's."""
    worst: dict[tuple[str, int], Doubt] = {}
    for doubt in chain.from_iterable(judgement.by_album()[: opts.limit or None]):
        table, ids = ("albums", [doubt.album_id]) if opts.album and doubt.album_id else ("items", list(doubt.ids))
        for id_ in ids:
            worst.setdefault((table, id_), doubt)
    keys, scores = list(worst), dict(zip(judgement.ids.tolist(), judgement.scores.tolist(), strict=True))
    for batch in (keys[start : start + BATCH] for start in range(0, len(keys), BATCH)):
        models = {
            (table, model.id): model
            for table, fetch in (("albums", lib.albums), ("items", lib.items))
            for model in fetch(IdQuery.among(table, [id_ for own, id_ in batch if own == table]))
        }
        for table, id_ in batch:
            doubt, score_field = worst[table, id_], SCORE if judgement.method == "weighted" else PAPER_SCORE
            score = doubt.score if table == "albums" else scores[id_]
            models[table, id_].update({FLAG: doubt.flag.code, score_field: score, WHY: doubt.why})
        say(*(format(models[key], opts.format) for key in batch))
