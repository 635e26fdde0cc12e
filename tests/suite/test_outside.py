import json
import shutil
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from cache_harness import BenchOptions, UserError, run_bench
from cache_harness.cli import main
from cache_harness.suite.outside.steadying import steadier

TOUCH, SAY = {"call": "touch", "arguments": {"path": "{workspace}/made"}}, {"say": "Done."}
EDIT = {"write": "AGENTS.md", "text": "Be thorough."}


def run(*habits):
    return {"run": ["{python}", "agent.py", *habits]}


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).parent / "toy_agent", tmp_path / "project"))
    return Path.cwd()


def bench(*steps, options=None, **fields):
    checks = {"prefix_stable": True, "cache_reads": 1, "calls_paired": True, "history_grows": True}
    scenario = {"workspace": ".", "agent": {"name": "toy"}, "steps": steps, "checks": checks, **fields}
    Path("toy.yaml").write_text(json.dumps(scenario, indent=1))
    return run_bench(BenchOptions(("toy.yaml",), **(options or {"use_baselines": False})))


def causes(result):
    return [failure.cause for check in result.scenarios[0].checks for failure in check.failures]


def test_a_healthy_agent_passes_and_its_baseline_holds_in_another_run(project, monkeypatch):
    monkeypatch.setenv("PRIVATE", "the user's own variable")
    steps = run(), TOUCH, SAY, {"wait": "4m"}, {"mode": "plan"}, run(), SAY
    assert bench(*steps, options={"update_baselines": True}).verdict == "pass"
    result = bench(*steps, options={"out": project / "results"})
    (scenario,) = result.scenarios
    assert (result.verdict, scenario.baseline.status, scenario.runs[0].calls) == ("pass", "same", 3)
    assert scenario.runs[0].labels[2] == "wait, plan mode"
    assert not (project / "made").exists()
    logs = {file.name: file.read_text() for file in (project / "results" / "calls").iterdir()}
    assert {name: text.count("\n") for name, text in logs.items()} == {
        "toy.toy.agent.jsonl": 3,
        "toy.toy.agent.side.jsonl": 3,
    }
    assert "own variable" not in "".join(logs.values())


def test_a_break_fails_unless_it_is_expected(project):
    steps = run(), SAY, EDIT, run(), TOUCH, SAY
    expected = [{"cause": "system_changed", "path": "system", "count": 1, "reason": "It reads AGENTS.md again."}]
    assert causes(bench(*steps))[0] == "system_changed"
    assert causes(bench(*steps, expected_breaks=expected)) == []
    assert "system_changed" in causes(bench(run("clock"), TOUCH, TOUCH, SAY, expected_breaks=expected))
    assert causes(bench(run(), TOUCH, SAY, expected_breaks=expected)) == ["break_not_seen"]


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        (({"run": "true"}, SAY), "no_requests"),
        ((run("gives-up"), TOUCH, SAY), "unused_steps"),
        ((run(), {"call": "delete"}, SAY), "tool_not_offered"),
        ((run("crashes"), TOUCH, SAY), "agent_failed"),
    ],
)
def test_nothing_passes_empty(project, steps, cause):
    assert causes(bench(*steps))[0] == cause
    printed = CliRunner().invoke(main, ["bench", "toy.yaml", "--no-baselines"], catch_exceptions=False)
    assert printed.exit_code == 1 and cause in printed.stdout


def test_a_command_that_hangs_is_ended(project):
    result = bench({"run": "sleep 60"}, SAY, agent={"name": "toy", "timeout": 0.1})
    assert "did not end" in result.scenarios[0].checks[0].failures[0].detail


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ({"write": "../../outside", "text": ""}, "outside the scratch"),
        ({"run": "no-such-agent"}, "cannot start"),
        ({"user": "Hello."}, "does not apply"),
    ],
)
def test_a_bad_step_is_named_with_its_line(project, step, cause):
    with pytest.raises(UserError, match=cause) as caught:
        bench(step, run(), SAY)
    assert caught.value.line in (7, 8)


def test_steadying_keeps_what_differs_apart():
    def steadied(*texts):
        return list(map(steadier({"scratch": "/tmp/x1"}), texts))

    first = steadied("Sat Jan 02 2027 in /tmp/x1/a, 0.25 s, 9f3a1c", "Sun Jan 03 2027 in /tmp/x1/a, 0.25 s, 9f3a1c")
    assert first == steadied(
        "Mon Mar 01 2027 in /tmp/x1/a, 1.5 s, 00beef", "Tue Mar 02 2027 in /tmp/x1/a, 1.5 s, 00beef"
    )
    assert first[0] != first[1]


@pytest.mark.parametrize("command", [[], ["--", sys.executable, "agent.py"]])
def test_what_init_writes_passes_at_once_and_is_never_overwritten(project, command):
    assert "Wrote .github/workflows/cache-harness.yml" in CliRunner().invoke(main, ["init", *command]).stdout
    assert CliRunner().invoke(main, ["init"]).stdout.count("Kept") == 2
    assert run_bench(BenchOptions(("cache-scenarios",), update_baselines=True)).verdict == "pass"
    assert run_bench(BenchOptions(("cache-scenarios",))).scenarios[0].baseline.status == "same"


def test_the_users_own_results_are_copied_and_a_virtual_environment_is_reached(project):
    (project / "results").mkdir()
    (project / "results" / "agent.py").write_text((project / "agent.py").read_text())
    python = project / ".venv" / "bin" / "python"
    python.parent.mkdir(parents=True)
    python.write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    python.chmod(0o755)
    assert causes(bench({"run": ".venv/bin/python results/agent.py"}, TOUCH, SAY)) == []
