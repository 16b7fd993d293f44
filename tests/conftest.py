import signal

import pytest
from hypothesis import settings

from hylo_gym import registry

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")
pytest.register_assert_rewrite("tests.rollouts", "tests.upstream.checks")
# A shell starts a background job with Ctrl-C ignored, which the tests' children would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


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
