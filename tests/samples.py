"""Tracks, albums of real files and a spying plugin, for tests to put in a library."""

from mediafile import MediaFile

from demo.synth import write_audio

GENRES = ("Jazz", "Metal", "Techno", "Folk", "Reggae", "Classical")

DELIMITER = "\\␀"
# A plugin that logs beets' events, and can send its own process a signal at the third of one kind.
SPY = """
import os, signal
from beets.plugins import BeetsPlugin

class Spy(BeetsPlugin):
    def __init__(self):
        super().__init__("spy")
        self.seen = []
        # A process started in the background inherits an order to ignore Ctrl-C.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        for event in ("write", "after_write", "database_change", "before_item_moved", "item_moved"):
            self.register_listener(event, lambda event=event, **given: self.hear(event, given))

    def hear(self, event, given):
        model = given.get("model") or given["item"]
        with open(os.path.join(os.environ["BEETSDIR"], "events"), "a") as log:
            print(event, type(model).__name__, *model.genres, file=log)
        self.seen.append(event)
        if self.config["event"].get() == event and self.seen.count(event) == 3:
            os.kill(os.getpid(), self.config["signal"].get(int))
"""


def album(artist, title, *genres, tracks=3, **fields):
    return [{"artist": artist, "album": title, "genres": list(genres), **fields} for _ in range(tracks)]


def tidy_tracks(artists=3, albums=4, tracks=3):
    """Artists such as "Jazz Band 1", whose albums, such as "Jazz 1.2", all have one genre."""
    return [
        track
        for genre in GENRES
        for a in range(1, artists + 1)
        for n in range(1, albums + 1)
        for track in album(f"{genre} Band {a}", f"{genre} {a}.{n}", genre, tracks=tracks)
    ]


def import_album(beet, genres, suffix=".flac", seconds=0.1, flags="-ACW"):
    """Imports, in place, one file for each genre, and gives their paths."""
    paths = [
        write_audio(
            beet.home / "in" / f"{n}{suffix}",
            seconds,
            genres=[genre],
            title=f"T{n}",
            track=n,
            artist="A",
            album="B",
        )
        for n, genre in enumerate(genres, 1)
    ]
    (beet.home / "music").mkdir()
    beet.run("import", flags, beet.home / "in")
    return paths


def spy(beet, event=None, signal=0):
    """Gives the file that the events go to."""
    (beet.home / "plugins").mkdir(exist_ok=True)
    (beet.home / "plugins" / "spy.py").write_text(SPY)
    beet.configure(
        plugins=["tagverify", "spy"],
        pluginpath=[str(beet.home / "plugins")],
        spy={"event": event, "signal": int(signal)},
    )
    return beet.home / "events"


def stored(beet):
    return [text.replace(DELIMITER, "; ") for text in beet.field("genres").values()]


def in_files(paths):
    return ["; ".join(MediaFile(path).genres or []) for path in paths]
