import shutil
import tempfile
from pathlib import Path

import mutagen
import pytest
from beets.library import Item, Library
from hypothesis import given
from hypothesis import strategies as st

from beetsplug.tagverify.edit.changes import FILE_BATCH, Change, TagEditor
from beetsplug.tagverify.edit.committing import Outcome
from beetsplug.tagverify.edit.files import read_values
from beetsplug.tagverify.edit.undoing import undo
from beetsplug.tagverify.library.fields import KEPT, PREDICTED, REVIEWED, split_stored
from demo.synth import CODECS, write_audio

FIELDS = ("genres", "mood")
TAGS = st.lists(st.sampled_from(["Rock", "rock", "R&B/Soul", "Forró", "同人", "Warm"]), max_size=2, unique=True)
STEP = st.tuples(
    st.sets(st.integers(1, 3), min_size=1),
    st.dictionaries(st.sampled_from(FIELDS), TAGS),
    st.sampled_from(["", REVIEWED, KEPT, PREDICTED]),
)


def values_of(item, field):
    value = item.get(field)
    return tuple(value) if isinstance(value, list) else split_stored(value or "")


@pytest.fixture(scope="module")
def blanks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("blanks")
    return {suffix: write_audio(folder / f"blank{suffix}", 0.1, title="Tune", genres=["Ska"]) for suffix in CODECS}


@pytest.fixture
def lib(beet):
    return Library(beet.database, str(beet.home))


def change(lib, id_, new, mark=""):
    item = lib.get_item(id_)
    return Change(id_, {field: values_of(item, field) for field in FIELDS}, new, mark)


def everything(lib):
    models = [
        {key: model[key] for key in model.keys(computed=False) if key != "mtime"}
        for model in (*lib.items(), *lib.albums())
    ]
    return models, [sorted(mutagen.File(item.filepath).tags.pprint().split("\n")) for item in lib.items()]


@given(
    tracks=st.lists(st.tuples(st.sampled_from(list(CODECS)), TAGS, TAGS), min_size=3, max_size=3),
    album_mood=TAGS,
    runs=st.lists(st.tuples(st.booleans(), st.lists(STEP, min_size=1, max_size=3)), min_size=1, max_size=2),
)
def test_any_fix_followed_by_undo_restores_everything(empty_database, blanks, tracks, album_mood, runs):
    with tempfile.TemporaryDirectory() as folder:
        lib = Library(Path(shutil.copy(empty_database, folder)), folder)
        items = []
        for number, (suffix, genres, mood) in enumerate(tracks):
            item = Item.from_path(shutil.copy(blanks[suffix], f"{folder}/{number}{suffix}"))
            item.update({"genres": genres, **({"mood": "; ".join(mood)} if mood else {})})
            items.append(item)
        album = lib.add_album(items)
        if album_mood:
            album["mood"] = "; ".join(album_mood)
            album.store(inherit=False)

        history = []
        for write, steps in runs:
            before, editor = everything(lib), TagEditor(lib, "test", write)
            for ids, new, mark in steps:
                others = {i: change(lib, i, {}) for i in {1, 2, 3} - ids}
                changes = [change(lib, id_, new, mark) for id_ in sorted(ids)]
                editor.apply(changes)
                for made in changes:
                    item = lib.get_item(made.id)
                    fields = [field for field in new if write and tuple(new[field]) != made.old[field]]
                    wanted = {field: list(values_of(item, field)) for field in fields}
                    assert read_values(item.filepath, fields) == wanted
                assert others == {i: change(lib, i, {}) for i in others}
            history.append((editor.run, before))
        for run, before in reversed(history):
            outcome = Outcome()
            if run:
                undo(lib, run, outcome)
            assert outcome.skipped == []
            assert everything(lib) == before


@pytest.mark.parametrize(
    ("album", "tracks", "changed", "wanted"),
    [
        ("Rock", ["Rock", "Rock", "Jazz"], 2, "Pop"),
        ("Rock", ["Rock", "Jazz", "Jazz"], 1, "Pop"),
        ("Rock", ["Rock", "Rock", "Rock"], 1, "Rock"),
        ("Jazz", ["Rock", "Jazz", "Jazz"], 1, "Jazz"),
        ("Rock; Indie", ["Rock", "Rock"], 2, "Pop; Indie"),
        ("", ["", "", ""], 2, "Pop"),
        ("", ["Rock", "Rock"], 2, ""),
    ],
)
def test_the_album_follows_its_tracks(lib, album, tracks, changed, wanted):
    added = lib.add_album([Item(genres=genre, path=f"/{n}.mp3") for n, genre in enumerate(tracks)])
    added.genres = album
    added.store(inherit=False)
    TagEditor(lib, "test", False).apply([change(lib, id_, {"genres": ["Pop"]}) for id_ in range(1, changed + 1)])
    assert "; ".join(lib.get_album(1).genres) == wanted
    assert ["; ".join(lib.get_item(n).genres) for n in range(changed + 1, len(tracks) + 1)] == tracks[changed:]


def test_an_album_that_is_larger_than_a_batch_is_changed_and_restored_whole(lib, blanks, tmp_path):
    sizes = (FILE_BATCH + 5, 3)
    for album, size in enumerate(sizes):
        lib.add_album(
            [Item.from_path(shutil.copy(blanks[".flac"], tmp_path / f"{album}-{n}.flac")) for n in range(size)]
        )
    before, editor = everything(lib), TagEditor(lib, "test", True)
    editor.apply([change(lib, item.id, {"genres": ["Dub"]}) for item in sorted(lib.items(), key=lambda item: item.id)])
    assert ([album.genres for album in lib.albums()], len(editor.outcome.written)) == ([["Dub"]] * 2, sum(sizes))
    undo(lib, editor.run, Outcome())
    assert everything(lib) == before


def test_a_track_edited_after_the_decision_is_skipped(lib):
    lib.add(Item(genres=["Jazz"], path="/1.mp3"))
    editor = TagEditor(lib, "test", False)
    editor.apply([Change(1, {"genres": ["Rock"]}, {"genres": ["Pop"]}), Change(2, {}, {}, KEPT)])
    assert [skip.id for skip in editor.outcome.skipped] == [1, 2]
    assert (lib.get_item(1).genres, editor.run) == (["Jazz"], None)


@pytest.mark.parametrize("twin_is_older", [True, False])
def test_undo_mistakes_no_other_track_for_a_removed_one(lib, twin_is_older):
    if twin_is_older:
        lib.add(Item(title="Tune", genres=["Pop"], path="/twin.mp3"))
    id_ = lib.add(Item(title="Tune", genres=["Rock"], path="/1.mp3"))
    editor = TagEditor(lib, "test", False)
    editor.apply([change(lib, id_, {"genres": ["Pop"]})])
    lib.get_item(id_).remove()
    assert lib.add(Item(title="Newcomer", genres=["Pop"], path="/2.mp3")) == id_

    outcome = Outcome()
    undo(lib, editor.run, outcome)

    assert [skip.reason for skip in outcome.skipped] == ["it is no longer in the library"]
    assert {item.genres[0] for item in lib.items()} == {"Pop"}


def test_a_new_mood_joins_those_that_only_the_file_has(lib, tmp_path):
    path = write_audio(tmp_path / "a.flac")
    file = mutagen.File(path)
    file["MOOD"] = "Warm"
    file.save()
    lib.add(Item.from_path(path))
    TagEditor(lib, "test", True).apply([change(lib, 1, {"mood": ["Dark"]})])
    assert mutagen.File(path)["MOOD"] == ["Warm", "Dark"]
    assert lib.get_item(1)["mood"] == "Warm; Dark"
