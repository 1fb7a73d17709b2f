"""Extracts audio features from the tracks that match the query, or from all, and caches them.

Once they are cached, `beet tagverify` also judges tags by how the tracks sound. Only new or changed audio is
analysed, on all cores, and an interrupted run carries on where it stopped. A file that cannot be used is
named and skipped. No tag and no file is changed.

With --download, the pretrained model musicnn (29 MB) is first fetched through pip, once for all libraries.
From then on it is used by default. It needs no tagged tracks to learn from.

The settings audio.features and audio.frame_size choose the features. Needs the `audio` extra:
pip install 'beets-tagverify[audio]'
"""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import asdict
from optparse import Values
from pathlib import Path

from beets.library import Library
from beets.ui import CommonOptionsParser

from ..arrays import Ints
from ..audio import Recipe, network
from ..audio.workers import require_libraries
from ..config import AudioSettings, Settings
from ..edit.committing import Skip
from ..errors import UserError
from ..library.audio_analysis import DOWNLOAD, Analyser, Analysis, Setup, model_folder
from ..library.selection import select
from ..text import plural, printable
from .output import print_json, progress, reporting_skips, say, ticker, warn

USAGE = "beet taganalyze [options] [QUERY]"
MODEL_HINT = f"{DOWNLOAD} fetches a pretrained model (29 MB), which knows genres and moods with no examples."


def add_options(parser: CommonOptionsParser) -> None:
    parser.add_album_option()
    parser.add_option("--download", action="store_true", help="first fetch the pretrained model, if it is not there")
    parser.add_option("--json", action="store_true", help="print each skipped file, then the counts, as JSON")


def run(lib: Library, settings: Settings, opts: Values, args: list[str]) -> int:
    require_libraries()
    ids = select(lib, args, albums=opts.album)
    failed = opts.download and not download(settings.audio, warn if opts.json else say)
    setup = Setup.of(settings.audio)
    if setup.problem and not failed:
        warn(setup.problem)
    require_libraries(setup.recipes)
    counts = analyse(lib, ids, setup.recipes, opts.json, setup.model)
    if opts.json:
        print_json(asdict(counts))
    elif not len(ids):
        say("No tracks match." if args else "The library is empty.")
    else:
        analysed = plural(counts.analysed, "track")
        say(f"Analysed {analysed}; {counts.cached:,} already cached, {counts.skipped:,} skipped.")
        if counts.analysed:
            say("Next: `beet tagverify` checks tags against the sound, and `beet tagsuggest` fills the gaps.")
        if lacks_model(settings.audio, setup) and not failed:
            say(MODEL_HINT)
    return int(bool(counts.skipped or failed or setup.problem))


def lacks_model(audio: AudioSettings, setup: Setup) -> bool:
    """It was never fetched, and has not been switched off."""
    return audio.model is not None and not setup.model and not setup.problem


def download(audio: AudioSettings, tell: Callable[[str], None]) -> bool:
    """Whether the model is there now."""
    if audio.model is None:
        raise UserError("the pretrained model is switched off; remove `model: no` under tagverify.audio to use it")
    folder = model_folder(audio)
    if Setup.of(audio).model:
        tell(printable(f"The pretrained model is already in {folder}."))
        return True
    ticker.start("Downloading")
    try:
        network.download(folder)
    except (network.ModelError, OSError) as error:
        warn(f"The pretrained model was not downloaded: {error}")
        return False
    tell(f"Downloaded {network.CREDIT}.")
    tell(printable(f"It is kept in {folder}."))
    return True


def analyse(
    lib: Library, ids: Ints, recipes: Sequence[Recipe], as_json: bool = False, model: Path | None = None
) -> Analysis:
    """Fills the cache behind a progress bar, and names each file that is skipped."""

    def print_skip(skipped: Skip) -> None:
        print_json({"id": skipped.id, "path": skipped.name, "reason": skipped.reason})

    with reporting_skips() as report:
        analyser = Analyser(lib, print_skip if as_json else report, progress, model)
        with closing(analyser):
            return analyser.analyse(ids, recipes)
