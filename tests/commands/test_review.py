"""The questions of `beet tagfix`, answered through its standard input."""

import os
import random
import re
import time

import pexpect
import pytest

from beetsplug.tagverify.review.questions import Finding, Step, without_swaps
from tests.samples import album, import_album, in_files, stored, tidy_tracks

FAMOUS = {"Bob Marley": "Reggae", "Slayer": "Metal", "Kraftwerk": "Electronic", "Maria Callas": "Classical"}
THREADS = """
import threading
from beets.plugins import BeetsPlugin

class Threads(BeetsPlugin):
    def __init__(self):
        super().__init__("threads")
        self.register_listener("cli_exit", lambda: print("threads:", threading.active_count()))
"""


@pytest.fixture
def beet(beet):
    beet.configure(tagverify={"fields": ["genres"]})
    return beet


def review(beet, *answers, args=()):
    """Quits after the answers."""
    return beet.run("tagfix", "-W", *args, stdin="".join(f"{answer}\n" for answer in (*answers, "q"))).stdout


def albums(*rows):
    """One track for each artist and genres."""
    return [t for n, (artist, *genres) in enumerate(rows) for t in album(artist, f"Record {n}", *genres, tracks=1)]


def test_one_question_covers_each_cause(beet):
    names = [("A", "ska"), ("B", "Ska"), ("C", "Ska"), ("D", "jazz"), ("E", "Hip-Hop"), ("F", "Rap"), ("G", "Рок")]
    junk = [(f"{genre} Band 1", value) for genre, value in (("Jazz", "Other"), ("Folk", "Other"), ("Metal", "Unknown"))]
    beet.add([*albums(*names, *junk, *((artist, "Blues") for artist in FAMOUS)), *tidy_tracks()])
    printed = review(beet, "a", "a", "a", "a")
    assert re.findall(r"question \d+ of \d+\n(.*?)  \(", printed) == [
        "Spellings",
        "Other names for one tag",
        "Doubts about Blues",
        "Junk: a placeholder",
    ]
    assert stored(beet)[:10] == ["Ska"] * 3 + ["Jazz", "Hip-Hop", "Hip-Hop", "Rock", "Jazz", "Folk", "Metal"]
    assert "Blues" not in stored(beet)
    assert beet.field("tagverify_expert") == {}
    assert sorted(beet.field("tagverify_predicted")) == list(range(8, 15))
    assert "Nothing to mend" in review(beet)


def test_lines_can_be_taken_out_or_decided_alone(beet):
    beet.add(
        [*albums(*((f"{genre} Band 1", "Other") for genre in ("Jazz", "Folk", "Metal", "Techno"))), *tidy_tracks()]
    )
    printed = review(beet, "t 9", "t 1-2", "2", "e", "Minimal Techno", "", "a", "k")
    assert "taken out" in printed
    assert stored(beet)[:4] == ["Other", "Other", "Metal", "Minimal Techno"]
    assert sorted(beet.field("tagverify_kept")) == [1, 2]
    assert sorted(beet.field("tagverify_expert")) == [3, 4]


def test_a_replacement_is_picked_by_its_number(beet):
    beet.add([*albums(("Miles Davis", "Death Metal"), ("X", "Hard Bop"), ("Y", "Hard Bop")), *tidy_tracks()])
    choices = re.search(r"\n  1 (.+)   2 (.+)   3 (.+)\n", review(beet)).groups()
    assert "Jazz" in choices
    review(beet, "2")
    assert stored(beet)[0] == choices[1]
    assert beet.field("tagverify_expert") == {1: "1"}


def test_an_album_that_is_right_changes_the_artists_others(beet):
    rows = [("Nobody", "Jazz"), *[("Nobody", "Metal")] * 4, ("Nobody", "Christmas")]
    beet.add([*albums(*rows), *tidy_tracks()])
    assert "Nobody: Jazz is right" in review(beet, "o", "t 5", "a", "s")
    assert stored(beet)[:6] == ["Jazz"] * 4 + ["Metal", "Christmas"]
    assert 1 in beet.field("tagverify_expert")


def test_an_answer_settles_later_questions_about_the_artist(beet):
    # A namesake of the singer: once one album is vouched for, the other is no longer in doubt.
    beet.add([*albums(("Bob Marley", "Black Metal"), ("Bob Marley", "Death Metal")), *tidy_tracks()])
    assert "Record 1: Death Metal ->" in review(beet)
    assert len(re.findall(r": question \d", review(beet, "1", "k"))) == 1
    assert beet.field("tagverify") == dict.fromkeys(beet.field("genres"), "sta")


