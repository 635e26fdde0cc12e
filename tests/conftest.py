import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick", derandomize=True, max_examples=60, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def corpus():
    """The folder of real recordings and logs, which is not part of the repository."""
    folder = os.environ.get("CACHE_HARNESS_CORPUS")
    if not folder:
        pytest.skip("CACHE_HARNESS_CORPUS does not name the folder of real recordings")
    return Path(folder)


@pytest.fixture(autouse=True)
def private_home(tmp_path_factory, monkeypatch):
    """No test reads or writes the user's own folder."""
    monkeypatch.setenv("CACHE_HARNESS_HOME", str(tmp_path_factory.mktemp("home")))
