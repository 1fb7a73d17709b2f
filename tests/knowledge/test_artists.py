import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from beetsplug.tagverify.errors import UserError
from beetsplug.tagverify.knowledge.artists import (
    Artists,
    is_artist,
    main_artist,
    name_key,
    parse_reference,
    read_reference,
    shipped_references,
)
from tests.samples import album, tidy_tracks

ARTISTS = Artists(shipped_references())

ID = "5b11f4ce-a62d-471e-81fc-a69a8278c7da"
CLEAN = 'artist,genres\nBjörn Quartett,Jazz; Hard Bop\n"Moth, Oak & Ash","Folk, World, & Country"\n'
PARSED = {"bjornquartett": "Jazz; Hard Bop", "mothoaknash": "Folk, World, & Country"}
TABS = "artist\tgenres\r\nBjörn Quartett\tJazz, Hard Bop\r\nMoth, Oak & Ash\tFolk, World, & Country\r\n"


@pytest.mark.parametrize(
    ("artist", "album_artist", "key"),
    [
        ("The Kinks", "The Kinks", "kinks"),
        ("Kinks, The", "", "kinks"),
        ("Kinks (feat. Someone)", "Various Artists", "kinks"),
        ("Kinks & Friends", "Kinks", "kinks"),
        ("Kinksmen", "Kinks", "kinksmen"),
        ("", "Kinks", "kinks"),
        ("V.A.", "Various Artists", ""),
    ],
)
def test_a_tracks_main_artist(artist, album_artist, key):
    assert main_artist(artist, album_artist)[0] == key


@pytest.mark.parametrize(
    ("typed", "genre"),
    [
        ("Beatles, The", "Rock"),
        ("MOTORHEAD", "Heavy Metal"),
        ("Bjork", "Art Pop"),
        ("Eminem ft. Rihanna", "Hip Hop"),
        ("Simon and Garfunkel", "Folk Rock"),
        ("Davis, Miles", "Jazz"),
        ("The Thelonious Monk Septet", "Jazz"),
        ("Someone Obscure & Johnny Cash", "Country"),
        ("Slayer / Skrillex", "Dubstep"),
        ("Earth, Wind & Fire with Someone Obscure", "Funk"),
        ("Кино", "Russian Rock"),
        ("J.S. Bach", "Baroque"),
    ],
)
def test_names_are_found_as_people_type_them(typed, genre):
    assert genre in ARTISTS.find(typed).genres


@pytest.mark.parametrize(
    "name", ["Slayer & Moonwobble", "Madonna Trio", "Nirvana (2)", "Various Artists", "", "?", " & "]
)
def test_a_word_or_a_numbered_namesake_is_not_the_artist(name):
    assert ARTISTS.find(name) is None


def test_the_second_table_adds_many_artists():
    own, wikipedia = (table.genres.keys() for table in shipped_references())
    assert len(own - wikipedia) > 12_000


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("cp1252"),
        CLEAN.replace("\n", "\r").encode("mac-roman"),
        TABS.encode("utf-16"),
        'sep=;\nMy artists;;\n;;\n"Genre";Notes; Artist \n"Jazz; Hard Bop";;Björn Quartett;\n;;\n'
        "Folk, World, & Country;x;Moth, Oak & Ash\n;;Untagged\n".encode(),
        CLEAN.replace("Jazz; Hard Bop", "Jazz\nbjörn quartett,Hard Bop|Jazz").encode(),
    ],
    ids=["plain", "mark", "windows", "old mac", "unicode text", "semicolons and a title", "a row a genre"],
)
def test_a_file_is_read_as_spreadsheets_save_it(tmp_path, data):
    (tmp_path / "a.csv").write_bytes(data)
    assert read_reference(tmp_path / "a.csv") == PARSED


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (None, "No such file"),
        (b"", "names the columns artist and genres"),
        (b"name,style\nA,Rock\n", "names the columns artist and genres"),
        (b"PK\x03\x04\x14\x00\x06\x00\x08\x00\xff\xfe", "save it as CSV or TSV"),
        (b"artist,genres\nA,Rock\nCrosby, Stills,Folk\n", "line 3: it has more cells than the header"),
        (b'artist,genres\nA,"Rock\nB,Pop\nC,Jazz\n', "line 2: a quotation mark is not closed"),
        (b"artist,genres,mb_artistid\nA,Rock,12345\n", "line 2: '12345' is no MusicBrainz id"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, data, cause):
    if data is not None:
        (tmp_path / "bad.csv").write_bytes(data)
    with pytest.raises(UserError, match=rf"bad\.csv.*{cause}"):
        read_reference(tmp_path / "bad.csv")


@given(st.lists(st.text(st.characters(exclude_categories=["Cc", "Cs"]), max_size=20)), st.sampled_from(",;\t"))
def test_any_names_survive_the_csv_modules_quoting(names, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([["artist", "genres"], *([name, "Jazz"] for name in names)])
    assert parse_reference(text.getvalue()) == dict.fromkeys(filter(is_artist, map(name_key, names)), "Jazz")


def whys(beet):
    rows = map(json.loads, beet.run("tagverify", "--json", "-a", "album:Odd").stdout.splitlines())
    return [row["why"] for row in rows]


def test_a_reference_judges_by_name_album_and_id_and_is_read_again_when_it_changes(beet):
    file, header = beet.home / "mine.csv", "artist,album,mb_artistid,genres\n"
    file.write_text(f"{header}Moth Orchard,,,Reggae\nMoth Orchard,Odd Two,,Metal\nRenamed,,{ID},Classical; seen live\n")
    beet.configure(tagverify={"references": "mine.csv"})
    beet.add(tidy_tracks())
    beet.add([*album("Moth Orchard", "Odd One", "Metal"), *album("Moth Orchard", "Odd Two", "Metal")])
    beet.add(album("Other Name", "Odd Three", "Techno", mb_artistid=ID))
    assert whys(beet) == [
        "Metal: Moth Orchard is known for Reggae (from mine.csv)",
        None,
        "Techno: Other Name is known for Classical (from mine.csv)",
    ]
    file.write_text(header)
    assert whys(beet) == [None] * 3


def test_a_missing_reference_stops_the_plugins_commands_but_no_edit(beet):
    beet.add(tidy_tracks())
    beet.configure(tagverify={"references": ["~/nowhere/gone.tsv"]})
    assert "gone.tsv" in beet.run("tagverify", status=1).stderr
    beet.run("modify", "-yWM", "id:1", "genres=Folk")
    assert beet.field("genres")[1] == "Folk"
