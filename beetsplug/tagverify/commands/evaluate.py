"""Measures how far to trust the plugin on this library. No tag, verdict or music
file is changed, and the same --seed gives the same figures.

With no option: plants errors in a copy of your tags and counts how many each
method finds; after `beet taganalyze`, also how well the sound predicts each tag.

--simulation and --classifiers repeat the experiments of the two papers that the
plugin follows, on the tracks that match QUERY. The simulations give the shares
of sta, pta, gta and zta tracks (STAR, PTAR, GTAR, ZTAR) under
the paper's method, for each support and confidence from 5% to 95%:
  1  Do two random halves of the library behave alike?
  2  How do 70% of the tracks fare by the rules of the other 30%?
  3  Does merging spellings and synonyms raise STAR?"""

from __future__ import annotations

from optparse import OptionParser, Values
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import UserError
from . import evaluate_classifiers, evaluate_simulation, evaluate_trust
from .page import output_file

if TYPE_CHECKING:
    from beets.library import Library

    from ..settings import Settings

USAGE = """%prog [options]
       %prog --simulation N [options] [QUERY]
       %prog --classifiers [options] [QUERY]"""
PLOT_SUFFIXES = (".png", ".svg", ".pdf", ".jpg", ".jpeg", ".webp", ".eps")


def add_options(parser: OptionParser) -> None:
    add = parser.add_option
    add("--simulation", metavar="N", choices=("1", "2", "3"), help="run simulation 1, 2 or 3")
    add("--classifiers", action="store_true", help="cross-validate and rank the audio classifiers")
    add("--json", action="store_true", help="print each result as a line of JSON")
    add("--plot", metavar="FILE", help="also draw the results, in a .png, .svg or .pdf file")
    add("--seed", type="int", default=0, metavar="N", help="for the random choices (default: 0)")
    evaluate_simulation.add_options(parser)
    evaluate_classifiers.add_options(parser)


def run(lib: Library, settings: Settings, opts: Values, args: list[str]) -> int | None:
    check_options(opts, args)
    if opts.plot is not None:
        opts.plot = plot_file(opts.plot)
    if opts.classifiers:
        return evaluate_classifiers.run(lib, settings, opts, args)
    if opts.simulation:
        evaluate_simulation.run(lib, settings, opts, args)
    else:
        evaluate_trust.run(lib, settings, opts)
    return None


def check_options(opts: Values, args: list[str]) -> None:
    if opts.simulation and opts.classifiers:
        raise UserError("choose either --simulation or --classifiers")
    if not 0 <= opts.seed < 2**31:
        raise UserError(f"--seed must be from 0 to {2**31 - 1}")
    chosen = "--classifiers" if opts.classifiers else f"--simulation {opts.simulation}"
    homes = dict.fromkeys(evaluate_classifiers.OPTIONS, "--classifiers")
    homes |= {"--experts-from": "--simulation 2", "--merge": "--simulation 3"}
    for flag, home in homes.items():
        if home != chosen and getattr(opts, flag[2:].replace("-", "_")) is not None:
            raise UserError(f"{flag} goes with {home}")
    if args and not (opts.simulation or opts.classifiers):
        raise UserError(f"the query `{' '.join(args)}` needs --simulation N or --classifiers")


def plot_file(typed: str) -> Path:
    path = output_file("--plot", typed)
    if path.suffix.lower() not in PLOT_SUFFIXES:
        raise UserError(f"--plot needs a file name that ends in one of {', '.join(PLOT_SUFFIXES)}")
    return path
