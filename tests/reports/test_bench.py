import re
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from cache_harness.analysis.breakdown import Size
from cache_harness.reports.bench import report_blocks, terminal_blocks, write_results
from cache_harness.reports.blocks import Heading, Item, Items, Paragraph, Table
from cache_harness.reports.markdown import render_markdown
from cache_harness.reports.terminal import render_terminal
from cache_harness.reports.wording import printable
from cache_harness.suite.results import BaselineResult, CheckResult, Failure, Moved
from reports.made_results import make_result, make_run, make_scenario


def terminal(result):
    return re.sub(" +", " ", render_terminal(terminal_blocks(result, Path("report.md"))))


def markdown(result):
    return render_markdown(report_blocks(result, []))


def pictures(folder):
    return {path.name for path in folder.glob("*.png")}


def test_every_lost_case_is_marked():
    costs = {"short": (0.3, 0.2, 0.4), "long": (0.1, 0.2, 0.4), "cold": (0.5, 0.2, 0.4)}
    runs = [
        make_run(layout, variant, cost_usd)
        for variant, row in costs.items()
        for layout, cost_usd in zip(("lean", "eager", "native"), row, strict=True)
    ]
    text = terminal(make_result(make_scenario(*runs)))
    assert "Of 3 variants, lean loses 2 to eager, 1 to native." in text
    assert "short $0.300 $0.200 $0.400 +50.0% LOSES to eager" in text
    assert "long $0.100 $0.200 $0.400 -50.0% wins" in text
    assert "cold $0.500 $0.200 $0.400 +150.0% LOSES to all" in text


def test_without_prices_layouts_compare_by_fresh_tokens():
    scenario = make_scenario(make_run(cost_usd=None), make_run("eager", cost_usd=None, read_tokens=500))
    text = terminal(make_result(scenario))
    assert "400 2,000 -80.0% wins" in text
    assert "$" not in text


def test_repeated_failures_fold_and_unlike_ones_do_not():
    repeats = [
        Failure(
            cause="history_edited",
            detail=f"{n}00 lost ({'ab'[n % 2]})",
            run="lean",
            turn=n + 1,
            call=n,
            path=f"m[{n}]",
            fix="Append.",
        )
        for n in range(30)
    ]
    other = Failure(cause="tools_changed", detail="a tool came")
    check = CheckResult("prefix", "fail", "broken", (*repeats, other))
    result = make_result(make_scenario(checks=(check,)), verdict="fail")
    text = terminal(result)
    assert text.count("Fix: Append.") == markdown(result).count("Fix: Append.") == 1
    assert "run lean, turn 1, call 0, path m[0]" in text
    assert "29 more like it, the last at run lean, turn 30, call 29" in text
    assert "prefix: tools_changed" in text


def test_the_biggest_moves_show_first_and_the_report_has_all():
    moved = tuple(Moved(f"figure{n}", 1000, 1000 + 100 * n, "worse") for n in range(1, 9))
    scenario = make_scenario(baseline=BaselineResult(status="moved", moved=moved))
    result = make_result(scenario, verdict="fail")
    assert re.findall(r"figure(\d)", terminal(result)) == list("87654")
    assert "figure8 1,000 1,800 +800 (+80.0%) worse" in terminal(result)
    assert re.findall(r"figure(\d)", markdown(result)) == list("87654321")


def test_a_changed_hash_and_a_new_figure_show_both_sides():
    moved = (Moved("prefix_hashes", "9f2c", "77aa", "changed"), Moved("calls", None, 1200, "changed"))
    text = terminal(make_result(make_scenario(baseline=BaselineResult(status="moved", moved=moved))))
    assert "prefix_hashes changed\n was 9f2c\n now 77aa\n calls changed\n was none\n now 1,200" in text


def test_the_verdict_counts_steps_not_covered():
    text = terminal(make_result(make_scenario(not_covered=("load a skill", "load a skill"))))
    assert text.splitlines()[-1] == "PASS: 1 check passed in 1 scenario, 2 steps not covered"


def test_the_breakdown_is_before_and_after():
    eager = make_run("eager", first_turn={"tools": Size(9600, 2400), "mcp": Size(6400, 1600)})
    text = markdown(make_result(make_scenario(make_run(), make_run("native"), eager)))
    assert "| Tool schemas | 9,600 | 2,400 | 2,400 | 600 | -75.0% |" in text
    assert "| MCP | 6,400 | 0 | 1,600 | 0 | -100.0% |" in text
    assert "| **Total** | **16,000** | **4,000** | **4,000** | **1,000** | **-75.0%** |" in text


@example("1. a")
@example("12)")
@given(st.text("\\`*_[]()<>|&#~$!-+=.:;/1aw \n\x1b", min_size=1).filter(str.strip))
def test_any_text_is_text_in_markdown(text):
    source = render_markdown([Heading(text), Paragraph(text), Items([Item(text)]), Table(("h",), [(text,)])])
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(source)
    shown = [[(child.type, child.content) for child in token.children] for token in tokens if token.children]
    plain = [("text", printable(text).strip())]
    assert shown == [plain, plain, plain, [("text", "h")], plain]


@pytest.mark.filterwarnings("error")
def test_odd_names_are_text_in_the_terminal_and_the_charts(tmp_path):
    name = "[/b]$x_$\x1b[2J倉庫"
    runs = [make_run(layout, variant, label=name) for layout in (name, "eager") for variant in (name, "b")]
    result = make_result(make_scenario(*runs, name=name, budgets={"tools": 500}))
    write_results(result, tmp_path)
    assert len(pictures(tmp_path)) == 4
    assert "[/b]$x_$\\x1b[2J倉庫 PASS" in terminal(result)
    assert "\x1b" not in terminal(result)


def test_old_charts_go_and_the_users_files_stay(tmp_path):
    for name in ("cost-by-layout.png", "cache-by-call.openai.png", "cache-by-call.mine.png"):
        (tmp_path / name).write_bytes(b"old")
    write_results(make_result(make_scenario(make_run(events=(), turns=(), labels=()))), tmp_path)
    assert pictures(tmp_path) == {"tokens-by-section.png", "cache-by-call.mine.png"}


def test_each_provider_gets_its_charts(tmp_path):
    run = make_run(events=(), turns=(), labels=())
    write_results(make_result(make_scenario(run), make_scenario(run, provider="openai")), tmp_path)
    assert pictures(tmp_path) == {"tokens-by-section.anthropic.png", "tokens-by-section.openai.png"}
