"""The client, against a local server."""

import socket

import pytest
import requests
from hypothesis import given
from hypothesis import strategies as st

from beetsplug.tagverify.knowledge import musicbrainz
from beetsplug.tagverify.knowledge.artists import is_artist, name_key, plain_title
from beetsplug.tagverify.knowledge.musicbrainz import ARTIST, MusicBrainz, ServiceError, genre_votes, title_question
from benchmarks.musicbrainz import id_of, serving


@pytest.fixture
def service():
    with serving() as service:
        yield service


def client(host):
    return MusicBrainz(requests.Session(), f"http://{host}", 0.001)


def ids_by_key(replies):
    return {key: own and sorted(entity.id for entity in own) for found in replies for key, own in found.items()}


def named(service, *names):
    return ids_by_key(client(service.host).artists_named({name_key(name): name for name in names}))


def test_only_tags_that_plainly_name_a_genre_count_and_only_with_votes():
    counts = {"irish": 9, "death": 3, "soul and reggae": 5, "rock": 2, "hip-hop": 4, "hip hop": 7, "pop": 0, "ska": -1}
    counts |= {"experimental": 1, "soundtrack": 1, "seen live": 8}
    tags = [{"name": "jazz"}, *({"count": count, "name": name} for name, count in counts.items())]
    assert list(genre_votes(tags).items()) == [("Hip Hop", 7), ("Rock", 2), ("Experimental", 1), ("Soundtrack", 1)]


def test_a_thousand_ids_take_a_few_requests_and_merged_ones_are_followed(service):
    ids = [service.add_artist(f"Band {number}", {"jazz": 1}) for number in range(1000)]
    service.merged[id_of("old")] = ids[0]
    found = ids_by_key(client(service.host).by_id(ARTIST, [*ids, id_of("old"), id_of("deleted")]))
    assert found == {own: [own] for own in ids} | {id_of("old"): [ids[0]], id_of("deleted"): []}
    assert len(service.requests) == 18 + 3


def test_a_name_must_match_whole_or_by_an_alias_of_several_words(service):
    own = service.add_artist("The Moth Orchard", {}, aliases=["Motten Garten", "Moth"])
    service.add_artist("Moth Orchard Tribute", {})
    assert named(service, "moth orchard", "Motten Garten", "Moth", "x" * 5000) == {
        "mothorchard": [own],
        "mottengarten": [own],
        "moth": [],
        "x" * 5000: [],
    }


def test_results_are_paged_and_a_name_with_too_many_is_left_open(service):
    for word, count in (("Oak", 250), ("Ash", 600), ("Elm", 600)):
        for number in range(count):
            service.add_artist(f"{word} {number}", {})
    oak, _, *elms = (service.add_artist(name, {}) for name in ("Oak", "Ash", "Elm", "Elm"))
    assert named(service, "Oak", "Ash", "Elm", "Yew") == {"oak": [oak], "ash": None, "elm": sorted(elms), "yew": []}


@given(st.text(st.sampled_from('ab \\"()[]{}:*?~^+-!&|/%#\n\0é界') | st.characters(codec="utf-8"), max_size=12))
def test_any_name_or_title_stays_text(service, text):
    name = f'Moth {text} OR artist:"x\\'
    own = service.add_artist(name, {})
    group = service.add_album([own], name, {})
    assert is_artist(name_key(name))
    assert own in named(service, name)[name_key(name)]
    key = title_question(name, name)
    assert group in ids_by_key(client(service.host).albums_titled({key: (name, name)}))[key]


@pytest.mark.parametrize(
    "typed", ["Dusk (Deluxe Edition)", "Dusk [2011 Remaster] (Disc 2)", "Dusk CD1", "Dusk - EP", " Dusk - Single"]
)
def test_an_editions_title_is_the_albums(typed):
    assert plain_title(typed) == "Dusk"
    assert plain_title("Dusk (Live)") == "Dusk (Live)"


def test_a_busy_service_is_asked_again_after_growing_pauses_or_the_one_that_it_names(service, monkeypatch):
    pauses, own = [], service.add_artist("Moth Orchard", {})
    monkeypatch.setattr(musicbrainz.time, "sleep", pauses.append)
    service.fault = {1: (503, b"", {"Retry-After": "0"}), 2: (502, b"", {}), 3: (429, b"", {"Retry-After": "9"})}.get
    assert named(service, "Moth Orchard") == {"mothorchard": [own]}
    assert pauses == [0.001, 0.002, 9]


@pytest.mark.parametrize(
    ("reply", "message", "tries"),
    [
        ((503, {"error": "busy"}, {}), r"is busy or down \(HTTP 503\)", 7),
        ((503, b"", {"Retry-After": "3600"}), "is busy or down", 1),
        ((403, b"", {}), r"refused a request \(HTTP 403\)", 1),
        ((404, b"", {}), r"refused a request \(HTTP 404\)", 1),
        ((200, b"{", {"Content-Length": "99"}), "cannot reach", 3),
        *(
            ((200, body, {}), "is not what MusicBrainz sends", 1)
            for body in (
                b"<html>Sign in to the wifi</html>",
                b"",
                [],
                {"error": "no"},
                {"count": 1, "artists": []},
                {"count": 1, "artists": [{"id": "../x", "name": "A"}]},
                {"count": 1, "artists": [{"id": id_of(""), "name": None}]},
                {"count": 1, "artists": [{"id": id_of(""), "name": "A", "tags": ["rock"]}]},
            )
        ),
    ],
)
def test_a_bad_reply_is_an_error_and_never_not_found(service, reply, message, tries):
    service.fault = lambda number: reply
    with pytest.raises(ServiceError, match=message):
        named(service, "Moth Orchard")
    assert len(service.requests) == tries


def test_a_silent_or_closed_port_is_named_with_the_cause(monkeypatch):
    monkeypatch.setattr(musicbrainz, "SECONDS_TO_WAIT", 0.05)
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{own.getsockname()[1]}"
        for cause in ("Connection refused", "timed out"):
            with pytest.raises(ServiceError, match=f"^cannot reach MusicBrainz at http://{host}: {cause}$"):
                list(client(host).by_id(ARTIST, [id_of("")]))
            own.listen()
