"""Times `beet tagfix` and `beet tagundo` beside `beet modify`.

    python -m benchmarks.mending DATA [--tracks 10000] [--files 200]

DATA holds the data set library_a. In the database test, the first tracks of that library get one genre,
which is then renamed. In the file test, the tracks are three-minute MP3 files. Each figure is the best of
three runs, each on a fresh copy of a library that has been verified.
"""

from __future__ import annotations

import argparse
import resource
import shutil
import tempfile
from pathlib import Path

from demo.sandbox import Sandbox, Track
from demo.synth import write_audio

from .datasets import read_tracks

RUNS = 3
OLD, NEW = "Chamber Pop", "Baroque Pop"


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def timed(beet: Sandbox, *args: str) -> tuple[float, float]:
    before = cpu_seconds()
    return beet.seconds(*args), cpu_seconds() - before


def compare(title: str, tracks: list[Track], flag: str, home: Path) -> None:
    home.mkdir()
    beet = Sandbox(home)
    beet.add(tracks)
    beet.run("tagverify")
    pristine = shutil.copy(beet.database, home / "pristine.db")
    commands = {
        "tagfix": ("tagfix", "-y", flag, "--merge", f"{OLD}={NEW}"),
        "tagundo": ("tagundo", "-y"),
        "modify": ("modify", "-y", "-M", flag, f"genres:{OLD}", f"genres={NEW}"),
    }
    times: dict[str, list[tuple[float, float]]] = {name: [] for name in commands}
    for _ in range(RUNS):
        for name, args in commands.items():
            if name != "tagundo":
                shutil.copy(pristine, beet.database)
            # beets' own command runs as it would without this plugin.
            beet.configure(plugins=[] if name == "modify" else ["tagverify"])
            times[name].append(timed(beet, *args))
            left = sum(genres == OLD for genres in beet.field("genres").values())
            assert bool(left) == (name == "tagundo")
        if flag == "-w":
            beet.run("modify", "-y", "-M", flag, f"genres:{NEW}", f"genres={OLD}")
    print(title)
    best = {name: [min(column) for column in zip(*runs, strict=True)] for name, runs in times.items()}
    for name, (wall, cpu) in best.items():
        wall_share, cpu_share = wall / best["modify"][0], cpu / best["modify"][1]
        print(f"  {name:8} {wall:6.2f} s ({wall_share:.2f} of modify)  {cpu:6.2f} s of CPU ({cpu_share:.2f})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tracks", type=int, default=10_000)
    parser.add_argument("--files", type=int, default=200)
    options = parser.parse_args()
    library = read_tracks(options.data / "library_a")
    renamed = [track | {"genres": [OLD]} for track in library[: options.tracks]]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        title = f"{len(renamed):,} of {len(library):,} tracks, database only"
        compare(title, renamed + library[options.tracks :], "-W", folder / "database")
        if options.files:
            sample = write_audio(folder / "sample.mp3", 180, genres=[OLD])
            with_files = [
                track | {"path": shutil.copy(sample, folder / f"{number}.mp3")}
                for number, track in enumerate(renamed[: options.files])
            ]
            title = f"{len(with_files):,} files of {sample.stat().st_size / 1e6:.1f} MB"
            compare(title, with_files + library[-1000:], "-w", folder / "files")


if __name__ == "__main__":
    main()
