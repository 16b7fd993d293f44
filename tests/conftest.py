import atexit
import os
import signal
import sys
import tempfile

import pytest
from hypothesis import settings

from hylo_gym.registry import entries as registry

# The tests run side by side. Left alone, each one's torch would spin a thread on every core.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# Not the user's own cache, which would keep the code that fills it from being run.
if "PYTEST_XDIST_WORKER" not in os.environ:
    _cache = tempfile.TemporaryDirectory()
    atexit.register(_cache.cleanup)
    os.environ["HYLO_GYM_CACHE"] = _cache.name
settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")
pytest.register_assert_rewrite(
    "tests.rollouts", "tests.hylo_envs.upstream.checks", "tests.verdicts"
)
# A shell starts a background job with Ctrl-C ignored, which the tests' children would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_runtest_setup(item):
    """By the Python's version, so that a library that is missing on 3.14 fails its tests."""
    for mark in item.iter_markers("needs"):
        if sys.version_info >= (3, 15):
            pytest.skip(f"{mark.args[0]} can't be installed on Python 3.15 yet")


@pytest.fixture(autouse=True)
def _own_folder_and_registry(tmp_path, monkeypatch):
    """No test leaves files in the checkout, or ids in the registry."""
    monkeypatch.chdir(tmp_path)
    tables = [registry.ids, registry.names, registry.gym.registry]
    saved = [dict(table) for table in tables]
    yield
    for table, entries in zip(tables, saved, strict=True):
        table.clear()
        table.update(entries)
