"""Takes a library from messy to clean in a few large questions: spellings and synonyms, then junk and
wrong tags, then empty tracks. With a QUERY, only the matching tracks change. Each answer is saved at
once, `?` explains the keys, and `beet tagundo` takes a run back.

Examples:
  beet tagfix --yes --pretend          show what is sure
  beet tagfix album_id:12              review one album
  beet tagfix --merge 'OST=Soundtrack' rename a tag everywhere
  beet tagfix --simplify 25            merge small genres into 25 broader ones
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from optparse import Values as Options
from textwrap import fill

from beets import ui
from beets.library import Library

from ..config import Settings
from ..edit.changes import TagEditor
from ..edit.committing import finish_interrupted
from ..edit.journal import Merge
from ..edit.rows import holds_text
from ..errors import UserError
from ..library.selection import select_some
from ..review.finder import Finder
from ..review.questions import Finding, Question, grouped, ids_of, questions_of
from ..review.session import Review
from ..tags import FILLABLE, GENRES
from ..tags.values import Merger, Values, distinct, identity, parse_merges
from ..text import listed, plural, printable
from . import add_move_options, chosen_fields, command_line
from .fix_prompt import STEPS, Prompt, question_lines
from .output import moods_left, noun, progress, reporting_skips, say, shown, summary, ticker

USAGE = "%prog [options] [QUERY]"
MOST_NAMED = 8


def add_options(parser: ui.CommonOptionsParser) -> None:
    add = parser.add_option
    parser.add_album_option()
    add("-y", "--yes", action="store_true", help="ask nothing, apply only what is sure, and empty no field")
    add("-p", "--pretend", action="store_true", help="show the changes, but make none")
    add("-w", "--write", action="store_true", help="write changes to the files (default: import.write)")
    add("-W", "--nowrite", action="store_false", dest="write", help="change only the database")
    add_move_options(parser)
    add(
        "--merge",
        action="append",
        metavar="OLD=NEW",
        help="instead of reviewing, rename OLD in all its spellings. NEW may be 'One; Two', or nothing to"
        " remove OLD. May be repeated",
    )
    add("--simplify", type="int", metavar="N", help="instead of reviewing, merge the genres into N broader ones")
    add("--field", help="mend only this one of tagverify.fields")


def run(lib: Library, settings: Settings, opts: Options, args: list[str]) -> int:
    merges, fields = parse_merges(opts.merge or []), chosen_fields(settings, opts.field)
    if opts.simplify is not None and (opts.simplify < 1 or merges or GENRES not in fields):
        raise UserError("--simplify takes a number from 1 up, works on genres only, and cannot go with --merge")
    if not opts.pretend:
        finish_interrupted(lib)
    ids = select_some(lib, args, opts.album)
    editor = TagEditor(lib, command_line("tagfix"), ui.should_write(opts.write), move=opts.move)
    finder = Finder(lib, settings, ids, fields)
    review = Review(finder, editor, lambda changes: progress(changes, len(changes), "mending"), remembers=not args)
    before = counts(finder)
    try:
        with reporting_skips() as editor.outcome.on_skip:
            if merges:
                merge(review, merges, opts)
            elif opts.simplify:
                simplify(review, opts)
            elif opts.yes:
                mend_what_is_sure(review, opts.pretend)
            else:
                ask_all(review, opts.pretend, every_album=bool(args or opts.field))
    finally:
        conclude(review, before)
        finder.close()
    return int(bool(review.outcome.skipped))


def ask_all(review: Review, pretend: bool, every_album: bool) -> None:
    finder = review.finder
    review.findings = [*finder.names(), *finder.doubts(finder.verified(not pretend, ticker.start)), *finder.odd_ones()]
    if pretend:
        review.findings += finder.gaps(every_album)()
    else:
        finder.prepare()
        review.gaps = finder.gaps(every_album)
    if not (questions := review.questions()):
        say("Nothing to mend.")
        return
    parts = [f"{count:,} on {step}" for step, count in Counter(STEPS[q.step] for q in questions).items()]
    plan = f"{plural(len(questions), 'question')}: {listed(parts)}."
    if pretend:
        show(review, questions)
        say("", f"A review would ask {plan}")
        return
    lacking = [f"{empty:,} with no {noun(f)}" for f, (_, empty) in counts(finder).items() if empty and f in FILLABLE]
    later = f" Then the empty tracks: {listed(lacking)}." if lacking and review.gaps else ""
    say(plan + later, "Each answer is saved at once. Type ? for help.")
    Prompt(review).ask_all()


def mend_what_is_sure(review: Review, pretend: bool) -> None:
    finder = review.finder
    names = finder.names()
    apply_unasked(review, [finding for finding in names if finding.sure], pretend)
    if not pretend and review.outcome.changed:
        names = finder.names()
    doubts = list(map(finder.in_own_words, finder.doubts(finder.verified(not pretend, ticker.start))))
    apply_unasked(review, [finding for finding in doubts if finding.sure and finding.new], pretend)
    if left := len(questions_of([finding for finding in (*names, *doubts) if not finding.sure])):
        say(f"Not sure of the rest, which takes {plural(left, 'question')}. To answer them, omit --yes.")
    elif not (names or doubts or review.history):
        say("Nothing to mend.")


def apply_unasked(review: Review, findings: Sequence[Finding], pretend: bool) -> None:
    """The findings of one step are saved together, so that each file is written once."""
    show(review, questions_of(findings))
    if not pretend:
        for own in grouped(findings, lambda finding: finding.step):
            review.apply(Question("Sure changes", own), deliberate=False)


def show(review: Review, questions: Sequence[Question]) -> None:
    for question in questions:
        say(*question_lines(review.worded(question)))


def merge(review: Review, merges: Mapping[str, Values], opts: Options) -> None:
    """With --yes, a track's only tag is not removed."""
    finder = review.finder
    values = {field: finder.tidying(field).spellings.values for field in filter(holds_text, finder.fields)}
    fields_with = {}
    for old in merges:
        fields_with[old] = [f for f, own in values.items() if any(map(Merger({old: ()}, f == GENRES).matches, own))]
        if not fields_with[old]:
            close = get_close_matches(old, [value for own in values.values() for value in own], 1, 0.75)
            hint = f" Did you mean {shown(close)}?" if close else ""
            say(f"No matching track has {printable(old)} in {' or '.join(values)}.{hint}")
    findings = [finding for field in values for finding in finder.merges(field, Merger(merges, field == GENRES))]
    emptied = ids_of(finding for finding in findings if finding.new == ())
    if opts.yes and emptied:
        say(f"Leaving {plural(len(emptied), 'track')} that would have no tag left. To empty them, omit --yes.")
        findings = [finding for finding in findings if finding.new]
    if not findings:
        say("Nothing to change.")
        return
    question = Question("Merges", findings)
    say(*question_lines(question))
    # Enter does no more than --yes, which empties no field.
    asked = f"Really change {plural(len(question.ids), 'track')} ({'y/n' if emptied else 'Y/n'})?"
    if not opts.pretend and (opts.yes or ui.input_yn(asked, require=bool(emptied))):
        review.apply(question, deliberate=False)
        # Where the merges swap or pass on a name, they would not be right a second time.
        targets = {identity(tag) for old, new in merges.items() for tag in new if identity(tag) != identity(old)}
        lasting = [old for old in merges if identity(old) not in targets]
        review.remember(Merge(field, (old,), merges[old]) for old in lasting for field in fields_with[old])


