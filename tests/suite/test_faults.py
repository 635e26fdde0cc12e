import pytest

from cache_harness import BenchOptions, run_bench
from cache_harness.suite.faults import FAULTS

# The check that catches each fault, the cause, the turn, the call, and the path on Anthropic and on OpenAI.
CAUGHT = {
    "timestamp-in-system": (
        "prefix_stable",
        "system_changed",
        1,
        1,
        "system[0].text",
        "input[0].content[0].text",
    ),
    "shuffle-tools": ("prefix_stable", "tools_reordered", 1, 1, "tools[0]", "tools[0]"),
    "tool-load-edits-tools": ("prefix_stable", "tools_changed", 2, 6, "tools[13]", "tools[13]"),
    "skill-in-system": (
        "prefix_stable",
        "system_changed",
        2,
        5,
        "system[1].text",
        "input[0].content[1].text",
    ),
    "mode-in-system": ("prefix_stable", "system_changed", 2, 4, "system[1].text", "input[0].content[1].text"),
    "rewrite-history": (
        "history_grows",
        "history_edited",
        1,
        2,
        "messages[2].content[0].content",
        "input[4].output",
    ),
    "drop-markers": ("cache_reads", "no_breakpoint", 1, 1, None, "harmless"),
    "bloat-tools": ("first_turn_tokens", "over_budget", 1, 0, "tools", "tools"),
    "orphan-tool-result": ("calls_paired", "orphan_tool_result", 1, 1, "messages[1].content[0]", "input[2]"),
    "write-in-plan": ("plan_read_only", "write_in_plan", 2, 4, "messages[9].content[0]", "input[12]"),
    "leak-secret": ("nothing_private", "secret_sent", 4, 14, "messages[28].content[1]", "input[31].content[1]"),
    "leak-telemetry": ("nothing_private", "telemetry_sent", 4, 14, "messages[28].content[1]", "input[31].content[1]"),
    "shared-salt": ("workspaces_isolated", "shared_blocks", 1, 0, "harmless", "harmless"),
    "drop-pinned-fact": ("context_present", "context_missing", 5, 17, None, None),
}


def test_the_table_lists_every_fault():
    assert {name: (fault.check, fault.cause) for name, fault in FAULTS.items()} == {
        name: row[:2] for name, row in CAUGHT.items()
    }


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
@pytest.mark.parametrize("fault", CAUGHT)
def test_each_fault_fails_its_check(fault, provider):
    check, cause, turn, call, *paths = CAUGHT[fault]
    path = paths[provider == "openai"]
    result = run_bench(BenchOptions((FAULTS[fault].scenario,), provider=provider, fault=fault, use_baselines=False))
    if path == "harmless":
        assert result.exit_code == 0 and "not applicable" in result.notes[0]
        return
    first = next(each for each in result.scenarios[0].checks if each.name == check).failures[0]
    assert (result.exit_code, first.cause, first.turn, first.call, first.path) == (1, cause, turn, call, path)


def test_a_fault_picks_a_provider_that_it_harms():
    (scenario,) = run_bench(BenchOptions(("h2",), fault="shared-salt", use_baselines=False)).scenarios
    first = next(check for check in scenario.checks if check.name == "workspaces_isolated").failures[0]
    assert (scenario.provider, first.cause, first.turn, first.call, first.path) == (
        "vllm",
        "shared_blocks",
        1,
        0,
        "cache_salt",
    )


def test_an_expiry_is_blamed_only_where_the_wait_was():
    (run,) = run_bench(BenchOptions(("h0",), fault="rewrite-history", use_baselines=False)).scenarios[0].runs
    expired = [event.index for event in run.events if any(finding.cause == "expired" for finding in event.findings)]
    assert expired == [run.labels.index("long wait")]


def test_a_declared_wait_is_not_blamed_for_a_break_behind_it():
    (scenario,) = run_bench(BenchOptions(("h0",), fault="timestamp-in-system", use_baselines=False)).scenarios
    assert {failure.cause for check in scenario.checks for failure in check.failures} == {"system_changed"}
