"""The sources of evidence, and what each says for and against a claim."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ...catalog import FOLDS
from ...ragged import Ints, batches, find, largest
from .evidence import NEAR_LIFT, Batch, Testimony, Witnesses
from .polls import Tally
from .relatives import FAMILY, LINE, WORD
from .tag_rules import other_tags

BATCH = 4096
FAINTEST_SHARE = 0.03
SLIGHT_BACKING = 0.15
UNLIKELY_SOUND = 0.25


def question(witnesses: Witnesses, claims: Ints) -> Iterator[tuple[Batch, dict[str, Testimony]]]:
    around, parts = witnesses.around, witnesses.sheet.parts
    folds = parts.fold[witnesses.sheet.claims.part[claims]]
    for fold in range(FOLDS):
        for chosen in batches(claims[folds == fold], BATCH):
            batch = Batch(witnesses, chosen, fold)
            homes = parts.home[batch.parts]
            tallies = {
                "artist": around.artists.others(homes),
                "experts": around.experts.others(homes),
                "era": around.eras.others(homes),
                "release": around.releases.others(around.sheet.parts.album[homes]),
                "colleagues": witnesses.colleagues.others(batch.parts),
            }
            # Sources with no voters all say the same, and for one album most have none.
            silence = next((votes(batch, tally) for tally in tallies.values() if not tally.voters.any()), None)
            said = {
                source: silence if silence and not tally.voters.any() else votes(batch, tally)
                for source, tally in tallies.items()
            }
            yield batch, said | {"album": album(batch), "tags": other_tags(batch), "sound": sound(batch)}


def votes(batch: Batch, tally: Tally) -> Testimony:
    """Other albums, or other artists' tracks on this one. The rival is their commonest tag that this part lacks."""
    witnesses, fields = batch.witnesses, batch.witnesses.tokens.field
    askers, shares = tally.tokens.rows, tally.shares(fields)
    held = find(witnesses.claim_keys, batch.parts[askers] * len(fields) + tally.tokens.indices)[1]
    rivals = (fields[tally.tokens.indices] == witnesses.field) & ~held
    rival_share, rival = (found[batch.asker] for found in largest(askers, shares * rivals, len(batch.parts)))
    voters = tally.voters[batch.asker, witnesses.field]

    own, found = find(askers * len(fields) + tally.tokens.indices, batch.asker * len(fields) + batch.token)
    given, agreeing = (np.append(counts, 0)[np.where(found, own, -1)] for counts in (tally.votes, tally.parts))

    # Leaving out the faint tags bounds the work for an artist with thousands.
    notable = shares >= FAINTEST_SHARE
    kept = tally.tokens.where(notable)
    owners, places = kept.spread(batch.asker)
    own, others = batch.token[owners], kept.indices[places]
    share = shares[notable][places] * (others != own)
    bits = witnesses.around.relatives.bits(own, others) if witnesses.genres else own[:0]
    kin = np.flatnonzero(bits)
    word, line, family = (
        batch.total(owners[kin], share[kin] * (bits[kin] & bit > 0)).clip(max=1) for bit in (WORD, LINE, FAMILY)
    )
    lifted = batch.total(owners, share * batch.lookup(batch.knowledge.siblings, others, owners, neutral=1))
    near = np.log((lifted + 0.1) / (batch.total(owners, share) + 0.1))

    rate, weight, unseen = witnesses.rate[batch.token], np.log1p(voters), agreeing == 0
    support = given / (voters + 0.5)
    backing = support + np.maximum(word, line)
    outvoted = backing < rival_share / 3
    features = {
        "lift": np.log((given / rate + 0.5) / (voters + 0.5)),
        "firm_lift": np.log((given / rate + 5) / (voters + 5)),
        "support": support,
        "voters": weight,
        "unseen": unseen * weight,
        "alien": outvoted * weight * rival_share,
        "rival": rival_share,
        "word": word,
        "line": line,
        "family": family,
        "near": near,
    }
    facts = {
        "voters": voters,
        "agreeing": agreeing,
        "rival": np.append(tally.tokens.indices, -1)[rival],
        "rival_parts": np.append(tally.parts, 0)[rival],
        "akin": ~unseen | (word + line > 0) | (near > np.log(NEAR_LIFT)),
    }
    return Testimony(features, voters > 0, (voters > 0) & (outvoted | (backing < SLIGHT_BACKING)), facts)


