"""The pytest plugin: the `prompt_cache` fixture, and `*.cache.yaml` scenarios collected as tests.

pytest loads this in every run, so it imports nothing of ours until one of them is used.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from cache_harness.testing import PromptCache


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("cache-harness").addoption(
        "--update-cache-baselines", action="store_true", help="Store the figures of *.cache.yaml scenarios."
    )


@pytest.fixture
def prompt_cache(monkeypatch: pytest.MonkeyPatch) -> Iterator["PromptCache"]:
    """A simulated provider. The SDKs' base-URL variables point at it, with dummy keys."""
    from cache_harness.testing import simulated_provider

    with simulated_provider(monkeypatch) as provider:
        yield provider


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.name.endswith((".cache.yaml", ".cache.yml")):
        return ScenarioFile.from_parent(parent, path=file_path)
    return None


class ScenarioFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        yield ScenarioItem.from_parent(self, name=self.path.name.partition(".")[0])


class ScenarioItem(pytest.Item):
    def runtest(self) -> None:
        from cache_harness.testing import run_scenario

        run_scenario(self.path, self.config.rootpath / "baselines", self.config.getoption("--update-cache-baselines"))

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"scenario {self.name}"
