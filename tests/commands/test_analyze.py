import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import closing

import numpy as np
import pytest
from beets.library import Library

from beetsplug.tagverify.audio import RATE, Recipe
from beetsplug.tagverify.audio.workers import Pool
from beetsplug.tagverify.config import AudioSettings
from beetsplug.tagverify.library.audio_analysis import Analyser
from beetsplug.tagverify.library.audio_features import (
    FILE_NAME,
    cache_token,
    cached_features,
    recipe_of,
    usable_recipes,
)
from beetsplug.tagverify.library.cache import cache_folder
from demo.synth import synthesize, write_sound
from tests.audio.jobs import extract_or_crash
from tests.music import copy_piece, noise, piece, tagged_tracks


def analyse(beet, *query):
    """The tracks analysed, and those already cached."""
    counts = json.loads(beet.run("taganalyze", "--json", *query).stdout)
    return counts["analysed"], counts["cached"]


def cached(beet, **settings):
    ids = np.array(list(beet.field("path")))
    ids, sets = cached_features(Library(beet.database), [recipe_of(AudioSettings(**settings))], ids)
    return {item: row for rows in sets.values() for item, row in zip(ids.tolist(), rows.tolist(), strict=True)}


def version(beet):
    return cache_token(Library(beet.database), usable_recipes(AudioSettings()))


def test_good_files_are_analysed_and_each_bad_one_is_named_with_its_reason(beet, tmp_path):
    music = synthesize("Jazz", 0, 4)
    with_nan = music.copy()
    with_nan[RATE] = np.nan
    good = [
        write_sound(tmp_path / "good.opus", music, 48000),
        write_sound(tmp_path / "good 5.1.flac", np.tile(synthesize("Folk", 1, 4), (6, 1))),
        write_sound(tmp_path / "good nan.wav", with_nan, codec="pcm_f32le"),
        copy_piece("Metal", 0, tmp_path / os.fsdecode(b"good caf\xe9.flac")),
    ]
    (tmp_path / "page.mp3").write_text("<html>Not found</html>")
    os.mkfifo(tmp_path / "pipe.mp3")
    bad = {
        write_sound(tmp_path / "quiet.flac", np.zeros(5 * RATE)): "it is silent",
        write_sound(tmp_path / "blip.flac", noise(0.1)): "it is too short",
        tmp_path / "page.mp3": "it is damaged, or not audio",
        tmp_path / "pipe.mp3": "it is not a regular file",
        tmp_path / "gone.mp3": "no such file",
    }
    ids = beet.add([{"path": path} for path in [*bad, *good, tmp_path / os.fsdecode(b"\x1b[2J\xe9.mp3")]])

    done = beet.run("taganalyze", status=1)
    assert "Analysed 4 tracks; 0 already cached, 6 skipped." in done.stdout
    for path, reason in bad.items():
        assert f"skipped {path}: {reason}" in done.stderr
    assert len(done.stderr.splitlines()) == 6
    assert "\x1b" not in done.stderr
    assert list(cached(beet)) == ids[5:9]

    *skipped, counts = map(json.loads, beet.run("taganalyze", "--json", status=1).stdout.splitlines())
    assert {row["id"] for row in skipped} == {*ids[:5], ids[-1]}
    assert counts == {"analysed": 0, "cached": 4, "skipped": 6}


def test_a_file_that_kills_its_worker_is_named_and_the_others_are_kept(beet, tmp_path):
    fatal = copy_piece("Folk", 2, tmp_path / "fatal.flac")
    ids, skipped = beet.add([{"path": path} for path in (piece("Folk", 0), fatal, piece("Folk", 1))]), []
    with closing(Analyser(Library(beet.database), skipped.append, lambda steps, *_: steps)) as analyser:
        analyser.pool = Pool(extract_or_crash)
        analyser.analyse(np.array(ids), [Recipe("rich", 2048)])
    [line] = map(str, skipped)
    assert line.startswith(f"skipped {fatal}: its analysis crashed")
    assert list(cached(beet)) == [1, 3]


def test_the_cache_survives_retagging_moving_and_importing_again(beet, tmp_path):
    source = copy_piece("Folk", 0, tmp_path / "new" / "a.flac")
    beet.run("import", "-A", source.parent)
    assert version(beet) == ""
    assert analyse(beet) == (1, 0)
    [features], first = cached(beet).values(), version(beet)
    assert analyse(beet) == (0, 1)
    assert version(beet) == first != ""

    beet.run("modify", "-y", "--write", "--move", "title=Other", "artist=Else")
    assert list(cached(beet).values()) == [features]
    assert analyse(beet) == (0, 1)

    beet.add([{"path": piece("Folk", 0), "title": "Holds its id"}])
    beet.run("import", "-A", "-L", "title:Other")
    assert cached(beet) == {3: features}
    assert analyse(beet) == (0, 2)