def simplify(review: Review, opts: Options) -> None:
    from ..review.simplifying import simplified

    review.finder.verified(not opts.pretend, ticker.start)
    findings, genres, others = simplified(review.finder, opts.simplify)
    if not findings:
        say("Nothing to merge.")
    if opts.yes or opts.pretend:
        apply_unasked(review, findings, opts.pretend)
    left = ", ".join(f"{shown([name])} ({tracks:,})" for name, tracks in genres.most_common())
    say(fill(f"After the merges, {plural(len(genres), 'genre')}: {left}.", width=100, break_on_hyphens=False))
    if len(genres) > opts.simplify:
        smallest = [name for name, _ in genres.most_common()[opts.simplify :]]
        say(f"Fewer would make tags wrong: none of the others is broader than {named(smallest)}. Use --merge on those.")
    if others:
        say(f"These are no known genre, and stay: {named([name for name, _ in others.most_common()])}.")
    if not (opts.yes or opts.pretend):
        review.findings, review.is_fixed = [replace(finding, sure=False) for finding in findings], True
        Prompt(review).ask_all()


def named(values: Sequence[str]) -> str:
    more = [f"{len(values) - MOST_NAMED:,} more"] * (len(values) > MOST_NAMED)
    return listed([*(shown([value]) for value in values[:MOST_NAMED]), *more])


def counts(finder: Finder) -> dict[str, tuple[int, int]]:
    """By field, the different values of the matching tracks, and how many have none."""
    found = {}
    for field in finder.fields:
        column = finder.catalog.tags[field].take(finder.scope.nonzero()[0])
        found[field] = len(distinct(value for values in column.lists for value in values)), int((~column.filled).sum())
    return found


def conclude(review: Review, before: Mapping[str, tuple[int, int]]) -> None:
    outcome = review.outcome
    summary("Changed", outcome)
    for field, after in counts(review.finder).items():
        (values, empty), name = before[field], printable(noun(field))
        parts = [f"{values:,} -> {after[0]:,} different values"] * (values != after[0])
        parts += [f"{empty:,} -> {after[1]:,} tracks with none"] * (empty != after[1])
        if parts:
            say(f"{name.capitalize()}: {', '.join(parts)}.")
    if left := review.predictions.moods_in_files:
        say(moods_left(left))
    if outcome.changed or outcome.marked:
        say(f"To take this back: beet tagundo {review.editor.run}")
