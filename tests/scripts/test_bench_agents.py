import importlib.util
from pathlib import Path

import pytest
from click.testing import CliRunner

from cache_harness.suite.nightly.parts import read_agents
from cache_harness.suite.nightly.readings import Unchecked

ROOT = Path(__file__).parents[2]


@pytest.fixture
def script():
    spec = importlib.util.spec_from_file_location("bench_agents", ROOT / "scripts/bench_agents.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def test_an_agent_that_cannot_be_installed_is_not_checked(script, tmp_path, monkeypatch):
    monkeypatch.setattr(script, "UV", tmp_path / "no-such-installer")
    results = tmp_path / "agents.json"
    arguments = [str(ROOT / "scenarios/agents/langchain.yaml"), "--latest", "--json", str(results)]
    assert CliRunner().invoke(script.main, arguments, catch_exceptions=False).exit_code == 2
    assert list(read_agents(results)) == [Unchecked("agent.langchain", "it could not be installed")]
