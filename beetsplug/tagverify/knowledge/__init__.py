"""What is known of music outside the library: genres, and the genres of artists."""

import tomllib
from functools import cache
from pathlib import Path

from ..text import fold

DATA = Path(__file__).with_name("data")


def read_pairs(name: str) -> dict[str, str]:
    """A file in `DATA` that has a key, a tab and a value on each line."""
    cells = (DATA / name).read_text(encoding="utf-8").replace("\n", "\t").split("\t")
    return dict(zip(cells[::2], cells[1::2], strict=False))


@cache
def word_lists() -> dict[str, frozenset[str]]:
    """Each list in `words.toml` by its name, folded. Entries stand between `|` if there is one, else between spaces."""
    lists = tomllib.loads((DATA / "words.toml").read_text(encoding="utf-8"))
    return {name: frozenset(map(fold, text.split("|" if "|" in text else None))) for name, text in lists.items()}
