"""What speaks for and against each claim, source by source, as numbers for an additive model."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..catalog import FOLDS, GENRES
from ..ragged import Floats, Ints, Mask, batches, find, largest, summed, totals
from .knowledge import FEWEST_ALBUMS, Knowledge, with_pairs
from .polls import Poll, Tally
from .relatives import FAMILY, LINE, WORD, Relatives
from .sheet import Sheet
from .tokens import DECADE

BATCH = 4096
ERA_YEARS = 4
FEWEST_EXPECTED = 3.0
NEAR_LIFT = 2.0
UNLIKELY_SOUND = 0.25


@dataclass(frozen=True)
class Testimony:
    """One source's word on some claims."""

    features: Mapping[str, Floats]
    speaks: Mask
    """The source knows something that bears on the claim."""
    objects: Mask
    """It has a count against the claim that a person could check."""
    facts: Mapping[str, Floats]
    """Those counts, and the tokens that they are about."""


@dataclass(frozen=True)
class Heard:
    """One field's sound evidence, by unit of the library."""

    names: Sequence[str]
    """The tags that the sound model knows."""
    column: Ints
    """Each token's place among them, or -1."""
    rates: Floats
    probabilities: Floats
    """Units by those tags: the mean over the unit's analysed tracks."""
    tracks: Floats
    """How many of each unit's tracks are analysed."""


