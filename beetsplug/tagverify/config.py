"""The settings with their defaults. Reads them as people type them, and names what is wrong with one."""

from __future__ import annotations

import json
import re
from collections import ChainMap
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial
from typing import Any

from .errors import UserError
from .papers.classifiers import NAMES as CLASSIFIERS
from .tags import GENRES, MOOD


@dataclass(frozen=True)
class PaperSettings:
    min_support: float = 0.05
    min_confidence: float = 0.5
    max_length: int = 3
    gray_range: tuple[int, int] = (-2, 0)


@dataclass(frozen=True)
class AudioSettings:
    auto: bool = False
    features: str = "rich"
    frame_size: int = 2048
    classifier: str = "auto"
    model: str | None = ""
    """The pretrained model's folder. Empty for the user's cache folder, and None for no model."""


@dataclass(frozen=True)
class Settings:
    auto: bool = True
    fields: tuple[str, ...] = (GENRES, MOOD)
    expert_query: str = ""
    method: str = "weighted"
    references: tuple[str, ...] = ()
    builtin: bool = True
    tidy: bool = False
    paper: PaperSettings = PaperSettings()
    audio: AudioSettings = AudioSettings()

    @property
    def signature(self) -> str:
        """The settings that verdicts depend on."""
        sound = self.audio.features, self.audio.frame_size, self.audio.model is None
        weighted = *sound, self.references, self.builtin
        own = self.paper if self.method == "paper" else weighted
        return repr((self.fields, self.expert_query, self.method, own))


METHODS = ("weighted", "paper")
FEATURE_SETS = ("rich", "spectral", "timbral", "beat")
FRAME_SIZES = (256, 512, 1024, 2048, 4096)
UNFIT_FIELDS = ("id", "album_id", "path", "artpath", "mtime", "added", "lyrics")
FIELD_ALIASES = {"genre": GENRES, "moods": MOOD}
SECTIONS = {"paper": PaperSettings, "audio": AudioSettings}
Parser = Callable[[str, Any], Any]


def parse_settings(*layers: Any) -> Settings:
    """Reads the `tagverify` sections of the configuration files, the overriding one first."""
    paper: dict[str, Parser] = {
        "min_support": partial(share, zero_allowed=False),
        "min_confidence": share,
        "max_length": rule_length,
        "gray_range": score_range,
    }
    audio: dict[str, Parser] = {
        "auto": switch,
        "features": partial(choice, options=FEATURE_SETS),
        "frame_size": frame_size,
        "classifier": partial(choice, options=CLASSIFIERS),
        "model": model_folder,
    }
    top: dict[str, Parser] = {
        "auto": switch,
        "fields": field_names,
        "expert_query": query_text,
        "method": partial(choice, options=METHODS),
        "references": file_names,
        "builtin": switch,
        "tidy": switch,
        "paper": partial(section, parsers=paper),
        "audio": partial(section, parsers=audio),
    }
    parsed = [section("tagverify", values, top) for values in layers if values is not None]
    sections = {name: kind(**ChainMap(*(layer.get(name, {}) for layer in parsed))) for name, kind in SECTIONS.items()}
    return Settings(**ChainMap(sections, *parsed))


def section(name: str, values: Any, parsers: Mapping[str, Parser]) -> dict[str, Any]:
    if not isinstance(values, Mapping):
        raise wrong(name, values, f"a section with settings such as `{next(iter(parsers))}: ...`")
    parsed = {}
    for typed, value in values.items():
        key = re.sub(r"[\s-]+", "_", str(typed).strip().lower()).replace("grey", "gray")
        if key not in parsers:
            if homes := [home for home, kind in SECTIONS.items() if key in kind.__annotations__]:
                raise UserError(f"{name}.{typed} belongs under {homes[0]}:")
            if key in Settings.__annotations__:
                raise UserError(f"{name}.{typed} belongs one level up, directly under tagverify:")
            raise UserError(f"there is no setting {name}.{typed}; {nearest(key, parsers)}")
        if value is not None:
            parsed[key] = parsers[key](f"{name}.{key}", value)
    return parsed


def nearest(word: str, options: Collection[str], otherwise: str = "") -> str:
    close = get_close_matches(word, options, 1)
    return f"did you mean {close[0]}?" if close else otherwise or f"choose from {', '.join(options)}"


