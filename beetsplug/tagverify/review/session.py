"""One review: which question comes next, what each answer stores, and going back."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from ..arrays import Mask
from ..edit import journal
from ..edit.changes import Change, PredictedChanges, TagEditor
from ..edit.committing import Outcome
from ..edit.rows import current_tags
from ..edit.undoing import undo
from ..library.fields import KEPT, PREDICTED, REVIEWED
from ..library.sql import atomic
from ..tags import GENRES, MOOD
from ..tags.values import Values, distinct, respelled
from ..text import fold
from .finder import Finder
from .questions import Finding, Question, Step, ids_of, keys_in, questions_of, without, without_swaps

Progress = Callable[[Sequence[Change]], Iterable[Change]]
Gaps = Callable[[], list[Finding]]


@dataclass(frozen=True)
class Answered:
    """A question, and what it takes to ask it again."""

    question: Question
    keys: set[Hashable]
    findings: Sequence[Finding]
    waiting: Sequence[Question]
    gaps: Gaps | None
    doubted: Mask
    last_entry: int
    outcome: Outcome
    is_skipped: bool


class Review:
    def __init__(self, finder: Finder, editor: TagEditor, progress: Progress, remembers: bool) -> None:
        """Without `remembers`, as under a query, a merge holds for the present tracks alone."""
        self.finder, self.editor, self.progress, self.remembers = finder, editor, progress, remembers
        self.findings: list[Finding] = []
        """Those not yet answered."""
        self.gaps: Gaps | None = None
        """Gives more findings, once those are answered."""
        self.is_fixed = False
        """No answer changes a later question."""
        self.waiting: list[Question] = []
        """Parts of questions that the user has put off. The last comes first."""
        self.history: list[Answered] = []
        self.passed: set[Hashable] = set()
        self.stale = {step: np.zeros(len(finder.albums.tracks), bool) for step in Step}
        """The albums whose findings may be out of date."""
        self.predictions = PredictedChanges(editor.lib, finder.catalog)

    @property
    def outcome(self) -> Outcome:
        total = Outcome()
        for outcome in (answered.outcome for answered in self.history):
            total.changed |= outcome.changed
            total.marked |= outcome.marked
            total.written |= outcome.written
            total.moved |= outcome.moved
            total.skipped += outcome.skipped
        return total

    def questions(self) -> list[Question]:
        """Those that are left, in order, without the gaps until their turn. All but the first may be out of date."""
        while True:
            if self.gaps and not self.findings:
                gaps, self.gaps = self.gaps(), None
                listed = ids_of(gap for gap in gaps if gap.field == GENRES)
                self.findings = [*gaps, *self.finder.emptied(self.outcome.changed - listed)]
            put_off, rest = self._put_off()
            questions = put_off + questions_of(rest)
            if not (questions and self._refresh(questions[0].findings)):
                return questions

    def _put_off(self) -> tuple[list[Question], list[Finding]]:
        """The waiting questions with their findings as they are now, and the other findings."""
        put_off, rest = list[Question](), self.findings
        for question in reversed(self.waiting):
            keys = keys_in(question.findings)
            if own := [f for f in rest if f.step == question.step and not keys.isdisjoint(f.keys)]:
                put_off.append(replace(question, findings=own))
                rest = without(rest, own)
        self.waiting = put_off[::-1]
        return put_off, rest

    def worded(self, question: Question) -> Question:
        """With its proposals in the words that the library has now."""
        return replace(question, findings=without_swaps(map(self.finder.in_own_words, question.findings)))

    def alike(self, question: Question) -> list[Finding]:
        """The open findings of the same sort: gaps, junk or doubts, with a proposal or without."""

        def sort(finding: Finding) -> Hashable:
            weight = finding.step == Step.DOUBTS and (finding.weight, bool(finding.cause))
            return finding.step, finding.field, weight, finding.new is None and not finding.chosen

        first = question.members[0][0]
        sorts = sort(first) if first.step in (Step.DOUBTS, Step.GAPS) and not first.chosen else None
        return [finding for finding in self._put_off()[1] if sort(finding) == sorts]

    def with_alike(self, question: Question) -> Question:
        """One question for all like this one, in which the user sees what an answer will cover."""
        self._refresh(self.alike(question))
        keys = keys_in(question.findings)
        others = [finding for finding in self.alike(question) if keys.isdisjoint(finding.keys)]
        return self.worded(Question("All like this", [*question.findings, *others]))

    def with_others_changed(self, question: Question) -> Question | None:
        """The doubted tag stays, and takes the place of what the artist's other albums have instead."""
        first = question.findings[0]
        if first.step != Step.DOUBTS or first.cause or not question.has_one_owner or len(question.subjects) > 1:
            return None
        if not isinstance(first.owner, int) or any(finding.new == finding.old for finding in question.findings):
            return None
        others = list(self.finder.rivals(question.findings))
        right = question.replacing(question.findings, first.old).findings
        return Question(f"{first.owner_name}: {first.old[0]} is right", [*right, *others]) if others else None

    def replacing(self, question: Question, subject: Sequence[Finding], new: Values) -> Question:
        """A name that the user gives to some spellings is also for the one that they were to get."""
        first, question = subject[0], question.replacing(subject, new)
        if first.step == Step.NAMES and first.new and len(first.new) == 1 and first.new != new and first.choices:
            rows = self.finder.tidying(first.field).spellings.rows([first.new])
            if len(rows) and all(finding.old != first.new for finding in question.findings):
                ids = self.finder.catalog.ids[rows].tolist()
                added = replace(first, ids=ids, old=first.new, new=new, chosen=True)
                question = Question(question.title, [*question.findings, added])
        return question

    def put_off(self, title: str, findings: Sequence[Finding]) -> None:
        """They are asked about after the present question."""
        self.waiting = [*self.waiting, Question(title, findings)]

    def apply(self, question: Question, deliberate: bool) -> None:
        """Makes the changes; findings with no proposal are asked about again.

        A deliberate answer about one artist's doubtful tags makes the changed tracks experts.
        """
        proposed = [finding for finding in question.findings if finding.new is not None]
        outcome = self._answer(question, proposed)
        self._save(self._changes(proposed, deliberate and question.has_one_owner), outcome)
        changed = (f for f in proposed if f.everywhere and not outcome.changed.isdisjoint(f.ids))
        self.remember(journal.Merge(f.field, f.old, f.new or ()) for f in changed)
        if question.step == Step.GAPS and question.has_one_owner and outcome.changed:
            # The artist's other albums may have a proposal now, and not be among the findings yet.
            rows = self.finder.catalog.rows_of(np.array(sorted(outcome.changed)))
            self._find_again(Step.GAPS, self.finder.albums.around(self.finder.catalog.albums_of(rows)))

    def remember(self, merges: Iterable[journal.Merge]) -> None:
        """Those that the last answer has applied. Without `remembers`, only new spellings."""
        kept = [m for m in merges if self.remembers or list(map(fold, m.old)) == list(map(fold, m.new))]
        if kept and self.editor.run and self.history[-1].outcome.changed:
            journal.add_merges(self.editor.lib, self.editor.run, kept)
            self.finder.tidyings.clear()

    def keep(self, question: Question) -> None:
        """Stores that the tags are right as they are."""
        outcome, lib = self._answer(question, question.findings), self.editor.lib
        if question.step == Step.DOUBTS:
            tracks = current_tags(lib, sorted(question.ids - self._still_doubted()), self.finder.settings.fields)
            changes = [Change(id_, old, {}, KEPT) for id_, old in tracks]
        else:
            declined: dict[int, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
            for finding in question.findings:
                for id_ in finding.ids:
                    declined[id_][finding.field].append(finding.label)
            changes = [Change(id_, {}, {}, declined=declined[id_]) for id_ in sorted(declined)]
        self._save(changes, outcome)

    def skip(self, question: Question) -> None:
        self._answer(question, question.findings, is_skipped=True)

    def back(self) -> None:
        """Takes back the last answer, in the files too. Its question comes next."""
        last, lib = self.history.pop(), self.editor.lib
        if touched := last.outcome.changed | last.outcome.marked:
            assert self.editor.run
            entries = undo(lib, self.editor.run, Outcome(last.outcome.on_skip), after=last.last_entry)
            with atomic(lib) as tx:
                journal.drop(tx, [entry for entry in entries if entry.state == journal.State.UNDONE])
            self.finder.reread(touched)
        self.findings, self.gaps, self.finder.doubted = list(last.findings), last.gaps, last.doubted
        self.waiting = [*last.waiting, last.question]
        self.passed -= last.keys
        # Findings may have been brought up to date since, and are now as they were before that.
        if any(answered.outcome.changed or answered.outcome.marked for answered in self.history):
            self.stale = {step: np.ones_like(stale) for step, stale in self.stale.items()}

    def _answer(self, question: Question, settled: Sequence[Finding], is_skipped: bool = False) -> Outcome:
        """The findings of the question that are not `settled` stay open."""
        keys = keys_in(settled)
        outcome = Outcome(self.editor.outcome.on_skip)
        before = self.findings, self.waiting, self.gaps, self.finder.doubted, journal.last_entry(self.editor.lib)
        self.history.append(Answered(question, keys - self.passed, *before, outcome, is_skipped))
        self.passed |= keys
        self.findings = [f for f in self.findings if f.step != question.step or not f.keys <= keys]
        return outcome

    def _save(self, changes: Sequence[Change], outcome: Outcome) -> None:
        self.editor.outcome = outcome
        if changes:
            self.editor.apply(self.progress(changes))
        if touched := outcome.changed | outcome.marked:
            if self.history[-1].question.step == Step.DOUBTS:
                self.finder.doubted = self.finder.doubted & ~self.finder.among(touched - self._still_doubted())
            affected = self.finder.reread(touched)
            self.stale = {step: stale | affected for step, stale in self.stale.items()}

    def _changes(self, findings: Sequence[Finding], makes_experts: bool) -> list[Change]:
        by_track: dict[int, list[Finding]] = defaultdict(list)
        for finding in findings:
            for id_ in finding.ids:
                by_track[id_].append(finding)
        still_doubted = self._still_doubted()

        @cache
        def mended(own: tuple[Finding, ...], field: str, values: Values) -> Values:
            if not (own := tuple(finding for finding in own if finding.field == field)):
                return values
            if own[0].step == Step.NAMES and not own[0].is_whole:
                return respelled(values, {f.old: f.new or () for f in own if f.everywhere}) or values
            for finding in own:
                values = finding.mended(values)
            return values

        def mark(id_: int, new: dict[str, Values]) -> str:
            """A replacement that the user decided on makes an expert. One accepted among many is a prediction."""
            finding = by_track[id_][0]
            if finding.step in (Step.NAMES, Step.ODD_ONES) or not all(map(distinct, new.values())):
                return ""
            if finding.step == Step.DOUBTS and makes_experts and id_ not in still_doubted:
                return REVIEWED if finding.chosen or not finding.sure or finding.new == finding.old else PREDICTED
            return "" if makes_experts or finding.chosen or finding.everywhere else PREDICTED

        changes = []
        for id_, old in current_tags(self.editor.lib, sorted(by_track), self.finder.settings.fields):
            own = tuple(by_track[id_])
            new = {field: now for field, values in old.items() if (now := mended(own, field, values)) != values}
            if own[0].step == Step.GAPS and MOOD in new and self.predictions.keeps_file_mood(id_):
                continue
            if new or own[0].new == own[0].old:
                changes.append(Change(id_, old, new, mark(id_, new)))
        return changes

    def _still_doubted(self) -> set[int]:
        """A mark is for all of a track's tags, so it waits until the last doubt about them is settled."""
        skipped = (f for answered in self.history if answered.is_skipped for f in answered.question.findings)
        return ids_of(f for f in (*self.findings, *skipped) if f.step == Step.DOUBTS)

    def _refresh(self, findings: Sequence[Finding]) -> bool:
        """Brings these findings, of one step, up to date. False if they were."""
        step, stale = findings[0].step, self.stale[findings[0].step]
        if step in (Step.NAMES, Step.ODD_ONES):
            albums = stale
        else:
            albums = np.zeros_like(stale)
            albums[[finding.album for finding in findings]] = True
        if is_stale := not self.is_fixed and bool((albums & stale).any()):
            self._find_again(step, albums & stale)
        return is_stale

    def _find_again(self, step: Step, albums: Mask) -> None:
        if step in (Step.NAMES, Step.ODD_ONES):  # these are always found for the whole library
            found = self.finder.names() if step == Step.NAMES else self.finder.odd_ones()
            rest = [f for f in self.findings if f.step != step]
        else:
            found = self.finder.again(step, albums)
            rest = [f for f in self.findings if f.step != step or not albums[f.album]]
        self.findings = rest + [finding for finding in found if not finding.keys <= self.passed]
        self.stale[step] = self.stale[step] & ~albums
