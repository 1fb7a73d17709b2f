"""The vocabulary: its tree, `--simplify`, lastgenre's settings, and merges that last."""

import json

import pytest

from demo.synth import write_audio
from tests.samples import album, in_files, stored

# A stand-in for lastgenre, whose import stage sets the genres.
SETTER = """
from beets.plugins import BeetsPlugin

class Setter(BeetsPlugin):
    def __init__(self):
        super().__init__("setter")
        self.import_stages = [self.stage]

    def stage(self, session, task):
        for model in (task.album, *task.items):
            model.genres = ["Rap"]
            model.store()
"""


def library(**tracks):
    """For each genre, an artist of its own with so many tracks."""
    return [t for genre, n in tracks.items() for t in album(f"{genre} Act", "One", genre.replace("_", " "), tracks=n)]


def import_as(beet, title, genre, *flags):
    write_audio(beet.home / title / "1.flac", genres=[genre], artist="New", album=title, title="T")
    return beet.run("import", "-A", *flags, beet.home / title).stderr


def test_the_tree_has_counts_and_marks(beet):
    beet.add([*library(Jazz=2, Bebop=3, Death_Metal=1, Black_Metal=1, Hip_Hop=2, Rap=1, Other=1), {"mood": "Calm"}])
    rows = {row.pop("tag"): row for row in map(json.loads, beet.run("tagvocab", "--json").stdout.splitlines())}
    assert {tag: row["parent"] for tag, row in rows.items()} == {
        "Jazz": None,
        "Bebop": "Jazz",
        "Hip Hop": None,
        "Rap": "Hip Hop",
        "Death Metal": "Metal",
        "Black Metal": "Metal",
        "Other": None,
        "Calm": None,
    }
    assert rows["Bebop"] == {
        "field": "genres",
        "parent": "Jazz",
        "tracks": 3,
        "albums": 1,
        "same_as": [],
        "fault": None,
    }
    assert (rows["Rap"]["same_as"], rows["Other"]["fault"]) == (["Hip Hop"], "a placeholder")
    printed = beet.run("tagvocab", "--field", "genre", "Jazz", ",", "Bebop").stdout
    assert [line.split() for line in printed.splitlines()[2:4]] == [["Jazz", "2", "1", "5"], ["Bebop", "3", "1"]]


def test_simplify_keeps_the_kinds_that_matter_to_this_library(beet):
    metal = {"Melodic_Death_Metal": 9, "Brutal_Death_Metal": 9, "Black_Metal": 9, "Atmospheric_Black_Metal": 9}
    beet.add(library(**metal, Funeral_Doom=9, Doom_Metal=9, Bebop=1, Cool_Jazz=1, Other=1))
    before = stored(beet)
    assert "Bebop" in beet.run("tagfix", "--simplify", 4, "-p").stdout
    beet.run("tagfix", "--simplify", 4, "-W", stdin="\n")
    assert stored(beet) == before
    assert "stay: Other" in beet.run("tagfix", "--simplify", 4, "-yW").stdout
    assert set(stored(beet)) == {"Death Metal", "Black Metal", "Doom Metal", "Jazz", "Other"}
    assert "Nothing to merge" in beet.run("tagfix", "--simplify", 4, "-yW").stdout
    beet.run("tagundo", "-y")
    assert stored(beet) == before


def test_simplify_puts_no_track_into_an_unrelated_genre(beet):
    lofi = album("Grunge Act", "Two", "Lo-Fi", tracks=1) + album("Grunge Act", "Read", "Audiobook", tracks=1)
    beet.add([*library(Grunge=3, Punk=3, Dub=1, Opera=1), *lofi])
    assert "Fewer would make tags wrong" in beet.run("tagfix", "--simplify", 2, "-yW").stdout
    assert stored(beet) == ["Rock"] * 6 + ["Dub", "Opera", "Rock", "Audiobook"]


@pytest.mark.parametrize("args", [["0"], ["3", "--merge", "a=b"], ["3", "--field", "mood"]])
def test_bad_uses_of_simplify_are_named(beet, args):
    assert "--simplify takes" in beet.run("tagfix", "--simplify", *args, status=1).stderr


def test_lastgenres_whitelist_and_aliases_are_honoured(beet):
    (whitelist := beet.home / "genres.txt").write_text("# mine\nRap\r\nmetal\njazz\nbeats\n", encoding="utf-8-sig")
    beet.configure(tagverify={"fields": "genres"})
    beet.configure(lastgenre={"whitelist": str(whitelist), "aliases": {"beats": ["trip.?hop", "downtempo"]}})
    beet.add([*library(Hip_Hop=2, Rap=1, Death_Metal=1, Trip_Hop=1, Zeuhl=1), *album("Slayer", "Hell", tracks=1)])
    beet.run("tagfix", "-W", stdin="a\na\na\n")
    assert stored(beet) == ["Rap"] * 3 + ["Metal", "Beats", "Zeuhl", "Metal"]


