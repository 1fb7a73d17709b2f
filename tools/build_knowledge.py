"""Builds the package's knowledge of genres and artists from the files beside this script.

Usage: python -m tools.build_knowledge
"""

from __future__ import annotations

import csv
import gzip
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import yaml
from mutagen.id3 import TCON

from beetsplug.tagverify.arrays import Floats
from beetsplug.tagverify.knowledge import DATA
from beetsplug.tagverify.knowledge.artists import is_artist, name_key
from beetsplug.tagverify.knowledge.genres import SEPARATOR, Genre, Genres, normalised
from beetsplug.tagverify.library.lastgenre import bundled_file
from beetsplug.tagverify.text import fold, words

TOOLS = Path(__file__).parent
KINDS = ("style", "occasion")
BROAD_GENRES = {"Funk / Soul": "R&B", "Folk, World, & Country": "World", "Brass & Military": "Classical"}
"""Our roots for those of Discogs' broad genres that have another name."""
BROAD_SUBGENRES = {"Ambient", "Avant-Garde", "Dance", "Funk", "Indie", "Industrial", "Metal", "Punk", "Soul"}
MANY_SUBGENRES = 12
"""A genre with so many of Discogs' styles below it is described by those."""
FEW_ARTISTS = 5
# Sharing releases or artists with a very common genre says little, so counts are divided by this power of its size.
# These three were chosen by how well the nearness of a tag to its artist's genres tells real errors.
STYLE_DISCOUNT, ARTIST_DISCOUNT = 0.7, 0.5
BROAD_WEIGHT = 0.16
DIMENSIONS = 96
SMALL_WORDS = frozenset({"a", "and", "de", "del", "di", "do", "du", "en", "in", "la", "of", "the", "y"})
ACRONYMS = frozenset({"aor", "ebm", "edm", "idm", "r&b", "uk", "us", "opm"})


class Entry(NamedTuple):
    heading: list[str]
    names: list[str]
    extra: list[str]


def read_entries(path: Path) -> Iterator[Entry]:
    """The lines `Name | other name = Extra; Extra` under their headings `## One; Two`."""
    heading: list[str] = []
    for line in map(str.strip, path.read_text(encoding="utf-8").splitlines()):
        if line.startswith("## "):
            heading = line[3:].split(SEPARATOR)
        elif line and not line.startswith("# ") and line != "#":
            names, _, extra = line.partition(" = ")
            yield Entry(heading, names.split(" | "), [name.strip() for name in extra.split(";") if name.strip()])


def read_facts(name: str) -> list[list[str]]:
    with gzip.open(TOOLS / "facts" / f"{name}.tsv.gz", "rt", encoding="utf-8", newline="") as file:
        return list(csv.reader(file, delimiter="\t"))[1:]


def lastgenre_file(name: str) -> str:
    return bundled_file(name).read_text(encoding="utf-8")


def lastgenre_edges(nodes: list[Any], parent: str = "") -> Iterator[tuple[str, str]]:
    for node in nodes:
        for name, children in (node if isinstance(node, dict) else {node: []}).items():
            yield parent, name
            yield from lastgenre_edges(children or [], name)


def capitalised(name: str) -> str:
    def word(match: re.Match[str]) -> str:
        text = match[0]
        return (
            text.upper() if text in ACRONYMS else text if text in SMALL_WORDS and match.start() else text.capitalize()
        )

    return re.sub(r"[\w&'’]+", word, name) if name.islower() else name


