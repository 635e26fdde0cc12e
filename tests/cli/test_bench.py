import os
import signal
import subprocess
import sys
from importlib.metadata import version

import msgspec
import pytest
from click.testing import CliRunner

from cache_harness.cli import main
from cache_harness.suite.results import BenchResult

COMMAND = [sys.executable, "-m", "cache_harness"]


def bench(out, *arguments):
    return CliRunner().invoke(main, ["bench", "--out", str(out), *arguments], catch_exceptions=False)


@pytest.fixture(scope="module")
def default_run(tmp_path_factory):
    out = tmp_path_factory.mktemp("results")
    return bench(out, "--no-baselines"), out


def test_the_terminal_gives_every_checks_verdict(default_run):
    run, out = default_run
    summary = msgspec.json.decode((out / "summary.json").read_bytes(), type=BenchResult)
    assert (run.exit_code, run.stderr, len(summary.scenarios)) == (0, "", 4)
    rows = [line.split()[:2] for line in run.stdout.splitlines()]
    for scenario in summary.scenarios:
        assert [scenario.name, "PASS"] in rows
        assert all([check.name, check.status] in rows for check in scenario.checks)
    assert run.stdout.splitlines()[-1].startswith("PASS: ")
    assert "\x1b" not in run.stdout


def test_the_report_shows_the_breakdown_and_each_chart(default_run):
    _, out = default_run
    report = (out / "report.md").read_text("utf-8")
    assert "All figures are modelled" in report
    assert "| Section | Bytes before | Bytes after |" in report
    for name in ("cache-by-call.png", "tokens-by-section.png", "cost-by-layout.png"):
        assert f"]({name})" in report
        assert (out / name).read_bytes().startswith(b"\x89PNG")
    assert list((out / "calls").glob("*.jsonl"))


def test_a_fault_exits_1_with_its_cause_place_and_fix(tmp_path):
    run = bench(tmp_path, "h0-prefix-stability", "--fault", "timestamp-in-system", "--no-baselines")
    assert run.exit_code == 1
    for text in ("system_changed", "call 1, path system[", "Fix: Move the time"):
        assert text in run.stdout
    assert run.stdout.splitlines()[-1].startswith("FAIL with the fault timestamp-in-system")


def test_bad_input_exits_2_as_plain_text_and_writes_only_the_error(tmp_path):
    run = bench(tmp_path / "out", "--workspace", str(tmp_path / "no\x1b[2Jwhere"))
    assert (run.exit_code, run.stdout) == (2, "")
    assert "no\\x1b[2Jwhere" in run.stderr
    assert "\nFix: " in run.stderr
    assert [file.name for file in (tmp_path / "out").iterdir()] == ["junit.xml"]


def test_contradicting_options_are_refused(tmp_path):
    run = bench(tmp_path, "--no-baselines", "--update-baselines")
    assert run.exit_code == 2
    assert "--update-baselines is refused with --no-baselines" in run.stderr


def test_version():
    assert CliRunner().invoke(main, ["--version"]).stdout == f"cache-harness {version('cache-harness')}\n"


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], "bench", "--help"]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split()[-1] for line in run.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"rich", "matplotlib", "pandas", "numpy", "tiktoken", "msgspec"}


def test_a_closed_pipe_ends_quietly(tmp_path):
    command = [*COMMAND, "bench", "h1-token-budgets", "--no-baselines"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)
    assert (tmp_path / "results" / "report.md").exists()


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_terminal_shows_progress_and_ctrl_c_ends_quietly(tmp_path):
    screen, terminal = os.openpty()
    with subprocess.Popen(
        [*COMMAND, "bench", "savings-grid", "--no-baselines"],
        cwd=tmp_path,
        stderr=terminal,
        env={**os.environ, "TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    ) as process:
        os.close(terminal)
        shown = b""
        while b"savings-grid" not in shown:
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        while b"Interrupted." not in shown:
            shown += os.read(screen, 4096)
        assert process.wait() == 130
    os.close(screen)
    assert b"Traceback" not in shown
