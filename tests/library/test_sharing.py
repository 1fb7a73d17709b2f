"""Other programs can use the database while the plugin works."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest
from beets.library import Library

from beetsplug.tagverify.config import Settings
from beetsplug.tagverify.detect.detector import Detector
from beetsplug.tagverify.library import sql, verdict_store
from beetsplug.tagverify.library.models import Checker
from beetsplug.tagverify.library.reading import read_catalog
from beetsplug.tagverify.library.selection import select
from beetsplug.tagverify.library.verdict_store import mark, unmark
from beetsplug.tagverify.library.verifying import verify
from tests.samples import album, tidy_tracks

SETTINGS = Settings()


@pytest.fixture
def lib(beet, monkeypatch):
    """A library of several pieces, with a gap in its ids."""
    monkeypatch.setattr(sql, "PIECE", 50)
    beet.add([*tidy_tracks(), *album("Jazz Band 1", "Odd One", "Metal", mood="Calm", shelf="top")])
    beet.sql("UPDATE items SET id = id + 1000000000 WHERE album = 'Folk 1.1'")
    beet.sql("INSERT INTO album_attributes (entity_id, key, value) VALUES (40, 'mood', 'Warm')")
    library = Library(beet.database)
    yield library
    library._close()


def write_at_once(beet, statement):
    """Fails if any lock is held."""
    with closing(sqlite3.connect(beet.database, timeout=0)) as other, other:
        other.execute(statement)


def before_each(monkeypatch, owner, name, action):
    usual = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *args, **options: (action(), usual(*args, **options))[1])


def flags(beet, title):
    stored = beet.field("tagverify")
    return {stored.get(item) for item, own in beet.field("album").items() if own == title}


def test_pieces_give_what_one_read_gives(beet, lib, monkeypatch):
    def results():
        catalog = read_catalog(lib, SETTINGS)
        tags = [[column[row] for row in range(len(catalog))] for column in catalog.tags.values()]
        queries = [(["shelf:top"], False), (["singleton:false", "Folk"], False), (["Folk"], True)]
        found = [select(lib, *query).tolist() for query in queries]
        verify(lib, SETTINGS)
        stored = beet.sql("SELECT entity_id, key, value FROM item_attributes ORDER BY 1, 2")
        beet.sql("DELETE FROM item_attributes WHERE key LIKE 'tagverify%'")
        return catalog.ids.tolist(), catalog.album.tolist(), tags, found, stored

    in_pieces = results()
    monkeypatch.setattr(sql, "PIECE", 10**10)
    assert results() == in_pieces


def test_marks_are_set_and_removed_in_pieces(beet, lib):
    ids = select(lib, [])
    mark(lib, ids)
    assert len(beet.field("tagverify_expert")) == len(ids)
    unmark(lib, SETTINGS, ids)
    assert beet.field("tagverify_expert") == {}


def test_no_lock_is_held_while_learning_or_judging_or_between_pieces(beet, lib, monkeypatch):
    for owner, name in [(Detector, "fit"), (Detector, "judge"), (verdict_store, "atomic")]:
        before_each(monkeypatch, owner, name, lambda: write_at_once(beet, "UPDATE items SET track = track + 1"))
    verify(lib, SETTINGS)
    assert flags(beet, "Odd One") == {"pta"}
    assert min(beet.field("track").values()) > 5
    assert Checker(lib, SETTINGS, None).check_imported(np.array([1])).ids.tolist() == [1]


def test_what_changes_during_a_run_is_judged_by_its_new_tags(beet, lib, monkeypatch):
    def edit():
        write_at_once(beet, "UPDATE items SET genres = 'Jazz' WHERE album = 'Odd One'")
        write_at_once(beet, "DELETE FROM items WHERE album = 'Techno 1.1'")
        beet.add(album("Folk Band 2", "New", "Techno"))

    before_each(monkeypatch, Detector, "fit", edit)
    verify(lib, SETTINGS)
    assert (flags(beet, "Odd One"), flags(beet, "New")) == ({"sta"}, {"pta"})
    assert beet.field("tagverify").keys() == beet.field("album").keys()


def test_a_track_that_changes_while_it_is_judged_gets_no_verdict(beet, lib, monkeypatch):
    before_each(
        monkeypatch, Detector, "judge", lambda: write_at_once(beet, "UPDATE items SET genres = 'Pop' WHERE id = 1")
    )
    Checker(lib, SETTINGS, None).check_imported(np.array([1, 2]))
    assert beet.field("tagverify") == {2: "sta"}


def test_a_commit_that_a_reader_blocks_leaves_beets_able_to_go_on(beet, lib):
    lib._connection().execute("PRAGMA busy_timeout = 0")
    with closing(sqlite3.connect(beet.database)) as reader:
        reader.executescript("BEGIN; SELECT count(*) FROM items")
        with pytest.raises(sqlite3.OperationalError, match="locked"):
            mark(lib, np.array([1]))
    assert not lib._db_lock.locked()
    assert "tagverify_expert" not in lib.get_item(1)