class Tree:
    """Every genre's name and parent. Each source fills only what those before it left open."""

    def __init__(self) -> None:
        self.names: dict[str, str] = {}
        self.parent: dict[str, str] = {}
        """A root has one of `KINDS`."""
        self.also_in: dict[str, list[str]] = defaultdict(list)
        """Other genres that it is a kind or a blend of."""
        entries = list(read_entries(TOOLS / "genres.txt"))
        for entry in (*entries, *read_entries(TOOLS / "genre_translations.txt")):
            for name in entry.names:
                self.names.setdefault(fold(name), self.names.get(fold(entry.names[0]), entry.names[0]))
        lastgenre_tree = list(lastgenre_edges(yaml.safe_load(lastgenre_file("genres-tree.yaml"))))
        published = [
            *(row[0] for table in ("discogs_style_counts", "musicbrainz_genres") for row in read_facts(table)),
            *(line for line in lastgenre_file("genres.txt").splitlines() if line and not line.startswith("#")),
            *(name for _, name in lastgenre_tree),
            *(name for name in TCON.GENRES if name not in ("Other", "Sound Clip", "Primus")),
        ]
        for name in published:
            self.names.setdefault(fold(name), self.names.get(fold(name).removesuffix("music"), capitalised(name)))
        for [parent], (name, *_), also_in in entries:
            self.parent[name] = parent if parent in KINDS else self.names[fold(parent)]
            self.also_in[name] = [self.names[fold(other)] for other in also_in]

        self.add_edges((a, b) for a, b, kind in read_facts("musicbrainz_edges") if kind != "influence")
        self.add_edges(self.edges_in_names())
        self.add_edges(lastgenre_tree)
        by_count = sorted(read_facts("discogs_style_genre"), key=lambda row: int(row[2]))
        commonest = {style: broad for style, broad, _ in by_count}
        self.add_edges((BROAD_GENRES.get(broad, broad), style) for style, broad in commonest.items())
        self.add_edges(self.edges_in_names())
        self.add_kin_in_names()

    def add_edges(self, edges: Iterable[tuple[str, str]]) -> None:
        """Of several parents, the one that ends the child's name comes first."""
        parents = defaultdict(list)
        for pair in edges:
            parent, child = (self.names.get(fold(name)) for name in pair)
            if parent and child:
                parents[child].append(parent)
        while ready := [child for child in parents if child not in self.parent and self.parent.keys() & parents[child]]:
            for child in ready:
                placed = (parent for parent in parents[child] if parent in self.parent)
                self.parent[child], *self.also_in[child] = sorted(
                    placed, key=lambda p: not fold(child).endswith(fold(p))
                )

    def edges_in_names(self) -> list[tuple[str, str]]:
        """Atmospheric Sludge Metal is a kind of Sludge Metal, and Punk Jazz of both Jazz and Punk."""
        genres = self.genres()
        return [(parent, name) for name in dict.fromkeys(self.names.values()) for parent in genres.resolve(name)]

    def add_kin_in_names(self) -> None:
        """Latin Rock is also in Latin, and Dream Pop in Pop, wherever they stand in the tree."""
        broad = {name for name, parent in self.parent.items() if parent == "style"} | BROAD_SUBGENRES
        genres = self.genres()
        for name in self.parent:
            said = words(name)
            named = {
                genre
                for part in (said[:-1], said[1:])
                for text, genre in genres.names_within(part)
                if text != "classic"
            }
            self.also_in[name] += sorted(named & broad - {*self.lineage(name), *self.also_in[name]})

    def lineage(self, name: str) -> list[str]:
        """The genre, its parent, and so on up to one of `KINDS`."""
        return [name] if name in KINDS else [name, *self.lineage(self.parent[name])]

    def genres(self) -> Genres:
        """A name that has no parent is known, but has no place."""
        years = {entry.names[0]: int(entry.heading[0]) for entry in read_entries(TOOLS / "genre_years.txt")}
        genres = []
        for name in sorted(self.parent):
            *lineage, kind = self.lineage(name)
            since = next((years[genre] for genre in lineage if genre in years), 0)
            genres.append(Genre(name, "".join(lineage[1:2]), tuple(self.also_in[name]), kind == "occasion", since))
        return Genres(genres, self.names, {})


def discogs_distributions(tree: Tree) -> list[Floats]:
    """Two tables with a row for each genre: over the styles that share its releases, and over their broad genres."""
    masters = {style: int(count) for style, count in read_facts("discogs_style_counts")}
    filed = read_facts("discogs_style_genre")
    styles = {style: column for column, style in enumerate(masters)}
    broad = {name: column for column, name in enumerate(dict.fromkeys(row[1] for row in filed), len(styles))}
    counts = np.hstack([np.diag(list(masters.values())), np.zeros((len(styles), len(broad)))])
    for first, second, count in read_facts("discogs_style_pairs"):
        counts[styles[first], styles[second]] = counts[styles[second], styles[first]] = int(count)
    for style, name, count in filed:
        counts[styles[style], broad[name]] = int(count)
    counts[:, : len(styles)] /= np.array(list(masters.values())) ** STYLE_DISCOUNT

    own, below = defaultdict(list), defaultdict(list)
    for style, row in styles.items():
        own[tree.names[fold(style)]].append(row)
        for ancestor in tree.lineage(tree.names[fold(style)]):
            below[ancestor].append(row)

    def shares(rows: Floats) -> Floats:
        return np.hstack([part / part.sum() for part in np.split(rows, [len(styles)])])

    @cache
    def distribution(name: str) -> Floats:
        parent, is_broad = tree.parent[name], len(below[name]) >= MANY_SUBGENRES
        if own[name] and not (is_broad and parent in KINDS):
            return shares(counts[own[name]].sum(axis=0))
        if is_broad or (parent in KINDS and not tree.also_in[name]):
            mixed = counts[below[name] or slice(None)].sum(axis=0)
            if name in broad:
                mixed[len(styles) :] = np.arange(len(styles), len(mixed)) == broad[name]
            return shares(mixed)
        implied = parent in KINDS or any(parent in tree.lineage(other) for other in tree.also_in[name])
        return np.mean([distribution(other) for other in tree.also_in[name] + [parent] * (not implied)], axis=0)

    return np.split(np.array([distribution(name) for name in sorted(tree.parent)]), [len(styles)], axis=1)