class Surroundings:
    """The albums that claims are held against: a whole library, or the part of it that an import needs."""

    def __init__(self, sheet: Sheet) -> None:
        self.sheet, self.tokens = sheet, sheet.tokens
        self.heard: dict[int, Heard] = {}
        self.relatives = Relatives(sheet.tokens)
        parts = sheet.parts
        self.artists = Poll(sheet, parts.artist)
        self.experts = Poll(sheet, parts.artist, experts_only=True)
        eras = np.where(parts.year > 0, parts.artist * 10_000 + parts.year // ERA_YEARS, -1 - parts.home)
        self.eras = Poll(sheet, eras)
        self.releases = Poll(sheet.whole_albums, sheet.whole_albums.parts.release)


class Witnesses:
    """Questions every source about one field's claims on a sheet: the library's own, or a spoiled copy."""

    def __init__(self, around: Surroundings, knowledge: Knowledge, sheet: Sheet, field: int) -> None:
        self.around, self.knowledge, self.sheet, self.field = around, knowledge, sheet, field
        self.tokens = tokens = around.tokens
        self.genres = tokens.judged[field] == GENRES
        places = tokens.places_in(knowledge.keys)
        self.column = np.where(places < knowledge.common, places, -1)
        # A token that was not there to be learned takes the place after the last: no albums.
        self.albums = np.append(knowledge.albums, 0)[places]
        self.rate = np.maximum(self.albums, FEWEST_ALBUMS) / (
            np.append(knowledge.tagged, 0)[places].clip(30) + FEWEST_ALBUMS
        )
        self.claim_keys = sheet.claims.part * len(tokens) + sheet.claims.token
        self.colleagues = Poll(sheet, sheet.parts.album)

    def question(self, claims: Ints) -> Iterator[tuple[int, Ints, dict[str, Testimony]]]:
        """In batches: the fold, places in `claims`, and each source's testimony on them."""
        folds = self.sheet.parts.fold[self.sheet.claims.part[claims]]
        for fold in range(FOLDS):
            for places in batches(np.flatnonzero(folds == fold), BATCH):
                yield fold, places, Batch(self, claims[places], fold).testimonies()

    def is_known(self, claims: Ints) -> Mask:
        """A tag that is rare and not in the genre tree is never wrong."""
        token = self.sheet.claims.token[claims]
        known: Mask = (self.albums[token] >= FEWEST_ALBUMS) | self.around.relatives.in_tree[token]
        return known


class Batch:
    """Claims whose artists are in one fold."""

    def __init__(self, witnesses: Witnesses, claims: Ints, fold: int) -> None:
        self.witnesses, self.claims, self.fold = witnesses, claims, fold
        self.sheet, self.knowledge = witnesses.sheet, witnesses.knowledge
        self.token = self.sheet.claims.token[claims]
        self.column = witnesses.column[self.token]
        self.parts, self.asker = np.unique(self.sheet.claims.part[claims], return_inverse=True)

    def testimonies(self) -> dict[str, Testimony]:
        around, homes = self.witnesses.around, self.sheet.parts.home[self.parts]
        return {
            "artist": self.votes(around.artists.others(homes)),
            "experts": self.votes(around.experts.others(homes)),
            "era": self.votes(around.eras.others(homes)),
            "release": self.votes(around.releases.others(around.sheet.parts.album[homes])),
            "colleagues": self.votes(self.witnesses.colleagues.others(self.parts)),
            "album": self.album(),
            "tags": self.other_tags(),
            "sound": self.sound(),
        }

    def total(self, owners: Ints, values: Floats) -> Floats:
        return totals(owners, values, len(self.claims))

    def lookup(self, table: Floats, others: Ints, owners: Ints, neutral: float) -> Floats:
        """The table's entry for each other token and its claim's token, where both are common."""
        padded = np.pad(table[self.fold, : self.knowledge.common], (0, 1), constant_values=neutral)
        found: Floats = padded[self.witnesses.column[others], self.column[owners]]
        return found

    def votes(self, tally: Tally) -> Testimony:
        """Other albums, or other artists' tracks on this one."""
        witnesses, fields = self.witnesses, self.witnesses.tokens.field
        askers, shares = tally.tokens.rows, tally.shares(fields)
        held = find(witnesses.claim_keys, self.parts[askers] * len(fields) + tally.tokens.indices)[1]
        rivals = (fields[tally.tokens.indices] == witnesses.field) & ~held
        rival_share, rival = (
            found[self.asker] for found in largest(askers, shares * rivals, len(self.parts))
        )
        voters = tally.voters[self.asker, witnesses.field]

        owners, places = tally.tokens.spread(self.asker)
        others, share = tally.tokens.indices[places], shares[places]
        same = others == self.token[owners]
        votes, agreeing = (
            self.total(owners[same], counts[places[same]]) for counts in (tally.votes, tally.parts)
        )
        share[same] = 0
        bits = witnesses.around.relatives.bits(self.token[owners], others) * witnesses.genres
        word, line, family = (
            self.total(owners, share * (bits & bit > 0)).clip(max=1) for bit in (WORD, LINE, FAMILY)
        )
        lifted = self.total(owners, share * self.lookup(self.knowledge.siblings, others, owners, neutral=1))
        near = np.log((lifted + 0.1) / (self.total(owners, share) + 0.1))

        rate, weight, unseen = witnesses.rate[self.token], np.log1p(voters), agreeing == 0
        support = votes / (voters + 0.5)
        unrelated = (support + np.maximum(word, line) < rival_share / 3) & (voters > 0)
        features = {
            "lift": np.log((votes / rate + 0.5) / (voters + 0.5)),
            "firm_lift": np.log((votes / rate + 5) / (voters + 5)),
            "support": support,
            "voters": weight,
            "unseen": unseen * weight,
            "alien": unrelated * weight * rival_share,
            "rival": rival_share,
            "word": word,
            "line": line,
            "family": family,
            "near": near,
        }
        lacking = unrelated | (unseen & (word + line == 0) & (voters > 0))
        facts = {
            "voters": voters,
            "agreeing": agreeing,
            "rival": np.append(tally.tokens.indices, -1)[rival],
            "rival_parts": np.append(tally.parts, 0)[rival],
            "akin": ~unseen | (word + line > 0) | (near > np.log(NEAR_LIFT)),
        }
        return Testimony(features, voters > 0, lacking, facts)

    def album(self) -> Testimony:
        """The artist's other tracks and tags on this album."""
        witnesses, sheet, claims = self.witnesses, self.sheet, self.sheet.claims
        part = claims.part[self.claims]
        owners, others = sheet.part_claims.spread(part)
        judged = witnesses.tokens.field[claims.token[others]] < len(witnesses.tokens.judged)
        owners, others = (column[judged & (others != self.claims[owners])] for column in (owners, others))
        tokens, share = claims.token[others], sheet.share[others]
        same_field = witnesses.tokens.field[tokens] == witnesses.field
        bits = witnesses.around.relatives.bits(self.token[owners], tokens)
        word, line, family = (self.total(owners, bits & bit > 0) > 0 for bit in (WORD, LINE, FAMILY))
        lifts = self.total(
            owners, np.sqrt(share) * self.lookup(self.knowledge.lift, tokens, owners, neutral=0)
        )
        tracks, tagged = claims.tracks[self.claims], sheet.tagged[part, witnesses.field]
        holder, units = self.holders
        # A rival is on more of the album's tracks than could also hold this tag.
        beyond = (claims.tracks[others] - tracks[owners]) * same_field
        rival = np.append(others, -1)[largest(owners, beyond, len(part))[1]]
        rival_tracks = np.where(rival < 0, 0, claims.tracks[rival])
        akin = (word | line) & witnesses.genres
        outnumbered = rival_tracks >= 2 * tracks
        features = {
            "share": tracks / tagged - 1,
            "tracks": np.log(tracks),
            "size": np.log(tagged),
            "lone": (tracks == 1) & (tagged > 1),
            "alien": (outnumbered & ~akin) * np.log1p(rival_tracks / tracks) * rival_tracks / tagged,
            "tags": np.log1p(self.total(owners, same_field)),
            "company": np.log(
                self.total(holder, sheet.size[units] * sheet.unit_tags[units, witnesses.field]) / tracks
            ),
            "word": word,
            "line": line,
            "family": family,
            "near": lifts / np.sqrt(self.total(owners, share) + 0.5),
        }
        facts = {
            "voters": tagged,
            "agreeing": tracks,
            "rival": np.where(rival < 0, -1, claims.token[rival]),
            "rival_parts": rival_tracks,
        }
        return Testimony(features, tracks < tagged, outnumbered & ~akin, facts)

    @cached_property
    def holders(self) -> tuple[Ints, Ints]:
        """Pairs of a claim's place in the batch and a unit that holds it."""
        owners, places = self.sheet.holders.spread(self.claims)
        return owners, self.sheet.holders.indices[places]

    @cached_property
    def beside(self) -> Floats:
        """Claims by antecedents: the share of the claim's tracks that hold each, the claim's own token aside."""
        sheet, (holder, units) = self.sheet, self.holders
        owners, entries = sheet.held.spread(units)
        tokens, owner = sheet.held.indices[entries], holder[owners]
        columns = np.where(tokens == self.token[owner], -1, self.witnesses.column[tokens])
        shares = sheet.size[units[owners]] / sheet.claims.tracks[self.claims[owner]]
        return with_pairs(
            summed(owner, columns, shares, (len(self.claims), self.knowledge.common)), self.knowledge.pairs
        )

    def other_tags(self) -> Testimony:
        """Rules from the tracks' other tags, decade, label and style, singly and in pairs."""
        knowledge, size = self.knowledge, len(self.claims)
        common, known = knowledge.common, self.column >= 0
        owners, antecedents = np.nonzero(self.beside * known[:, None] > 0)
        share, rules = self.beside[owners, antecedents], (self.fold, antecedents, self.column[owners])
        lift, expected = share * knowledge.lift[rules], knowledge.expected[rules]
        single = antecedents < common
        telling = (expected >= FEWEST_EXPECTED) & (share >= 0.5)
        strength, against = largest(owners, -lift * telling * np.where(single, 1, 0.8), size)
        field = self.witnesses.tokens.judged[self.witnesses.field]
        targets = np.flatnonzero([name == field for name, _ in knowledge.keys[:common]])
        ridge = knowledge.ridge[self.fold][:, targets]
        predicted = np.hstack(
            [self.beside[:, :common] @ ridge[:-1] + ridge[-1], np.ones((size, 1), np.float32)]
        )
        own = np.where(known, np.searchsorted(targets, self.column), -1)
        ratio = predicted[np.arange(size), own]
        predicted[np.arange(size), own] = 0
        missing = predicted * np.pad(
            knowledge.base[self.fold, targets] * (self.beside[:, targets] == 0), ((0, 0), (0, 1))
        )
        # Had this tag been put in by mistake, it would stand in place of an unrelated one that the rest calls for.
        table = knowledge.odds[self.fold][:, targets]
        odds = np.exp((self.beside[:, :common] @ table[:-1] + table[-1]).clip(-12, 4)) * (
            self.beside[:, targets] == 0
        )
        odds = np.pad(odds, ((0, 0), (0, 1)), constant_values=1)
        own_odds = odds[np.arange(size), own] + 1e-6
        far = np.pad(~knowledge.kin[np.ix_(targets, targets)], (0, 1))[own]
        called_for = (odds * far).sum(axis=1) + 1e-6
        base = np.append(knowledge.base[self.fold, targets], 1)
        decades = np.array(
            [name == DECADE for name, _ in knowledge.keys[:common]] + [False] * len(knowledge.pairs), bool
        )
        features = {
            "lift": self.total(owners, lift * single) / np.sqrt(self.total(owners, share * single) + 0.5),
            "long_lift": self.total(owners, lift * ~single)
            / np.sqrt(self.total(owners, share * ~single) + 0.5),
            "against": -largest(owners, -lift, size)[0],
            "for": largest(owners, lift, size)[0],
            "ridge": np.log((ratio + np.sqrt(ratio**2 + 0.04)) / 2 + 0.02) * known,
            "odds": np.log(own_odds / base[own]) * known,
            "called_for": np.log(called_for / base[:-1].sum().clip(0.01)) * known,
            "missing": missing.max(axis=1) * known,
            "all_missing": (missing.clip(0) ** 2).sum(axis=1) * known,
        }
        speaks = self.total(owners, (expected + np.expm1(lift) >= 1) & single & ~decades[antecedents]) > 0
        facts = {
            "antecedent": np.append(antecedents, -1)[against],
            "rival": np.where(missing.max(axis=1) >= 0.5, np.append(targets, -1)[missing.argmax(axis=1)], -1),
        }
        return Testimony(features, speaks, strength > np.log(1.5), facts)

    def sound(self) -> Testimony:
        heard, size = self.witnesses.around.heard.get(self.witnesses.field), len(self.claims)
        own, other, rival, ratio, tracks = np.zeros((5, size))
        if heard:
            holder, units = self.holders
            origin = self.sheet.origin[units]
            weights = np.minimum(heard.tracks[origin], self.sheet.size[units])
            column = heard.column[self.token]
            tracks = self.total(holder, weights) * (column >= 0)
            starts = np.flatnonzero(np.diff(holder, prepend=-1))
            means = (
                np.add.reduceat(heard.probabilities[origin] * weights[:, None], starts)
                / tracks.clip(1)[:, None]
            )
            own = means[np.arange(size), column]
            ratio = np.log((own + 1e-4) / heard.rates[column]) * (tracks > 0)
            owners, claims = self.sheet.part_claims.spread(self.sheet.claims.part[self.claims])
            held = heard.column[self.sheet.claims.token[claims]]
            means[owners[held >= 0], held[held >= 0]] = 0
            other, rival = means.max(axis=1) * (tracks > 0), means.argmax(axis=1)
        features = {"lift": ratio, "rival": other, "heard": tracks > 0}
        objects = (ratio < 0) & (own < UNLIKELY_SOUND)
        return Testimony(features, tracks > 0, objects, {"own": own, "rival": rival, "rival_chance": other})