def album(batch: Batch) -> Testimony:
    """The artist's other tracks and tags on this album."""
    witnesses, sheet, claims = batch.witnesses, batch.sheet, batch.sheet.claims
    part = claims.part[batch.claims]
    owners, others = sheet.part_claims.spread(part)
    judged = witnesses.tokens.field[claims.token[others]] < len(witnesses.tokens.judged)
    owners, others = (column[judged & (others != batch.claims[owners])] for column in (owners, others))
    tokens, share = claims.token[others], sheet.share[others]
    same_field = witnesses.tokens.field[tokens] == witnesses.field
    bits = witnesses.around.relatives.bits(batch.token[owners], tokens)
    word, line, family = (batch.total(owners, bits & bit > 0) > 0 for bit in (WORD, LINE, FAMILY))
    lifts = batch.total(owners, np.sqrt(share) * batch.lookup(batch.knowledge.lift, tokens, owners, neutral=0))

    tracks, tagged = claims.tracks[batch.claims], sheet.tagged[part, witnesses.field]
    holder, units = batch.holders
    company = batch.total(holder, sheet.size[units] * sheet.unit_tags[units, witnesses.field]) / tracks
    rival = np.append(others, -1)[largest(owners, (claims.tracks[others] - tracks[owners]) * same_field, len(part))[1]]
    rival_tracks = np.where(rival < 0, 0, claims.tracks[rival])
    outnumbered = (rival_tracks >= 2 * tracks) & ~((word | line) & witnesses.genres)
    features = {
        "share": tracks / tagged - 1,
        "tracks": np.log(tracks),
        "size": np.log(tagged),
        "lone": (tracks == 1) & (tagged > 1),
        "alien": outnumbered * np.log1p(rival_tracks / tracks) * rival_tracks / tagged,
        "tags": np.log1p(batch.total(owners, same_field)),
        "company": np.log(company),
        "word": word,
        "line": line,
        "family": family,
        "near": lifts / np.sqrt(batch.total(owners, share) + 0.5),
    }
    facts = {
        "voters": tagged,
        "agreeing": tracks,
        "rival": np.where(rival < 0, -1, claims.token[rival]),
        "rival_parts": rival_tracks,
        "sole": company == 1,
    }
    return Testimony(features, tracks < tagged, outnumbered, facts)


def sound(batch: Batch) -> Testimony:
    """The rival is the likeliest tag that the part lacks."""
    sheet, heard = batch.sheet, batch.witnesses.around.heard.get(batch.witnesses.field)
    own, other, rival, ratio, tracks = np.zeros((5, len(batch)))
    if heard:
        holder, units = batch.holders
        origin, column = sheet.origin[units], heard.column[batch.token]
        weights = np.minimum(heard.tracks[origin], sheet.size[units])
        tracks = batch.total(holder, weights) * (column >= 0)
        starts = np.flatnonzero(np.diff(holder, prepend=-1))
        means = np.add.reduceat(heard.probabilities[origin] * weights[:, None], starts) / tracks.clip(1)[:, None]
        own = means[np.arange(len(batch)), column]
        ratio = np.log((own + 1e-4) / heard.rates[column]) * (tracks > 0)
        owners, claims = sheet.part_claims.spread(sheet.claims.part[batch.claims])
        held = heard.column[sheet.claims.token[claims]]
        means[owners[held >= 0], held[held >= 0]] = 0
        other, rival = means.max(axis=1) * (tracks > 0), means.argmax(axis=1)
    features = {"lift": ratio, "rival": other, "heard": tracks > 0}
    facts = {"own": own, "rival": rival, "rival_chance": other}
    return Testimony(features, tracks > 0, (ratio < 0) & (own < UNLIKELY_SOUND), facts)
