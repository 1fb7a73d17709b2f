"""Builds a small library in a scratch folder, and shows the plugin at work on it.

The albums are real, the audio is synthetic, and the genres have the usual kinds of mistake.
"""

from __future__ import annotations

import csv
import shlex
import shutil
import subprocess
import sys
from importlib.util import find_spec
from itertools import count
from pathlib import Path

from mediafile import MediaFile

from .sandbox import Sandbox
from .synth import write_track

TRACKS = 2
SEEDS = count()


def write_album(folder: Path, artist: str, album: str, year: str, style: str, genre: str) -> None:
    (folder := folder / f"{artist} - {album}").mkdir(parents=True)
    for number in range(1, TRACKS + 1):
        media = MediaFile(write_track(folder / f"{number}.flac", style.title(), next(SEEDS), seconds=4))
        media.update({"artist": artist, "album": album, "title": f"Track {number}", "track": number, "year": int(year)})
        media.genres = [genre] if genre else None
        media.save()


def build(home: Path) -> Sandbox:
    sandbox = Sandbox(home, ui={"color": sys.stdout.isatty()}, tagverify={"auto": False})
    with Path(__file__).with_name("albums.tsv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            write_album(home / "first", **row)
    sandbox.run("import", "-Aqm", home / "first")
    sandbox.configure(tagverify={"audio": {"model": False}})  # the pretrained model knows real music only
    return sandbox


def show(sandbox: Sandbox, caption: str, *args: str) -> None:
    print(f"\n# {caption}\n$ {shlex.join(['beet', *args])}", flush=True)
    subprocess.run(sandbox.command(*args), env=sandbox.environment, cwd=sandbox.home, check=True)


def main(home: Path) -> None:
    # Only a folder that an earlier demo made is ever cleared.
    marker = home / "made-by-the-demo"
    if marker.exists():
        shutil.rmtree(home)
    home.mkdir(parents=True)
    marker.touch()
    print(f"Making a sample library in {home} ...", flush=True)
    sandbox = build(home)
    show(sandbox, "Check the whole library. No tag changes.", "tagverify", "--html", "report.html")
    show(sandbox, "The verdicts are ordinary fields.", "ls", "-a", "tagverify:pta")
    show(sandbox, "The library's genres as a tree.", "tagvocab", "--field", "genres")
    show(sandbox, "What a review would ask.", "tagfix", "--pretend", "--field", "genres")
    show(sandbox, "Merge two names for one genre.", "tagfix", "--yes", "--merge", "Rap=Hip-Hop")
    write_album(home / "new", "Eminem", "The Eminem Show", "2002", "techno", "Rap")
    write_album(home / "new", "Miles Davis", "In a Silent Way", "1969", "jazz", "Death Metal")
    show(sandbox, "Imports are checked, and the merge is remembered.", "import", "-Aq", "new")
    show(sandbox, "Any run can be undone.", "tagundo", "--yes")
    if find_spec("essentia"):
        write_album(home / "untagged", "Unsigned Trio", "Demo Tape", "2026", "jazz", "")
        show(sandbox, "An unknown band arrives with no genre.", "import", "-Aq", "untagged")
        show(sandbox, "The audio tells.", "tagsuggest", "Unsigned")
    print(
        f"\nThe report is {home / 'report.html'}. To go on: BEETSDIR={home} {Path(sys.executable).parent}/beet tagfix"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1] if sys.argv[1:] else ".demo").resolve())
