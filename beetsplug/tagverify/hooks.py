"""What the plugin does during other commands: import checks, moods in files, and fresh verdicts after edits."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, wraps
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec

from beets.library import Item, Library
from beets.logging import BeetsLogger

from .config import Settings
from .errors import UserError
from .library.fields import VERDICT_FIELDS
from .library.sql import has_table
from .library.watching import Watcher
from .tags import MOOD

if TYPE_CHECKING:
    from beets.importer import ImportSession, ImportTask

    from .edit.changes import Change, ImportTidier
    from .judgement import Judgement
    from .library.models import Checker
    from .suggest.autotag import AutoTagger


P = ParamSpec("P")


def hook(job: str) -> Callable[[Callable[Concatenate[Hooks, P], None]], Callable[Concatenate[Hooks, P], None]]:
    """Turns any error in a method into a warning. All that beets calls goes through this."""

    def decorate(method: Callable[Concatenate[Hooks, P], None]) -> Callable[Concatenate[Hooks, P], None]:
        @wraps(method)
        def guarded(self: Hooks, /, *args: P.args, **kwargs: P.kwargs) -> None:
            with self.errors_as_warnings(job):
                method(self, *args, **kwargs)

        return guarded

    return decorate


class Hooks:
    lib: Library

    def __init__(self, settings: Callable[[], Settings], log: BeetsLogger) -> None:
        self.settings, self.log = settings, log
        self.watcher: Watcher | None = None
        self.unchecked: set[int] = set()
        """Items that were imported with `auto` off."""
        self.checked: set[int] = set()
        self.unreported: set[int] = set()
        """Those of the checked items that no warning has named."""
        self.warned: set[str] = set()
        self.after_writing: dict[bytes, Callable[[Item], None]] = {}
        """By path, what records the file's new mood once the write has succeeded."""
        self.revision = 0
        """The library's count of writes when it was opened."""

    def warn(self, line: str) -> None:
        from .commands.output import ticker
        from .text import printable

        ticker.stop()
        self.log.warning("{}", printable(line))

    @contextmanager
    def errors_as_warnings(self, job: str) -> Iterator[None]:
        """An error in a listener would abort beets' own command, in the middle of its work."""
        try:
            yield
        except Exception as error:
            self.log.debug("{} failed", job, exc_info=True)
            cause = str(error) if isinstance(error, UserError) else repr(error)
            if cause not in self.warned:
                self.warned.add(cause)
                self.warn(f"skipped {job}: {cause}")

    @hook("watching for edits")
    def library_opened(self, lib: Library) -> None:
        self.lib, self.revision = lib, lib.revision
        try:
            fields = self.settings().fields
        except UserError:  # whatever needs the settings will report them
            fields = Settings().fields
        self.watcher = Watcher(lib, fields)
        self.finish_killed_run()

    @hook("finishing an interrupted run")
    def finish_killed_run(self) -> None:
        """`beet update` would take a half-written album for an edit, and give all its tracks one genre."""
        with self.lib.transaction() as tx:
            is_open = has_table(tx, "tagverify_entries") and tx.query(
                "SELECT 1 FROM tagverify_entries WHERE state IN ('changing', 'undoing') LIMIT 1"
            )
        if is_open:
            from .edit.committing import finish_interrupted

            finish_interrupted(self.lib, wait=False)

    @cached_property
    def checker(self) -> Checker:
        from .library.models import Checker, load_model

        return Checker(self.lib, self.settings(), load_model(self.lib, self.settings()))

    @cached_property
    def tagger(self) -> AutoTagger:
        from .commands.output import progress
        from .suggest.autotag import AutoTagger

        return AutoTagger(self.lib, self.settings(), self.warn, progress)

    @cached_property
    def tidier(self) -> ImportTidier:
        from beets.ui import should_write

        from .edit.changes import ImportTidier

        return ImportTidier(self.lib, self.settings().fields, should_write(), lambda skip: self.warn(str(skip)))

    @hook("reading moods")
    def import_task_created(self, /, task: ImportTask, **_: object) -> None:
        """Comes before scrub, convert or any other plugin has changed the files."""
        from .edit.files import FileProblem
        from .edit.moods import read_imported_mood

        for item in task.items or ():
            try:
                read_imported_mood(item)
            except FileProblem as problem:
                self.warn(f"cannot read the mood of {item.filepath}: {problem}")

    @hook("clearing old verdicts")
    def import_stage(self, session: ImportSession, task: ImportTask) -> None:
        """A re-import carries the old flexible fields over, and the verdict may be about other tags."""
        for item in task.imported_items():
            if stale := [field for field in VERDICT_FIELDS if field in item]:
                for field in stale:
                    del item[field]
                item.store()

    @hook("tidying")
    def tidy_stage(self, session: ImportSession, task: ImportTask) -> None:
        if self.settings().tidy:
            changes = self.tidier.changes([item.id for item in task.imported_items() if item.id])
            self.tidier.store(changes)
            self.name_merges(task, changes, "")

    @hook("tidying")
    def tidy_files(self, task: ImportTask, ids: list[int]) -> None:
        if not self.settings().tidy:
            advice = ", as you merged before; `beet tagfix` applies that"
            self.name_merges(task, self.tidier.changes(ids) if self.settings().auto else [], advice)
        elif self.tidier.write(ids):
            for item in task.imported_items():
                item.load()

    def name_merges(self, task: ImportTask, changes: Sequence[Change], advice: str) -> None:
        pairs = ((change.old[field], new) for change in changes for field, new in change.new.items())
        if merges := dict.fromkeys(f"{'; '.join(old)} -> {'; '.join(new)}" for old, new in pairs):
            self.warn(f"{task.album if task.is_album else task.imported_items()[0]}: {', '.join(merges)}{advice}")

    @hook("the tag check")
    def import_task_files(self, /, task: ImportTask, **_: object) -> None:
        """Comes after every plugin's stage, so the genres are final."""
        import numpy as np

        items = task.imported_items()
        ids = sorted(item.id for item in items if item.id)
        self.tidy_files(task, ids)
        if self.settings().audio.auto:
            with self.errors_as_warnings("auto-tagging"):
                self.tagger.tag(items)
                if task.is_album:
                    task.album.load()
        if not self.settings().auto:
            self.unchecked.update(ids)
        elif judgement := self.checker.check_imported(np.array(ids, np.int64)):
            self.checked.update(ids)
            self.unreported.update(ids)
            self.report(judgement)

    def report(self, judgement: Judgement) -> None:
        """One line for each doubtful album of this import, once."""
        for worst, *others in judgement.by_album():
            if self.unreported.intersection(worst.ids):
                self.unreported.difference_update(judgement.ids[judgement.albums == worst.album].tolist())
                more = f" (and {len(others)} more)" if others else ""
                self.warn(f"{worst.name}: {worst.flag.code}, {worst.why}{more}")

    @hook("writing the mood")
    def write(self, /, item: Item, path: bytes, tags: dict[str, Any], **_: object) -> None:
        from .edit.moods import add_mood, note_mended, note_written

        self.after_writing.pop(path, None)
        if MOOD in Item._media_fields:  # another plugin has registered it
            return
        if tags.keys() >= Item._media_fields:
            add_mood(item, path, tags)
            if path == item.path:
                self.after_writing[path] = note_written
        elif MOOD in tags:  # this plugin sends the event with only the tags that it changes
            self.after_writing[path] = note_mended

    @hook("writing the mood")
    def after_write(self, /, item: Item, path: bytes, **_: object) -> None:
        if note := self.after_writing.pop(path, None):
            note(item)

    def cli_exit(self, **_: object) -> None:
        self.judge_changed()
        self.update_playlists()

    @hook("checking the edited tracks")
    def judge_changed(self) -> None:
        if not self.watcher:
            return
        changed = (self.watcher.changed | self.checked) - self.unchecked
        left = set() if self.unchecked else set(self.watcher.left)
        if changed or left:
            import numpy as np

            from .commands.output import ticker

            ticker.start("tagverify: judging the changed tracks")
            try:
                judgement = self.checker.refresh(np.array(sorted(changed), np.int64), left)
            finally:
                ticker.stop()
            # An album can become doubtful through others that were imported after it.
            if judgement:
                self.report(judgement)

    @hook("updating smart playlists")
    def update_playlists(self) -> None:
        if self.watcher and self.lib.revision != self.revision:
            from .library.playlists import update_playlists

            update_playlists(self.lib)