def test_two_albums_do_not_swap_their_tags():
    jazz, folk = (
        Finding(Step.DOUBTS, "", "genres", [n], (old,), (new,), owner=1)
        for n, (old, new) in enumerate([("Jazz", "Folk"), ("Folk", "Jazz")])
    )
    assert [finding.new for finding in without_swaps([jazz, folk])] == [("Folk",), None]


@pytest.mark.parametrize("seed", range(4))
def test_any_answers_are_undone_whole(beet, seed):
    beet.configure(tagverify={})
    rng = random.Random(seed)
    values = ["Other", "Rap", "Hip Hop", "jazz", "Jazz/Folk", "Blues", "Reggea", "Metal", "Sweden", ""]
    artists = [*FAMOUS, "Jazz Band 1", "Folk Band 2", "Stranger"]
    beet.add(
        [*albums(*((rng.choice(artists), *rng.sample(values, rng.randint(1, 2))) for _ in range(25))), *tidy_tracks()]
    )
    before = beet.field("genres"), beet.sql("SELECT genres FROM albums")
    keys = ["a", "a", "", "k", "s", "b", "b", "1", "2", "e\nSka; Dub", "e\n-", "t 1", "o", "l", "v", "p"]
    printed = beet.run("tagfix", "-W", stdin="\n".join(rng.choices(keys, k=70)) + "\nq" * 9).stdout
    assert "beet tagundo 1" in printed
    beet.run("tagundo", "-y")
    assert (beet.field("genres"), beet.sql("SELECT genres FROM albums")) == before
    left = {key for (key,) in beet.sql("SELECT key FROM item_attributes")}
    assert left <= {"tagverify", "tagverify_score", "tagverify_why"}
    assert "No merge" in beet.run("tagvocab", "--merges").stdout


def test_enter_changes_nothing_that_is_not_sure_and_no_word_is_taken_for_a_key(beet):
    odd = [["Jazz", "140"], ["Jazz ★★★★★"], ["Other"], ["Reggea"], ["Metal"], [], ["Джаз"]]
    beet.add([*albums(*(("Jazz Band 1", *genres) for genres in odd)), *tidy_tracks()])
    before = stored(beet)
    printed = review(beet, "ambient", "a rock", "٣", "9" * 5000, *[""] * 20)
    assert "Other -> Jazz" in printed
    assert "(none) -> Jazz" in printed
    assert stored(beet) == before
    assert beet.field("tagverify_expert") == beet.field("tagverify_kept") == {}


def test_back_takes_an_answer_out_of_the_files_the_journal_and_the_merges(beet):
    genres = ["Rap", "Hip Hop", "Hip Hop", "Other", "Hip Hop", ""]
    paths = import_album(beet, genres)
    printed = beet.run("tagfix", stdin="a\na\nb\nb\nq\n").stdout
    assert re.findall(r"\n(\w+).*: question", printed) == ["Names", "Junk", "Empty", "Junk", "Names"]
    assert stored(beet) == in_files(paths) == genres
    assert "Changed" not in printed
    assert "No run" in beet.run("tagundo", "--list").stdout
    assert "No merge" in beet.run("tagvocab", "--merges").stdout

    beet.run("tagfix", stdin="a\nb\n2\na\na\n")
    assert stored(beet) == in_files(paths) == ["Rap"] * 6
    beet.run("tagundo", "-y")
    assert stored(beet) == in_files(paths) == genres


def test_empty_tracks_are_asked_for_by_artist(beet):
    rows = [("Jazz Band 1",), ("Jazz Band 1",), ("Folk Band 1",), ("Metal Band 1",), ("Stranger",), ("Silent",)]
    beet.add([*albums(*rows), *tidy_tracks()])
    printed = review(beet, "a", "l", "a", "e", "zeuhl; folk", "", "k")
    assert "question 1 of 5\nJazz Band 1: no genre  (2 tracks)" in printed
    assert stored(beet)[:6] == ["Jazz", "Jazz", "Folk", "Metal", "zeuhl; Folk", ""]
    assert sorted(beet.field("tagverify_predicted")) == [3, 4]
    assert beet.field("tagverify_expert") == {}
    assert "no genre" not in review(beet)
    beet.run("tagundo", "-y")
    assert stored(beet)[:6] == [""] * 6


