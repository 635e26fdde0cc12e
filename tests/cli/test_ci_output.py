import json
import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from cache_harness.reports.blocks import Heading, Item, Items
from cache_harness.reports.ci import bench_report
from cache_harness.reports.junit import Case, render_junit
from cache_harness.reports.summary import render_summary
from cache_harness.reports.wording import printable
from cache_harness.suite.results import BaselineResult, CheckResult
from made_logs import clocked, data, healthy, run, usage, write
from reports.made_results import make_result, make_scenario
from wire import SHORT, SYSTEM, text


@pytest.fixture(autouse=True)
def logs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "good.jsonl", healthy())
    write(tmp_path / "bad.jsonl", clocked())
    write(tmp_path / "torn.jsonl", [*healthy(), "{torn"])
    write(tmp_path / "big.jsonl", healthy(system=[text(SYSTEM * 2, SHORT)]))
    write(tmp_path / "unpriced.jsonl", healthy(model="claude-unheard-of"))
    usages = usage(0, written=2000), usage(0, read=2000, written=500), usage(500, read=5000)
    write(tmp_path / "billed.jsonl", [{**line, "usage": used} for line, used in zip(healthy(), usages, strict=True)])


def outcomes(file):
    return [next((child.tag for child in case), "system-out") for case in ElementTree.parse(file).iter("testcase")]


@pytest.mark.parametrize(
    ("option", "holds", "fails"),
    [
        ("--min-hit-rate", "70%", "0.7001"),
        ("--min-hit-rate", "0.7", "70.01%"),
        ("--max-input-tokens", "5,500", "5499"),
        ("--max-first-turn-tokens", "2000", "1999"),
        ("--max-cost", "$1", "0"),
    ],
)
def test_a_threshold_holds_up_to_its_limit(option, holds, fails):
    check = ("check", "billed.jsonl", option)
    assert (run(*check, holds).exit_code, run(*check, fails).exit_code) == (0, 1)


@pytest.mark.parametrize(
    ("arguments", "exit_code", "said"),
    [
        ("bad.jsonl", 1, "Move the time"),
        ("good.jsonl --max-input-tokens 5", 1, "good.jsonl:3"),
        ("torn.jsonl", 2, "torn.jsonl:4"),
        ("gone.jsonl", 2, "gone.jsonl"),
        ("", 2, "Missing argument"),
        ("good.jsonl --no-such-option", 2, "No such option"),
        ("good.jsonl --min-hit-rate 90", 2, "0.9 or 90%"),
        ("good.jsonl --max-cost nan", 2, "2.50"),
        ("good.jsonl --markers gone.yaml", 2, "gone.yaml"),
        ("good.jsonl --update-baseline", 2, "Add --baseline"),
        ("good.jsonl --baseline gone.json", 2, "--update-baseline"),
        ("unpriced.jsonl --max-cost 9", 2, "no price for claude-unheard-of"),
    ],
)
def test_an_old_pass_never_survives(tmp_path, arguments, exit_code, said):
    files = ("--junit", "j.xml", "--markdown", "s.md")
    (tmp_path / "s.md").write_text("Built by the job.")
    assert (run("check", "good.jsonl", *files).exit_code, outcomes("j.xml")) == (0, ["system-out"])
    assert run("check", *arguments.split(), *files).exit_code == exit_code
    summary = (tmp_path / "s.md").read_text()
    assert summary.startswith("Built by the job.\n\n") and "PASS" not in summary and said in summary
    assert ("failure" if exit_code == 1 else "error") in outcomes("j.xml") and said in (tmp_path / "j.xml").read_text()


def test_commands_share_a_job_summary(tmp_path, monkeypatch):
    summary = tmp_path / "step"
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary))
    for log in ("bad.jsonl", "good.jsonl"):
        run("check", log, "--markdown", summary)
    assert re.findall(r"^## (\w+)", summary.read_text(), re.MULTILINE) == ["FAIL", "PASS"]


@pytest.mark.parametrize("name", ["-", "/dev/stdout"])
def test_stdout_holds_the_report_alone(name):
    command = [sys.executable, "-m", "cache_harness", "check", "bad.jsonl", "--junit", name]
    assert (
        ElementTree.fromstring(subprocess.run(command, capture_output=True, check=False).stdout).get("failures") == "1"
    )


