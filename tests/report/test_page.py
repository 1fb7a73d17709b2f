import os
import shlex

import pytest

from benchmarks.browser import CHROMIUM, chromium
from benchmarks.datasets import Sandbox
from tests.samples import album, tidy_tracks

MARKUP = "</script><img src=x onerror=alert(1)>\"'`$(touch x) {{ 7 * 7 }}\x1b[31m"
SHOWN = MARKUP.replace("\x1b", "\\x1b")


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM and not os.environ.get("CI"):
        pytest.skip("chromium is not on PATH")
    with chromium() as started:
        yield started


@pytest.fixture(scope="module")
def reported(tmp_path_factory):
    """32 doubtful albums: one misfiled, 30 with a placeholder, and a singleton with markup in every field."""
    beet = Sandbox(tmp_path_factory.mktemp("reported"))
    beet.add(
        [
            *tidy_tracks(albums=6),
            *album("Jazz Band 1", "Mélange", "Metal", tracks=7),
            *album("Folk Band 1", "Lower Case", "folk"),
            *(track for n in range(30) for track in album(f"Nobody {n}", "Rips", "Other", tracks=1)),
            {"artist": MARKUP, "title": MARKUP, "genres": ["http://www.example.com/<b>rips</b>\x07"]},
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


def column(page, number):
    return page.locator(f"#albums tbody td:nth-child({number})").all_inner_texts()


def test_the_rates_are_those_of_the_stored_verdicts(page, reported):
    flags = list(reported.field("tagverify").values())
    for code in ("pta", "gta", "sta", "zta"):
        assert f"{flags.count(code) / len(flags):.1%} {flags.count(code)} track" in page.inner_text(f".tile.{code}")
    assert page.locator("#fields h3").all_inner_texts() == ["genres", "mood"]
    assert "zta 100.0%" in page.locator("#fields .key").last.inner_text()
    bins = [each.get_attribute("title") for each in page.locator(".histogram > div").all()]
    assert sum(int(title.rpartition(" ")[2]) for title in bins) == len(flags)
    assert "Jazz" in page.inner_text("#rules")
    assert "folk Folk genres: spelling 3" in " ".join(page.inner_text("#spellings").split())


def test_search_sort_and_paging_by_keyboard(page):
    assert page.inner_text("#shown") == "1 to 25 of 32"
    page.press("#next", "Enter")
    assert page.inner_text("#shown") == "26 to 32 of 32"

    page.keyboard.type("/JAZZ melange")
    assert column(page, 2) == ["Jazz Band 1 - Mélange"]
    assert column(page, 3)[0].startswith("Metal → Jazz")

    page.fill("#search", "nobody")
    for key in ("Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    assert column(page, 2)[:11] == [f"Nobody {n} - Rips" for n in range(11)]
    page.keyboard.press("Space")
    assert column(page, 2)[0] == "Nobody 29 - Rips"

    page.fill("#search", "no such words")
    assert page.inner_text("#shown") == "No albums"


def test_a_doubted_tag_lists_its_albums(page):
    assert page.locator(".doubted").first.inner_text().split() == ["Other", "30"]
    page.press(".doubted[data-tag=Metal]", "Enter")
    assert column(page, 4) == ["7"]
    page.keyboard.press("Enter")
    assert page.inner_text("#shown") == "1 to 25 of 32"


def test_the_copied_command_mends_that_album_alone(page, reported):
    page.fill("#search", "mélange")
    page.press(".command", "Enter")
    page.get_by_text("Copied").wait_for()
    program, *args = shlex.split(page.evaluate("navigator.clipboard.readText()"))
    assert program == "beet"
    output = reported.run(*args, "--pretend").stdout
    assert "Mélange" in output
    assert "Rips" not in output


def test_markup_and_control_characters_stay_text(page):
    page.fill("#search", "onerror")
    assert column(page, 2) == [f"{SHOWN} - {SHOWN}"]
    assert "<b>rips</b>" in column(page, 3)[0]
    assert column(page, 6)[0].removeprefix("beet tagfix id:").isdigit()
    assert "<i>dub</i>\\x07" in page.inner_text("#spellings")
    assert page.locator("img, #spellings i, #tags b").count() == 0


def test_dark_mode_and_a_narrow_window(page):
    def brightness(part):
        colour = page.evaluate(f"getComputedStyle(document.body).{part}")
        return sum(map(int, colour[4:-1].split(","))) / 3

    assert brightness("color") < 60 < 200 < brightness("backgroundColor")
    page.emulate_media(color_scheme="dark")
    assert brightness("backgroundColor") < 60 < 200 < brightness("color")
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_the_papers_method_and_a_query_with_no_doubts(visit, beet, tmp_path):
    experts = album("Sage", "Known", "Jazz", tracks=10, mood=["Calm", "Warm"], tagverify_expert="1")
    beet.add([*experts, *album("New", "Loud", "Jazz", mood=["Angry"])])
    beet.configure(tagverify={"method": "paper"})
    beet.run("tagverify", "--html", tmp_path / "all.html")
    beet.run("tagverify", "--html", tmp_path / "sage.html", "artist:Sage")

    page = visit(tmp_path / "all.html")
    assert (column(page, 2), column(page, 5)) == (["New - Loud"], ["-3"])
    assert page.locator("#rules tbody tr").count() == 12
    assert page.locator(".histogram [title='-3: 3']").count() == 1
    assert visit(tmp_path / "sage.html").inner_text("h1") == "No album is in doubt"


def test_a_file_that_is_no_report_is_not_overwritten(reported):
    before = reported.database.read_bytes()
    assert "would overwrite" in reported.run("tagverify", "--html", reported.database, status=1).stderr
    assert reported.database.read_bytes() == before
    assert "is a folder" in reported.run("tagverify", "--html", reported.home, status=1).stderr
