"""The settings with their defaults. Reads them as people type them, and names what is wrong with one."""

import json
import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from difflib import get_close_matches
from typing import Any

import confuse

from .errors import UserError
from .tags import GENRES, MOOD

METHODS = ("weighted", "paper")
CLASSIFIERS = (
    "auto",
    "clr-svm",
    "clr-dt",
    "rakel-svm",
    "rakel-dt",
    "homer-svm",
    "homer-dt",
    "mlknn",
    "brknn",
    "iblr",
    "bpmll",
)
FEATURE_SETS = ("rich", "spectral", "timbral", "beat")
FRAME_SIZES = (256, 512, 1024, 2048, 4096)
UNFIT_FIELDS = ("id", "album_id", "path", "artpath", "mtime", "added", "lyrics")
FIELD_ALIASES = {"genre": GENRES, "moods": MOOD}
SECTIONS = ("paper", "audio")
YES, NO = ("1", "yes", "y", "true", "t", "on"), ("0", "no", "n", "false", "f", "off")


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
        weighted = self.audio.features, self.audio.frame_size, self.audio.model is None, self.references, self.builtin
        own = self.paper if self.method == "paper" else weighted
        return repr((self.fields, self.expert_query, self.method, own))


def parse_settings(*layers: Any) -> Settings:
    """Reads the `tagverify` sections of the configuration files, the overriding one first."""
    typed = [with_standard_keys("tagverify", layer, TEMPLATE) for layer in layers if layer is not None]
    sources = [confuse.ConfigSource({"tagverify": layer}) for layer in (*typed, asdict(Settings()))]
    found: Any = confuse.RootView(sources)["tagverify"].get(TEMPLATE)
    return Settings(**found | {"paper": PaperSettings(**found["paper"]), "audio": AudioSettings(**found["audio"])})


def with_standard_keys(name: str, section: Any, template: Mapping[str, Any]) -> dict[str, Any]:
    """Spells the keys as the template does, and drops the empty settings. confuse would ignore an unknown key."""
    if not isinstance(section, Mapping):
        raise wrong(name, section, f"a section with settings such as `{next(iter(template))}: ...`")
    found = {}
    for typed, value in section.items():
        key = re.sub(r"[\s-]+", "_", str(typed).strip().lower()).replace("grey", "gray")
        if key not in template:
            if homes := [home for home in SECTIONS if key in TEMPLATE[home]]:
                raise UserError(f"{name}.{typed} belongs under {homes[0]}:")
            if key in TEMPLATE:
                raise UserError(f"{name}.{typed} belongs one level up, directly under tagverify:")
            raise UserError(f"there is no setting {name}.{typed}; {nearest(key, template)}")
        if value is not None:
            found[key] = with_standard_keys(f"{name}.{key}", value, template[key]) if key in SECTIONS else value
    return found


def nearest(word: str, options: Collection[str], otherwise: str = "") -> str:
    close = get_close_matches(word, options, 1)
    return f"did you mean {close[0]}?" if close else otherwise or f"choose from {', '.join(options)}"


def wrong(name: str, value: Any, wanted: str) -> UserError:
    return UserError(f"{name} must be {wanted}, not {json.dumps(value, default=str, ensure_ascii=False)}")


def choice(name: str, value: Any, options: Collection[str]) -> str:
    """Case and punctuation do not matter."""
    word = re.sub(r"[\W_]+", "", str(value).lower())
    for option in options:
        if option.replace("-", "") == word:
            return option
    raise UserError(f"{name} cannot be {value!r}; {nearest(word, options)}")


class Choice(confuse.Template[str]):
    def __init__(self, options: Collection[str]) -> None:
        self.options = options

    def convert(self, value: Any, view: confuse.ConfigView) -> str:
        return choice(view.name, value, self.options)


