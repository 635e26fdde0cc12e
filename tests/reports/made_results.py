"""Small results made to order, for the cases that no built-in scenario gives."""

from cache_harness.analysis.breakdown import Size
from cache_harness.core.usage import CacheUsage, Usage
from cache_harness.suite.results import BaselineResult, BenchResult, CheckResult, RunResult, ScenarioResult


def make_run(layout="lean", variant="", cost_usd=0.4, read_tokens=900, label="skill load", **fields):
    usage = Usage(1000, read_tokens, 1000 - read_tokens, 0, 20)
    call_usd = None if cost_usd is None else cost_usd / 4
    events = tuple(
        CacheUsage(index=index, thread="t1", model="m", predicted=usage, reported=None, cost_usd=call_usd)
        for index in range(4)
    )
    defaults = {
        "calls": 4,
        "input_tokens": 4000,
        "cache_read_tokens": 4 * read_tokens,
        "cache_write_tokens": 4 * usage.cache_write_tokens,
        "output_tokens": 80,
        "peak_tokens": 1000,
        "prefix_hashes": ("9f2c",),
        "first_turn": {"tools": Size(2400, 600), "system": Size(1600, 400)},
        "events": events,
        "turns": (1, 1, 2, 3),
        "labels": ("", label, "", ""),
    }
    return RunResult(layout=layout, variant=variant, cost_usd=cost_usd, **defaults | fields)


def make_scenario(*runs, **fields):
    defaults = {
        "name": "mine",
        "description": "A day's work.",
        "provider": "anthropic",
        "model": "m",
        "checks": (CheckResult("prefix", "pass", "one hash"),),
        "baseline": BaselineResult(status="off"),
    }
    return ScenarioResult(runs=runs or (make_run(),), **defaults | fields)


def make_result(*scenarios, verdict="pass", **fields):
    return BenchResult(verdict=verdict, scenarios=scenarios, **fields)
