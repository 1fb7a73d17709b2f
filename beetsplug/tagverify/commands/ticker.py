"""Shows on a terminal that long work is going on, where there are no steps to count."""

from __future__ import annotations

import sys
import time
from threading import Event, Thread

PATIENCE = 1.0
ERASE = "\r\x1b[K"


class Ticker:
    """After a second of silence, a line on stderr names the work and counts the seconds."""

    def __init__(self) -> None:
        self.label = ""
        self.running: tuple[Thread, Event] | None = None

    def start(self, label: str) -> None:
        self.label = label
        if not self.running and sys.stderr.isatty():
            stop = Event()
            self.running = Thread(target=self.tick, args=[stop], daemon=True), stop
            self.running[0].start()

    def tick(self, stop: Event) -> None:
        began, shown = time.monotonic(), False
        while not stop.wait(PATIENCE):
            print(f"{ERASE}{self.label}... {time.monotonic() - began:.0f} s", end="", file=sys.stderr, flush=True)
            shown = True
        if shown:
            print(ERASE, end="", file=sys.stderr, flush=True)

    def stop(self) -> None:
        """Erases the line. Whatever prints or asks must call this first."""
        if self.running:
            (thread, stop), self.running = self.running, None
            stop.set()
            thread.join()


ticker = Ticker()
