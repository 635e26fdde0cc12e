import subprocess
import sys

import pytest

import cache_harness
from made_logs import clocked, events, healthy, run, usage, write


def test_each_call_is_one_line(tmp_path):
    first, second = events(write(tmp_path / "log.jsonl", clocked(2)))
    assert (first["type"], first["index"], first["findings"], first["reported"]) == ("cache-usage", 0, [], None)
    assert [(f["cause"], f["volatile"]) for f in second["findings"]] == [("system_changed", "timestamp")]


def test_events_imports_nothing_slow(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "cache_harness", "events"]
    done = subprocess.run([*command, write(tmp_path / "log.jsonl", healthy())], capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    slow = {"rich", "pandas", "matplotlib", "ruamel", "jsonschema", "cache_harness.compiler", "cache_harness.suite"}
    assert (len(done.stdout.splitlines()), "msgspec" in imported, imported & slow) == (3, True, set())


@pytest.mark.parametrize("command", ["events", "stats", "check", "validate", "inspect --call 0"])
def test_damage_gives_the_output_and_then_exits_2(tmp_path, command):
    first, second = ({**line, "usage": usage(2000)} for line in healthy(2))
    log = write(tmp_path / "log.jsonl", [first, *["{torn"] * 7, second])
    result = run(*command.split(), log)
    assert (result.exit_code, bool(result.stdout), "PASS" in result.stdout) == (2, True, False)
    assert f"Error: {log}:2: " in result.stderr
    assert result.stderr.endswith("Error: and 2 more\n")


def test_a_warning_goes_to_stderr_and_fails_nothing(tmp_path):
    result = run("events", write(tmp_path / "log.jsonl", healthy(model="house-model")))
    assert (result.exit_code, result.stderr.count("Warning: house-model")) == (0, 1)


def test_python_reads_events_and_a_frame(tmp_path):
    log = write(tmp_path / "log.jsonl", clocked())
    assert [len(event.findings) for event in cache_harness.read_events(log)] == [0, 1, 1]
    assert cache_harness.read_frame(str(log))["cause"].dropna().tolist() == ["system_changed"] * 2


def test_python_raises_on_damage_and_warns_of_unknown_models(tmp_path):
    with pytest.raises(cache_harness.UserError, match=r"log\.jsonl:1"):
        cache_harness.read_events(write(tmp_path / "log.jsonl", ["{torn", *healthy()]))
    with pytest.warns(UserWarning, match="house-model"):
        cache_harness.read_events(write(tmp_path / "log.jsonl", healthy(model="house-model")))
