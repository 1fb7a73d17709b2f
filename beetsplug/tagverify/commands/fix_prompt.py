"""The questions of `tagfix` at a terminal: how one is shown, and what each key does."""

import re
import shlex
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain, count

from beets import config, ui
from beets.library import Library
from beets.util import open_anything
from beets.util.color import colorize

from ..edit.rows import holds_text
from ..errors import UserError
from ..review.questions import Finding, Question, Step, ids_of, without
from ..review.session import Review
from ..tags import GENRES
from ..tags.spellings import REPEATS
from ..tags.values import Values, typed_tags
from ..text import plural, printable
from .output import diff, noun, say, shown, ticker, warn

MOST_LINES, MOST_NAMES, MOST_TYPED = 12, 4, 5
REMOVE = ("-",)
HELP = {
    "a": "Apply     make the changes shown",
    "k": "Keep      the tags are right as they are; do not ask again",
    "e": "Edit      type the right tags",
    "s": "Skip      decide another time",
    "o": "Others    this tag is right; put it on the artist's other albums",
    "t": "Take out  leave some lines for a question of their own, as in `t 2 5-7`",
    "v": "View all  show every line",
    "l": "aLl       show all like this in one question, to answer them at once",
    "p": "Play      play an excerpt: of line 3 with `p 3`, and of the next track each time",
    "b": "Back      take back the last answer",
    "q": "Quit      stop here; every answer is saved",
}
STEPS = {
    Step.NAMES: "names",
    Step.DOUBTS: "junk and wrong tags",
    Step.ODD_ONES: "odd tracks",
    Step.GAPS: "empty tracks",
}

EXCERPT_SECONDS = 20
PLAYERS = (
    "mpv --no-video --really-quiet --start={start} --length={seconds}",
    "ffplay -nodisp -autoexit -loglevel quiet -ss {start} -t {seconds}",
)


def tracks_of(findings: Sequence[Finding]) -> str:
    return plural(len(ids_of(findings)), "track")


def heading(question: Question) -> str:
    fields = {finding.field for finding in question.findings}
    title = printable(question.title)
    if question.step == Step.GAPS:
        title += f": no {noun(*fields)}"
    elif fields != {GENRES}:
        title += f", in {printable(' and '.join(sorted(fields)))}"
    return f"{colorize('text_highlight_minor', title)}  ({tracks_of(question.findings)})"


def member_text(member: Sequence[Finding]) -> str:
    first = member[0]
    if first.step == Step.NAMES:
        olds = [finding.old for finding in sorted(member, key=lambda finding: -len(finding.ids))]
        if first.owner == REPEATS:
            more = f", and {plural(len(olds) - 1, 'list')} like it" if len(olds) > 1 else ""
            return f"{diff(olds[0], max(member, key=lambda finding: len(finding.ids)).new or ())}{more}"
        names = [colorize("text_diff_removed", shown(old)) for old in olds[:MOST_NAMES]]
        more = f" and {len(olds) - MOST_NAMES:,} more" if len(olds) > MOST_NAMES else ""
        return f"{' | '.join(names)}{more} -> {colorize('text_diff_added', shown(first.new or ()))}"
    albums = len({finding.album for finding in member})
    place = printable(first.album_name if albums == 1 else f"{first.owner_name}, {albums} albums")
    if first.new is None or first.new == first.old:
        return f"{place}: {shown(first.old)}" if first.old else place
    return f"{place}: {diff(first.old, first.new)}"


def question_lines(question: Question, most: int | None = None, numbered: bool = False) -> Iterator[str]:
    """A reason that all lines share is given once."""
    members = question.members
    reasons = list(dict.fromkeys(member[0].reason for member in members))
    if question.step == Step.GAPS:
        reasons = [reason for reason in reasons if reason][:1] if question.has_one_owner else []
    visible = members[:most] if most and len(members) > most + 1 else members
    width = len(f"{len(visible)}. ") if numbered else 0
    yield heading(question)
    for number, member in enumerate(visible, 1):
        label = f"{number}. " if numbered else ""
        yield f"  {label:>{width}}{member_text(member)}  ({tracks_of(member)})"
        if member[0].reason and len(reasons) > 1:
            yield colorize("text_faint", f"    {' ' * width}{printable(member[0].reason)}")
    if hidden := members[len(visible) :]:
        yield f"  {' ' * width}and {len(hidden):,} more  ({tracks_of([f for member in hidden for f in member])})"
    if len(reasons) == 1 and reasons[0]:
        yield colorize("text_faint", f"  {printable(reasons[0])}")


