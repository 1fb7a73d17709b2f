import multiprocessing
import os
import signal
from contextlib import closing

import pytest
from joblib import cpu_count

from beetsplug.tagverify.audio import Unusable
from beetsplug.tagverify.audio.workers import Pool
from beetsplug.tagverify.errors import UserError
from tests.audio.jobs import work


def test_a_crash_a_hang_and_an_error_each_cost_one_job():
    with closing(Pool(work, seconds=1)) as pool:
        outcomes = dict(pool.run([1, "crash", 2, "hang", 0, 4]))
    assert [outcomes[place] for place in (0, 2, 5)] == [2, 1, 0.5]
    assert all(isinstance(outcomes[place], Unusable) for place in (1, 3, 4))
    assert "crashed (Killed" in str(outcomes[1])
    assert str(outcomes[3]) == "its analysis hung, and was stopped after 1 s"
    assert "ZeroDivisionError" in str(outcomes[4])


def test_workers_are_kept_between_runs_and_replaced_if_they_die_meanwhile():
    with closing(Pool(work)) as pool:
        [(_, first)] = pool.run(["pid"])
        assert list(pool.run(["pid"])) == [(0, first)]
        os.kill(first, signal.SIGKILL)
        pool.idle[0].process.join()
        assert list(pool.run([1])) == [(0, 2)]


def test_many_jobs_use_more_than_one_core():
    with closing(Pool(work)) as pool:
        assert len({pid for _, pid in pool.run(["pid"] * 16)}) == min(cpu_count(), 2)


def test_a_refusal_ends_the_run_and_leaves_no_worker():
    before = set(multiprocessing.active_children())
    with closing(Pool(work)) as pool, pytest.raises(UserError, match="no"):
        list(pool.run(["refuse", "hang"] * 8))
    assert set(multiprocessing.active_children()) == before


def test_a_worker_does_not_hoard_garbage():
    with closing(Pool(work)) as pool:
        assert [alive for _, alive in pool.run(["litter"] * 3)] == [1, 1, 1]
