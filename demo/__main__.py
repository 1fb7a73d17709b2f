"""Builds a small library of synthetic music in a scratch folder, and shows the plugin at work on it."""

from __future__ import annotations

import shlex
import shutil
import subprocess
import sys
from importlib.util import find_spec
from itertools import count
from pathlib import Path

from mediafile import MediaFile

from benchmarks.datasets import Sandbox

from .synth import write_track

BANDS = {
    "Jazz": ("Blue Hour Trio", "The Late Set", "Brushwork Quartet", "Uptown Sextet"),
    "Metal": ("Iron Orchard", "Ashen Bell", "Grave Weather", "The Anvil Choir"),
    "Techno": ("Grid Runner", "Null Device", "Warehouse Nine", "Pulse Width"),
    "Folk": ("Harbour Lights", "The Hedgerows", "Copper Kettle", "North Meadow"),
}
TITLES = ("First Light", "Open Road", "Winter Sessions", "After Dark")
TRACKS = 2
# What the tagger wrote instead of the band's style.
MISTAKES = {
    ("Harbour Lights", "Open Road"): "Techno",
    ("Null Device", "After Dark"): "www.example.com",
    ("Ashen Bell", "First Light"): "(9)",
    ("The Late Set", "Open Road"): "jazz",
    ("Grid Runner", "Winter Sessions"): "Tehcno",
}
SEEDS = count()


def write_album(folder: Path, band: str, title: str, style: str, genre: str, year: int) -> Path:
    folder = folder / f"{band} - {title}"
    folder.mkdir(parents=True)
    for number in range(1, TRACKS + 1):
        media = MediaFile(write_track(folder / f"{number}.flac", style, next(SEEDS), seconds=4))
        media.update({"artist": band, "album": title, "title": f"Part {number}", "track": number, "year": year})
        media.genres = [genre] if genre else None
        media.save()
    return folder


def build(home: Path) -> Sandbox:
    """A library that is mostly right."""
    sandbox = Sandbox(home, ui={"color": sys.stdout.isatty()}, tagverify={"auto": False})
    years = count(1960)
    for style, bands in BANDS.items():
        for band in bands:
            for title in TITLES:
                write_album(home / "first", band, title, style, MISTAKES.get((band, title), style), next(years))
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
    write_album(home / "new", "Blue Hour Trio", "Midnight Standards", "Jazz", "Metalcore", 2025)
    show(sandbox, "A jazz album arrives with the wrong genre.", "import", "-Aq", "new")
    show(sandbox, "Check the whole library.", "tagverify", "--html", "report.html")
    show(sandbox, "The verdicts are ordinary fields.", "ls", "tagverify:pta")
    show(sandbox, "Mend what is sure.", "tagfix", "--yes")
    show(sandbox, "Any run can be undone.", "tagundo", "--yes")
    if find_spec("essentia"):
        write_album(home / "untagged", "Rust Belt", "Demo Tape", "Metal", "", 2026)
        show(sandbox, "An unknown band arrives with no genre.", "import", "-Aq", "untagged")
        show(sandbox, "Its sound tells.", "tagsuggest")
    print(
        f"\nThe report is {home / 'report.html'}. To go on: BEETSDIR={home} {Path(sys.executable).parent}/beet tagfix"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1] if sys.argv[1:] else ".demo").resolve())
