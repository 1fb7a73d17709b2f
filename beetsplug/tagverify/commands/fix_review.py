"""The second half of `tagfix`: the doubtful albums, worst first."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from beets import ui
from beets.util.color import colorize

from ..edit.changes import Change, TagEditor
from ..edit.rows import holds_text
from ..errors import UserError
from ..folding import fold
from ..judgement import Doubt, Flag, Judgement
from ..library.fields import KEPT, PREDICTED, REVIEWED
from ..ragged import Ragged
from ..tags import GENRES
from ..tags.junk import junk_reason
from ..tags.merges import typed_tags
from ..tags.respelling import Values, replaced
from ..tags.splitting import split_value
from ..text import plural, printable
from .mending import ask, current_tags, diff_lines, edited, save, shown
from .output import say, warn

REMOVE = ("-",)


@dataclass(frozen=True)
class Fix:
    """What is to take the place of a doubtful tag, on the tracks that hold it."""

    doubt: Doubt
    replacements: Values
    may_empty: bool = False

    @classmethod
    def proposed(cls, doubt: Doubt) -> Fix:
        """With no replacement known, a tag is dropped if it is junk or if others remain."""
        replacements = (doubt.replacement,) if doubt.replacement else ()
        return cls(doubt, replacements, may_empty=bool(junk_reason(doubt.tag, doubt.field == GENRES)))

    def mended(self, values: Values) -> Values:
        genre, key = self.doubt.field == GENRES, fold(self.doubt.tag)

        def replacements(tag: str) -> Values | None:
            return self.replacements if fold(tag) == key and split_value(tag, genre) == (tag,) else None

        new = replaced(values, replacements, genre)
        return new if new or self.may_empty else values


class Review:
    def __init__(
        self, editor: TagEditor, judgement: Judgement, fields: Sequence[str], usual: Callable[[str, str], str]
    ) -> None:
        """`usual` gives the library's spelling of a tag in a field."""
        self.editor = editor
        self.fields = list(judgement.field_flags)
        self.usual = usual
        albums = ([doubt for doubt in album if doubt.field in fields] for album in judgement.by_album())
        self.albums = [album for album in albums if album]
        self.tracks = Ragged.grouped(judgement.albums, judgement.ids, int(judgement.albums.max(initial=0)) + 1)

    def list_all(self) -> None:
        for album in self.albums:
            say("")
            self._show(album, self._changes(album, [Fix.proposed(doubt) for doubt in album]))

    def sure_changes(self) -> tuple[list[Change], int]:
        """Shows the sure replacements and gives them, with the number of albums that need a person."""
        changes, left = [], 0
        for album in self.albums:
            sure = [doubt for doubt in album if doubt.sure and doubt.replacement]
            left += len(sure) < len(album)
            if sure:
                # Marked as predicted, so that the model does not learn from its own choices.
                own = [c for c in self._changes(sure, list(map(Fix.proposed, sure)), PREDICTED) if c.new]
                self._show(sure, own)
                changes += own
        return changes, left

    def ask_all(self) -> None:
        """Ask about each album, and save each answer at once."""
        for number, album in enumerate(self.albums, 1):
            say("", f"Album {number} of {len(self.albums):,}")
            self._ask(album)

    def _ask(self, album: Sequence[Doubt]) -> None:
        fixes = [Fix.proposed(doubt) for doubt in album]
        # Enter applies only what --yes would, or what the user has just typed.
        sure = all(doubt.sure and doubt.replacement for doubt in album)
        while True:
            changes = self._changes(album, fixes, REVIEWED)
            self._show(album, changes)
            can_apply = any(change.new for change in changes)
            answer = ask([*["Apply"] * can_apply, "Keep", "Edit", "Skip"], "a" if can_apply and sure else "s")
            if answer != "e":
                break
            fixes = [fix for doubt in album if (fix := self._typed_fix(doubt))]
            sure = bool(fixes)
            fixes = fixes or [Fix.proposed(doubt) for doubt in album]
        if answer == "a":
            save(self.editor, changes)
        elif answer == "k":
            save(self.editor, [Change(change.id, change.old, {}, KEPT) for change in changes])

    def _typed_fix(self, doubt: Doubt) -> Fix | None:
        typed = ask_tags(f"Replace {shown([doubt.tag])} with (several with ;, - to remove, nothing to leave):")
        if typed == REMOVE:
            return Fix(doubt, (), may_empty=True)
        replacements = tuple(self.usual(doubt.field, tag) if tag.islower() else tag for tag in typed)
        return Fix(doubt, replacements) if replacements else None

    def _changes(self, album: Sequence[Doubt], fixes: Sequence[Fix], mark: str = "") -> list[Change]:
        """One for each of the album's tracks, even if only to mark it."""
        held = [(fix, set(fix.doubt.ids)) for fix in fixes if holds_text(fix.doubt.field)]

        def edit(id_: int, field: str, values: Values) -> Values:
            for fix, ids in held:
                if id_ in ids and fix.doubt.field == field:
                    values = fix.mended(values)
            return values

        tracks = current_tags(self.editor.lib, self.tracks[album[0].album].tolist(), self.fields)
        return [Change(id_, old, edited(old, partial(edit, id_)), mark) for id_, old in tracks]

    def _show(self, album: Sequence[Doubt], changes: Sequence[Change]) -> None:
        total = len(self.tracks[album[0].album])
        lines = [f"{colorize('text_highlight_minor', printable(album[0].name))}  ({plural(total, 'track')})"]
        for doubt in album:
            flag = colorize("text_error" if doubt.flag == Flag.PTA else "text_warning", doubt.flag.meaning)
            lines.append(f"  {flag}: {printable(doubt.why)}")
        fields = {doubt.field for doubt in album}
        unchanged = Counter(
            (field, tuple(change.old[field])) for change in changes for field in sorted(fields - change.new.keys())
        )
        lines += diff_lines(changes)
        lines += [
            f"  {field}: {shown(values)}  ({plural(tracks, 'track')})"
            for (field, values), tracks in unchanged.most_common(3)
        ]
        say(*lines)


def ask_tags(prompt: str) -> Values:
    """Asks again after a bad answer, so that a stray key does not end the review."""
    while True:
        try:
            return typed_tags(ui.input_(prompt))
        except UserError as error:
            warn(str(error))
