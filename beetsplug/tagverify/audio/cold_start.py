"""What the sound says with no examples: a broad genre, a starter mood, and whether it is music at all.

`benchmarks/audio_cold_start.py` fits and measures the constants that are said to be fitted.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Mask, logistic, logit
from ..knowledge.genres import known_genres
from ..tags import GENRES, MOOD
from ..tags.encoding import Token
from ..text import fold, words
from .network import TAGS

# The votes of the networks' tags for each genre, set by hand from what the tags mean. A genre with many synonyms among
# the tags gets less from each. Only MagnaTagATune knows classical music; for the rest it has few artists, and less say.
BROAD_GENRES = {
    "Classical": "mtt classical 1.2, opera 1, choral .4, choir .4, harpsichord .3, violin .2, cello .2",
    "Rock": "msd rock .45, classic rock .4, progressive rock .4, hard rock .25, alternative rock .25, indie rock .25,"
    " alternative .2, indie .15; mtt rock .15",
    "Metal": "msd metal 1, heavy metal .5; mtt metal .2",
    "Punk": "msd punk .9",
    "Pop": "msd pop .9, indie pop .4, oldies .3, 80s .15; mtt pop .3",
    "Electronic": "msd electronic .55, electronica .25, electro .25, chillout .15; mtt electronic .1, techno .1",
    "Dance": "msd dance .4, house .6",
    "Ambient": "msd ambient .5; mtt ambient .15, new age .2",
    "Hip Hop": "msd hip-hop 1.3",
    "R&B": "msd soul .8, rnb .8, funk .5",
    "Jazz": "msd jazz 1",
    "Blues": "msd blues 1.3",
    "Country": "msd country 1.3; mtt country .3",
    "Folk": "msd folk .9, acoustic .25",
}
OTHER_MUSIC, OTHER_VOTES = "mtt indian .5, sitar .5", 0.15
"""The votes for music of none of those genres: by tag, and for every track."""
SHARPNESS = 2.5
"""A genre's probability goes by this power of its votes. With it, proposals on Emotify are as right as they claim."""

SYNONYM = 0.9
"""A subgenre this near to a broad genre is another name for it, as Heavy Metal is for Metal."""
# The weights with which a library's tags compete to name a broad genre. A synonym has 1 for each artist who holds it.
SUBGENRE, PARENT, ENGLISH_NAME = 0.1, 0.3, 0.25
# How well a tag fits a broad genre's sound is a power of their nearness. The lower one is for genres such as Reggae,
# which the networks do not know, and may take for almost anything.
KNOWN_POWER, UNKNOWN_POWER = 4, 2
OTHER_MUSIC_LIFT = 0.3
"""A track that sounds like none of the broad genres is seldom of one of them, or of a subgenre."""

LIVELY, QUIET = ("mtt fast", "mtt loud", "msd party"), ("mtt slow", "mtt soft", "msd mellow", "msd beautiful")


class StarterMood(NamedTuple):
    slope: float
    intercept: float
    """Of its log-odds against `arousal`. Fitted to Emotify."""
    synonyms: str


STARTER_MOODS = {
    "Calm": StarterMood(
        -0.86, -0.91, "calm calming calmness chill chilled laidback mellow peaceful relax relaxed relaxing soothing"
    ),
    "Energetic": StarterMood(0.96, 0.45, "dynamic energetic energy exciting lively rousing thrilling upbeat"),
}
USUAL_MOOD_RATE = 0.45
"""About this share of Emotify's clips have each."""

# Columns of a `rich` vector. None depends on the frame size.
HELD_NOTES = [222, 230, 238, 246]
"""How alike the partials are 0.37 s apart, in the four octaves from 172 Hz."""
STEADY_PITCH = 220
"""How alike they are 0.09 s apart in the lowest of those octaves. A syllable lasts so long, but no longer."""
PULSE = [339, 344, 349]
"""The strongest repetition of onsets, at periods from 0.4 s to 2.9 s."""
PAUSES = 4
"""The lower quartile of the frames' log energy."""
NOT_MUSIC = {"speech": (-53.3, 18.78, -35.82, -2.34, -6.85), "noise": (-15.25, -24.8, -14.46, 0.31, 6.94)}
"""Fitted log-odds against music: the weights of held notes, steady pitch, pulse and pauses, and the intercept."""


def signs_in_rich(rich: Floats) -> Floats:
    held, pulse = rich[:, HELD_NOTES].mean(axis=1), rich[:, PULSE].max(axis=1)
    return np.column_stack([held, rich[:, STEADY_PITCH], pulse, rich[:, PAUSES]])


def is_not_music(signs: Floats) -> Mask:
    """Speech and noise have no held notes and no pulse. False for a row of NaN."""
    weights = np.transpose(list(NOT_MUSIC.values()))
    return np.asarray((signs @ weights[:-1] + weights[-1] > 0).any(axis=1))


