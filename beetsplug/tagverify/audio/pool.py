"""Worker processes, where a crash or a hang costs one job.

The executors of the standard library and of joblib lose every running job when one worker dies, and cannot
stop a call that hangs inside C++.
"""

from __future__ import annotations

import gc
import multiprocessing
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from typing import Any, Generic, Self, TypeVar

from ..errors import UserError

Job = TypeVar("Job")
Result = TypeVar("Result")
SECONDS_FOR_A_JOB = 60
# A worker takes about as long to start as to do this many jobs.
JOBS_WORTH_A_WORKER = 8


@dataclass(frozen=True)
class Failure:
    reason: str


class Pool(Generic[Job, Result]):
    """Workers start when there is work, and stay until `close` or the end of this process."""

    def __init__(self, work: Callable[[Job], Result], seconds: int = SECONDS_FOR_A_JOB) -> None:
        self.work, self.seconds = work, seconds
        self.idle: list[Worker] = []
        self.jobs_so_far = 0

    def run(self, jobs: Sequence[Job]) -> Iterator[tuple[int, Result | Failure]]:
        """Each job's place and outcome, as they finish. A `UserError` in a worker is raised here."""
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
                    with suppress(OSError):  # it has just died, which `receive` will tell
                        worker.pipe.send(job)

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

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Worker:
    def __init__(self, work: Callable[[Any], Any], seconds: int) -> None:
        # Forking a process in which FFmpeg or beets' importer has run threads can hang the child.
        context = multiprocessing.get_context("spawn")
        self.seconds = seconds
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=serve, args=(theirs, work, seconds), daemon=True)
        self.process.start()
        theirs.close()

    def receive(self) -> Any:
        try:
            return self.pipe.recv()
        except (EOFError, OSError):
            self.process.join()
        status = self.process.exitcode or 0
        if status == -signal.SIGALRM:
            return Failure(f"its analysis hung, and was stopped after {self.seconds} s")
        cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        return Failure(f"its analysis crashed ({cause})")

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()


def serve(pipe: Connection, work: Callable[[Any], Any], seconds: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to act on
    from threadpoolctl import threadpool_limits

    threadpool_limits(1)  # there is a worker for each core already
    with suppress(EOFError, OSError):  # the parent has gone
        while True:
            job = pipe.recv()
            # The alarm kills even a worker that is stuck in C++, or whose parent has been killed.
            signal.alarm(seconds)
            try:
                outcome = work(job)
            except UserError as error:
                outcome = error
            except Exception as error:
                outcome = Failure(f"its analysis failed ({type(error).__name__}: {error})")
            signal.alarm(0)
            pipe.send(outcome)
            # PyAV's buffers hang in reference cycles. Freezing what is left keeps the next collection short.
            gc.collect()
            gc.freeze()
