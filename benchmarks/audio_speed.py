"""The cost of `beet taganalyze` on a folder of full-length tracks, beside Essentia's MusicExtractor."""

from __future__ import annotations

import argparse
import resource
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from beetsplug.tagverify.audio.features import algorithm
from demo.sandbox import Sandbox

PEER_TRACKS = 5


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--no-model", action="store_true", help="do without the pretrained model")
    args = parser.parse_args()
    files = sorted(args.folder.absolute().iterdir())
    with TemporaryDirectory() as home:
        beet = Sandbox(Path(home), tagverify={"audio": {"model": not args.no_model}})
        beet.run("taganalyze", *["--download"] * (not args.no_model))
        beet.add([{"path": file} for file in files])
        before = children_seconds()
        wall = beet.seconds("taganalyze")
        cpu = children_seconds() - before
        again = beet.seconds("taganalyze")
    print(f"{len(files)} tracks: {wall:.1f} s, {cpu / wall:.1f} cores busy; {again:.2f} s when cached")
    print(f"largest process: {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024:.0f} MB")

    extractor, some = algorithm("MusicExtractor"), files[:: max(len(files) // PEER_TRACKS, 1)]
    start = time.process_time()
    for file in some:
        extractor(str(file))
    peer, ours = (time.process_time() - start) / len(some), cpu / len(files)
    print(f"CPU a track: {ours:.3f} s; MusicExtractor {peer:.2f} s, {peer / ours:.0f} times more")


if __name__ == "__main__":
    main()