class Prompt:
    """Asks the questions of a review until none is left or the user quits."""

    def __init__(self, review: Review) -> None:
        self.review, self.player = review, Player(review.editor.lib)

    def ask_all(self) -> None:
        review = self.review
        with closing(self.player):
            while questions := review.questions():
                question = review.worded(questions[0])
                done = sum(answered.question.step == question.step for answered in review.history)
                total = done + sum(later.step == question.step for later in questions)
                say("", f"{STEPS[question.step].capitalize()}: question {done + 1:,} of {total:,}")
                answer = self.ask(question)
                if answer == "q":
                    return
                if answer == "b":
                    review.back()
                ticker.start("Working")

    def ask(self, question: Question) -> str:
        """Goes on until the question, or a part of it, is answered. Gives the last key."""
        review, most, plays = self.review, MOST_LINES, count()
        while True:
            choices, members = question.choices, question.members
            is_numbered = len(members) > 1 and not choices
            say(*question_lines(question, most, is_numbered))
            if choices:
                say("  " + "   ".join(f"{colorize('action', str(n))} {shown(c)}" for n, c in enumerate(choices, 1)))
            options = self.options(question, is_cut=len(members) > most + 1)
            default, numbers = "a" if question.is_safe else "s", len(choices) or len(members) * is_numbered
            while (answer := read_answer(options, default, numbers, "choice" if choices else "line"))[0] == "p":
                ids = [id_ for finding in picked(answer[1], members) or chain(*members) for id_ in finding.ids]
                self.player.play(ids[next(plays) % len(ids)])
            self.player.close()
            key, rest = answer
            if key.isdigit() and choices:
                question, key = review.replacing(question, question.findings, choices[int(key) - 1]), "a"
            if key in ("a", ""):
                review.apply(question, deliberate=key == "a" or any(finding.chosen for finding in question.findings))
            elif key == "k":
                review.keep(question)
            elif key == "s":
                review.skip(question)
            if key in ("a", "", "k", "s", "b", "q"):
                return key
            say("")
            if key == "v":
                most = len(members)
            else:
                question = self.narrowed(question, key, rest)

    def options(self, question: Question, is_cut: bool) -> list[str]:
        review, first = self.review, question.findings[0]
        alike = len({finding.owner for finding in review.alike(question)} - {f.owner for f in question.findings})
        can_edit = len(question.subjects) <= MOST_TYPED and first.owner != REPEATS and holds_text(first.field)
        offered = {
            "Apply": question.can_apply,
            "Keep": True,
            "Edit": can_edit,
            "Skip": True,
            "Others instead": review.with_others_changed(question),
            "Take out": len(question.members) > 1,
            "View all": is_cut,
            f"aLl like this ({alike:,} more)": alike,
            "Play": first.step != Step.NAMES,
            "Back": review.history,
            "Quit": True,
        }
        return [option for option, is_offered in offered.items() if is_offered]

    def narrowed(self, question: Question, key: str, rest: str) -> Question:
        """The question that a key makes of this one."""
        review, members = self.review, question.members
        if key == "e":
            return self.edited(question)
        if key == "l":
            return review.with_alike(question)
        if key == "o":
            return review.with_others_changed(question) or question
        if key == "t":
            if not rest:
                say(*question_lines(question, numbered=True))
            taken = picked(rest or ui.input_("Take out which (such as 2 5-7)?"), members)
            if not 0 < len(taken) < len(question.findings):
                return question
            review.put_off(f"{question.title}, taken out", taken)
            return replace(question, findings=without(question.findings, taken))
        member = members[int(key) - 1]
        review.put_off(question.title, without(question.findings, member))
        return Question(member[0].owner_name or question.title, member)

    def edited(self, question: Question) -> Question:
        for subject in question.subjects:
            first = subject[0]
            old = shown(first.old) if first.step != Step.NAMES or len(subject) == 1 else "these"
            asked = f"Replace {old} with" if first.old else noun(first.field).capitalize()
            removal = ", - to remove" if first.step == Step.DOUBTS else ""
            typed = ask_tags(f"{asked} (several with ;{removal}, nothing to leave):")
            if typed == REMOVE:
                question = self.review.replacing(question, subject, ()) if removal else question
            elif typed:
                usual = self.review.finder.tidying(first.field).spellings.usual
                new = tuple(usual(tag) if tag.islower() and first.step != Step.NAMES else tag for tag in typed)
                question = self.review.replacing(question, subject, new)
        return question


