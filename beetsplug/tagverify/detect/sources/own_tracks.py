"""The sources that look only at the tracks in question: their other genres, their album's title, and a baseline."""

import re

import numpy as np

from ...arrays import any_of, logit, totals
from ...knowledge.genres import known_genres
from ...text import fold, listed, words
from ..assignments import Assignments
from ..nearness import NEAR, PLAIN, Nearness
from ..sparse import columns_of, entry_rows, masked, row_sums
from .base import AllEvidence, Evidence, Source, supported

MOST_NAMED = 3
SHORTEST_NAME = 3
EVERYDAY_WORDS = frozenset({"blues", "country", "dance", "house", "rock", "world"})
"""Titles use these in their everyday sense."""
REMIX = re.compile(r"\b(re-?mix(es|ed)?|rmx)\b", re.IGNORECASE)
REMIX_FAMILIES = frozenset({"Electronic", "Hip Hop", "Dub"})
USUAL_RATE = 0.05


class OtherGenres(Source):
    name, title = "genres", "the other genres"
    genres_only = True

    def evidence(self, asked: Assignments, earlier: AllEvidence) -> Evidence:
        names, beside = self.table.names, asked.beside
        styles = masked(beside, self.context.similarity.is_style[asked.fold[entry_rows(beside)], beside.indices])
        nearness, count = Nearness.of(self.context.similarity, asked, styles), row_sums(styles, styles.data)
        certainty = count / (count + 1)

        def describe(row: int, against: bool) -> str:
            if not against:
                return f"it is near {names[nearness.nearest[row]]} on the same tracks"
            others = [names[tag] for tag in columns_of(styles, row)]
            shown = others if len(others) <= MOST_NAMED else [*others[: MOST_NAMED - 1], "the other genres"]
            return f"it is far from {listed(shown)} on the same tracks"

        features = {"compared": certainty * nearness.compared, **nearness.features(certainty)}
        near = nearness.greatest >= NEAR
        found = Evidence(features, near, nearness.far & ~near & (count > 0.5), describe)
        # Of two genres that are far apart, either may be the wrong one.
        outnumbered = found.objects & (count > 1.5) & ~supported(earlier, "experts", "known", "sound")
        found.contradiction = nearness.contradiction * outnumbered
        found.outlier = found.contradiction >= PLAIN
        return found


class AlbumTitle(Source):
    """A jazz band's "Reggae Sessions" is reggae, and a rock band's remixes may be house."""

    name, title = "title", "the album's title"
    genres_only = True

    def evidence(self, asked: Assignments, earlier: AllEvidence) -> Evidence:
        named, remixed, nothing = np.zeros((3, len(asked)), bool)
        titles, keys, names = self.table.catalog.album_titles, self.table.keys, self.table.names
        # Only a tag that something denies is looked for.
        rows = np.flatnonzero(any_of((said.objects for said in earlier.values()), len(asked)))
        for row, tag, album in zip(rows.tolist(), asked.tag[rows].tolist(), asked.album[rows].tolist(), strict=True):
            folded = fold(titles[album])  # searched first, which is quicker than finding whole words
            if keys[tag][1] in folded:
                named[row] = names_it(titles[album], names[tag])
            if "remix" in folded or "rmx" in folded:
                remixed[row] = bool(REMIX.search(titles[album])) and suits_a_remix(names[tag])

        def describe(row: int, against: bool) -> str:
            return "the album's title names it" if named[row] else "the album's title calls it a remix"

        return Evidence({}, named | remixed, nothing, describe)


def suits_a_remix(value: str) -> bool:
    genres = known_genres()
    return any(REMIX_FAMILIES.intersection(genres.broader(name)) for name in genres.resolve(value))


def names_it(title: str, genre: str) -> bool:
    name = " ".join(words(genre))
    return len(name) >= SHORTEST_NAME and name not in EVERYDAY_WORDS and f" {name} " in f" {' '.join(words(title))} "


class Baseline(Source):
    """How likely a tag is to be wrong before any evidence: by its kind, and by how much of the album has it."""

    name = "baseline"

    def evidence(self, asked: Assignments, earlier: AllEvidence) -> Evidence:
        context, beside, tracks = self.context, asked.beside, asked.decision_tracks
        tagged = np.maximum(self.table.album_tracks[asked.album, asked.field], tracks)
        in_field = self.table.field[beside.indices] == asked.field
        features = {
            "intercept": np.ones(len(asked)),
            "part_of_album": 1 - tracks / tagged,
            "lone_track": (tracks == 1) & (tagged > 1),
            "tracks": np.log(tracks),
            "other_tags": np.log1p(row_sums(beside, beside.data * in_field)),
            "several_artists": np.log(np.bincount(asked.decision))[asked.decision],
            "rate": logit(context.rate[asked.fold, asked.tag].clip(max=0.95)) - logit(np.array(USUAL_RATE)),
            "unused": context.other_artists[asked.fold, asked.tag] == 0,
        }
        if asked.is_genre:
            features["occasion"] = context.similarity.occasion[asked.tag]
            features["breadth"] = context.similarity.breadth[asked.tag]
        else:
            rows = entry_rows(beside)[in_field]
            sharing = context.similarity.share_a_word(asked.tag[rows], beside.indices[in_field])
            features["shares_a_word"] = totals(rows, sharing, len(asked)) > 0
        return Evidence.without_facts(asked, **features)
