"""Work for the pool's tests. A worker has to import it by name."""

import os
import re
import signal
import weakref

from beetsplug.tagverify.audio.workers import extract
from beetsplug.tagverify.errors import UserError

LITTER = weakref.WeakSet()


class Cycle:
    def __init__(self):
        self.itself = self


def work(job):
    if job == "crash":
        os.kill(os.getpid(), signal.SIGKILL)
    if job == "hang":
        re.match("(a*)*b", "a" * 99)
    if job == "litter":
        LITTER.add(Cycle())
        return len(LITTER)
    if job == "refuse":
        raise UserError("no")
    return os.getpid() if job == "pid" else 2 / job


def extract_or_crash(request):
    return work("crash") if request.path.endswith("fatal.flac") else extract(request)
