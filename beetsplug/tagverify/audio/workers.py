"""Worker processes, where a crash or a hang costs one job, and the job that they do for one file.

The executors of the standard library and of joblib lose every running job when one worker dies, and cannot
stop a call that hangs inside C++.
"""

import faulthandler
import gc
import multiprocessing
import os
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from hashlib import sha256
from importlib.util import find_spec
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats
from ..errors import UserError
from . import NETWORK, SPEECH, Recipe, Unusable
from .features import Sound, beat, rich, spectral, speech_signs, timbral
from .network import network_features

SECONDS_FOR_A_JOB = 60
# A worker takes about as long to start as to do this many jobs.
JOBS_WORTH_A_WORKER = 8
SETS = {"rich": rich, "spectral": spectral, "timbral": timbral, "beat": beat, SPEECH.features: speech_signs}
INSTALL = "run `pip install 'beets-tagverify[audio]'` where beets is installed"


class MissingExtra(UserError):
    """A library that the analysis needs is not installed."""


class Request(NamedTuple):
    path: str
    recipes: Sequence[Recipe]
    cached: Callable[[Recipe, list[str]], set[str]]
    """Gives those of some digests that have a recipe's features already."""
    model: Path | None
    """The folder of the pretrained model."""


def require_libraries(recipes: Sequence[Recipe] = ()) -> None:
    if not find_spec("av"):
        raise MissingExtra(f"analysing audio needs PyAV; {INSTALL}")
    names = [recipe.features for recipe in recipes if recipe not in (NETWORK, SPEECH)]
    if names and not find_spec("essentia"):
        raise MissingExtra(
            f"the `{names[0]}` features need Essentia. On Linux on x86-64, or macOS 15 or later, {INSTALL}."
            " Elsewhere, keep audio.features at `rich` and run `beet taganalyze --download`:"
            " the pretrained model then works alone"
        )


def extract(request: Request) -> tuple[str, dict[Recipe, Floats]]:
    """The digest of a file's excerpts, and the features that are not cached yet."""
    try:
        # Imported here, so that the process which hands out the jobs never loads PyAV.
        from .decoding import read_excerpts

        excerpts = read_excerpts(request.path)
        digest = sha256(excerpts.tobytes()).hexdigest()[:24]
        recipes = [recipe for recipe in request.recipes if not request.cached(recipe, [digest])]
        return digest, dict(zip(recipes, compute_features(excerpts, recipes, request.model), strict=True))
    except ImportError as error:
        raise MissingExtra(f"cannot load the audio libraries: {error}; {INSTALL}") from None


def compute_features(excerpts: Floats, recipes: Sequence[Recipe], model: Path | None = None) -> list[Floats]:
    """One vector for each recipe. Its length depends on the feature set alone."""
    sound = Sound(excerpts)
    vectors = [
        network_features(excerpts, model) if model and name == NETWORK.features else SETS[name](sound, frame_size)
        for name, frame_size in recipes
    ]
    if not all(np.isfinite(vector).all() for vector in vectors):
        raise Unusable("its sound gives features that are not numbers")
    return [vector.astype(np.float32) for vector in vectors]


class Pool:
    """Workers start when there is work, and stay until `close` or the end of this process."""

    def __init__(self, work: Callable[[Any], Any], seconds: int = SECONDS_FOR_A_JOB) -> None:
        self.work, self.seconds = work, seconds
        self.idle: list[Worker] = []
        self.jobs_so_far = 0

    def run(self, jobs: Sequence[Any]) -> Iterator[tuple[int, Any]]:
        """Each job's place and its result or `Unusable`, as they finish. A `UserError` in a worker is raised here."""
        from joblib import cpu_count

        self.jobs_so_far += len(jobs)
        wanted = min(cpu_count(), max(self.jobs_so_far // JOBS_WORTH_A_WORKER, 1))
        waiting = list(enumerate(jobs))[::-1]
        busy: dict[Any, tuple[Worker, int]] = {}

        def hand_out() -> None:
            while waiting and len(busy) < wanted:
                worker = self.idle.pop() if self.idle else Worker(self.work, self.seconds)
                if worker.process.is_alive():
                    place, job = waiting.pop()
                    busy[worker.pipe] = worker, place
                    worker.send(job)

        try:
            hand_out()
            while busy:
                worker, place = busy.pop(wait(list(busy))[0])
                outcome = worker.receive()
                self.idle.append(worker)
                if isinstance(outcome, UserError):
                    raise outcome
                hand_out()
                yield place, outcome
        finally:
            for worker, _ in busy.values():
                worker.stop()

    def close(self) -> None:
        while self.idle:
            self.idle.pop().stop()


class Worker:
    def __init__(self, work: Callable[[Any], Any], seconds: int) -> None:
        # Forking a process in which FFmpeg or beets' importer has run threads can hang the child.
        context = multiprocessing.get_context("spawn")
        self.seconds, self.started = seconds, time.monotonic()
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=serve, args=(theirs, work, seconds), daemon=True)
        self.process.start()
        theirs.close()

    def send(self, job: Any) -> None:
        self.started = time.monotonic()
        with suppress(OSError):  # it has just died, which `receive` will tell
            self.pipe.send(job)

    def receive(self) -> Any:
        try:
            return self.pipe.recv()
        except (EOFError, OSError):
            self.process.join()
        status = self.process.exitcode or 0
        if status == 1 and time.monotonic() - self.started >= self.seconds:
            return Unusable(f"its analysis hung, and was stopped after {self.seconds} s")
        cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        return Unusable(f"its analysis crashed ({cause})")

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()


def serve(pipe: Connection, work: Callable[[Any], Any], seconds: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to act on
    from threadpoolctl import threadpool_limits

    threadpool_limits(1)  # there is a worker for each core already
    with open(os.devnull, "w") as nowhere, suppress(EOFError, OSError):  # the parent has gone
        while True:
            job = pipe.recv()
            # This ends even a worker that is stuck in C++, or whose parent has been killed. Windows has no alarm.
            faulthandler.dump_traceback_later(seconds, file=nowhere, exit=True)
            try:
                outcome = work(job)
            except UserError as error:
                outcome = error
            except Unusable as error:
                outcome = Unusable(str(error))  # without its traceback, which would keep the sound in memory
            except Exception as error:
                outcome = Unusable(f"its analysis failed ({type(error).__name__}: {error})")
            faulthandler.cancel_dump_traceback_later()
            pipe.send(outcome)
            # PyAV's buffers hang in reference cycles. Freezing what is left keeps the next collection short.
            gc.collect()
            gc.freeze()
