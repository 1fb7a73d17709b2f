import os
import random
import re
import shlex

import pytest

from beetsplug.tagverify.text import words
from benchmarks.browser import CHROMIUM, chromium
from demo.sandbox import Sandbox
from tests.samples import album, tidy_tracks

MARKUP = "</script><img src=x onerror=alert(1)>\"'`$(touch x) {{ 7 * 7 }}\x1b[31m"
JUNK = ("1997", "320kbps", "Netherlands", "Bootleg", "female vocalists", "seen live")
SHOWN = MARKUP.replace("\x1b", "\\x1b")


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM and not os.environ.get("CI"):
        pytest.skip("chromium is not on PATH")
    with chromium() as started:
        yield started


@pytest.fixture(scope="module")
def reported(tmp_path_factory):
    """A placeholder on 31 albums, other junk, misfiled albums, markup in every field, spellings and empty tracks."""
    beet = Sandbox(tmp_path_factory.mktemp("reported"))
    guest = {"artist": "Guest Star", "albumartist": "Folk Band 2", "album": "Folk 2.1", "title": "Lone Song"}
    misfiled = [(f"{genre} Band {n}", f"Stray {genre} {n}") for genre in ("Folk", "Reggae") for n in (1, 2, 3)]
    beet.add(
        [
            *tidy_tracks(albums=6),
            *album("Jazz Band 1", "Mélange", "Metal", tracks=7),
            *album("Folk Band 1", "Lower Case", "folk"),
            *album("Jazz Band 2", "Fast", "Bebop"),
            *(track for artist, title in misfiled for track in album(artist, title, "Grindcore")),
            *(track for n in range(27) for track in album(f"Nobody {n}", "Rips", "Other", tracks=1)),
            *(track for name in ("Bjørn", "Straße", "Guns N’ Roses") for track in album(name, "Hits", "Unknown")),
            *(track for n, junk in enumerate(JUNK) for track in album("Junk Shop", f"Shelf {n}", junk)),
            *(track for n in range(1, 13) for track in album("Blank", f"Tape {n}", tracks=n)),
            *(track for n in range(6) for track in album(f"Stranger {n}", "Debut", "Zeuhl")),
            {**guest, "genres": ["Other"]},
            {"artist": MARKUP, "title": MARKUP, "genres": ["http://www.example.com/<b>rips</b>\x07"]},
            *album(MARKUP, "Empty", tracks=20),
            *album("Odd", "One", "<i>Dub</i>\x07"),
            *album("Odd", "Two", "<i>dub</i>\x07", tracks=1),
        ]
    )
    beet.run("tagverify", "--html", beet.home / "report.html")
    return beet


@pytest.fixture
def visit(browser):
    """Opens a report, and in the end fails if the page had an error or asked for anything else."""
    trouble = []
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:

        def opened(file):
            page = context.new_page()
            page.on("pageerror", trouble.append)
            page.on("console", trouble.append)
            page.on("request", lambda request: request.url == file.as_uri() or trouble.append(request.url))
            page.goto(file.as_uri())
            return page

        yield opened
    assert trouble == []


@pytest.fixture
def page(visit, reported):
    return visit(reported.home / "report.html")


def texts(page, selector):
    """Whether folded away or not."""
    return [" ".join(text.split()) for text in page.locator(selector).all_text_contents()]


def names(page):
    return texts(page, "#list h3 bdi")


def copied(page, selector):
    """The arguments of the command that a button copies."""
    page.press(selector, "Enter")
    page.get_by_text("Copied").wait_for()
    program, *args = shlex.split(page.evaluate("navigator.clipboard.readText()"))
    assert program == "beet"
    return args


def written(visit, beet, *args):
    file = beet.home / "other.html"
    beet.run("tagverify", "--html", file, *args)
    return visit(file)


def test_counts_order_and_groups_are_the_terminals(page, reported):
    output = reported.run("tagverify").stdout
    table = re.findall(r"^  .ta  (\D+?) +(\d+) +(\S+%)$", output, re.M)
    assert len(table) == 5
    for (meaning, tracks, share), shown in zip(table, texts(page, ".share"), strict=True):
        assert shown.startswith(meaning.capitalize())
        assert f"{share} {tracks} track" in shown
    assert f"\n{page.inner_text('#albums h2')}. The worst:" in output
    listed = re.findall(r"^.ta \S+  (.*) \((\d+ track.*)\)(?:, (and .* like it))?$", output, re.M)
    assert len(listed) == 7
    for (name, tracks, alike), row in zip(listed, page.locator("#list li").all(), strict=False):
        assert (row.locator("h3").text_content(), "".join(texts(row, ".alike"))) == (f"{name} {tracks}", alike)
    assert "`beet taglookup`" in output
    assert texts(page, "#steps .command") == ["beet tagfix --yes", "beet tagfix", "beet tagsuggest", "beet taglookup"]
    bins = [each.get_attribute("title") for each in page.locator(".histogram > div").all()]
    assert sum(int(title.rpartition(" ")[2]) for title in bins) == sum(int(row[1]) for row in table[:4])


