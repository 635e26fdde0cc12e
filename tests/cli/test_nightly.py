import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner

from cache_harness import history_frame
from cache_harness.cli import main
from cache_harness.suite.faults import FAULTS
from cache_harness.suite.nightly.history import read_history

HISTORY = Path("results/history.jsonl")
SCENARIO = (
    "workspace: project\nsteps: [{user: Hi.}, {say: Hi.}, {user: Bye.}, {say: Bye.}]\nchecks: {prefix_stable: true}\n"
)
OWN = ("own.yaml", "--provider", "anthropic")


def run(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def git(*arguments):
    command = ["git", "-c", "user.name=test", "-c", "user.email=test@invalid", *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def commit(subject, instructions=None):
    if instructions:
        Path("project/AGENTS.md").write_text(instructions)
    git("add", "project")
    git("commit", "--allow-empty", "-m", subject)


def report():
    return Path("results/nightly/report.md").read_text()


def timings(reference=1.0, failed=(), **seconds):
    seconds = seconds | ({"test_reference_workload": reference} if reference else {})
    benchmarks = [{"name": name, "stats": {"median": median}} for name, median in seconds.items()]
    Path("speed.json").write_text(json.dumps({"benchmarks": benchmarks, "failed": list(failed)}))
    return "--benchmarks", "speed.json"


def only(*arguments):
    return run("nightly", "--no-scenarios", "--no-faults", *arguments)


def agent(version, verdict, reason=""):
    result = {"scenario": "toy", "version": version, "verdict": verdict, "reason": reason}
    Path("agents.json").write_text(json.dumps({"format": 1, "agents": [result]}))
    return only("--agents", "agents.json")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    if "chart" not in request.node.name:  # drawing is most of a small run's time
        monkeypatch.setattr("cache_harness.reports.charts.trends.trends_png", lambda *_: b"")
    Path("project").mkdir()
    Path("own.yaml").write_text(SCENARIO)
    git("init")
    commit("Start", "Be brief.")


@pytest.mark.parametrize("baselines", [(), ("--no-baselines",)])
def test_a_regression_in_the_middle_of_five_runs_is_traced_to_its_commit(baselines):
    run("bench", *OWN, "--update-baselines")
    codes = []
    for night in range(1, 6):
        commit(f"Night {night}", "Be brief, and say why you were." if night == 3 else None)
        codes.append(run("nightly", *OWN, *baselines).exit_code)
    assert codes == [0, 0, 1, 1, 1]
    assert "Last good: run 2" in report()
    assert "First bad: run 3" in report()
    command = next(line for line in report().splitlines() if line.startswith("git log"))
    assert git(*command.split()[1:]).split(maxsplit=1)[1] == "Night 3\n"
    tokens = history_frame(HISTORY).query("kind == 'tokens'")
    assert list(tokens.columns) == ["run", "time", "commit", "figure", "kind", "value", "regressed"]
    assert tokens.regressed.tolist() == [False, False, True, True, True]

    commit("Mend it", "Be brief.")
    assert run("nightly", *OWN, *baselines).exit_code == 0


def test_renewed_baselines_accept_a_token_change_but_a_name_does_not_accept_a_moved_baseline():
    run("bench", *OWN, "--update-baselines")
    run("nightly", *OWN)
    commit("Grow", "Be brief, and kind as well.")
    assert run("nightly", *OWN).exit_code == 1
    assert run("nightly", *OWN, "--accept", "own.anthropic").exit_code == 1
    run("bench", *OWN, "--update-baselines")
    assert [run("nightly", *OWN).exit_code for _ in range(2)] == [0, 0]
    assert [each.accepted for each in read_history(HISTORY)[-2:]] == [("own.anthropic.lean",), ()]


def test_a_missing_baseline_is_no_pass():
    result = run("nightly", *OWN)
    assert result.exit_code == 2
    assert "baseline is missing" in report()


def test_a_slow_machine_and_noise_pass_and_slow_code_fails_until_accepted():
    nights = [(1, 2), (3, 6), (1, 2.6), *[(1, 4)] * 9]
    codes = [only(*timings(reference, test_parse=seconds)).exit_code for reference, seconds in nights]
    assert codes == [0, 0, 0, *[1] * 9]
    assert "First bad: run 4" in report()
    assert only(*timings(test_parse=4), "--accept", "speed.p*").exit_code == 0
    assert [only(*timings(test_parse=seconds)).exit_code for seconds in (4, 7)] == [0, 1]


def test_each_figure_has_its_own_span_and_a_night_off_is_not_a_good_run():
    only(*timings(a=1, b=1))
    only(*timings(a=9, b=1))
    only(*timings(b=1))
    only(*timings(a=9, b=9))
    _, first, second = report().split("## Regressed in ")
    assert first.startswith("run 2\n\nLast good: run 1")
    assert second.startswith("run 4\n\nLast good: run 3")


def test_an_agents_surprise_is_traced_to_its_release_and_no_install_is_no_verdict():
    assert agent("1.0", "pass").exit_code == 0
    assert agent("", "unchecked", "it could not be installed").exit_code == 2
    assert "agent.toy: it could not be installed" in report()
    assert agent("1.1", "fail").exit_code == agent("1.2", "fail").exit_code == 1
    assert "Its version went from 1.0 to 1.1." in report()
    assert history_frame(HISTORY).run.tolist() == [1, 3, 4]


def test_broken_parts_leave_the_others_and_the_history():
    Path("broken.yaml").write_text(SCENARIO.replace("project", "project\nbudget: {total: 1}"))
    parts = (*timings(failed=["test_a"], test_a=1, test_b=1), "--agents", "absent.json")
    assert run("nightly", "broken.yaml", *OWN, "--no-baselines", *parts).exit_code == 2
    (night,) = read_history(HISTORY)
    assert set(night.unchecked) == {"broken", "speed.a", "agents"}
    assert [name for name, _, _ in night.rows()] == ["own.anthropic", "own.anthropic.lean", "speed.b"]


def test_real_benchmark_results_are_read_and_a_failed_benchmark_is_not_checked(monkeypatch):
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)  # under xdist, pytest-benchmark times nothing
    shutil.copy(Path(__file__).parents[1] / "benchmarks/conftest.py", ".")
    test = "def test_{}(benchmark):\n    assert benchmark.pedantic(sum, [range(999)]) > {}\n"
    limits = {"reference_workload": 0, "right": 0, "wrong": 10**9}
    Path("test_speed.py").write_text("".join(test.format(*each) for each in limits.items()))
    subprocess.run([sys.executable, "-m", "pytest", "--benchmark-json=speed.json"], capture_output=True, check=False)
    assert only("--benchmarks", "speed.json").exit_code == 2
    (night,) = read_history(HISTORY)
    assert (list(night.figures["timing"]), list(night.unchecked)) == (["speed.right"], ["speed.wrong"])


def test_timings_without_a_reference_are_not_judged():
    assert only(*timings(reference=None, test_a=1)).exit_code == 2
    assert "no test_reference_workload" in report()


def test_a_fault_that_slips_through_is_a_regression_and_a_crash_is_contained(monkeypatch):
    fault = FAULTS["shuffle-tools"]
    faults = {
        "crashes": replace(fault, name="crashes", scenario=None),
        "harmless": replace(fault, name="harmless", edit_request=lambda request, _: request),
        fault.name: fault,
    }
    for module in ("faults", "nightly.job"):
        monkeypatch.setattr(f"cache_harness.suite.{module}.FAULTS", faults)
    assert run("nightly", "--no-scenarios", "--provider", "openai").exit_code == 1
    (night,) = read_history(HISTORY)
    assert night.figures == {"fault": {"fault.harmless.openai": 0, "fault.shuffle-tools.openai": 1}}
    assert list(night.unchecked) == ["fault.crashes.openai"]


@pytest.mark.parametrize(("line", "words"), [("{oops", "Mend or remove"), ('{"format": 99}', "Upgrade")])
def test_a_history_that_cannot_be_read_is_left_alone(line, words):
    only(*timings(a=1))
    HISTORY.write_text(damaged := HISTORY.read_text() + line)
    result = only(*timings(a=1))
    assert (result.exit_code, HISTORY.read_text()) == (2, damaged)
    assert "history.jsonl:2" in result.stderr
    assert words in result.stderr


def test_a_history_saved_on_windows_is_continued():
    only(*timings(a=1))
    HISTORY.write_bytes(b"\xef\xbb\xbf" + HISTORY.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert only(*timings(a=2)).exit_code == 1
    assert len(read_history(HISTORY)) == 2


def test_a_name_stays_text_in_the_report_and_chart():
    for seconds in (1, 2):
        only(*timings(**{r"<script>$\x_$": seconds}))
    assert r"\<script\>\$" in report()
    assert Path("results/nightly/trends.png").read_bytes().startswith(b"\x89PNG")
