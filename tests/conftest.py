import os
import shutil
from importlib.util import find_spec

import pytest
from hypothesis import HealthCheck, settings

from demo.sandbox import Sandbox

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# Tests run side by side, so each `beet` keeps to one core.
os.environ.setdefault("OMP_NUM_THREADS", "1")

if not find_spec("essentia"):
    collect_ignore_glob = [f"*{name}.py" for name in ("features", "autotag", "analyze", "suggest", "_classifiers")]


@pytest.fixture(scope="session", autouse=True)
def empty_user_cache(tmp_path_factory):
    """So that a pretrained model in the developer's own cache folder changes no test."""
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    sandbox = Sandbox(tmp_path_factory.mktemp("empty"))
    sandbox.run("version")
    return sandbox.database


@pytest.fixture
def beet(tmp_path, empty_database):
    """An empty library, and the real `beet` to run on it."""
    home = tmp_path / "beets"
    home.mkdir()
    sandbox = Sandbox(home)
    shutil.copy(empty_database, sandbox.database)
    return sandbox
