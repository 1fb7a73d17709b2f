"""Checks that the `audio` extra resolves to wheels on each platform, by pip's dry runs: python -m tools.check_platforms

`pip --platform` chooses wheels for the target but reads markers as this machine would, so they are applied here first.
"""

from __future__ import annotations

import subprocess
import sys
import tomllib
from pathlib import Path
from tempfile import TemporaryDirectory

from packaging.requirements import Requirement

PYTHONS = ("3.11", "3.12", "3.13", "3.14")
LINUX = ("manylinux2014", *(f"manylinux_2_{glibc}" for glibc in range(17, 37)))
DARWIN = {14: 23, 15: 24, 26: 25}
PLATFORMS = {
    "Windows": ("win32", "AMD64", "10.0.26100", ["win_amd64"]),
    **{f"Linux {cpu}": ("linux", cpu, "#1 SMP", [f"{tag}_{cpu}" for tag in LINUX]) for cpu in ("x86_64", "aarch64")},
    **{
        f"macOS {version} {cpu}": ("darwin", cpu, f"Darwin Kernel Version {kernel}.1.0", [f"macosx_{version}_0_{cpu}"])
        for version, kernel in DARWIN.items()
        for cpu in ("x86_64", "arm64")
    },
}
"""`sys_platform`, `platform_machine`, `platform_version`, and the tags of the wheels that fit."""


def requirements(platform: str, python: str) -> list[str]:
    project = tomllib.loads(Path(__file__).parents[1].joinpath("pyproject.toml").read_text(encoding="utf-8"))["project"]
    names = ("sys_platform", "platform_machine", "platform_version")
    environment = dict(zip(names, PLATFORMS[platform][:3], strict=True), python_version=python)
    listed = map(Requirement, project["dependencies"] + project["optional-dependencies"]["audio"])
    return [f"{each.name}{each.specifier}" for each in listed if not each.marker or each.marker.evaluate(environment)]


def resolves(platform: str, python: str) -> bool:
    wanted, tags = requirements(platform, python), [f"--platform={tag}" for tag in PLATFORMS[platform][3]]
    with TemporaryDirectory() as target:
        options = ["--dry-run", "--quiet", "--only-binary=:all:", f"--target={target}", f"--python-version={python}"]
        done = subprocess.run([sys.executable, "-m", "pip", "install", *options, *tags, *wanted], capture_output=True)
    result = done.stderr.decode().splitlines()[-1] if done.returncode else "resolves"
    essentia = "with" if any(name.startswith("essentia") for name in wanted) else "without"
    print(f"{platform}, Python {python}, {essentia} Essentia: {result}", flush=True)
    return not done.returncode


if __name__ == "__main__":
    results = [resolves(platform, python) for python in sys.argv[1:] or PYTHONS for platform in PLATFORMS]
    sys.exit(not all(results))
