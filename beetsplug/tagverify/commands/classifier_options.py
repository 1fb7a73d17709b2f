"""The options of `beet tageval --classifiers`. scikit-learn takes a second to load, which they need not wait for."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, TypeVar

from ..audio.cache import Recipe
from ..config import FEATURE_SETS, FRAME_SIZES, AudioSettings, choice, frame_size, whole, wrong
from ..errors import UserError
from ..papers.classifiers import NAMES
from ..papers.classifiers.base import LEAST_TAGS, LEAST_TRACKS, MOST_TAGS, MOST_TRACKS

if TYPE_CHECKING:
    from optparse import OptionParser, Values


T = TypeVar("T")
FOLDS, MOST_FOLDS = 10, 100
TRACKS, TAGS = 1000, 50
OPTIONS = {
    "--only": ("NAMES", f"the classifiers to compare, with commas: {', '.join(NAMES)} (default: all)"),
    "--features": ("SETS", f"any of {', '.join(FEATURE_SETS)}, or all (default: audio.features)"),
    "--frame-sizes": ("SIZES", f"any of {', '.join(map(str, FRAME_SIZES))}, or all (default: audio.frame_size)"),
    "--folds": ("N", f"folds of the cross-validation (default: {FOLDS})"),
    "--sample": ("N", f"tracks to use at most, up to {MOST_TRACKS} (default: {TRACKS})"),
    "--tags": ("N", f"how many of the commonest tags to learn, up to {MOST_TAGS} (default: {TAGS})"),
}


@dataclass(frozen=True)
class Plan:
    classifiers: Sequence[str]
    recipes: Sequence[Recipe]
    folds: int
    most_tracks: int
    most_tags: int
    seed: int


def add_options(parser: OptionParser) -> None:
    group = parser.add_option_group("Options of --classifiers")
    for flag, (metavar, text) in OPTIONS.items():
        group.add_option(flag, metavar=metavar, help=text, action="store" if metavar == "N" else "append")


def read_plan(opts: Values, query: list[str], audio: AudioSettings) -> Plan:
    names = listed("--only", opts.only, NAMES, partial(choice, options=NAMES))
    sets = listed("--features", opts.features, FEATURE_SETS, partial(choice, options=FEATURE_SETS))
    sizes = listed("--frame-sizes", opts.frame_sizes, FRAME_SIZES, frame_size)
    for chosen, every in ((names, NAMES), (sets, FEATURE_SETS), (sizes, FRAME_SIZES)):
        for word in query if chosen else ():
            if word.lower().strip(",") in map(str, every):
                raise UserError(f"{word} would be read as a query; join values with commas: {chosen[-1]},{word}")
    return Plan(
        names or NAMES,
        [Recipe(*pair) for pair in product(sets or [audio.features], sorted(sizes) or [audio.frame_size])],
        count("--folds", opts.folds, FOLDS, 2, MOST_FOLDS),
        count("--sample", opts.sample, TRACKS, LEAST_TRACKS, MOST_TRACKS),
        count("--tags", opts.tags, TAGS, LEAST_TAGS, MOST_TAGS),
        opts.seed,
    )


def listed(flag: str, typed: list[str] | None, every: Sequence[T], parse: Callable[[str, str], T]) -> list[T]:
    """The values of an option that may be repeated, or hold a list, or say `all`."""
    words = re.findall(r"[^\s,;]+", " ".join(typed or []).lower())
    if typed and not words:
        raise wrong(flag, " ".join(typed), f"any of {', '.join(map(str, every))}")
    return list(dict.fromkeys(value for word in words for value in (every if word == "all" else [parse(flag, word)])))


def count(flag: str, typed: str | None, default: int, least: int, most: int) -> int:
    if typed is None:
        return default
    wanted = f"a whole number from {least} to {most}"
    number = whole(flag, re.sub(r"[,.](?=\d{3}$)", "", typed.strip()), wanted)
    if not least <= number <= most:
        raise wrong(flag, typed, wanted)
    return number