def test_changed_audio_and_settings_are_noticed(beet, tmp_path):
    path = copy_piece("Folk", 0, tmp_path / "a.flac")
    beet.add([{"path": path}, {"path": piece("Metal", 0), "title": "Loud"}])
    assert analyse(beet, "Loud") == (1, 0)
    assert analyse(beet) == (1, 1)
    before, first = cached(beet), version(beet)

    shutil.copy(piece("Techno", 0), path)
    assert analyse(beet) == (1, 1)
    assert cached(beet)[1] != before[1]
    assert version(beet) != first

    beet.configure(tagverify={"audio": {"features": "beat", "frame_size": 256}})
    assert analyse(beet) == (2, 0)
    assert len(cached(beet, features="beat", frame_size=256)[1]) == 64
    assert cached(beet)[2] == before[2]

    write_sound(path, np.zeros(5 * RATE))
    beet.run("taganalyze", status=1)
    assert list(cached(beet)) == [2]


def test_features_do_not_pass_to_another_track_with_the_same_id_or_path(beet):
    beet.add([{"path": piece("Folk", 0), "added": 1.0}, {"path": piece("Folk", 1), "length": 4.0}])
    analyse(beet)
    beet.sql("DELETE FROM items")
    assert beet.add([{"added": 2.0}, {"path": piece("Folk", 1), "length": 200.0}]) == [1, 2]
    assert cached(beet) == {}


def test_an_unplugged_disk_loses_no_features(beet, tmp_path):
    path = copy_piece("Folk", 0, tmp_path / "a.flac")
    beet.add([{"path": path}])
    analyse(beet)
    path.unlink()
    assert analyse(beet) == (0, 1)


@pytest.mark.parametrize("command", [["taganalyze"], ["tagsuggest"], ["tagverify", "--read-moods"]])
def test_an_unplugged_disk_takes_one_line(beet, command):
    tracks = [*tagged_tracks(), {"artist": "New"}]
    beet.add([track | {"path": beet.home / "disk" / f"{n}.flac", "mood": ""} for n, track in enumerate(tracks)])
    [line] = [line for line in beet.run(*command, status=1).stderr.splitlines() if "skipped" in line]
    assert line.startswith(f"skipped {len(tracks)} tracks whose files cannot be found, such as {beet.home}")


@pytest.mark.parametrize("damage", [lambda content: b"not a database" * 99, lambda content: content[:5000]])
def test_a_damaged_cache_is_rebuilt(beet, damage):
    beet.add([{"path": piece("Folk", 0)}])
    analyse(beet)
    file = cache_folder(Library(beet.database)) / FILE_NAME
    damaged = damage(file.read_bytes())
    file.write_bytes(damaged)
    assert (cached(beet), version(beet)) == ({}, "")
    file.write_bytes(damaged)
    assert analyse(beet) == (1, 0)


def test_a_killed_run_keeps_its_finished_work_and_two_runs_share_the_rest(beet):
    beet.add(tagged_tracks() * 200)
    process = subprocess.Popen(beet.command("taganalyze"), env=beet.environment)
    while not version(beet):
        assert process.poll() is None
        time.sleep(0.05)
    process.send_signal(signal.SIGKILL)
    process.wait()
    assert 0 < len(cached(beet)) < 7200

    beet.sql("DELETE FROM items WHERE id > 30")
    other = subprocess.Popen(beet.command("taganalyze"), env=beet.environment, stdout=subprocess.DEVNULL)
    assert sum(analyse(beet)) == len(cached(beet)) == 30
    assert other.wait() == 0


def test_without_the_extra_it_says_how_to_install_it(beet):
    beet.add([{"path": piece("Folk", 0)}])
    script = "import sys; sys.modules['essentia'] = None; from beets.ui import main; main(['taganalyze'])"
    done = subprocess.run([sys.executable, "-c", script], env=beet.environment, capture_output=True, text=True)
    assert done.returncode == 1
    assert "pip install 'beets-tagverify[audio]'" in done.stderr
    assert "Traceback" not in done.stderr