class Setting(confuse.Template[Any]):
    """confuse's own templates refuse `5%` and `'512'`, and take 2.5 for 2. `read` raises ValueError for a bad value."""

    def __init__(self, wanted: str, read: Callable[[Any], Any], is_valid: Callable[[Any], bool] = lambda _: True):
        self.wanted, self.read, self.is_valid = wanted, read, is_valid

    def convert(self, value: Any, view: confuse.ConfigView) -> Any:
        return self.parse(view.name, value)

    def parse(self, name: str, value: Any) -> Any:
        with suppress(ValueError):
            if self.is_valid(found := self.read(value)):
                return found
        raise wrong(name, value, self.wanted)


def switch(value: Any) -> bool:
    if (word := str(value).strip().lower()) not in YES + NO:
        raise ValueError(value)
    return word in YES


def number(value: Any) -> float:
    typed = str(value).strip().replace("−", "-").replace(",", ".")
    return float(f"{typed[:-1].strip()}e-2" if typed.endswith("%") else typed)


def integer(value: Any) -> int:
    if not number(value).is_integer():
        raise ValueError(value)
    return int(number(value))


def score_range(value: Any) -> tuple[int, int]:
    ends = value if isinstance(value, list | tuple) else re.split(r"\s*(?:\.\.|,|to|\s)\s*", str(value).strip("[]() "))
    low, high = map(integer, ends)
    if low > high:
        raise ValueError(value)
    return low, high


def text(value: Any) -> str:
    if not isinstance(value, str) or "\0" in value:
        raise ValueError(value)
    return value.strip()


def texts(value: Any) -> tuple[str, ...]:
    """A list, or its one entry, without blanks and repeats."""
    return tuple(dict.fromkeys(filter(None, map(text, value if isinstance(value, list | tuple) else [value]))))


def field_names(value: Any) -> tuple[str, ...]:
    names = re.findall(r"[^\s,;$\[\]]+", " ".join(texts(value)).lower())
    if unfit := [name for name in names if name in UNFIT_FIELDS or name.startswith("tagverify")]:
        raise UserError(f"tagverify.fields: the plugin cannot judge {unfit[0]}, which holds no tags")
    return tuple(dict.fromkeys(FIELD_ALIASES.get(name, name) for name in names))


def model_folder(value: Any) -> str | None:
    with suppress(ValueError):
        return "" if switch(value) else None
    return text(value)


def query_text(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(part, str) for part in value):
        return " ".join('"{}"'.format(part.replace("\\", "\\\\").replace('"', '\\"')) for part in value)
    return text(value)


SWITCH = Setting("yes or no", switch)
FRAME_SIZE = Setting(f"one of {', '.join(map(str, FRAME_SIZES))}", integer, lambda size: size in FRAME_SIZES)
TEMPLATE: dict[str, Any] = {
    "auto": SWITCH,
    "fields": Setting("one or more field names, such as [genres, mood]", field_names, bool),
    "expert_query": Setting("a query in quotes, such as 'rating:5'", query_text),
    "method": Choice(METHODS),
    "references": Setting("a list of files, such as [artists.csv]", texts),
    "builtin": SWITCH,
    "tidy": SWITCH,
    "paper": {
        "min_support": Setting("a share above 0 and up to 1, such as 0.05 or 5%", number, lambda x: 0 < x <= 1),
        "min_confidence": Setting("a share from 0 to 1, such as 0.05 or 5%", number, lambda x: 0 <= x <= 1),
        "max_length": Setting("2 or more tags, or 0 for no limit", integer, lambda n: n == 0 or n >= 2),
        "gray_range": Setting("two whole numbers, the lower first, such as [-2, 0]", score_range),
    },
    "audio": {
        "auto": SWITCH,
        "features": Choice(FEATURE_SETS),
        "frame_size": FRAME_SIZE,
        "classifier": Choice(CLASSIFIERS),
        "model": Setting("a folder, such as ~/musicnn, or no", model_folder),
    },
}
