"""Measures the pretrained model with no examples, and fits the constants of `audio/cold_start.py`.

DATA is Emotify. SPEECH and MUSIC each hold a folder of audio files for each source: a speaker, or a game's soundtrack.
"""

from __future__ import annotations

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from beets.library import Library
from scipy.ndimage import uniform_filter1d
from scipy.signal import fftconvolve
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from beetsplug.tagverify.audio import NETWORK, RATE, SPEECH
from beetsplug.tagverify.audio.cold_start import arousal
from beetsplug.tagverify.audio.decoding import divide, read_excerpts
from beetsplug.tagverify.audio.kernel import SURE
from beetsplug.tagverify.audio.network import TAGS
from beetsplug.tagverify.audio.workers import compute_features
from beetsplug.tagverify.knowledge.genres import known_genres
from beetsplug.tagverify.library.audio_features import cached_features
from demo.sandbox import Sandbox, Track

from .audio_accuracy import refill
from .datasets import read_tracks

# Joyful activation and power make up "vitality" in the scale that Emotify uses, GEMS.
MOODS = {"Calm": {"calmness"}, "Energetic": {"joyful activation", "power"}, "Sad": {"sadness"}, "Tense": {"tension"}}
MIXES, NOISES = 40, 30
LIBRARIES, ALBUMS = 20, 10
TAGGED_ARTISTS, SEEDS = (0, 10, 30, 100), 3


def family(genre: str) -> str:
    genres = known_genres()
    return genres.lineage(genres.resolve(genre)[0])[-1].replace("Pop", "Rock")


def proposals(beet: Sandbox, tracks: list[Track]) -> None:
    rows = map(json.loads, beet.run("tagsuggest", "--json").stdout.splitlines())
    pairs = [(tracks[row["id"] - 1], row["proposed"]) for row in rows]
    right = [family(own["genres"][0]) == family(track["genres"][0]) for track, own in pairs if own["genres"]]
    print(f"genres for {len(right) / len(tracks):.0%} of the clips, {np.mean(right):.0%} of the right family")
    print(f"moods for {np.mean([bool(own['mood']) for _, own in pairs]):.0%}")


def fit_moods(beet: Sandbox, tracks: list[Track]) -> None:
    features = cached_features(Library(beet.database), [NETWORK], np.arange(len(tracks)) + 1)[1][NETWORK.features]
    scores, artists = arousal(features[:, : len(TAGS)] ** 2)[:, None], [track["artist"] for track in tracks]
    for name, meant in MOODS.items():
        held, model = np.array([bool(meant & set(track["mood"])) for track in tracks]), LogisticRegression()
        sure = cross_val_predict(model, scores, held, groups=artists, cv=GroupKFold(5), method="predict_proba")[:, 1]
        model.fit(scores, held)
        print(
            f"{name}: slope {model.coef_.item():.2f}, intercept {model.intercept_.item():.2f}, rate {held.mean():.2f};"
            f" with artists held out, {held[sure >= SURE].sum()} of {np.sum(sure >= SURE)} proposals are right"
        )


def small_libraries(beet: Sandbox, tracks: list[Track]) -> None:
    """Ten albums by unknown artists. One classical album is tagged Metal, and the others keep their genres."""
    albums: dict[str, list[Track]] = {}
    for track in tracks:
        albums.setdefault(f"{track['artist']} {track['album']} {track['genres']}", []).append(track)
    classical = [album for album in albums.values() if album[0]["genres"] == ["classical"]]
    random, wrong, right = np.random.default_rng(0), [], []
    for _ in range(LIBRARIES):
        spoiled = [track | {"genres": ["Metal"]} for track in classical[random.integers(len(classical))]]
        chosen = [spoiled, *(albums[key] for key in random.choice(list(albums), ALBUMS - 1, replace=False))]
        own = [
            {"artist": f"Artist {number}", "album": "Debut", "genres": track["genres"], "path": track["path"]}
            for number, album in enumerate(chosen)
            for track in album
        ]
        refill(beet, [track | {"added": 1.0} for track in own])  # other items, whose features are found by path
        beet.run("tagverify")
        artists = beet.field("artist")
        doubted = {artists[id_] for id_, flag in beet.field("tagverify").items() if flag in ("pta", "gta")}
        wrong.append("Artist 0" in doubted)
        right.append(len(doubted - {"Artist 0"}))
    print(f"doubted: {sum(wrong)} of {LIBRARIES} wrong albums, {sum(right)} of {LIBRARIES * (ALBUMS - 1)} right ones")


