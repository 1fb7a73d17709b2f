"""Times the HTML report on 100,000 tracks, and `beet tageval` against a first `beet tagverify`.

    python -m benchmarks.report DATA

DATA holds library_a, library_b, library_c, jamendo and cal500.
"""

from __future__ import annotations

import argparse
import tempfile
import time
from itertools import count, islice
from pathlib import Path

from demo.sandbox import Sandbox, Track

from .browser import chromium
from .datasets import read_tracks

TRACKS = 100_000


def library(scratch: str, tracks: list[Track]) -> Sandbox:
    sandbox = Sandbox(Path(tempfile.mkdtemp(dir=scratch)))
    sandbox.add(tracks)
    return sandbox


def time_page(label: str, sandbox: Sandbox) -> None:
    file = sandbox.home / "report.html"
    sandbox.run("tagverify", "--html", file)
    with chromium() as browser:
        page = browser.new_page()
        start = time.perf_counter()
        page.goto(file.as_uri())
        shown = page.inner_text("#shown")
        opened = time.perf_counter()
        page.fill("#search", "artist 7")
        searched = time.perf_counter()
    print(
        f"{label}: {file.stat().st_size / 1e6:.1f} MB, {shown},"
        f" opens in {opened - start:.2f} s, first search {searched - opened:.2f} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    with tempfile.TemporaryDirectory() as scratch:
        real = read_tracks(data / "library_a")
        copies = (
            track | {name: f"{track[name]}.{n}" for name in ("artist", "albumartist")}
            for n in count()
            for track in real
        )
        time_page("copies of library_a", library(scratch, list(islice(copies, TRACKS))))
        junk = [{"artist": f"artist {n}", "genres": ["Other"]} for n in range(TRACKS)]
        time_page("every track a doubtful singleton", library(scratch, junk))
        for name in ("library_a", "library_b", "library_c", "jamendo", "cal500"):
            sandbox = library(scratch, read_tracks(data / name))
            first, evaluation = sandbox.seconds("tagverify"), sandbox.seconds("tageval")
            print(f"{name}: tagverify {first:.1f} s, tageval {evaluation:.1f} s, {evaluation / first:.1f} times")


if __name__ == "__main__":
    main()