@cache
def vote_table() -> Floats:
    """`TAGS` by the broad genres, and then other music."""
    table = np.zeros((len(TAGS), len(BROAD_GENRES) + 1))
    for column, listing in enumerate([*BROAD_GENRES.values(), OTHER_MUSIC]):
        for network, votes in (part.split(" ", 1) for part in listing.split("; ")):
            for tag, weight in (vote.rsplit(" ", 1) for vote in votes.split(", ")):
                table[TAGS.index(f"{network} {tag}"), column] = float(weight)
    return table


def genre_probabilities(tags: Floats) -> Floats:
    """From tracks by `TAGS` to tracks by `BROAD_GENRES`. What a row lacks of 1 is for other music.

    The roots of the genre tree compete first, so that Rock loses nothing by sharing its votes with Metal and Punk.
    """
    roots = np.array([known_genres().lineage(name)[-1] for name in BROAD_GENRES])
    votes, same_root = tags @ vote_table()[:, :-1] + 1e-6, roots[:, None] == roots
    shares = votes**SHARPNESS / (votes**SHARPNESS @ same_root)
    odds = (votes @ same_root) ** SHARPNESS * shares
    other = (OTHER_VOTES + tags @ vote_table()[:, -1:]) ** SHARPNESS
    probabilities: Floats = odds / (odds.sum(axis=1, keepdims=True) + other)
    return probabilities


def arousal(tags: Floats) -> Floats:
    lively, quiet = (logit(tags[:, list(map(TAGS.index, names))]).mean(axis=1) for names in (LIVELY, QUIET))
    difference: Floats = lively - quiet
    return difference


def mood_probabilities(tags: Floats) -> Floats:
    """From tracks by `TAGS` to tracks by `STARTER_MOODS`."""
    return np.transpose([logistic(mood.slope * arousal(tags) + mood.intercept) for mood in STARTER_MOODS.values()])


def starter_tags(fields: Iterable[str]) -> dict[Token, str]:
    """The tags that can be proposed although no track has them."""
    names = {GENRES: list(BROAD_GENRES), MOOD: list(STARTER_MOODS)}
    return {(field, fold(name)): name for field in fields for name in names.get(field, ())}


class Translation(NamedTuple):
    """From the broad genres or the starter moods (the classes) to a library's tags."""

    choice: Floats
    """Tags by classes: the probability that the owner would give music of the class this tag."""
    lift: Floats
    """Tags by classes: how many times likelier the class's sound makes it that the tag is right."""
    neutral: Floats
    """By tag: its lift for music of no class."""
    known: Mask
    """By tag: it is of a kind that the networks know, so that they can support it as well as deny it."""
    broad: Mask
    """By tag: it is no narrower than a class."""

    @classmethod
    def of_genres(cls, names: Sequence[str], artists: Floats, nearness: Floats) -> Translation:
        """`artists` hold each tag. `nearness` is tags by classes, and 0 for a tag that is no style."""
        genres, classes = known_genres(), list(BROAD_GENRES)
        own, above = np.zeros((2, *nearness.shape), bool)
        for tag in np.flatnonzero(nearness.any(axis=1)).tolist():
            for name in genres.resolve(names[tag]):
                nearest = next((genre for genre in genres.lineage(name) if genre in classes), "")
                own[tag] |= [genre == nearest for genre in classes]
                above[tag] |= [name in genres.lineage(genre)[1:] for genre in classes]
        synonym = own & (nearness >= SYNONYM)
        weights = artists[:, None] * (np.where(synonym, 1, SUBGENRE * own))
        weights += artists[:, None] * PARENT * above * ~weights.any(axis=0)
        weights += ENGLISH_NAME * (np.array(list(map(fold, names)))[:, None] == list(map(fold, classes)))
        known = own.any(axis=1)
        fit = (nearness + 1e-3) ** np.where(known, KNOWN_POWER, UNKNOWN_POWER)[:, None]
        choice, lift = weights / weights.sum(axis=0).clip(1e-9), fit / fit.mean(axis=1, keepdims=True)
        return cls(choice, lift, np.where(known, OTHER_MUSIC_LIFT, 1), known, synonym.any(axis=1))

    @classmethod
    def of_moods(cls, names: Sequence[str], artists: Floats) -> Translation:
        """A tag names a starter mood if all its words do: `Calming/Soothing` does, and `not Calm` does not."""
        synonyms = [set(mood.synonyms.split()) for mood in STARTER_MOODS.values()]
        same = np.array([[fold(name) in own or set(words(name) or "?") <= own for own in synonyms] for name in names])
        uses = same * (artists[:, None] + 0.5 * np.isin(names, list(STARTER_MOODS))[:, None])
        # The commonest name takes all, since a mood that is split between two would be proposed under neither.
        choice = (np.arange(len(names))[:, None] == uses.argmax(axis=0)) & same
        known = np.asarray(same.any(axis=1))
        lift = np.where(known[:, None], same / USUAL_MOOD_RATE, 1)
        return cls(1.0 * choice, lift, 1.0 * ~known, known, known)
