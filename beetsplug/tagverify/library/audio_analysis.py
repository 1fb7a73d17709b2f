"""Brings the feature cache up to date with the files."""

from __future__ import annotations

import os
import stat
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from beets.library import Library
from beets.util import syspath
from platformdirs import user_cache_path

from ..arrays import Floats, Ints
from ..audio import NETWORK, SPEECH, Recipe, Unusable, network
from ..audio.workers import Pool, Request, extract, require_libraries
from ..config import AudioSettings
from ..edit.committing import Skip
from .audio_features import DamagedCache, Link, Store, Track, read_tracks, recipe_of, same_length
from .cache import configured_path
from .fields import full_path

DOWNLOAD = "`beet taganalyze --download`"
SECONDS_BETWEEN_SAVES = 1
Progress = Callable[[Iterable[Any], int, str], Iterable[Any]]


class Setup(NamedTuple):
    """What this machine will compute."""

    recipes: list[Recipe]
    model: Path | None
    """The pretrained model's folder, if it is there and whole."""
    problem: str
    """Why a model that was fetched or named cannot be used."""

    @classmethod
    def of(cls, audio: AudioSettings) -> Setup:
        own, folder = recipe_of(audio), model_folder(audio)
        if audio.model is None or not (audio.model or any(folder.glob("*_musicnn"))):
            return cls([own], None, "")
        try:
            for name in network.CHECKPOINTS:
                network.read_checkpoint(folder, name)
        except network.ModelError as error:
            advice = "check audio.model, or fetch it into that folder with" if audio.model else "fetch it again with"
            return cls([own], None, f"Going on without the pretrained model: {error}; {advice} {DOWNLOAD}.")
        if own.features != "rich":
            return cls([own, NETWORK, SPEECH], folder, "")
        return cls([own if find_spec("essentia") else SPEECH, NETWORK], folder, "")


def model_folder(audio: AudioSettings) -> Path:
    if not audio.model:
        return user_cache_path("beets-tagverify", appauthor=False) / "musicnn-0.1.0"
    return configured_path(audio.model)


@dataclass
class Analysis:
    """Counts of tracks."""

    analysed: int = 0
    cached: int = 0
    skipped: int = 0


class Analyser:
    """Keeps its workers between calls. They end with `close`, or with this process."""

    def __init__(
        self, lib: Library, on_skip: Callable[[Skip], None], progress: Progress, model: Path | None = None
    ) -> None:
        self.lib, self.on_skip, self.progress, self.model = lib, on_skip, progress, model
        self.store = Store(lib)
        self.pool = Pool(extract)

    def close(self) -> None:
        self.pool.close()

    def analyse(self, ids: Ints, recipes: Sequence[Recipe]) -> Analysis:
        """Computes what the cache lacks, decoding each file once. Finished work survives an interruption."""
        tracks = read_tracks(self.lib, ids)
        try:
            links, complete = self.stored(tracks, recipes)
        except DamagedCache:
            links, complete = self.stored(tracks, recipes)
        counts, pending, renewed = Analysis(), [], []
        for track, old in self.progress(zip(tracks, links, strict=True), len(tracks), "Checking files"):
            known = old is not None and old.digest in complete and same_length(track, old)
            try:
                link = self.link_now(track)
            except OSError as error:
                if known:  # the features stay valid while a disk is unplugged
                    counts.cached += 1
                else:
                    self.skip(track, str(error.strerror).lower(), counts)
                continue
            if known and (link.size, link.mtime) == (old.size, old.mtime):
                counts.cached += 1
                if track != old[: len(track)]:
                    renewed.append(link._replace(digest=old.digest))
            else:
                pending.append((track, link, old))
        if renewed:
            self.store.write(renewed, [])
        if pending:
            require_libraries(recipes)
            self.extract(pending, recipes, counts)
        return counts

    def stored(self, tracks: list[Track], recipes: Sequence[Recipe]) -> tuple[list[Link | None], set[str]]:
        """The tracks' links, and the digests that have every recipe."""
        self.store.create()
        links = self.store.links(tracks)
        digests = [link.digest for link in links if link]
        return links, set.intersection(*(self.store.described(recipe, digests) for recipe in recipes))

    def link_now(self, track: Track) -> Link:
        """Taken before the file is read, so that a change during the reading shows next time."""
        status = os.stat(syspath(full_path(self.lib, track.path)))
        if not stat.S_ISREG(status.st_mode):
            raise OSError(0, "it is not a regular file")
        return Link(*track, status.st_size, status.st_mtime_ns, None)

    def extract(
        self, pending: list[tuple[Track, Link, Link | None]], recipes: Sequence[Recipe], counts: Analysis
    ) -> None:
        paths = (syspath(full_path(self.lib, track.path)) for track, *_ in pending)
        requests = [Request(path, recipes, self.store.described, self.model) for path in paths]
        links: list[Link] = []
        features: list[tuple[Recipe, str, Floats]] = []
        saved = time.monotonic()
        try:
            for place, outcome in self.progress(self.pool.run(requests), len(requests), "Analysing"):
                track, link, old = pending[place]
                if isinstance(outcome, Unusable):
                    if old and old.digest and (link.size, link.mtime) != (old.size, old.mtime):
                        links.append(link)  # its old features describe a file that is gone
                    self.skip(track, str(outcome), counts)
                else:
                    digest, computed = outcome
                    features += [(recipe, digest, vector) for recipe, vector in computed.items()]
                    links.append(link._replace(digest=digest))
                    counts.analysed += bool(computed)
                    counts.cached += not computed
                if links and time.monotonic() - saved > SECONDS_BETWEEN_SAVES:
                    self.store.write(links, features)
                    links, features, saved = [], [], time.monotonic()
        finally:
            if links and self.store.exists():
                self.store.write(links, features)

    def skip(self, track: Track, reason: str, counts: Analysis) -> None:
        counts.skipped += 1
        self.on_skip(Skip(track.item, os.fsdecode(full_path(self.lib, track.path)), reason))
