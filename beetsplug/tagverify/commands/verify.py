"""Learns which tags go together in your library, scores every track, stores the
verdicts, and lists the most doubtful albums among those that match QUERY.

Afterwards `beet ls tagverify:pta` lists the tracks that are probably wrong, and
`beet ls tagverify:gta` those worth a look. No tag and no file is changed."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from math import isnan
from optparse import Values
from typing import Any

import numpy as np
from beets.library import Library
from beets.ui import CommonOptionsParser
from beets.util.color import colorize

from ..arrays import Ints, batches
from ..config import Settings
from ..errors import UserError
from ..judgement import Doubt, Explanation, Flag, Judgement
from ..library.fields import FLAG, PAPER_SCORE, SCORE, WHY
from ..library.references import lookup_is_due
from ..library.selection import IdQuery, select
from ..library.sql import read_in_pieces
from ..library.verifying import verify
from ..tags import GENRES
from ..text import plural, printable
from . import output_file, with_method
from .output import noun, print_json, progress, reporting_skips, say, table, ticker, warn

USAGE = "%prog [options] [QUERY]"

SHOWN_ALBUMS = 7
BATCH = 10_000
FEWEST_FOR_LOOKUP, SHARE_FOR_LOOKUP = 5, 0.1
"""`beet taglookup` is suggested from so many albums with no evidence, if they are this share of all."""
Explained = Mapping[int, Sequence[Explanation]]


def add_options(parser: CommonOptionsParser) -> None:
    add = parser.add_option
    add("-a", "--album", action="store_true", help="match albums, not tracks; -f and --json then give albums")
    add("-p", "--pretend", action="store_true", help="store nothing")
    add("-f", "--format", help="print only the doubtful tracks, worst first, in this format, such as '$path'")
    add("-n", "--limit", type="int", metavar="N", help="list N albums (default 7; 0 for all)")
    add("--explain", action="store_true", help="show every rule for and against the tags of the listed albums")
    add("--json", action="store_true", help="print each track's verdict as a line of JSON")
    add("--html", metavar="FILE", help="also write a report page")
    add("--method", help="try `weighted` or `paper` instead of the configured one, and store nothing")
    add("--read-moods", action="store_true", help="first fill empty moods from the files")
    add("--experts-from", metavar="LIBRARY.db", help="judge by another library, on the tags that both know")


def run(lib: Library, settings: Settings, opts: Values, args: list[str]) -> int:
    settings = with_method(settings, opts)
    if opts.json and opts.format:
        raise UserError("choose either --json or --format")
    if opts.read_moods and (opts.pretend or opts.method):
        raise UserError("--read-moods stores moods, so it cannot go with --pretend or --method")
    if opts.html:
        output_file("--html", opts.html)
    store = not (opts.pretend or opts.method)
    other = None
    if opts.experts_from:
        from ..library.reading import read_other_library

        other = read_other_library(opts.experts_from, settings)
    # Selecting first refuses a bad query early, and selecting again lets it ask about the new verdicts.
    ids = select(lib, args, opts.album) if args or opts.read_moods else None
    status = fill_moods(lib, ids) if opts.read_moods and ids is not None else 0
    judgement = verify(lib, settings, store, other, ticker.start, warn)
    if args:
        judgement = judgement.only(select(lib, args, opts.album))
        if not len(judgement.ids):
            warn(f"No {'album' if opts.album else 'track'} matches {' '.join(args)}.")
            return status
    if opts.html:
        ticker.start("Writing the page")
        save_page(lib, settings, judgement, opts, args, store)

    explained = None
    if opts.explain:
        from ..library.models import explain

        ticker.start("Explaining")
        explained = explain(lib, settings, other, judgement, to_explain(judgement, opts, bool(args)))
    if opts.json:
        print_rows(judgement, opts.album, explained)
    elif opts.format:
        print_formatted(lib, judgement, opts)
    else:
        say(*summary(lib, judgement, opts, args, store, explained))
    return status


def fill_moods(lib: Library, ids: Ints) -> int:
    from ..edit.moods import read_moods

    with reporting_skips() as report:
        outcome = read_moods(lib, ids, report, lambda todo: progress(todo, label="Reading moods"))
    warn(f"Read the moods of {plural(len(outcome.changed), 'track')} from their files.")
    return int(bool(outcome.skipped))


def save_page(
    lib: Library, settings: Settings, judgement: Judgement, opts: Values, query: list[str], stored: bool
) -> None:
    from ..report.page import SIGNATURE, Run, render_page
    from ..review.finder import Finder

    path = output_file("--html", opts.html)
    if path.suffix.lower() not in {".html", ".htm"} and path.is_file():
        with path.open("rb") as file:
            start = file.read(1024)
        if start and SIGNATURE.encode() not in start:
            raise UserError(f"--html would overwrite {opts.html}, which is no report; choose a name that ends in .html")
    run = Run(
        scope=f"the {'albums' if opts.album else 'tracks'} that match {shlex.join(query)}" if query else "",
        arguments=arguments(opts, query),
        stored=stored,
        option="--experts-from" if opts.experts_from else f"--method {settings.method}" if opts.method else "",
        suggests_lookup=any(lookup_advice(lib, judgement)),
        noun=noun,
        track_names=track_names(lib, judgement.doubted_ids),
    )
    finder = Finder(lib, settings, judgement.ids, settings.fields)
    path.write_text(render_page(judgement, finder, run), encoding="utf-8")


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
