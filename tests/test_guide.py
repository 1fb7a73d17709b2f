"""Runs the demo, and the commands of the guide, whose `...` stands for any output."""

import re
import shlex
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from demo.__main__ import build

ROOT = Path(__file__).parents[1]
ANSWER = re.compile(r"(?<=Quit\? ).*\n")


def test_the_guide(tmp_path, monkeypatch):
    beet = build(tmp_path)
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```console\n(.*?)```", (ROOT / "docs" / "guide.md").read_text(encoding="utf-8"), re.DOTALL)
    assert blocks
    for block in blocks:
        for command, shown in re.findall(r"^\$ beet (.*)\n((?:(?!\$).*\n)*)", block, re.MULTILINE):
            answers = "".join(ANSWER.findall(shown))
            pattern = ".*".join(re.escape(piece.strip()) for piece in ANSWER.sub("", shown).split("..."))
            printed = beet.run(*shlex.split(command), stdin=answers).stdout
            assert re.match(pattern, printed, re.DOTALL), f"beet {command} printed:\n{printed}"


def test_the_demo(tmp_path):
    command = [sys.executable, "-m", "demo", tmp_path / "demo"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    assert "In a Silent Way: pta, Death Metal" in done.stderr
    assert "The Eminem Show: Rap -> Hip-Hop" in done.stderr
    assert "Madonna, 2 albums: Blues -> Pop" in done.stdout
    assert ("genres, 2 tracks: Jazz" in done.stdout) == bool(find_spec("essentia"))