def wrong(name: str, value: Any, wanted: str) -> UserError:
    return UserError(f"{name} must be {wanted}, not {json.dumps(value, default=str, ensure_ascii=False)}")


def switch(name: str, value: Any) -> bool:
    word = str(value).strip().lower()
    if word not in {"yes", "y", "true", "on", "1", "no", "n", "false", "off", "0"}:
        raise wrong(name, value, "yes or no")
    return word in {"yes", "y", "true", "on", "1"}


def choice(name: str, value: Any, options: Collection[str]) -> str:
    word = re.sub(r"[\W_]+", "", str(value).lower())
    for option in options:
        if option.replace("-", "") == word:
            return option
    raise UserError(f"{name} cannot be {value!r}; {nearest(word, options)}")


def number(name: str, value: Any, wanted: str) -> float:
    text = str(value).strip().replace("−", "-").replace(",", ".")
    try:
        return float(f"{text[:-1].strip()}e-2" if text.endswith("%") else text)
    except ValueError:
        raise wrong(name, value, wanted) from None


def share(name: str, value: Any, zero_allowed: bool = True) -> float:
    wanted = f"a share {'from 0' if zero_allowed else 'above 0 and up'} to 1, such as 0.05 or 5%"
    found = number(name, value, wanted)
    if not 0 <= found <= 1 or not (found or zero_allowed):
        raise wrong(name, value, wanted)
    return found


def whole(name: str, value: Any, wanted: str) -> int:
    found = number(name, value, wanted)
    if not found.is_integer():
        raise wrong(name, value, wanted)
    return int(found)


def rule_length(name: str, value: Any) -> int:
    wanted = "2 or more tags, or 0 for no limit"
    length = whole(name, value, wanted)
    if length < 0 or length == 1:
        raise wrong(name, value, wanted)
    return length


def frame_size(name: str, value: Any) -> int:
    wanted = f"one of {', '.join(map(str, FRAME_SIZES))}"
    size = whole(name, value, wanted)
    if size not in FRAME_SIZES:
        raise wrong(name, value, wanted)
    return size


def score_range(name: str, value: Any) -> tuple[int, int]:
    wanted = "two whole numbers, the lower first, such as [-2, 0]"
    ends = value if isinstance(value, list | tuple) else re.split(r"\s*(?:\.\.|,|to|\s)\s*", str(value).strip("[]() "))
    if len(ends) != 2:
        raise wrong(name, value, wanted)
    low, high = (whole(name, end, wanted) for end in ends)
    if low > high:
        raise wrong(name, value, wanted)
    return low, high


def field_names(name: str, value: Any) -> tuple[str, ...]:
    entries = value if isinstance(value, list | tuple) else [value]
    names = [word for entry in entries for word in re.findall(r"[^\s,;$\[\]]+", str(entry).lower())]
    if not names or not all(isinstance(entry, str) for entry in entries):
        raise wrong(name, value, "one or more field names, such as [genres, mood]")
    if unfit := [word for word in names if word in UNFIT_FIELDS or word.startswith("tagverify")]:
        raise UserError(f"{name}: the plugin cannot judge {unfit[0]}, which holds no tags")
    return tuple(dict.fromkeys(FIELD_ALIASES.get(word, word) for word in names))


def file_names(name: str, value: Any) -> tuple[str, ...]:
    entries = value if isinstance(value, list | tuple) else [value]
    if not all(isinstance(entry, str) and "\0" not in entry for entry in entries):
        raise wrong(name, value, "a list of files, such as [artists.csv]")
    return tuple(dict.fromkeys(entry.strip() for entry in entries if entry.strip()))


def model_folder(name: str, value: Any) -> str | None:
    with suppress(UserError):
        return "" if switch(name, value) else None
    if not isinstance(value, str) or "\0" in value:
        raise wrong(name, value, "a folder, such as ~/musicnn, or no")
    return value.strip()


def query_text(name: str, value: Any) -> str:
    if isinstance(value, list) and all(isinstance(part, str) for part in value):
        return " ".join('"{}"'.format(part.replace("\\", "\\\\").replace('"', '\\"')) for part in value)
    if not isinstance(value, str):
        raise wrong(name, value, "a query in quotes, such as 'rating:5'")
    return value.strip()
