import numpy as np
import pytest

from beetsplug.tagverify.arrays import Ragged
from beetsplug.tagverify.config import PaperSettings
from beetsplug.tagverify.errors import UserError
from beetsplug.tagverify.papers import simulations
from beetsplug.tagverify.papers.method import score
from beetsplug.tagverify.papers.mining import mine
from beetsplug.tagverify.papers.simulations import Grid, simulate


def random_tracks(count, seed=0):
    held = np.random.default_rng(seed).random((count, 7)) < np.linspace(0.15, 0.9, 7)
    return Ragged.of([np.flatnonzero(row).tolist() for row in held])


@pytest.mark.parametrize("seed", range(3))
def test_mining_once_gives_what_mining_at_each_point_would(seed, monkeypatch):
    grid = Grid(PaperSettings(0.02, 0.33, 3, (-1, 1)))
    splits = simulations.whole({"library": random_tracks(200, seed)}, seed)[:2]
    minings = []
    monkeypatch.setattr(simulations, "mine", lambda *args: minings.append(args) or mine(*args))

    [series] = simulate(splits, grid)

    assert len(minings) == 2
    assert series.rates.shape == (20, 20, 4)
    for row, column in np.random.default_rng(seed).integers((12, 20), size=(8, 2)):
        shares = []
        for split in splits:
            rules = mine(split.experts.matrix(7), grid.supports[row], grid.confidences[column], 3)
            flags = score(rules, split.tested).flags((-1, 1))
            shares.append(np.bincount(flags, minlength=4) / len(flags))
        assert series.rates[row, column] == pytest.approx(np.mean(shares, axis=0))


@pytest.mark.parametrize(("count", "repeats"), [(100, 10), (2000, 1)])
def test_splits_part_the_tagged_tracks_30_to_70(count, repeats):
    splits = simulations.whole({"library": Ragged.of([[n] for n in range(count)] + [[]] * 9)}, seed=0)
    assert len({tuple(split.experts.indices) for split in splits}) == repeats
    for split in splits:
        assert (len(split.experts), len(split.tested)) == (0.3 * count, 0.7 * count)
        assert sorted([*split.experts.indices, *split.tested.indices]) == list(range(count))


def test_the_halves_share_no_track():
    seen = {"half 1": set(), "half 2": set()}
    for split in simulations.halves(Ragged.of([[n] for n in range(200)]), seed=0):
        seen[split.series] |= {*split.experts.indices, *split.tested.indices}
    assert len(seen["half 1"]) == len(seen["half 2"]) == 100
    assert not seen["half 1"] & seen["half 2"]


def test_before_and_after_are_split_alike():
    before = Ragged.of([[n] for n in range(60)])
    splits = simulations.whole({"before": before, "after": Ragged(before.indptr, before.indices + 100)}, seed=0)
    for one, other in zip(splits[::2], splits[1::2], strict=True):
        assert list(one.experts.indices + 100) == list(other.experts.indices)


def test_a_length_that_explodes_on_the_grid_is_named():
    splits = simulations.whole({"library": Ragged.of([range(40)] * 50)}, seed=0)
    with pytest.raises(UserError, match=r"shorter paper\.max_length"):
        simulate(splits, Grid(PaperSettings(min_support=0.5, max_length=0)))
