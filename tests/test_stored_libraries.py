"""Libraries that earlier programs made must open whole."""

import sqlite3
from contextlib import closing
from pathlib import Path

from mediafile import MediaFile

from demo.synth import write_audio
from tests.samples import album, stored


def restore(name, database):
    database.unlink(missing_ok=True)
    with closing(sqlite3.connect(database)) as db:
        db.executescript((Path(__file__).parent / "fixtures" / name).read_text(encoding="utf-8"))


def test_marks_verdicts_and_journal_of_0_1(beet):
    restore("tagverify-0.1.sql", beet.database)
    file = write_audio(beet.home / "music" / "coded.flac", 0.1, genres=["Jazz"])
    assert beet.run("ls", "-f", "$album", "tagverify:zta").stdout == "Coded\n"
    assert "2 of them expert" in beet.run("tagverify").stdout
    assert beet.run("ls", "-f", "$genres $tagverify", "album:Kept").stdout == "Other sta\n"
    for _ in range(2):
        beet.run("tagundo", "--yes")
    assert stored(beet) == ["(8)", "Jazz", "Unknown", "Other", "Folk"]
    assert MediaFile(file).genres == ["(8)"]
    assert beet.run("ls", "-f", "$album", "tagverify_expert:1").stdout == "Vouched\n"


def test_a_library_migrated_from_beets_2_6(beet):
    restore("beets-2.6.sql", beet.database)
    beet.run("tagverify")
    assert beet.field("tagverify_why")[5] == "Other: a placeholder"
    beet.run("tagfix", "-W", stdin="a\na\nq\n")
    assert stored(beet) == ["Folk, World, & Country", "Rock; Pop", "Rock", "Rock", "Other"]


def test_a_library_of_beets_2_6_lends_its_experts_unmigrated(beet, tmp_path):
    restore("beets-2.6.sql", theirs := tmp_path / "theirs.db")
    before = theirs.read_bytes()
    beet.add(album("Duo", "New", "Rock"))
    beet.run("tagverify", "--experts-from", theirs)
    assert set(beet.field("tagverify").values()) == {"sta"}
    assert theirs.read_bytes() == before