def test_it_reads_without_the_manual(page):
    assert re.fullmatch(r"Of \d+ tracks, \d+ have a doubtful genre and 98 have no genre", page.inner_text("h1"))
    assert not re.search(r"\b([pgsz]ta|gray|sound)\b", page.inner_text("body").split("How it was judged")[1], re.I)
    assert "tagverify:pta lists the tracks that are probably wrong" in texts(page, "#method")[0]
    assert re.search(r"The 10 commonest of 1\d doubted tags", page.inner_text("#albums"))
    assert "With Jazz" in texts(page, "#rules")[0]
    page.select_option("#flag", "gta")
    assert set(texts(page, "#list .badge")) == {"worth a look"}
    assert all(0 < int(score.partition("%")[0]) <= 80 for score in texts(page, ".score"))
    assert "genre Netherlands a place, not a genre" in texts(page, ".doubt")


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("bjorn", "Bjørn - Hits"),
        ("strasse", "Straße - Hits"),
        ("n' roses", "Guns N’ Roses - Hits"),
        ("guns & roses", "Guns N’ Roses - Hits"),
        ("JAZZ melange", "Jazz Band 1 - Mélange"),
        ("lone song", "Folk Band 2 - Folk 2.1"),
        ("guest star", "Folk Band 2 - Folk 2.1"),
        ("{{", f"{SHOWN} - {SHOWN}"),
    ],
)
def test_search(page, typed, name):
    page.keyboard.type(f"/{typed}")
    assert names(page) == [name]


def test_the_page_folds_as_the_plugin_does(page):
    pieces = [*"aZ9 &'’-_/øØßẞłŁđıİæŒéÉçñΣσςάйЙё音ガｶﬁ²कि", "e\u0301", " and ", " AND "]
    rng = random.Random(0)
    samples = ["".join(rng.choices(pieces, k=rng.randint(0, 8))) for _ in range(2000)]
    assert page.evaluate("samples => samples.map(words)", samples) == list(map(words, samples))


def test_sorting_and_choosing_a_tag(page):
    assert texts(page, ".doubted")[0] == "Other 28"
    page.press(".doubted[data-tag=Metal]", "Enter")
    assert texts(page, "#list h3") == ["Jazz Band 1 - Mélange 7 tracks"]
    page.keyboard.press("Enter")
    assert len(names(page)) == 10

    page.fill("#search", "nobody")
    page.press("[data-sort=name]", "Enter")
    assert names(page) == [f"Nobody {n} - Rips" for n in range(10)]
    page.keyboard.press("Space")
    assert names(page)[0] == "Nobody 26 - Rips"
    page.fill("#search", "no such words")
    assert page.inner_text("#shown") == "No albums"


def test_next_shows_the_top_of_the_list_and_back_restores_the_view(page):
    page.set_viewport_size({"width": 390, "height": 700})
    start = names(page)
    page.get_by_text("and 30 other albums like it").click()
    page.click("#next")
    assert page.inner_text("#shown") == "31 albums, page 2 of 4"
    assert 0 < page.locator("#list li").first.bounding_box()["y"] < 200
    page.go_back()
    page.go_back()
    assert names(page) == start

    page.fill("#search", "junk shop")
    page.select_option("#flag", "gta")
    filtered = names(page)
    page.click("nav [href='#empty']")
    page.goto("about:blank")
    page.go_back()
    assert (page.input_value("#search"), page.input_value("#flag")) == ("junk shop", "gta")
    assert names(page) == filtered != start
    page.click("#clear")
    assert names(page) == start


def test_an_albums_command_mends_that_album_alone(page, reported):
    page.fill("#search", "mélange")
    output = reported.run(*copied(page, "#list .command"), "--pretend").stdout
    assert "Mélange" in output
    assert "Rips" not in output


def test_the_vocabulary_is_a_tree(page):
    jazz = page.locator("#vocabulary details", has_text="Bebop")
    assert jazz.locator(".node").all_text_contents() == ["Jazz57", "Bebop3"]
    assert not jazz.get_by_text("Bebop").is_visible()
    jazz.locator("summary").click()
    assert jazz.get_by_text("Bebop").is_visible()
    assert {"folk same as Folk3", "Other a placeholder28"} <= set(texts(page, "#vocabulary .node"))


def test_the_largest_gaps_are_listed(page, reported):
    assert "98 tracks have no genre. No track has any mood." in page.inner_text("#empty")
    assert "The 10 largest gaps in the genres, of 13" in page.inner_text("#empty")
    assert texts(page, ".gap > span")[:2] == [f"{SHOWN} - Empty 20 tracks", "Blank - Tape 12 12 tracks"]
    query = copied(page, ".gap .command >> nth=1")[1:]
    assert reported.run("ls", "-f", "$album", *query).stdout == "Tape 12\n" * 12


