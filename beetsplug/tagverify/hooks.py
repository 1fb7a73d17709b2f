"""What the plugin does during other commands: import checks, and fresh verdicts after edits."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any

from .errors import UserError
from .library.fields import VERDICT_FIELDS
from .library.watching import Watcher
from .settings import Settings

if TYPE_CHECKING:
    from beets.importer import ImportSession, ImportTask
    from beets.library import Library
    from beets.logging import BeetsLogger

    from .judgement import Judgement
    from .library.checking import Checker
    from .suggest.autotag import AutoTagger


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

    def warn(self, line: str) -> None:
        from .commands.ticker import ticker
        from .text import printable

        ticker.stop()
        self.log.warning("{}", printable(line))

    @contextmanager
    def never_stopping(self, job: str) -> Iterator[None]:
        """An error in a listener would abort beets' own command, in the middle of its work."""
        try:
            yield
        except Exception as error:
            self.log.debug("{} failed", job, exc_info=True)
            cause = str(error) if isinstance(error, UserError) else repr(error)
            if cause not in self.warned:
                self.warned.add(cause)
                self.warn(f"skipped {job}: {cause}")

    def library_opened(self, lib: Library) -> None:
        try:
            fields = self.settings().fields
        except UserError:  # whatever needs the settings will report them
            fields = Settings().fields
        self.lib = lib
        with self.never_stopping("watching for edits"):
            self.watcher = Watcher(lib, fields)

    @cached_property
    def checker(self) -> Checker:
        from .library.checking import Checker

        return Checker(self.lib, self.settings())

    @cached_property
    def tagger(self) -> AutoTagger:
        from .commands.output import progress
        from .suggest.autotag import AutoTagger

        return AutoTagger(self.lib, self.settings(), self.warn, progress)

    def import_stage(self, session: ImportSession, task: ImportTask) -> None:
        """A re-import carries the old flexible fields over, and the verdict may be about other tags."""
        with self.never_stopping("clearing old verdicts"):
            for item in task.imported_items():
                if stale := [field for field in VERDICT_FIELDS if field in item]:
                    for field in stale:
                        del item[field]
                    item.store()

    def import_task_files(self, session: ImportSession, task: ImportTask) -> None:
        """Comes after every plugin's stage, so the genres are final."""
        import numpy as np

        items = task.imported_items()
        ids = sorted(item.id for item in items if item.id)
        with self.never_stopping("reading moods"):
            from .edit.moods import read_imported_moods

            read_imported_moods(self.lib, items, lambda skip: self.warn(str(skip)))
        with self.never_stopping("the tag check"):
            if self.settings().audio.auto:
                with self.never_stopping("auto-tagging"):
                    self.tagger.tag(items)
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

    def write(self, path: bytes, tags: Mapping[str, Any], **_: object) -> None:
        from .edit.moods import guard_mood

        with self.never_stopping("keeping the file's mood"):
            guard_mood(path, tags)

    def cli_exit(self, **_: object) -> None:
        if not self.watcher:
            return
        changed = (self.watcher.changed | self.checked) - self.unchecked
        left = set() if self.unchecked else set(self.watcher.left)
        if changed or left:
            import numpy as np

            from .commands.ticker import ticker

            ticker.start("tagverify: judging the changed tracks")
            with self.never_stopping("checking the edited tracks"):
                # An album can fall into doubt through others that were imported after it.
                if judgement := self.checker.refresh(np.array(sorted(changed), np.int64), left):
                    self.report(judgement)
            ticker.stop()
