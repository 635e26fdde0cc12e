import json
import os
import shutil
import subprocess
import sys
import tarfile

import pytest

from cache_harness import BenchOptions, UserError, read_events, run_bench
from cache_harness.suite.loading import built_in

H1 = "h1-token-budgets.anthropic.json"


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(built_in("baselines"), tmp_path / "baselines")


def edit(file, change):
    baseline = json.loads(file.read_text())
    change(baseline)
    file.write_text(json.dumps(baseline, indent=1))


def test_every_provider_matches_its_committed_baselines():
    result = run_bench(BenchOptions(provider="all", baselines=built_in("baselines")))
    assert {(each.passed, each.baseline.status, each.not_covered) for each in result.scenarios} == {(True, "same", ())}


def test_baselines_are_the_same_in_another_folder_zone_locale_seed_and_line_ending(tmp_path):
    scenarios = shutil.copytree(built_in("scenarios"), tmp_path / "é cases")
    for file in filter(lambda path: path.is_file(), scenarios.rglob("*")):
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    command = [sys.executable, "-m", "cache_harness", "bench", *map(str, scenarios.glob("h?-*.yaml"))]
    command += ["--workspace", str(scenarios / "workspace"), "--baselines", "mine", "--update-baselines"]
    environment = {**os.environ, "TZ": "Pacific/Kiritimati", "PYTHONHASHSEED": "4242", "LC_ALL": "C"}
    subprocess.run(command, cwd=tmp_path, env=environment, check=True, capture_output=True)
    made = {file.name: file.read_bytes() for file in (tmp_path / "mine").iterdir()}
    assert made == {file.name: file.read_bytes() for file in built_in("baselines").glob("h?-*.anthropic.json")}


@pytest.mark.parametrize(("change", "verdict"), [(-5, "worse"), (5, "better")])
def test_any_moved_figure_fails_and_is_named(stored, change, verdict):
    def move(baseline):
        baseline["runs"]["lean.hello"]["figures"]["first_turn.skills"] += change

    edit(stored / H1, move)
    result = run_bench(BenchOptions(("h1",), baselines=stored))
    (moved,) = result.scenarios[0].baseline.moved
    assert (result.exit_code, moved.figure, moved.verdict) == (1, "lean.hello: first_turn.skills", verdict)
    assert moved.was - moved.now == change


@pytest.mark.parametrize("field", ["tokenizer", "scenario_hash", None])
def test_a_missing_or_unlike_baseline_is_never_a_pass(stored, field):
    edit(stored / H1, lambda baseline: baseline.update({field: "other"})) if field else (stored / H1).unlink()
    result = run_bench(BenchOptions(("h1",), baselines=stored))
    assert result.exit_code == 2 and "--update-baselines" in result.problems[0]


@pytest.mark.parametrize(("field", "value", "cause"), [("format", 99, "format 99"), ("model", 5, "expected `str`")])
def test_a_bad_baseline_is_named_with_its_line(stored, field, value, cause):
    edit(stored / H1, lambda baseline: baseline.update({field: value}))
    with pytest.raises(UserError, match=cause) as caught:
        run_bench(BenchOptions(("h1",), baselines=stored))
    assert f'"{field}"' in (stored / H1).read_text().splitlines()[caught.value.line - 1]


def test_baselines_are_not_updated_from_a_fault_or_a_failed_check(tmp_path):
    with pytest.raises(UserError, match="refused"):
        run_bench(BenchOptions(fault="bloat-tools", baselines=tmp_path / "new", update_baselines=True))
    (tmp_path / "tight.yaml").write_text("steps: [{user: a}, {say: b}]\nchecks: {every_turn_tokens: 1}")
    options = BenchOptions(("h1", str(tmp_path / "tight.yaml")), baselines=tmp_path / "new", update_baselines=True)
    assert run_bench(options).exit_code == 1
    assert not (tmp_path / "new").exists()


def test_an_interrupted_update_damages_no_baseline(stored, monkeypatch):
    edit(stored / H1, lambda baseline: baseline.update(model="earlier"))
    before = {file.name: file.read_bytes() for file in stored.glob("*.*")}

    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        run_bench(BenchOptions(("h1",), baselines=stored, update_baselines=True))
    assert {file.name: file.read_bytes() for file in stored.glob("*.*")} == before


def test_steps_that_a_workspace_cannot_serve_are_counted(tmp_path):
    (tmp_path / "AGENTS.md").write_text("Be brief.")
    assert run_bench(BenchOptions(("h2",), workspace=tmp_path)).exit_code == 2
    (tmp_path / "memory").mkdir()
    (tmp_path / "memory" / "ports.md").write_text("Staging is on 8443.")
    result = run_bench(BenchOptions(("h2",), workspace=tmp_path))
    assert result.exit_code == 0 and "--update-baselines" in result.notes[0]
    assert result.scenarios[0].not_covered == ("load: skill", "load: tool", "load: tool")


def test_on_a_real_workspace_lean_is_far_smaller_and_cheaper(corpus, tmp_path):
    with tarfile.open(corpus / "real-workspace.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    result = run_bench(BenchOptions(workspace=tmp_path / "real-workspace"))
    assert result.exit_code == 0 and not any(scenario.not_covered for scenario in result.scenarios)
    runs = {run.layout: run for run in result.scenarios[3].runs}
    assert runs["lean"].first_turn_tokens <= 0.2 * runs["eager"].first_turn_tokens
    assert runs["lean"].cost_usd < min(runs["eager"].cost_usd, runs["mutating"].cost_usd)


def test_call_logs_read_together_keep_their_conversations_apart(tmp_path):
    run_bench(BenchOptions(("h1", "h2"), out=tmp_path, use_baselines=False))
    events = read_events(tmp_path / "calls")
    assert len({event.thread for event in events}) == len(list((tmp_path / "calls").iterdir())) == 4
    assert {finding.cause for event in events for finding in event.findings} == {"history_truncated"}
