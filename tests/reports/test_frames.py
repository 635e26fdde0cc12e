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
