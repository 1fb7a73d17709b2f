"""`beet taglookup`, against a local server."""

import json
import re
import subprocess
from threading import Event

import pytest
from beetsplug._utils import musicbrainz as beets_client
from confuse import ConfigSource, RootView

from beetsplug.tagverify.commands.lookup import connect
from benchmarks.musicbrainz import id_of, serving
from tests.samples import album, tidy_tracks

REGGAE = {"reggae": 5, "dub": 2, "jamaican": 4}


@pytest.fixture
def service(beet):
    with serving() as service:
        beet.configure(musicbrainz={"host": service.host, "ratelimit": 1000})
        yield service


def whys(beet):
    rows = map(json.loads, beet.run("tagverify", "--json", "-a", "album:Odd").stdout.splitlines())
    return [row["why"] for row in rows]


def proposals(beet):
    rows = map(json.loads, beet.run("tagsuggest", "--json", status=None).stdout.splitlines())
    return {row["id"]: row["proposed"]["genres"] for row in rows if "genres" in row["proposed"]}


def sent(service):
    return " ".join(f"{request.path} {request.parameters.get('query')}" for request in service.requests)


def add_many(beet, service, count):
    ids = [service.add_artist(f"Band {number}", REGGAE) for number in range(count)]
    beet.add({"artist": f"Band {number}", "mb_artistid": own} for number, own in enumerate(ids))
    return ids


def test_votes_are_fetched_once_judge_offline_and_can_be_refreshed(beet, service):
    own = service.add_artist("Renamed", REGGAE)
    service.merged[id_of("old")] = service.add_artist("Merged", {"classical": 30, "techno": 1})
    beet.add(tidy_tracks())
    beet.add(album("Moth Orchard", "Odd One", "Metal", mb_artistid=own))
    beet.add(album("Other Name", "Odd Two", "Techno", mb_artistid=id_of("old")))
    beet.add(album("Late Comer", "Odd Three", "Techno"))
    assert whys(beet) == [None] * 3
    assert "21 artists: 2 with genre votes and 19 not found." in beet.run("taglookup").stdout
    assert re.fullmatch(r"beets-tagverify/\S+ beets/\S+ \( https://\S+ \)", service.requests[0].user_agent)
    service.requests.clear()
    expected = [
        "Metal: Moth Orchard is known for Reggae and Dub (from 7 votes on MusicBrainz)",
        "Techno: Other Name is known for Classical (from 30 votes on MusicBrainz)",
    ]
    assert whys(beet) == [*expected, None]

    service.add_artist("Late Comer", {"folk": 1})
    file = beet.home / "library.db.tagverify" / "lookups-1.db"
    written = file.stat().st_mtime_ns
    assert "nothing new to ask" in beet.run("taglookup").stdout
    assert (service.requests, file.stat().st_mtime_ns) == ([], written)
    beet.run("taglookup", "--refresh", "Late")
    assert "Moth" not in sent(service)
    assert whys(beet) == [*expected, "Techno: Late Comer is known for Folk (from 1 vote on MusicBrainz)"]


def test_one_vote_weighs_less_than_many(beet, service):
    beet.add(tidy_tracks())
    few, many = beet.add(
        {"artist": name, "genres": ["Jazz"], "mb_artistid": service.add_artist(name, {"classical": votes})}
        for name, votes in (("Few Votes", 1), ("Many Votes", 20))
    )
    beet.run("taglookup")
    beet.run("tagverify")
    scores = beet.field("tagverify_score")
    assert float(scores[few]) > float(scores[many]) + 0.1


def test_a_name_needs_to_be_unique_or_confirmed_by_a_title(beet, service):
    for name in ("Quorv", "Moth Orchard", "Twin Pines", "Both Ways"):
        namesake, own = service.add_artist(name, {"classical": 9}), service.add_artist(name, REGGAE)
        if name != "Twin Pines":
            service.add_album([own], f"{name} Songs", {})
        if name == "Both Ways":
            service.add_album([namesake], f"{name} Songs", {})
    for name in ("Lone Name", "Zarn", "Ylk"):
        service.add_artist(name, REGGAE)
    names = ["Quorv", "Moth Orchard", "Name, Lone", "Lone Name & Nobody Else", "Twin Pines", "Both Ways", "Zarn & Ylk"]
    beet.add(tidy_tracks())
    ids = beet.add({"artist": name, "album": f"{name} Songs (Deluxe Edition)"} for name in names)
    assert "2 ambiguous by name" in beet.run("taglookup").stdout
    assert proposals(beet) == dict(zip(ids, [["Reggae"]] * 4 + [[]] * 3, strict=True))


def test_the_shipped_tables_add_to_the_votes_for_an_id_unless_they_know_a_namesake(beet, service):
    beet.add(tidy_tracks())
    for name, votes, genre in (("Miles Davis", {"cool jazz": 1}, "Metal"), ("Slayer", {"reggae": 2}, "Metal")):
        beet.add(album(name, "Odd", genre, mb_artistid=service.add_artist(name, votes)))
    beet.run("taglookup", "album:Odd")
    davis, slayer = whys(beet)
    assert "(from 1 vote on MusicBrainz and the built-in tables)" in davis
    assert "Slayer is known for Reggae (from 2 votes on MusicBrainz)" in slayer


def test_an_id_that_is_added_later_overrules_a_match_by_name(beet, service):
    service.add_artist("Moth Orchard", REGGAE)
    beet.add([*tidy_tracks(), {"artist": "Moth Orchard", "albumartist": "VA", "album": "Odd", "genres": ["Metal"]}])
    beet.run("taglookup")
    assert "known for Reggae" in whys(beet)[0]
    beet.run("modify", "-yWM", "album:Odd", f"mb_artistid={service.add_artist('Moth Orchard', {})}")
    beet.run("taglookup")
    assert whys(beet) == [None]


