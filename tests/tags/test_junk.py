import pytest

from beetsplug.tagverify.knowledge.genres import known_genres
from beetsplug.tagverify.tags.junk import junk_reason
from beetsplug.tagverify.tags.values import ID3_GENRES

JUNK = {
    "a web address": "http://x.example/a|WWW.EXAMPLE.ORG|tunes.example.de|[example.net]|at example.co.uk",
    "an e-mail address": "someone@example.org",
    "a placeholder": "Unknown|<unknown>|No Genre|n/a|Misc.|Default|?|-|Genre 1|Unbekanntes Genre|Sin género"
    "|Другое|その他|未知流派|People & Blogs|General Unclassifiable|(null)|Not Set|—|– –|…|？|・・・",
    "a year": "1999|(2004)|1970-1979",
    "a date": "2004-05-01|01.05.2004",
    "a bare number": "4711|886971234528",
    "an unknown ID3 code": "(240)",
    "a catalogue number": "WXYZ-1234|Warp092|SVWC 7001|kdsd-00012|CDP 7 46001 2",
    "a file format or bitrate": "320 kbps|MP3|FLAC 24bit|V0|320k|CD 1",
    "a ripper's credit": "Ripped by Someone|@channel",
    "the name of a shop or a program": "YouTube|Bandcamp",
    "garbled text": "Ðîê|VariÃ©tÃ©|Ro\ufffdk",
    "a personal note, not a genre": "Seen Live|albums I own|my favourites|Awesome|5 stars|to listen|best of 2011",
}
GENRES = (
    "80s|1980's|'70s|00s|2-Step|8-bit|16-bit|4x4|2 Tone|C86|UK82|Top 100|Pop 2010|1974 R&B|Alt.Country"
    "|Lo.Fi|Sci.Fi"
    "|J.Pop|A.O.R.|Nō|No Wave|New Music|General Classical|Rock i Pop|Live|Love Songs|Lovers Rock"
    "|Oi!|Þjóðlög|Jùjú|Audiobook|Y2K|MPB"
    "|Саундтрек|同人|トランス|트로트|طرب|ลูกทุ่ง|Λαϊκά|भजन|Unknown Mortal Pop|Great American Songbook"
)


@pytest.mark.parametrize(("reason", "values"), JUNK.items(), ids=JUNK)
def test_junk_is_named(reason, values):
    found = {value: junk_reason(value, genre=True) for value in values.split("|")}
    assert found == dict.fromkeys(found, reason)


def test_real_genres_are_no_junk():
    genres = [*GENRES.split("|"), *known_genres().names.values(), *ID3_GENRES]
    assert [genre for genre in genres if junk_reason(genre, genre=True)] == ["Other"]


def test_other_fields_may_hold_what_a_genre_may_not():
    values = [
        "Empty",
        "Awesome",
        "1999",
        "4AD",
        "WXYZ-1234",
        "[no label]",
        "NA",
        "🙂",
        "Unknown",
        "www.x.org",
    ]
    assert [value for value in values if junk_reason(value, genre=False)] == ["Unknown", "www.x.org"]
