"""Random sequences of this plugin's commands, beets' own, and kills, on real files. Undo must restore everything."""

import os
import random
import shutil
import signal

import mutagen
import pytest
from mediafile import MediaFile

from demo.synth import write_audio
from tests.samples import spy, stored

GENRES = ("Rock", "Pop", "Ska", "Dub")
EVENTS = ("write", "after_write", "database_change", "before_item_moved", "item_moved")
SEEDS = int(os.environ.get("TAGVERIFY_SEEDS", 4))


def run(beet, *args, kill_at=None):
    spy(beet, kill_at, signal.SIGKILL)
    print("beet", *args, f"(killed at {kill_at})" if kill_at else "")
    done = beet.run(*args, status=None)
    # `beet update` can take a track back past several unwritten runs. Undo names it, and earlier runs restore it.
    assert done.returncode in (0, -signal.SIGKILL) or "its tags have been edited since" in done.stderr, done.stderr


def tracks(beet):
    """What no command here may change, for each track."""
    paths = [beet.home / "music" / os.fsdecode(path) for path in beet.field("path").values()]
    return [(MediaFile(p).title, MediaFile(p).lyrics, mutagen.File(p).info.length) for p in paths]


def everything(beet):
    music = beet.home / "music"
    files = {p.relative_to(music): (MediaFile(p).genres, p.stat().st_ino) for p in music.rglob("*") if p.is_file()}
    return stored(beet), beet.field("path"), beet.sql("SELECT genres FROM albums"), files


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sources")
    for album, genre in enumerate(GENRES[:2]):
        for track, suffix in enumerate((".mp3", ".flac", ".m4a", ".opus"), 1):
            tags = {"artist": "A", "albumartist": "A", "album": f"B{album}", "title": f"T{album}{track}"}
            write_audio(folder / genre / f"{track}{suffix}", 0.1, genres=[genre], track=track, lyrics="La", **tags)
    return folder


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("seed", range(SEEDS))
def test_nothing_is_lost(beet, sources, seed):
    choose = random.Random(seed).choice
    beet.configure(paths={"default": "$genres/$album/$title"}, tagverify={"auto": False})
    beet.run("import", "-A", shutil.copytree(sources, beet.home / "in"))
    start, unchanging = everything(beet), tracks(beet)

    for _ in range(8):
        # beets compares whole seconds, so all that has happened is put five seconds back.
        for path in (beet.home / "music").rglob("*.*"):
            os.utime(path, (path.stat().st_mtime - 5,) * 2)
        beet.sql("UPDATE items SET mtime = mtime - 5 WHERE mtime")
        if beet.sql("SELECT 1 FROM sqlite_master WHERE name = 'tagverify_runs'"):
            beet.sql("UPDATE tagverify_runs SET started = started - 5")
        merge = f"{choose(stored(beet))}={choose(GENRES)}"
        fix = ("tagfix", "-y", choose(["-w", "-w", "-W"]), choose(["-m", "-m", "-M"]), "--merge", merge)
        command = choose([fix, fix, fix, ("tagundo", "-y"), ("update",), ("write",), ("move",)])
        kill_at = choose([None, choose(EVENTS)]) if command[0].startswith("tag") else None
        run(beet, *command, kill_at=kill_at)
        assert tracks(beet) == unchanging

    for _ in beet.run("tagundo", "--json").stdout.splitlines():
        run(beet, "tagundo", "-y")
    assert everything(beet) == start
