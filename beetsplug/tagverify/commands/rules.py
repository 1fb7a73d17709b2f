"""Lists the learned rules, for and against, most telling first. With TAG, only
those that name it.

Support is the share of albums that have both sides, and confidence the share
of those with the left side that have the right. A lift above 1 counts for the
right side, and one below 1 against it. The paper's method counts expert tracks."""

from dataclasses import asdict
from difflib import get_close_matches
from optparse import OptionParser, Values

from beets.library import Library

from ..catalog import Catalog
from ..config import Settings
from ..errors import UserError
from ..judgement import Rule
from ..library.models import current_method
from ..library.reading import read_catalog
from ..tags.encoding import Tokens
from ..text import fold, printable
from . import with_method
from .output import print_json, say, table

USAGE = "%prog [options] [TAG]"
SHOWN_RULES = 20


def add_options(parser: OptionParser) -> None:
    add = parser.add_option
    default = f"default {SHOWN_RULES}, all with --json; 0 for all"
    add("-n", "--limit", type="int", metavar="N", help=f"list N rules ({default})")
    add("--json", action="store_true", help="print each rule as a line of JSON")
    add("--method", help="show the rules of `weighted` or `paper`, not of the configured method")


def run(lib: Library, settings: Settings, opts: Values, args: list[str]) -> None:
    settings = with_method(settings, opts)
    limit = (None if opts.json else SHOWN_RULES) if opts.limit is None else opts.limit or None
    catalog = read_catalog(lib, settings)
    about = {key_of(" ".join(args), catalog)} if "".join(args).strip() else None
    rules = current_method(lib, settings, catalog).rules(catalog, about, limit and limit + 1)
    if opts.json:
        print_json(*map(asdict, rules[:limit]))
    elif not rules:
        say("No rule has enough albums behind it yet. Each album is still compared with its artist's others.")
    else:
        unit = "albums" if settings.method == "weighted" else "tracks"
        rows = [["", "rule", unit, "support", "confidence", "lift", "experts"], *map(cells, rules[:limit])]
        has_experts = any(rule.experts_holding for rule in rules)
        say(*table(rows if has_experts else [row[:-1] for row in rows]))
        if len(rules) > len(rules[:limit]):
            say("There are more: add -n 0 for all, or name a tag.")


def key_of(typed: str, catalog: Catalog) -> str:
    """Takes a tag as the list shows it, with or without its field."""
    tokens = Tokens.of(catalog, with_context=True)
    names = {key: name for (_, key), name in zip(tokens.keys, tokens.names, strict=True)}
    key = next((key for key in (fold(typed), fold(typed.partition(":")[2])) if key in names), None)
    if key is None:
        close = get_close_matches(fold(typed), names, 1)
        raise UserError(f"no track is tagged {typed}" + (f"; did you mean {names[close[0]]}?" if close else ""))
    return key


def cells(rule: Rule) -> list[str]:
    return [
        "for" if rule.lift >= 1 else "against",
        printable(f"{' + '.join(rule.antecedent)} → {' + '.join(rule.consequent)}"),
        f"{rule.agreeing:,} of {rule.holding:,}",
        f"{rule.support:.1%}",
        f"{rule.confidence:.0%}",
        f"{rule.lift:.2f}",
        f"{rule.experts_agreeing:,} of {rule.experts_holding:,}" if rule.experts_holding else "",
    ]
