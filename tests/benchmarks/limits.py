"""The limits that docs/performance.md promises, by the clock. `make perf-limits` runs them, on a quiet machine."""

import pytest

from benchmarks.measuring import CACHE_HARNESS, measure, median_of
from traffic import mixed_agents, write_log


@pytest.fixture
def log_of(tmp_path):
    yield lambda *size: write_log(tmp_path / f"{size[0]}.jsonl", mixed_agents("anthropic"), *size)
    for file in tmp_path.iterdir():
        file.unlink()


def timed(*arguments, rounds=3):
    typical = median_of([measure([CACHE_HARNESS, *arguments]) for _ in range(rounds)])
    sizes = [f"{log.stat().st_size / 1e6:,.0f} MB" for log in arguments[1:]]
    print("\n", arguments[0], *sizes, f"{typical.seconds:.2f} s {typical.peak_mib:.0f} MiB")
    return typical


def test_help_takes_under_150_ms():
    assert timed("--help", rounds=9).seconds < 0.15


def test_stats_on_5_mb_takes_under_800_ms(log_of):
    assert timed("stats", log_of(6, 13), rounds=9).seconds < 0.8


def test_advise_takes_at_most_five_times_events(log_of):
    log = log_of(36, 48)
    assert timed("advise", log).seconds <= 5 * timed("events", log).seconds


def test_2_gb_takes_at_most_11_times_200_mb_and_under_500_mib(log_of):
    small, large = timed("events", log_of(36, 48)), timed("events", log_of(360, 48), rounds=1)
    assert large.seconds <= 11 * small.seconds
    assert large.peak_mib < 500
