"""The whitelist and the aliases that the user has set for beets' lastgenre plugin."""

import re
from importlib.util import find_spec
from pathlib import Path

import confuse
import yaml
from beets import config

from ..errors import UserError
from ..tags.tidying import GenreRules

# As in lastgenre, these stand for its own file.
BUNDLED = (True, "", None)


def genre_rules() -> GenreRules:
    """lastgenre's defaults do not count, since the user did not choose them."""
    try:
        return GenreRules(_whitelist(), _aliases())
    except (OSError, UnicodeError, confuse.ConfigError, re.error) as error:
        raise UserError(f"cannot use the whitelist or the aliases of lastgenre: {error}") from None


def _setting(name: str) -> object:
    """A plugin's defaults come from no file."""
    return next((value for value, source in config["lastgenre"][name].resolve() if source.filename), False)


def bundled_file(name: str) -> Path:
    """Found without importing lastgenre, which needs pylast."""
    spec = find_spec("beetsplug.lastgenre")
    return Path(str(spec and spec.origin)).with_name(name)


def _whitelist() -> frozenset[str]:
    if (name := _setting("whitelist")) is False:
        return frozenset()
    path = bundled_file("genres.txt") if name in BUNDLED else Path(str(name)).expanduser()
    lines = (line.strip().lower() for line in path.read_text(encoding="utf-8-sig").splitlines())
    return frozenset(line for line in lines if line and not line.startswith("#"))


def _aliases() -> list[tuple[re.Pattern[str], str]]:
    if (aliases := _setting("aliases")) is False:
        return []
    if aliases in BUNDLED:
        aliases = yaml.safe_load(bundled_file("aliases.yaml").read_text(encoding="utf-8"))
    view = confuse.RootView([confuse.ConfigSource.of({"aliases": aliases})])["aliases"]
    by_name = view.get(confuse.MappingValues(confuse.Sequence(str)))
    return [(re.compile(p, re.IGNORECASE), str(name).lower()) for name, patterns in by_name.items() for p in patterns]