def test_a_guest_has_the_genres_of_an_album_artist_with_an_id(beet, service):
    own = service.add_artist("Renamed", REGGAE)
    beet.add(tidy_tracks())
    [item] = beet.add([{"artist": "A Guest", "albumartist": "Moth Orchard", "album": "X", "mb_albumartistid": own}])
    beet.run("taglookup")
    assert proposals(beet) == {item: ["Reggae"]}
    assert "Moth" not in sent(service)


def test_albums_are_asked_about_only_where_the_answer_could_matter(beet, service):
    own, unvoted = service.add_artist("Moth Orchard", REGGAE), service.add_artist("Twin Pines", {})
    titles = ("Odd Sound", "Odd Excursion", "Odd Vouched", "Gap", "Sampler", "Mixed")
    groups = {title: service.add_album([own], title, {"metal": 3}) for title in titles}
    service.add_album([unvoted], "Odd Title", {"classical": 2})
    beet.add(tidy_tracks())
    for title, genre in (("Odd Sound", "Reggae"), ("Odd Excursion", "Metal")):
        beet.add(album("Moth Orchard", title, genre, mb_artistid=own, mb_releasegroupid=groups[title]))
    beet.add(album("Vouched", "Odd Vouched", "Jazz", mb_releasegroupid=groups["Odd Vouched"], tagverify_expert="1"))
    beet.add(album("Twin Pines", "Odd Title", "Techno", mb_artistid=unvoted))
    [gap] = beet.add(album("Not Listed", "Gap", tracks=1, mb_releasegroupid=groups["Gap"]))
    on_sampler, *_ = beet.add(
        {"artist": name, "albumartist": "Various Artists", "album": title, "mb_releasegroupid": groups[title], **tags}
        for title, name, tags in (
            ("Sampler", "Aa Bb", {}),
            ("Mixed", "Cc Dd", {"genres": ["Folk"]}),
            ("Mixed", "Ee", {}),
        )
    )
    assert "4 albums where votes could matter: 4 with genre votes." in beet.run("taglookup").stdout
    asked = [title for title in titles if groups[title] in sent(service)]
    assert asked == ["Odd Excursion", "Gap", "Sampler"]
    assert whys(beet) == [None] * 3 + ["Techno: Twin Pines is known for Classical (from 2 votes on MusicBrainz)"]
    proposed = proposals(beet)
    assert proposed[gap] == proposed[on_sampler] == ["Metal"]
    service.requests.clear()
    beet.run("taglookup", "--refresh")
    assert groups["Odd Excursion"] in sent(service)


@pytest.mark.parametrize("options", [[], ["--refresh"]])
def test_a_failed_run_says_one_line_and_goes_on_where_it_stopped(beet, service, options):
    ids = add_many(beet, service, 150)
    if options:
        beet.run("taglookup")
        service.requests.clear()
    service.fault = {2: (200, b"<html>", {})}.get
    [line] = beet.run("taglookup", *options, status=1).stderr.splitlines()
    assert f"the reply of http://{service.host} is not what MusicBrainz sends" in line
    assert "150 with genre votes" in beet.run("taglookup", *options).stdout
    assert (len(service.requests), sent(service).count(ids[0])) == (4, 1)


def test_a_killed_run_loses_nothing(beet, service):
    ids, waiting, killed = add_many(beet, service, 150), Event(), Event()
    service.fault = lambda number: number == 2 and (waiting.set() or killed.wait()) and None
    with subprocess.Popen(beet.command("taglookup"), env=beet.environment) as process:
        assert waiting.wait(60)
        process.kill()
    killed.set()
    assert "150 with genre votes" in beet.run("taglookup").stdout
    assert sent(service).count(ids[0]) == 1


def test_a_damaged_file_is_fetched_again(beet, service):
    add_many(beet, service, 1)
    beet.run("taglookup")
    for command, expected in (("taglookup", "Sent 1 request"), ("tagsuggest", "")):
        (beet.home / "library.db.tagverify" / "lookups-1.db").write_bytes(b"damaged" * 1000)
        done = beet.run(command, status=None)
        assert expected in done.stdout
        assert "lookups" not in done.stderr


def test_tagverify_suggests_it_until_the_library_has_been_looked_up(beet, service):
    beet.add(tidy_tracks())
    assert "taglookup" not in beet.run("tagverify").stdout
    beet.add({"artist": f"Obscure {number}", "album": "X", "genres": ["Jazz"]} for number in range(10))
    beet.run("taglookup", "Obscure 1")
    assert "no evidence on the genres of 10 albums. `beet taglookup`" in beet.run("tagverify").stdout
    beet.run("taglookup")
    assert "taglookup" not in beet.run("tagverify").stdout


def test_beets_settings_for_the_service_are_honoured(service, monkeypatch):
    settings = {"host": service.host, "https": True, "ratelimit": 5, "ratelimit_interval": 10}
    monkeypatch.setattr(beets_client, "config", RootView([ConfigSource({"musicbrainz": settings})]))
    client = connect()
    assert (client.host, client.session.get_adapter(client.host).rate_limit) == (f"https://{service.host}", 2)


@pytest.mark.parametrize(
    ("setting", "message"),
    [({"ratelimit": 0}, "must be above 0"), ({"ratelimit": "fast"}, "ratelimit"), ({"host": "http://{}"}, "such as")],
)
def test_a_bad_setting_is_named(beet, service, setting, message):
    beet.configure(musicbrainz=setting | {"host": setting.get("host", "{}").format(service.host)})
    assert message in beet.run("taglookup", status=1).stderr
