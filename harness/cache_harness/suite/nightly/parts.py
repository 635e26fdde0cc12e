"""The parts of the nightly job. Scenarios and faults are played here; timings and agents come as result files."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from cache_harness.core.documents import read_json
from cache_harness.core.errors import UserError
from cache_harness.suite.bench import BenchOptions, run_bench
from cache_harness.suite.faults import Fault
from cache_harness.suite.nightly.readings import Outcome, Reading, Unchecked, check_reading, failure_of

REFERENCE_BENCHMARK = "test_reference_workload"

_NO_BASELINE = (
    "its baseline is missing, or was made for another scenario, tokenizer or prices. "
    "Store one with `cache-harness bench SCENARIO --provider all --update-baselines`, or pass --no-baselines."
)


class AgentResult(Struct, frozen=True):
    scenario: str
    version: str  # empty if the agent could not be installed
    verdict: Literal["pass", "fail", "unchecked"]
    reason: str = ""


class AgentResults(Struct, frozen=True, kw_only=True):
    format: Literal[1] = 1
    agents: list[AgentResult]


class _Stats(Struct):
    median: Annotated[float, Meta(gt=0)]


class _Benchmark(Struct):
    name: str
    stats: _Stats


class _Benchmarks(Struct):
    """What is needed of pytest-benchmark's JSON. It does not tell which tests failed, so a hook may add that."""

    benchmarks: list[_Benchmark]
    failed: list[str] = []


def play_scenario(options: BenchOptions) -> Iterator[Outcome]:
    result = run_bench(options)
    for scenario in result.scenarios:
        name, status = f"{scenario.name}.{scenario.provider}", scenario.baseline.status
        if status == "unusable":
            yield Unchecked(name, _NO_BASELINE)
        if status != "unusable" or not scenario.passed:
            yield check_reading(name, "scenario", failure_of(scenario))
        # Variants are summed to keep the history small. The baselines hold each one.
        fresh_tokens: Counter[str] = Counter()
        for run in scenario.runs:
            fresh_tokens[run.layout] += run.fresh_tokens
        for layout, tokens in fresh_tokens.items():
            yield Reading(f"{name}.{layout}", "tokens", tokens, matches_baseline=status == "same")
    about_baselines = {scenario.baseline.message for scenario in result.scenarios}
    if others := [problem for problem in result.problems if problem not in about_baselines]:
        yield Unchecked(result.scenarios[0].name, " ".join(others))


def plant_fault(fault: Fault, provider: str) -> Iterator[Outcome]:
    options = BenchOptions((fault.scenario,), provider=provider, fault=fault.name, use_baselines=False)
    causes = [
        check.failures[0].cause
        for check in run_bench(options).scenarios[0].checks
        if check.name == fault.check and check.failures
    ]
    failure = "" if fault.cause in causes else f"{fault.check} does not catch it as {fault.cause}"
    yield check_reading(f"fault.{fault.name}.{provider}", "fault", failure)


def read_timings(file: Path) -> Iterator[Outcome]:
    results = read_json(file).convert(_Benchmarks, "Write it with pytest's --benchmark-json.")
    seconds = {each.name: each.stats.median for each in results.benchmarks if each.name not in results.failed}
    if len({each.name for each in results.benchmarks}) < len(results.benchmarks):
        raise UserError("two benchmarks have the same name", file=file, fix="Rename one.")
    yield from (Unchecked(_timing_name(name), "the benchmark failed") for name in results.failed)
    reference_seconds = seconds.pop(REFERENCE_BENCHMARK, None)
    if reference_seconds is None:
        fix = "Add a benchmark of that name, which does a fixed amount of work."
        raise UserError(f"there is no {REFERENCE_BENCHMARK} to divide the timings by", file=file, fix=fix)
    for name, median in seconds.items():
        yield Reading(_timing_name(name), "timing", float(f"{median / reference_seconds:.4g}"))


def read_agents(file: Path) -> Iterator[Outcome]:
    for agent in read_json(file).convert(AgentResults, "Write it with `make bench-agents`.").agents:
        name = f"agent.{agent.scenario}"
        if agent.verdict == "unchecked":
            yield Unchecked(name, f"version {agent.version}: {agent.reason}" if agent.version else agent.reason)
        else:
            failure = (agent.reason or "its checks fail") if agent.verdict == "fail" else ""
            yield check_reading(name, "agent", failure, agent.version)


def _timing_name(test: str) -> str:
    return f"speed.{test.removeprefix('test_')}"
