"""Fetches MusicBrainz' genre votes for the artists of the tracks that match QUERY, or of all, and for
those of their albums where the votes could matter. The other commands then use them offline, as evidence.

It sends ids, and else artists' names and album titles, to the server that beets' `musicbrainz.host` names.
Nothing is asked twice, and an interrupted run carries on where it stopped. No tag and no file is changed."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from importlib.metadata import distributions
from optparse import Values

import beets
import numpy as np
import requests
from beets.library import Library
from beets.ui import CommonOptionsParser
from beetsplug._utils.musicbrainz import MusicBrainzAPI
from beetsplug._utils.requests import RateLimitAdapter

from ..arrays import Mask
from ..catalog import Artist, Catalog
from ..config import Settings
from ..errors import UserError
from ..judgement import Flag
from ..knowledge.artists import name_key
from ..knowledge.lookups import RUN, Fetcher, Lookups, albums_of
from ..knowledge.musicbrainz import ARTIST, MusicBrainz, ServiceError
from ..library.reading import read_catalog
from ..library.references import known_artists, lookups_file
from ..library.selection import select
from ..library.sql import read_in_pieces
from ..library.verifying import verify
from ..tags import GENRES
from ..text import listed, plural
from .output import progress, say, ticker

USAGE = "%prog [options] [QUERY]"
SHORTEST_PAUSE = 0.25
"""Seconds before a request is repeated, so that a quick mirror has time to recover."""


def add_options(parser: CommonOptionsParser) -> None:
    parser.add_album_option()
    parser.add_option("--refresh", action="store_true", help="ask again, also about what was not found")


def run(lib: Library, settings: Settings, opts: Values, args: list[str]) -> None:
    if GENRES not in settings.fields:
        raise UserError("tagverify.fields does not list genres, so nothing would use the votes")
    service, ids = connect(), select(lib, args, albums=opts.album)
    if not len(ids):
        return say("No tracks match." if args else "The library is empty.")
    catalog, lookups = read_catalog(lib, settings), Lookups(lookups_file(lib))
    statement = "SELECT id, mb_albumartistid, mb_releasegroupid FROM items WHERE id"
    albums = albums_of(catalog, catalog.rows_of(ids), lambda items: read_in_pieces(lib, statement, ids=items))
    fetcher = Fetcher(service, lookups, opts.refresh, progress)
    try:
        artists = fetcher.ask_artists(albums)
        ticker.start("Choosing albums")
        asked = fetcher.ask_albums(albums, settled_tracks(lib, settings, catalog))
    except ServiceError as error:
        raise UserError(f"{error}. Any answers so far are kept; run the command again to go on.") from None
    if opts.refresh:
        lookups.save_changed(RUN, {"refresh": None})
    if not args:
        lookups.save_changed(RUN, {"tracks": len(catalog)})
    say(*summary(lookups, artists, asked, service))


def connect() -> MusicBrainz:
    """beets' client reads the settings. Its session is not used, as that retries at once, past the rate limit."""
    advice = "musicbrainz.ratelimit and musicbrainz.ratelimit_interval must be above 0"
    try:
        api = MusicBrainzAPI()
        interval = 1 / api.rate_limit
    except ZeroDivisionError:
        raise UserError(advice) from None
    if interval < 0:
        raise UserError(advice)
    if api.api_host.count("://") > 1:
        raise UserError("musicbrainz.host must be a name such as localhost:5000; set musicbrainz.https for https")
    session = requests.Session()
    # A copy on beets' `pluginpath` has no version.
    version = next((own.version for own in distributions(name="beets-tagverify")), "0")
    session.headers["User-Agent"] = f"beets-tagverify/{version} beets/{beets.__version__} ( https://beets.io/ )"
    session.adapters.update(dict.fromkeys(session.adapters, RateLimitAdapter(interval)))
    return MusicBrainz(session, api.api_host.rstrip("/"), max(interval, SHORTEST_PAUSE))


def settled_tracks(lib: Library, settings: Settings, catalog: Catalog) -> Mask:
    """The tracks whose verdict or proposal the votes for their album could not change.

    They are expert or kept, or their genres are `sta` and their artist is known.
    """
    genres, artists = catalog.tags[GENRES], known_artists(lib, settings)
    right: Mask = genres.filled
    if right.any():
        judgement = verify(lib, replace(settings, method="weighted"), store=False)
        right = np.isin(catalog.ids, judgement.ids[judgement.field_flags[GENRES] == Flag.STA])
    known = np.array([bool(artists.find(artist.name, artist.musicbrainz_id)) for artist in catalog.artists])
    settled: Mask = genres.filled & (catalog.expert | catalog.kept | (right & known[catalog.artist]))
    return settled


def summary(
    lookups: Lookups, artists: list[Artist], albums: list[tuple[str, str]], service: MusicBrainz
) -> Iterator[str]:
    matches, by_id = lookups.matches(), lookups.answers[ARTIST]

    def outcome(artist: Artist) -> str:
        key = name_key(artist.name)
        if answer := by_id.get(artist.key) or by_id.get(matches.get(key, "")):
            return "with genre votes" if answer["votes"] else "without"
        return "ambiguous by name" if lookups.is_ambiguous(key) else "not found"

    counts = Counter(map(outcome, artists))
    order = ("with genre votes", "without", "not found", "ambiguous by name")
    outcomes = [f"{counts[name]:,} {name}" for name in order if counts[name] or name == order[0]]
    yield f"{plural(len(artists), 'artist')}: {listed(outcomes)}."
    if albums:
        voted = sum(bool(lookups.votes_of(*album)) for album in albums)
        yield f"{plural(len(albums), 'album')} where votes could matter: {voted:,} with genre votes."
    if service.requests:
        yield f"Sent {plural(service.requests, 'request')} to {service.host}."
        yield "Next: `beet tagverify` weighs the votes, and `beet tagsuggest` fills gaps by them."
    else:
        yield "There was nothing new to ask. `--refresh` asks again."
