"""Extracts audio features from the tracks that match the query, or from all, and caches them.

Once they are cached, `beet tagverify` also judges tags by how the tracks sound. Only new or changed audio is
analysed, on all cores, and an interrupted run carries on where it stopped. A file that cannot be used is
named and skipped. No tag and no file is changed.

The settings audio.features and audio.frame_size choose the features. Needs the `audio` extra:
pip install 'beets-tagverify[audio]'
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict
from typing import TYPE_CHECKING

from ..audio.recipe import Recipe, require_audio
from ..edit.committing import Skip
from ..library.audio_analysis import Analyser, Analysis
from ..library.audio_features import recipe_of
from ..library.selection import select
from ..text import plural
from .output import print_json, progress, reporting_skips, say

if TYPE_CHECKING:
    from optparse import Values

    from beets.library import Library
    from beets.ui import CommonOptionsParser

    from ..ragged import Ints
    from ..settings import Settings

USAGE = "beet taganalyze [options] [QUERY]"


def add_options(parser: CommonOptionsParser) -> None:
    parser.add_album_option()
    parser.add_option("--json", action="store_true", help="print each skipped file, then the counts, as JSON")


def run(lib: Library, settings: Settings, opts: Values, args: list[str]) -> int:
    require_audio()
    ids = select(lib, args, albums=opts.album)
    counts = analyse(lib, ids, [recipe_of(settings.audio)], as_json=opts.json)
    if opts.json:
        print_json(asdict(counts))
    elif not len(ids):
        say("No tracks match." if args else "The library is empty.")
    else:
        say(
            f"Analysed {plural(counts.analysed, 'track')}; {counts.cached:,} already cached,"
            f" {counts.skipped:,} skipped."
        )
        if counts.analysed:
            say("Next: `beet tagverify` checks tags against the sound, and `beet tagsuggest` fills the gaps.")
    return int(counts.skipped > 0)


def analyse(lib: Library, ids: Ints, recipes: Sequence[Recipe], as_json: bool = False) -> Analysis:
    """Fills the cache behind a progress bar, and names each file that is skipped."""

    def print_skip(skipped: Skip) -> None:
        print_json({"id": skipped.id, "path": skipped.name, "reason": skipped.reason})

    with reporting_skips() as report, closing(Analyser(lib, print_skip if as_json else report, progress)) as analyser:
        return analyser.analyse(ids, recipes)
