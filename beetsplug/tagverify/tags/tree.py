"""The genres that beets' lastgenre plugin knows, and how they descend from each other."""

from __future__ import annotations

from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import yaml

from .folding import fold


def lastgenre_file(name: str) -> str:
    """Found without importing lastgenre, which needs pylast."""
    spec = find_spec("beetsplug.lastgenre")
    return Path(str(spec and spec.origin)).with_name(name).read_text(encoding="utf-8")


@cache
def known_genres() -> dict[str, str]:
    """Folded key to lastgenre's lower-case spelling."""
    lines = lastgenre_file("genres.txt").splitlines()
    return {fold(line): line.strip() for line in lines if line.strip() and not line.startswith("#")}


@cache
def ancestors() -> dict[str, frozenset[str]]:
    """Each genre in the tree with all the genres above it, as folded keys."""
    found: dict[str, frozenset[str]] = {}

    def walk(nodes: list[Any], above: frozenset[str]) -> None:
        for node in nodes:
            branches: dict[str, Any] = node if isinstance(node, dict) else {node: []}
            for name, children in branches.items():
                key = fold(str(name))
                found[key] = found.get(key, frozenset()) | above
                walk(children or [], above | {key})

    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    walk(yaml.load(lastgenre_file("genres-tree.yaml"), loader), frozenset())
    return found
