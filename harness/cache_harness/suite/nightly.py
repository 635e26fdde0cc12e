"""The nightly job: every scenario on every provider, and proof that each fault is still caught."""

import subprocess
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path

from cache_harness.providers.registry import PROVIDERS
from cache_harness.suite.bench import BenchOptions, run_bench
from cache_harness.suite.faults import FAULTS
from cache_harness.suite.history import NightlyRun, append_run, read_history
from cache_harness.suite.results import BenchResult


def run_nightly(
    options: BenchOptions, history: Path, progress: Callable[[str], None]
) -> tuple[BenchResult, NightlyRun]:
    read_history(history)  # a damaged history is refused before the long part
    result = run_bench(options, progress)
    run = NightlyRun(
        time=datetime.now(UTC).isoformat(timespec="seconds"),
        commit=_current_commit(),
        figures={
            f"{scenario.name}.{scenario.provider}.{run.name}.fresh_tokens": run.fresh_tokens
            for scenario in result.scenarios
            for run in scenario.runs
        },
        regressions=(
            *(f"{each.name} fails on {each.provider}" for each in result.scenarios if not each.passed),
            *result.problems,
            *_missed_faults(progress),
        ),
    )
    append_run(history, run)
    return result, run


def _missed_faults(progress: Callable[[str], None]) -> Iterator[str]:
    for fault in FAULTS.values():
        for provider in (provider for provider in PROVIDERS.values() if fault.harms(provider.model())):
            progress(f"{fault.name} on {provider.name}")
            options = BenchOptions((fault.scenario,), provider=provider.name, fault=fault.name, use_baselines=False)
            checks = run_bench(options).scenarios[0].checks
            if not any(c.name == fault.check and c.failures and c.failures[0].cause == fault.cause for c in checks):
                yield f"{fault.check} no longer catches {fault.name} on {provider.name}"


def _current_commit() -> str | None:
    try:
        git = subprocess.run(["git", "rev-parse", "HEAD"], capture_output=True, text=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return None
    return git.stdout.strip()