@pytest.mark.parametrize("setting", [{"whitelist": "missing.txt"}, {"aliases": {"a": ["("]}}, {"aliases": "rock"}])
def test_a_bad_setting_of_lastgenre_is_named(beet, setting):
    beet.add(library(Jazz=1))
    beet.configure(lastgenre=setting)
    assert "of lastgenre" in beet.run("tagfix", "-y", status=1).stderr


def test_merges_are_remembered_listed_forgotten_and_undone(beet):
    beet.add(library(Rap=1, Ska=1, Dub=1, Jazz=1, Bebop=1))
    beet.run("tagfix", "-yW", "--merge", "rap=Hip Hop")
    beet.run("tagfix", "-yW", "--merge", "Hip Hop=Hip-Hop", "--merge", "Ska=Dub", "--merge", "Dub=Ska")
    beet.run("tagfix", "-yW", "--merge", "Jazz=Swing", "id:4")
    beet.run("tagfix", "-yW", "--merge", "Bebop=Bop")
    listed = ["genres: Bebop -> Bop", "genres: Hip Hop -> Hip-Hop", "genres: rap -> Hip-Hop"]
    assert beet.run("tagvocab", "--merges").stdout.splitlines() == listed
    beet.add(library(RAP=1))
    beet.run("tagfix", "-yW")
    assert stored(beet)[-1] == "Hip-Hop"

    assert "no merge of Ska" in beet.run("tagvocab", "--forget", "Rap", "--forget", "Ska", status=1).stderr
    beet.run("tagvocab", "--forget", "Rap")
    beet.run("tagundo", "-y", 4)
    assert json.loads(beet.run("tagvocab", "--merges", "--json").stdout) == {
        "field": "genres",
        "old": ["Hip Hop"],
        "new": ["Hip-Hop"],
    }
    beet.sql("UPDATE tagverify_merges SET version = 2")
    assert "upgrade beets-tagverify" in beet.run("tagvocab", "--merges", status=1).stderr


def test_a_tag_that_was_merged_away_is_not_proposed(beet):
    beet.add([*library(Reggae=1), *album("Bob Marley", "Kaya", tracks=1)])
    beet.run("tagfix", "-yW", "--merge", "Reggae=Island Music")
    assert json.loads(beet.run("tagsuggest", "--json", "Marley").stdout)["proposed"]["genres"] == ["Island Music"]


def test_a_split_or_a_respelling_is_no_choice_between_synonyms(beet):
    beet.configure(tagverify={"fields": "genres"})
    beet.add(library(**{"Prog-Rock/Jazz": 1, "Progressive_Rock": 1, "prog_rock": 1, "Prog_Rock": 2}))
    beet.run("tagfix", "-W", stdin="a\na\na\nq\n")
    assert stored(beet) == ["Progressive Rock; Jazz", *["Progressive Rock"] * 4]


def test_an_import_names_the_merges_and_with_tidy_applies_them_before_placing_files(beet):
    beet.configure(paths={"default": "$genres/$album/$title"})
    beet.add(library(Rap=1))
    beet.run("tagfix", "-yWM", "--merge", "Rap=Hip Hop")
    assert "New - Named: rap -> Hip Hop" in import_as(beet, "Named", "rap")
    assert (beet.home / "music/rap/Named/T.flac").exists()

    beet.configure(tagverify={"tidy": True})
    assert "New - Tidied: (15) -> Hip Hop" in import_as(beet, "Tidied", "(15)")
    placed = beet.home / "music/Hip Hop/Tidied/T.flac"
    assert in_files([placed, beet.home / "Tidied/1.flac"]) == ["Hip Hop", "(15)"]
    beet.run("update")
    assert beet.sql("SELECT genres FROM albums WHERE album = 'Tidied'") == [("Hip Hop",)]
    beet.run("tagundo", "-y")
    assert stored(beet) == ["rap", "(15)"]
    assert in_files([beet.home / "music/(15)/Tidied/T.flac"]) == ["(15)"]


def test_tidy_sees_the_genres_of_a_later_plugin_and_empties_no_field(beet):
    beet.add(library(Rap=1, Other=1))
    beet.run("tagfix", "-W", "--merge", "Rap=Hip Hop", "--merge", "Other=", stdin="y\n")
    beet.configure(tagverify={"tidy": True})
    import_as(beet, "One", "Other")
    (beet.home / "setter.py").write_text(SETTER)
    beet.configure(plugins=["tagverify", "setter"], pluginpath=[str(beet.home)])
    assert "skipped" not in import_as(beet, "Two", "Jazz", "-W")
    assert stored(beet)[2:] == ["Other", "Hip Hop"]
    assert in_files(beet.home.glob("music/*/Two/*.flac")) == ["Jazz"]
