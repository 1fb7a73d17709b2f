"""Shows the tags of the tracks that match QUERY as a tree, with their counts. Duplicates and values
that are no genre are marked, and `beet tagfix` mends them.

With --json, each stored value gets a line:
{"field": "genres", "tag": "Bebop", "parent": "Jazz", "tracks": 31, "albums": 3, "same_as": [], "fault": null}
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from optparse import Values as Options

from beets.library import Library
from beets.ui import CommonOptionsParser
from beets.util.color import colorize

from ..config import Settings
from ..edit import journal
from ..edit.journal import merges_by_field
from ..errors import UserError
from ..library.selection import select_some
from ..review.finder import Finder
from ..tags.tidying import Node
from ..tags.values import rename_key, typed_tags
from ..text import plural, printable
from . import chosen_fields
from .output import diff, print_json, say, shown, table

USAGE = "%prog [options] [QUERY]"
LONGEST_NAME = 44


def add_options(parser: CommonOptionsParser) -> None:
    add = parser.add_option
    parser.add_album_option()
    add("--field", help="show only this one of tagverify.fields")
    add("--json", action="store_true", help="print one JSON object a line")
    add("--merges", action="store_true", help="list the merges and spellings that are remembered for imports")
    add("--forget", action="append", metavar="OLD", help="forget the merge of OLD. May be repeated")


def run(lib: Library, settings: Settings, opts: Options, args: list[str]) -> None:
    fields = chosen_fields(settings, opts.field)
    if opts.merges or opts.forget:
        if args:
            raise UserError("--merges and --forget take no query; put quotes around a tag of several words")
        return forget(lib, fields, opts.forget) if opts.forget else list_merges(lib, fields, opts.json)
    ids = select_some(lib, args, opts.album)
    # Only the weighted method finds the faults in values.
    finder = Finder(lib, replace(settings, method="weighted"), ids, fields)
    trees = finder.trees(finder.names(), finder.verified(store=False, step=str))
    for field, root in trees.items():
        if opts.json:
            print_json(*json_rows(field, root))
        else:
            say(*lines(field, root), "")
    if not opts.json and any(node.same_as or node.fault for root in trees.values() for node, _ in root.walk()):
        say("Next: `beet tagfix` mends the marked values, and `beet tagfix --simplify N` merges small genres.")


def json_rows(field: str, root: Node) -> Iterator[dict[str, object]]:
    for node, above in root.walk():
        if node.tracks:
            counts = {"tracks": node.tracks, "albums": node.albums}
            marks = {"same_as": node.same_as, "fault": node.fault or None}
            yield {"field": field, "tag": node.name, "parent": above[-1] if above else None, **counts, **marks}


def lines(field: str, root: Node) -> Iterator[str]:
    nodes = list(root.walk())
    if not nodes:
        yield f"{printable(field)}: no track has one."
        return
    values = plural(sum(node.tracks > 0 for node, _ in nodes), "value")
    yield f"{printable(field)}: {values} on {plural(root.total - root.tracks, 'track')}; {root.tracks:,} have none."
    rows = [["", "tracks", "albums", "in all", ""]]
    for node, above in nodes:
        name = shown([node.name])
        name = name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 1]}…"
        in_all = node.total if node.children else 0
        counts = [f"{count:,}" if count else "" for count in (node.tracks, node.albums, in_all)]
        mark = printable(node.fault) or (f"same as {shown(node.same_as)}" if node.same_as else "")
        rows.append(["  " * len(above) + name, *counts, mark and colorize("text_warning", mark)])
    yield from table(rows, indent="  ")


def list_merges(lib: Library, fields: Sequence[str], as_json: bool) -> None:
    by_field = merges_by_field(lib, fields)
    merges = sorted((f, new, old) for f, own in by_field.items() for old, new in own.renames.items() if old != new)
    if as_json:
        print_json(*({"field": field, "old": old, "new": new} for field, new, old in merges))
    else:
        say(*[f"{printable(field)}: {diff(old, new)}" for field, new, old in merges] or ["No merge is remembered."])


def forget(lib: Library, fields: Sequence[str], typed: Sequence[str]) -> None:
    """A value is named as it is listed. Any spelling of a tag will do."""
    renames, rows = journal.read_merges(lib), dict[int, journal.Merge]()
    for text in typed:
        keys = {rename_key((text,)), rename_key(typed_tags(text))}
        if not (own := {row: r for row, r in renames.items() if r.field in fields and rename_key(r.old) in keys}):
            raise UserError(f"no merge of {text} is remembered; `beet tagvocab --merges` lists them")
        rows |= own
    journal.drop_merges(lib, rows)
    say(*(f"Forgot {printable(field)}: {diff(old, new)}" for field, old, new in dict.fromkeys(rows.values())))