def learning_curve(beet: Sandbox, tracks: list[Track]) -> None:
    """Some artists keep their genres, and the others' are proposed."""
    artists = np.unique([track["artist"] for track in tracks], return_inverse=True)[1]
    for tagged in TAGGED_ARTISTS:
        pairs = []
        for seed in range(SEEDS):
            keeps = np.random.default_rng(seed).permutation(artists.max() + 1)[artists] < tagged
            own = [
                {"artist": f"Artist {artist}", "album": track["album"], "genres": track["genres"] * int(keep)}
                | {"path": track["path"]}
                for track, artist, keep in zip(tracks, artists, keeps, strict=True)
            ]
            refill(beet, own)
            rows = map(json.loads, beet.run("tagsuggest", "--json").stdout.splitlines())
            pairs += [(row["proposed"]["genres"], tracks[row["id"] - 1]["genres"]) for row in rows if "genres" in row]
        answers = [(proposed[0], actual[0]) for proposed, actual in pairs if proposed]
        print(
            f"{tagged} tagged artists: genres for {len(answers) / len(pairs):.0%},"
            f" {np.mean([family(ours) == family(actual) for ours, actual in answers]):.0%} of the right family,"
            f" {np.mean([ours.lower() == actual for ours, actual in answers]):.0%} exactly right"
        )


def sounds(tracks: list[Track], speech: Path, music: Path) -> Iterator[tuple[str, str, np.ndarray]]:
    """Each clip's kind, source and excerpts. Speech mixed with electronic music stands in for rap."""
    random, spoken = np.random.default_rng(0), sorted(speech.glob("*/*"))
    yield from (("music", track["genres"][0], read_excerpts(track["path"])) for track in tracks)
    yield from (("music", file.parent.name, read_excerpts(str(file))) for file in sorted(music.glob("*/*")))
    yield from (("speech", file.parent.name, read_excerpts(str(file))) for file in spoken)
    for file in spoken:  # again, as if recorded in a room and compressed
        sound = read_excerpts(str(file)).ravel()
        echo = random.normal(0, 0.02, RATE // 2) * np.exp(-np.arange(RATE // 2) / RATE / random.uniform(0.02, 0.08))
        sound = sound + fftconvolve(sound, echo)[: len(sound)]
        sound = sound / sound.std() + random.normal(0, 10 ** random.uniform(-2, -0.8), len(sound))
        level = np.sqrt(uniform_filter1d(sound**2, RATE // 10))
        yield "speech", file.parent.name, divide((sound / level ** random.uniform(0, 0.5) / 10).astype(np.float32))
    beats = [track["path"] for track in tracks if track["genres"] == ["electronic"]]
    for _ in range(MIXES):
        parts = [read_excerpts(str(random.choice(files))).ravel()[: 12 * RATE] for files in (beats, spoken)]
        yield "music", "mixed", divide(sum(part / part.std() for part in parts) / 10)
    for number in range(NOISES):
        times = np.arange(12 * RATE) / RATE
        colour = (np.fft.rfftfreq(len(times), 1 / RATE) + 20) ** -random.uniform(0, 1.2)
        noise = np.fft.irfft(np.fft.rfft(random.normal(size=len(times))) * colour)
        swell = 1 + number % 2 * 0.8 * np.sin(times * random.uniform(0.3, 2))
        yield "noise", f"noise {number % 3}", divide((noise / noise.std() * swell / 20).astype(np.float32))


def fit_speech(clips: Iterator[tuple[str, str, np.ndarray]]) -> None:
    rows = [(kind, source, compute_features(excerpts, [SPEECH])[0]) for kind, source, excerpts in clips]
    kinds, sources, signs = map(np.array, zip(*rows, strict=True))
    model, found = make_pipeline(StandardScaler(), LogisticRegression(C=10)), np.zeros(len(kinds), bool)
    for kind in ("speech", "noise"):
        used = np.isin(kinds, [kind, "music"])
        for source in np.unique(sources):
            known = used & (sources != source)
            found[sources == source] |= model.fit(signs[known], kinds[known] == kind).predict(signs[sources == source])
        scaler, fitted = model.fit(signs[used], kinds[used] == kind)
        weights = fitted.coef_[0] / scaler.scale_
        print(f"{kind}: {np.round([*weights, fitted.intercept_.item() - weights @ scaler.mean_], 2).tolist()}")
    for kind in np.unique(kinds):
        print(f"with its source held out, {found[kinds == kind].sum()} of {np.sum(kinds == kind)} {kind}: not music")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "speech", "music"):
        parser.add_argument(name, type=Path, metavar=name.upper())
    args = parser.parse_args()
    tracks = read_tracks(args.data)
    fit_speech(sounds(tracks, args.speech, args.music))
    with TemporaryDirectory() as home:
        beet = Sandbox(Path(home))
        beet.add({"artist": f"Artist {number}", "path": track["path"]} for number, track in enumerate(tracks))
        beet.run("taganalyze", "--download")
        for measure in (fit_moods, proposals, learning_curve, small_libraries):
            measure(beet, tracks)


if __name__ == "__main__":
    main()