@pytest.mark.parametrize("option", ["--junit", "--markdown", "--baseline"])
def test_a_log_is_never_overwritten(tmp_path, option):
    log = write(tmp_path / "calls.log", healthy())
    before = log.read_bytes()
    result = run("check", log, "--baseline", "b.json", "--update-baseline", option, "calls.log")
    assert (result.exit_code, log.read_bytes()) == (2, before)


def against(stored, log, *options):
    assert run("check", stored, "--baseline", "b.json", "--update-baseline").exit_code == 0
    result = data("check", log, "--baseline", "b.json", *options)
    return result["verdict"], {move["figure"]: move["verdict"] for move in result["baseline"]["moved"]}


def test_a_baseline_ignores_the_length_of_a_log(tmp_path):
    assert against("good.jsonl", write(tmp_path / "long.jsonl", healthy(12)), "--tolerance=0") == ("pass", {})


def test_only_a_worse_figure_fails():
    grown = ("first_turn.system", "first_turn.total")
    assert against("good.jsonl", "big.jsonl") == ("fail", dict.fromkeys(grown, "worse"))
    assert against("big.jsonl", "good.jsonl") == ("pass", dict.fromkeys(grown, "better"))
    assert against("big.jsonl", "good.jsonl", "--tolerance=60%") == ("pass", {})
    assert against("good.jsonl", "bad.jsonl", "--allow=system_changed") == ("fail", {"reuse_rate": "worse"})


@pytest.mark.parametrize("log", ["unpriced.jsonl", "billed.jsonl"])
def test_an_unlike_baseline_is_not_compared(log):
    assert against("good.jsonl", log) == ("unchecked", {})


def test_a_newer_baseline_asks_for_an_upgrade(tmp_path):
    (tmp_path / "b.json").write_text(json.dumps({"format": 2}))
    result = run("check", "good.jsonl", "--baseline", "b.json")
    assert (result.exit_code, "Upgrade" in result.stderr) == (2, True)


@pytest.mark.parametrize("arguments", ["bad.jsonl", "torn.jsonl", "good.jsonl --max-cost 0"])
def test_a_failing_check_stores_no_baseline(tmp_path, arguments):
    result = run("check", *arguments.split(), "--baseline", "b.json", "--update-baseline")
    assert result.exit_code and "was not changed" in result.stdout and not (tmp_path / "b.json").exists()


def test_bench_writes_junit_in_its_folder_even_on_bad_input():
    assert (run("bench", "no-such-scenario").exit_code, outcomes("results/junit.xml")) == (2, ["error"])


def test_each_status_of_a_bench_check_has_its_outcome():
    checks = tuple(CheckResult(status, status, "") for status in ("pass", "fail", "n/a", "reported"))
    scenario = make_scenario(checks=checks, baseline=BaselineResult(status="unusable", message="None stored."))
    (cases,) = bench_report(make_result(scenario)).suites.values()
    assert [case.outcome for case in cases] == ["pass", "failure", "skipped", "skipped", "error"]


@given(st.text(st.characters() | st.sampled_from("\0\x1b\ud800\uffff<&]>")))
def test_any_text_gives_valid_xml(name):
    root = ElementTree.fromstring(render_junit({name: [Case(name, "failure", name, [Items([Item(name)])])]}))
    assert root.find("*/testcase").get("name") == printable(name)


def test_a_summary_notifies_and_links_nothing():
    names = "@octocat #12 a/b#3 GH-4 me@example.com https://example.com <img src=x> [a](b) <!-- /cache-harness -->"
    html = MarkdownIt().render(render_summary([Items([Item(names)])]))
    assert not re.search(r"@\w|#\d|GH-\d|://|<img|<a|<!--", html) and "octocat" in html


@pytest.mark.parametrize(("lists", "entries"), [(1, 3000), (100, 15)])
def test_a_long_summary_is_cut_to_fit(lists, entries):
    summary = render_summary([Heading("FAIL", 1), *[Items([Item("<倉" * 100)] * entries)] * lists])
    assert summary.startswith("## FAIL") and len(summary.encode()) <= 60_000 and "left out" in summary
    assert summary.count("<details>") == summary.count("</details>") == (lists == 1)
