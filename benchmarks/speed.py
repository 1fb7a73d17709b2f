"""Times every command and hook through `beet`, on libraries of several sizes.

Usage: python -m benchmarks.speed DATA [SIZE...] [--tags N] [--listing]
The library is Jamendo's tags, repeated under new names or cut short; three albums in ten are expert.
"""

from __future__ import annotations

import argparse
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path

import pexpect

from demo.sandbox import Sandbox, Track
from demo.synth import write_audio

from .datasets import read_tracks

IMPORTED_ALBUMS, ANSWERS = 12, 200
TIMED_BEET = """
import sys, time
from beets import plugins
from beets.ui import main

spent, send = [], plugins.send

def timed(event, **given):
    start = time.perf_counter()
    results = send(event, **given)
    if event in ("library_opened", "import_task_files", "cli_exit"):
        spent.append(time.perf_counter() - start)
    return results

plugins.send = timed
main(["-c", "unthreaded.yaml", *sys.argv[1:]])
print(sum(spent))
"""


def tracks_of(base: list[Track], tags: int) -> Iterator[Track]:
    """One album in twenty gets a wrong genre, and one in fifty another spelling. With `tags`, rare ones are added."""
    rng, genres = random.Random(0), [genre for track in base for genre in track["genres"]]
    syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
    rare = [f"{''.join(rng.choices(syllables, k=4))} {rng.choice(genres)}" for _ in range(tags)]
    for copy in count():
        changes: dict[str, tuple[float, str, list[str]]] = {}
        for track in base:
            if track["album"] not in changes:
                changes[track["album"]] = rng.random(), rng.choice(genres), rng.sample(rare, 3 if rare else 0)
            chance, other, extra = changes[track["album"]]
            held = [other, *track["genres"][1:]] if chance < 0.05 else track["genres"]
            held = [genre.upper() for genre in held] if 0.05 < chance < 0.07 else held
            names = {name: f"{track[name]} {copy}" for name in ("artist", "albumartist", "album")}
            yield {**track, **names, "genres": held + extra, "tagverify_expert": "1" * (chance > 0.7)}


def timed(sandbox: Sandbox, *args: object) -> tuple[float, float]:
    """Wall seconds, and peak memory in MB."""
    start = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "stdin": subprocess.DEVNULL}
    process = subprocess.Popen(sandbox.command(*args), env=sandbox.environment, **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    # tagsuggest names the missing files as skipped.
    assert process.returncode == (args[0] == "tagsuggest"), args
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def in_hooks(sandbox: Sandbox, *args: object) -> float:
    """Seconds spent in the plugin's listeners. beets' own work is too long and uneven to subtract."""
    # With threads, a listener's time would include waiting for beets' other stages.
    (sandbox.home / "unthreaded.yaml").write_text("threaded: no")
    command = [sys.executable, "-c", TIMED_BEET, *map(str, args)]
    done = subprocess.run(
        command, env=sandbox.environment, cwd=sandbox.home, capture_output=True, text=True, check=True
    )
    return float(done.stdout.splitlines()[-1])


def added_to_start(sandbox: Sandbox) -> float:
    pairs = [[timed(sandbox, *off, "ls", "id:1")[0] for off in ([], ["-P", "tagverify"])] for _ in range(20)]
    return min(on for on, _ in pairs) - min(off for _, off in pairs)


def review(sandbox: Sandbox) -> tuple[float, list[float]]:
    """Seconds to the first question of `tagfix`, and to each of the next. Proposals are applied."""
    command, waits = sandbox.command("tagfix", "-W"), []
    start = time.perf_counter()
    terminal = pexpect.spawn(command[0], command[1:], env=sandbox.environment, encoding="utf-8", timeout=None)
    terminal.delaybeforesend = None
    while terminal.expect([r"Quit\? ", pexpect.EOF]) == 0:
        waits.append(time.perf_counter() - start)
        start = time.perf_counter()
        terminal.sendline("q" if len(waits) > ANSWERS else "a" if "pply" in terminal.before else "s")
    return waits[0], waits[1:]


def measure(sandbox: Sandbox, sample: list[Track], listing: bool) -> Iterator[tuple[str, str]]:
    def row(name: str, *args: object) -> tuple[str, str]:
        seconds, peak = timed(sandbox, *args)
        return name, f"{seconds:.2f} s, {peak:,.0f} MB"

    if listing:
        yield row("ls, for scale", "ls")
    yield row("tagverify, first run", "tagverify")
    yield row("tagverify, unchanged", "tagverify")
    for args in (["ls", "tagverify:pta"], ["tagverify", "--json"], ["tagverify", "--explain"], ["tagrules"]):
        yield row(" ".join(args), *args)
    yield row("tagverify --html", "tagverify", "--html", sandbox.home / "report.html")
    yield row("tagvocab", "tagvocab")
    yield row("tagexpert", "tagexpert")
    yield row("tagexpert --suggest 20", "tagexpert", "--suggest", "20")
    yield row("tagsuggest, with no audio", "tagsuggest")
    yield row("tageval", "tageval")
    yield row("tageval --simulation 2", "tageval", "--simulation", "2")

    for number, track in enumerate(sample):
        for n in range(1, 11):
            tags = {"artist": track["artist"], "album": f"New {number}", "title": str(n), "genres": track["genres"]}
            write_audio(sandbox.home / "new" / str(number) / f"{n}.flac", 0.1, **tags)
    first, *others = sorted((sandbox.home / "new").iterdir())
    one, many = (in_hooks(sandbox, "import", "-AqCW", *folders) for folders in ([first], others))
    yield "added to a start", f"{1000 * added_to_start(sandbox):.0f} ms"
    yield "added to an import, once", f"{one:.2f} s"
    yield "added to an import, an album", f"{1000 * (many - one) / (len(others) - 1):.0f} ms"
    yield "added to modify", f"{in_hooks(sandbox, 'modify', '-yWM', 'id:1', 'genres=jazz'):.2f} s"
    yield row("tagverify, after a change", "tagverify")
    yield row("tagfix --yes -W", "tagfix", "--yes", "-W")
    yield row("tagundo", "tagundo", "--yes")
    yield row("tagfix --simplify 20 --yes -W", "tagfix", "--simplify", "20", "--yes", "-W")
    sandbox.run("tagundo", "--yes")
    first, others = review(sandbox)
    yield "tagfix, first question", f"{first:.2f} s"
    middle, slow = statistics.median(others), sum(wait > 0.3 for wait in others)
    yield "tagfix, next question", f"median {middle:.2f} s, slowest {max(others):.2f} s, {slow} over 0.3 s"
    yield row("tagexpert QUERY", "tagexpert", "genres:jazz")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sizes", nargs="*", type=int, default=[1000, 100_000])
    parser.add_argument("--tags", type=int, default=0, help="add so many rare genres")
    parser.add_argument("--listing", action="store_true", help="also time a plain `beet ls`")
    args = parser.parse_args()
    base = [track for track in read_tracks(args.data / "jamendo") if track["genres"]]
    for size in args.sizes:
        with tempfile.TemporaryDirectory() as home:
            sandbox = Sandbox(Path(home))
            sandbox.add(islice(tracks_of(base, args.tags), size))
            sample = random.Random(0).sample(list(islice(tracks_of(base, 0), min(size, 20_000))), IMPORTED_ALBUMS)
            print(f"\n{size:,} tracks", flush=True)
            for name, figure in measure(sandbox, sample, args.listing):
                print(f"  {name:30} {figure}", flush=True)


if __name__ == "__main__":
    main()