def artist_distributions(genres: Genres, artists: Mapping[str, str]) -> Floats:
    """A row for each genre, over the genres of the artists who play it. One with few artists leans on its parent."""
    rows = {name: row for row, name in enumerate(genres.by_name)}
    counts = np.zeros((len(rows), len(rows)))
    for joined, count in Counter(artists.values()).items():
        held = [rows[name] for name in set().union(*map(genres.broader, joined.split(SEPARATOR)))]
        counts[np.ix_(held, held)] += count
    shares = counts / (counts.diagonal() + 1) ** ARTIST_DISCOUNT
    shares /= shares.sum(axis=1, keepdims=True).clip(1e-9)
    for name in sorted(rows, key=lambda name: len(genres.lineage(name))):
        if parent := genres.by_name[name].parent:
            trust = counts[rows[name], rows[name]] / (counts[rows[name], rows[name]] + FEW_ARTISTS)
            shares[rows[name]] = trust * shares[rows[name]] + (1 - trust) * shares[rows[parent]]
    return shares


def genre_vectors(tree: Tree, genres: Genres, artists: Mapping[str, str]) -> Floats:
    """The product of two rows is about the weighted mean of three Bhattacharyya coefficients."""
    styles, broad = discogs_distributions(tree)
    roots = np.sqrt(np.hstack([styles, BROAD_WEIGHT * broad, artist_distributions(genres, artists)]))
    axes = np.linalg.svd(np.unique(roots, axis=0), full_matrices=False)[2][:DIMENSIONS]
    return normalised(roots @ axes.T)


def wikipedia_aliases(genres: Genres) -> dict[str, str]:
    """Wikipedia's names that ours lack, each with our genres. Links of influence are no kinship, and are not used."""
    parents = defaultdict(list)
    for parent, child, kind in read_facts("wikipedia_edges"):
        if kind != "derivative":
            parents[child] += genres.resolve(parent)

    def meaning(name: str) -> str:
        return SEPARATOR.join(dict.fromkeys(genres.resolve(re.sub(r" \(.*", "", name)) or parents[name]))

    pairs = [*((name, name) for name in list(parents)), *read_facts("wikipedia_aliases")]
    return {fold(alias): meaning(name) for alias, name in pairs if not genres.resolve(alias) and meaning(name)}


def artist_table(rows: Iterable[tuple[str, list[str]]], genres: Genres) -> dict[str, str]:
    table: dict[str, Counter[str]] = defaultdict(Counter)
    for name, typed in rows:
        if is_artist(key := name_key(name)):
            table[key].update(genre for value in typed for genre in genres.resolve(value))
    return {key: SEPARATOR.join(genre for genre, _ in held.most_common()) for key, held in table.items() if held}


def own_artists() -> list[Entry]:
    return [entry for path in sorted((TOOLS / "artists").glob("*.txt")) for entry in read_entries(path)]


def pairs_text(pairs: Mapping[str, str]) -> str:
    return "".join(f"{key}\t{value}\n" for key, value in sorted(pairs.items()))


def build() -> tuple[dict[str, str], Floats]:
    """The text of each file by its name in `DATA`, and the genres' vectors."""
    tree = Tree()
    genres = tree.genres()
    aliases = wikipedia_aliases(genres)
    with_aliases = Genres(list(genres.by_name.values()), tree.names, aliases)
    own = ((name, [*entry.heading, *entry.extra]) for entry in own_artists() for name in entry.names)
    listed = [(name, typed.split(SEPARATOR)) for name, typed in read_facts("wikipedia_artists")]
    # Wikipedia's come in alphabetical order. The commonest is the likeliest to be the main one.
    uses = Counter(genre for _, typed in listed for genre in typed)
    theirs = ((name, sorted(typed, key=lambda genre: -uses[genre])) for name, typed in listed)
    artists = artist_table(own, genres)
    rows = [
        f"{name}\t{parent}\t{SEPARATOR.join(also_in)}\t{KINDS[occasion]}\t{since or ''}\n"
        for name, parent, also_in, occasion, since in genres.by_name.values()
    ]
    english, foreign = (
        {fold(name) for entry in read_entries(TOOLS / file) for name in entry.names}
        for file in ("genres.txt", "genre_translations.txt")
    )
    translated = foreign - english - set(map(fold, tree.names.values()))
    official = [fold(name) for (name,) in read_facts("musicbrainz_genres")]
    texts = {
        "genres.tsv": "name\tparent\talso_in\tkind\tsince\n" + "".join(rows),
        "genre_names.tsv": pairs_text({key: name for key, name in tree.names.items() if key not in translated}),
        "genre_translations.tsv": pairs_text({key: tree.names[key] for key in translated}),
        "musicbrainz_genres.tsv": pairs_text({key: tree.names[key] for key in official}),
        "artists.tsv": pairs_text(artists),
        "wikipedia/genre_aliases.tsv": pairs_text(aliases),
        "wikipedia/artists.tsv": pairs_text(artist_table(theirs, with_aliases)),
    }
    return texts, genre_vectors(tree, genres, artists)


def main() -> None:
    texts, vectors = build()
    for name, text in texts.items():
        (DATA / name).write_text(text, encoding="utf-8", newline="\n")
        print(f"{name}: {text.count(chr(10)):,} lines")
    np.save(DATA / "genre_vectors.npy", vectors.astype(np.float16))


if __name__ == "__main__":
    main()