def test_markup_and_control_characters_stay_text(page):
    page.fill("#search", "onerror")
    assert "<b>rips</b>" in page.inner_text(".doubt")
    assert page.inner_text("#list .command").removeprefix("beet tagfix id:").isdigit()
    for section in ("#spellings", "#vocabulary"):
        assert "<i>dub</i>\\x07" in page.text_content(section)
    assert page.locator("img, bdi *").count() == 0


def test_dark_mode_and_a_phone(page):
    def brightness(part):
        colour = page.evaluate(f"getComputedStyle(document.body).{part}")
        return sum(map(int, colour[4:-1].split(","))) / 3

    assert brightness("color") < 60 < 200 < brightness("backgroundColor")
    page.emulate_media(color_scheme="dark")
    assert brightness("backgroundColor") < 60 < 200 < brightness("color")
    page.set_viewport_size({"width": 360, "height": 700})
    page.eval_on_selector_all("details", "all => all.forEach(each => each.open = true)")
    overflows = "each => each.getBoundingClientRect().right > 360 || each.scrollWidth > 360"
    assert page.eval_on_selector_all("body *", f"all => all.filter({overflows}).map(each => each.outerHTML)") == []


def test_a_query_is_named_and_its_first_step_does_what_it_says(visit, beet):
    beet.add(
        [*tidy_tracks(), *album("O'Neil <b>", "A", "folk"), *album("Else", "B", "folk"), *album("X", "C", "Other")]
    )
    query = ["O'Neil <b>", "-album:Z"]
    page, scope = written(visit, beet, "-a", "--", *query), f"the albums that match {shlex.join(query)}"
    assert page.inner_text(".eyebrow") == f"Tag report on {scope}"
    assert page.inner_text("#albums h2") == f"No album is in doubt among {scope}"
    assert "This changes 3 tracks" in page.inner_text("#steps")
    command, *args = copied(page, "#steps .command")
    beet.run(command, "-W", *args)
    assert list(beet.field("genres").values()).count("folk") == 3


def test_a_kept_spelling_and_a_gap_left_on_purpose_are_gone(visit, beet):
    beet.add([*tidy_tracks(), *album("Folk Band 1", "Lower Case", "folk"), *album("Folk Band 2", "Blank")])
    page = written(visit, beet)
    assert "folk → Folk 3" in texts(page, "#spellings .node")
    assert texts(page, ".gap bdi") == ["Folk Band 2 - Blank"]
    beet.run("tagfix", "-W", "--field", "genres", stdin="k\nk\n")
    page = written(visit, beet)
    assert texts(page, "#spellings .node, .mark, .gap, #steps li") == []
    assert "You chose to leave 3 without a genre" in page.inner_text("#empty")


def test_the_verdicts_of_another_librarys_experts(visit, beet, tmp_path_factory):
    other = Sandbox(tmp_path_factory.mktemp("other"))
    other.add([*tidy_tracks(), *(t for n in range(4) for t in album("Duo", f"Old {n}", "Jazz", tagverify_expert="1"))])
    beet.add([*tidy_tracks(), *album("Duo", "New", "Metal")])
    assert names(written(visit, beet, "--pretend")) == []
    page = written(visit, beet, "--experts-from", other.database)
    assert names(page) == ["Duo - New"]
    assert "the verdicts of --experts-from" in texts(page, "header")[0]


def test_a_trial_shows_its_own_verdicts_and_stores_nothing(visit, beet):
    experts = album("Sage", "Known", "Jazz", tracks=10, mood=["Calm", "Warm"], tagverify_expert="1")
    beet.add([*experts, *album("New", "Loud", "Jazz", mood=["Angry"]), *album("Rips", "Junk", "Other")])
    page = written(visit, beet, "--method", "paper")
    assert (names(page), texts(page, ".score")) == (["New - Loud"], ["score -3"])
    assert "the verdicts of --method paper" in texts(page, "header")[0]
    assert texts(page, "#method h3") == ["Verdicts on the genre alone", "Verdicts on the mood alone"]
    assert page.locator("#rules p").count() == 12
    assert page.locator(".histogram [title='-3: 3']").count() == 1
    page = written(visit, beet, "--pretend")
    assert names(page)[0] == "Rips - Junk"
    assert "not stored" in page.inner_text("#method")
    assert beet.field("tagverify") == {}


def test_a_file_that_is_no_report_is_not_overwritten(reported):
    before = reported.database.read_bytes()
    assert "would overwrite" in reported.run("tagverify", "--html", reported.database, status=1).stderr
    assert reported.database.read_bytes() == before
    assert "is a folder" in reported.run("tagverify", "--html", reported.home, status=1).stderr
