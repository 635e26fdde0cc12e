import pytest

from cache_harness import BenchOptions, findings_frame, read_frame, read_sections, run_bench
from cache_harness.core.usage import CacheUsage, Finding, Usage
from cache_harness.reports.frames import events_frame, runs_frame
from reports.made_results import make_result, make_run, make_scenario


def test_a_row_a_run_and_no_price_is_not_zero():
    frame = runs_frame(make_result(make_scenario(make_run(), make_run("eager", cost_usd=None))))
    columns = ["scenario", "layout", "fresh_tokens", "first_turn_tokens", "hit_rate"]
    assert frame.loc[0, columns].tolist() == ["mine", "lean", 400, 1000, 0.9]
    assert frame.cost_usd.isna().tolist() == [False, True]


def test_a_row_a_call_with_the_finding_that_cut_the_prefix():
    findings = (
        Finding(cause="tools_changed", path="tools[0]", lost_tokens=7),
        Finding(cause="expired", lost_tokens=2),
    )
    billed = CacheUsage(
        index=4, thread="t1", model="m", predicted=Usage(90), reported=Usage(100, 10, 60), findings=findings
    )
    frame = events_frame([*make_run().events, billed])
    assert frame.measured.tolist() == [False] * 4 + [True]
    columns = ["call", "input_tokens", "uncached_tokens", "cause", "path", "lost_tokens"]
    assert frame.loc[4, columns].tolist() == [4, 100, 30, "tools_changed", "tools[0]", 9]


def test_an_empty_frame_has_the_same_columns_and_types():
    assert events_frame([]).dtypes.equals(events_frame(make_run().events).dtypes)
    assert findings_frame([]).lost_usd.dtype == "float64"


def test_a_row_a_finding_keeps_each_cause_and_its_dollars():
    findings = (Finding(cause="tools_changed", lost_tokens=7, lost_usd=0.5), Finding(cause="expired", lost_tokens=2))
    event = CacheUsage(index=4, thread="t1", model="m", predicted=Usage(90), reported=None, findings=findings)
    frame = findings_frame([*make_run().events, event])
    assert frame[["call", "cause", "lost_tokens"]].values.tolist() == [[4, "tools_changed", 7], [4, "expired", 2]]
    assert frame.lost_usd.fillna(-1).tolist() == [0.5, -1]


def bench_grid(folder, grid):
    scenario = folder / "mine.yaml"
    scenario.write_text(f"grid: {grid}\nsteps: [user: Hello, say: Hi]\nchecks: {{prefix_stable: true}}")
    return run_bench(BenchOptions((str(scenario),), out=folder, use_baselines=False))


@pytest.mark.parametrize(
    ("grid", "points"),
    [
        ("{turns: [1, 2], loads: [1], pauses: [1h 30m]}", [[1, 1, 5400], [2, 1, 5400]]),
        ("{turns: [2]}", [[2, 0, 0]]),  # its variant has no name
    ],
)
def test_a_run_has_its_place_in_the_grid(tmp_path, grid, points):
    assert runs_frame(bench_grid(tmp_path, grid))[["turns", "loads", "pause_seconds"]].values.tolist() == points


def test_a_run_outside_a_grid_has_no_place():
    assert runs_frame(make_result(make_scenario()))[["turns", "loads", "pause_seconds"]].isna().all(axis=None)


def test_sections_add_up_to_the_input(tmp_path):
    bench_grid(tmp_path, "{turns: [3]}")
    [log] = tmp_path.glob("calls/*.jsonl")
    sections, calls = read_sections(log).set_index("section"), read_frame(log)
    assert sections.tokens.sum() == calls.input_tokens.sum()
    assert 0 < sections.cost_usd["conversation"] < sections.cost_usd["instructions"] < calls.cost_usd.sum()
