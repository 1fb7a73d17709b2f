"""The first half of `tagfix`: spellings across the library, and merges by hand."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches

import numpy as np
from beets import ui
from beets.util.color import colorize

from ..catalog import Catalog
from ..edit.changes import Change, TagEditor, chosen_spellings, declined_respellings
from ..ragged import Ints
from ..tags.merges import Merger
from ..tags.respelling import Values, respelled
from ..tags.spellings import REPEATS, Group, Spellings
from ..text import plural, printable
from .fix_review import ask_tags
from .mending import ask, current_tags, diff, diff_lines, planned, save, shown
from .output import say

MOST_LINES = 12


class Respeller:
    """Mends the values of the tracks `ids`, by the spellings of the whole catalog."""

    def __init__(self, editor: TagEditor, catalog: Catalog, ids: Ints, fields: Sequence[str]) -> None:
        self.editor = editor
        self.ids = catalog.ids
        scope = np.isin(catalog.ids, ids)
        chosen = chosen_spellings(editor.lib)
        self.spellings = {f: Spellings(f, catalog.tags[f], catalog.expert, scope, chosen[f]) for f in fields}

    def groups(self) -> list[Group]:
        """Those not declined before, the sure ones first."""
        declined = declined_respellings(self.editor.lib)
        found = [group for own in self.spellings.values() for group in own.groups(declined[own.field])]
        return sorted(found, key=lambda group: not group.sure)

    def usual(self, field: str, tag: str) -> str:
        return self.spellings[field].usual(tag) if field in self.spellings else tag

    def show(self, group: Group) -> None:
        spellings = self.spellings[group.field]
        counts = sorted(((len(spellings.rows([old])), old) for old in group.renames), key=lambda pair: -pair[0])
        lines = [f"  {diff(old, group.renames[old])}  ({plural(tracks, 'track')})" for tracks, old in counts if tracks]
        if len(lines) > MOST_LINES:
            lines[MOST_LINES - 1 :] = [f"  and {len(lines) - MOST_LINES + 1:,} more"]
        title = f"{group.field}, {group.kind}"
        if group.target and (uses := spellings.uses(group.target)):
            title += f" ({shown([group.target])} is on {plural(uses, 'track')})"
        say(colorize("text_highlight_minor", title), *lines)

    def changes(self, groups: Sequence[Group]) -> list[Change]:
        """What these groups do to the tracks as they are now, one change a track."""
        renames: dict[str, dict[Values, Values]] = {group.field: {} for group in groups}
        for group in groups:
            if group.kind != REPEATS:  # respelling drops repeats anyway
                renames[group.field] |= group.renames
        ids = self._holders((group.field, group.renames) for group in groups)
        return planned(self.editor.lib, ids, list(renames), lambda f, old: respelled(old, renames[f]) or old)

    def review(self, groups: Sequence[Group]) -> None:
        """Ask about each group, and save each answer at once."""
        done = 0
        while done < len(groups):
            group, sure = groups[done], [later for later in groups[done:] if later.sure]
            say("", f"Spelling {done + 1} of {len(groups)}")
            self.show(group)
            options = ["Apply", "Keep", *["Edit"] * (group.kind != REPEATS), "Skip"]
            if len(sure) > 1:
                options.append(f"apply aLl {len(sure)} sure ones")
            answer = ask(options, "a" if group.sure else "s")
            if answer == "e" and not self._edit(group):
                continue
            if answer in "al":
                save(self.editor, self.changes(sure if answer == "l" else [group]))
            elif answer == "k":
                tracks = current_tags(self.editor.lib, self._holders([(group.field, group.renames)]), [])
                save(self.editor, [Change(id_, {}, {}, declined={group.field: group.labels}) for id_, _ in tracks])
            done += len(sure) if answer == "l" else 1

    def merge(self, merges: Mapping[str, Values], unasked: bool, pretend: bool) -> None:
        """`unasked` needs no answer, and so leaves a track's only tag where it is."""
        mergers = {field: Merger(merges, own.genre) for field, own in self.spellings.items()}
        for old in merges:
            self._tell_if_absent(old)
        ids = self._holders(
            (field, [(value,) for value in self.spellings[field].values if merger.matches(value)])
            for field, merger in mergers.items()
        )
        changes = planned(self.editor.lib, ids, list(mergers), lambda field, old: mergers[field].merged(old))
        emptied = sum(not all(change.new.values()) for change in changes)
        if unasked and emptied:
            say(f"Leaving {plural(emptied, 'track')} that would have no tag left. To empty them, omit --yes.")
            changes = [change for change in changes if all(change.new.values())]
        if not changes:
            say("Nothing to change.")
            return
        say(*diff_lines(changes))
        # Enter does no more than --yes, which empties no field.
        question = f"Really change {plural(len(changes), 'track')} ({'y/n' if emptied else 'Y/n'})?"
        if not pretend and (unasked or ui.input_yn(question, require=bool(emptied))):
            save(self.editor, changes)

    def _edit(self, group: Group) -> bool:
        """Give the group's values, and the spelling that they were to get, what the user types."""
        also = f", and every {shown([group.target])}," if group.target else ""
        typed = ask_tags(f"Write these{also} as (several with ;, nothing to go back):")
        if typed:
            renames = dict.fromkeys([*group.renames, *[(group.target,)] * bool(group.target)], typed)
            save(self.editor, self.changes([Group(group.field, group.kind, renames, False)]))
        return bool(typed)

    def _holders(self, runs: Iterable[tuple[str, Iterable[Values]]]) -> list[int]:
        rows = [self.spellings[field].rows(own) for field, own in runs]
        return list(self.ids[np.unique(np.concatenate(rows))].tolist()) if rows else []

    def _tell_if_absent(self, old: str) -> None:
        mergers = [(Merger({old: ()}, own.genre), own.values) for own in self.spellings.values()]
        if not any(merger.matches(value) for merger, values in mergers for value in values):
            close = get_close_matches(old, [value for _, values in mergers for value in values], 1, 0.75)
            hint = f" Did you mean {shown(close)}?" if close else ""
            say(f"No matching track has {printable(old)} in {' or '.join(self.spellings)}.{hint}")