def read_answer(options: Sequence[str], default: str, numbers: int, numbered: str) -> tuple[str, str]:
    """A key or a number, and the text after it. The key is empty for an Enter that applies.

    beets' own prompt cannot tell Enter from a key, and takes any word for its first letter, `ambient` for Apply.
    """
    keys = {next(filter(str.isupper, option)).lower(): option for option in options}
    parts = [f"{colorize('action', f'1-{numbers}' if numbers > 1 else '1')} {numbered}"] * bool(numbers)
    for key, option in keys.items():
        letter = colorize("action_default", f"[{key.upper()}]") if key == default else colorize("action", key.upper())
        parts.append(option.replace(key.upper(), letter, 1))
    ticker.stop()
    prompt = f"{colorize('action', '➜')} {', '.join(parts)}?"
    while True:
        word, rest = re.findall(r"(\d+|[^\s\d]*)\s*(.*)", ui.input_(prompt).strip().lower(), re.ASCII)[0]
        if not word:
            return "" if default == "a" else default, ""
        if word.isascii() and word.isdigit() and len(word) < 9 and 0 < int(word) <= numbers and not rest:
            return word, ""
        for key, option in keys.items():
            if word in (key, option.split()[0].lower()) and (key in "tp" or not rest):
                return key, rest
        meaning = "use that replacement" if numbered == "choice" else "decide that line by itself"
        say(*[f"  {'Number':<10}{meaning}"] * bool(numbers), *(f"  {HELP[key]}" for key in keys))


def picked(text: str, members: Sequence[list[Finding]]) -> list[Finding]:
    """Those on the lines that numbers and ranges name. Nothing, with a message, if any part names no line."""
    numbers: set[int] = set()
    for part in re.sub(r"\s*[-–]\s*", "-", text).replace(",", " ").split():
        match = re.fullmatch(r"([0-9]{1,8})\.?(?:-([0-9]{1,8}))?", part)
        if not (match and 0 < int(match[1]) <= int(match[2] or match[1]) <= len(members)):
            warn(f"{part} is no line here; they go from 1 to {len(members)}")
            return []
        numbers.update(range(int(match[1]), int(match[2] or match[1]) + 1))
    return [finding for number in sorted(numbers) for finding in members[number - 1]]


def ask_tags(prompt: str) -> Values:
    """Asks again after a bad answer, so that a stray key does not end the review."""
    while True:
        text = ui.input_(prompt)
        try:
            return typed_tags(text)
        except UserError as error:
            warn(str(error))


class Player:
    def __init__(self, lib: Library) -> None:
        self.lib = lib
        self.playing: subprocess.Popen[bytes] | None = None

    def play(self, id_: int) -> None:
        """From a third of the way in. Without mpv or ffplay, the whole track goes to the user's own player."""
        self.close()
        item = self.lib.get_item(id_)
        if item is None or not item.filepath.is_file():
            warn(f"cannot play {item.filepath if item else f'track {id_}'}: the file is missing")
            return
        found = next((player for player in PLAYERS if shutil.which(player.split()[0])), "")
        own = config["play"]["command"].get() if config["play"]["command"].exists() else None
        command = found.format(start=int(item.length / 3), seconds=EXCERPT_SECONDS) or own or open_anything()
        try:
            quiet = subprocess.DEVNULL
            words = [word for word in shlex.split(command) if word not in ("$args", "$playlist")]
            self.playing = subprocess.Popen([*words, item.filepath], stdin=quiet, stdout=quiet, stderr=quiet)
        except (OSError, ValueError) as error:
            warn(f"cannot play with {command}: {error}. Install mpv or ffplay, or set play.command.")
        else:
            say(printable(f"Playing {item.artist} - {item.title}"))

    def close(self) -> None:
        """Stops what is playing."""
        if self.playing:
            self.playing.terminate()
            self.playing.wait()
            self.playing = None