def test_junk_that_nothing_replaces_becomes_an_empty_track(beet):
    beet.add([*albums(("Stranger", "www.example.com")), *tidy_tracks()])
    assert "Stranger: no genre" in review(beet, "a", "e", "Zeuhl", "")
    assert stored(beet)[0] == "Zeuhl"


def test_with_no_moods_a_few_albums_of_different_genres_are_asked_for(beet):
    beet.configure(tagverify={})
    beet.add(tidy_tracks())
    printed = review(beet, *["s"] * 5, "e", "Calm", "")
    assert "question 1 of 10" in printed
    assert len(set(re.findall(r"(\w+) Band \d: no mood", printed)[:6])) == 6
    assert list(beet.field("mood").values()) == ["Calm"] * 3


def test_an_albums_odd_track_is_tidied_and_never_doubted(beet):
    tracks = [*album("Nobody", "One", "Electronic", tracks=9), *album("Nobody", "One", "Electronica", tracks=1)]
    tracks += [*album("Nobody", "Two", "Electronic", tracks=9), *album("Nobody", "Two", "Christmas", tracks=1)]
    beet.add([*tracks, *tidy_tracks()])
    assert "Electronica -> Electronic" in review(beet, "k")
    assert "Nothing to mend" in review(beet)
    beet.run("tagundo", "-y")
    assert "pta" not in beet.field("tagverify").values()
    review(beet, "a")
    assert stored(beet)[:20] == ["Electronic"] * 19 + ["Christmas"]


def test_keep_does_not_vouch_for_another_doubt_on_the_same_tracks(beet):
    beet.add([*albums(("Jazz Band 1", "Other", "Netherlands")), *tidy_tracks()])
    review(beet, "s", "k")
    assert beet.field("tagverify_kept") == {}
    review(beet, "k", "k")
    assert list(beet.field("tagverify_kept")) == [1]


def test_two_wrong_tags_on_a_track_are_replaced_and_not_both_dropped(beet):
    beet.add([*albums(("Miles Davis", "Death Metal", "Techno")), *tidy_tracks()])
    review(beet, "a")
    assert stored(beet)[0] == "Jazz"


def test_pretend_lists_every_question_and_stores_nothing(beet):
    beet.add([*albums(("A", "jazz"), ("Jazz Band 1", "Other"), ("Folk Band 1",)), *tidy_tracks()])
    database = beet.database.read_bytes()
    printed = beet.run("tagfix", "--pretend").stdout
    assert "A review would ask 3 questions" in printed
    assert beet.database.read_bytes() == database


def test_a_library_with_no_tags_at_all_is_reviewed(beet):
    beet.add(albums(("Miles Davis",)))
    review(beet, "a")
    assert "Jazz" in stored(beet)[0]


def test_quitting_at_once_leaves_no_thread_running(beet):
    beet.add([*albums(("A", "jazz"), ("Jazz Band 1",)), *tidy_tracks()])
    (beet.home / "threads.py").write_text(THREADS)
    beet.configure(plugins=["tagverify", "threads"], pluginpath=[str(beet.home)])
    assert review(beet).endswith("threads: 1\n")


def test_play_gives_an_excerpt_to_a_player(beet, tmp_path, monkeypatch):
    [path] = import_album(beet, ["Other"], seconds=3.5)
    (player := tmp_path / "mpv").write_text(f'#!/bin/sh\necho "$@" > {tmp_path}/played\nexec sleep 60\n')
    player.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    beet.configure(ui={"color": True})
    command = beet.command("tagfix")
    terminal = pexpect.spawn(command[0], command[1:], env=beet.environment, encoding="utf-8", timeout=120)
    terminal.expect("uit")
    assert "\x1b[" in terminal.before
    terminal.sendline("p")
    terminal.expect("Playing A - T1")
    while not (tmp_path / "played").exists() or not (tmp_path / "played").read_text():
        time.sleep(0.05)
    terminal.sendline("q")
    terminal.expect(pexpect.EOF)
    assert (tmp_path / "played").read_text().split()[-3:] == ["--start=1", "--length=20", str(path)]


@pytest.mark.parametrize(("ending", "status"), [("q\n", 0), ("", 1)])
def test_answers_before_quitting_or_the_end_of_input_stand(beet, ending, status):
    beet.add([*albums(("Jazz Band 1", "Other"), ("Jazz Band 2", "1999")), *tidy_tracks()])
    assert "beet tagundo 1" in beet.run("tagfix", "-W", stdin=f"a\n{ending}", status=status).stdout
    assert stored(beet)[:2].count("Jazz") == 1
