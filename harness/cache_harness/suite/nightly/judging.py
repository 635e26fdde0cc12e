"""Each figure is judged by its own past, so one regression neither hides nor dates another."""

from collections.abc import Sequence
from statistics import median

from msgspec import Struct

from cache_harness.suite.nightly.history import NightlyRun
from cache_harness.suite.nightly.readings import Reading

RECENT_RUNS = 7


class Span(Struct, frozen=True):
    """Where a regression began."""

    last_good: NightlyRun | None
    first_bad: NightlyRun


def regression_of(reading: Reading, earlier: Sequence[NightlyRun], max_slowdown: float) -> str:
    """Why the reading is a regression; empty if it is none."""
    good = _good_values(reading.figure, earlier)
    if reading.kind == "tokens" and good and reading.value != good[-1]:
        return f"{reading.value:,} fresh input tokens, was {good[-1]:,} ({reading.value - good[-1]:+,})"
    if reading.kind == "timing" and good and reading.value > max_slowdown * (usual := median(good[-RECENT_RUNS:])) > 0:
        return f"takes {reading.value / usual:.2f}x its usual time; the limit is {max_slowdown:g}x"
    return reading.failure


def span_of(figure: str, runs: Sequence[NightlyRun]) -> Span:
    """For a figure that regressed in the last run. Runs that did not measure it say nothing either way."""
    first_bad = runs[-1]
    for run in reversed(runs):
        if figure in run.regressions:
            first_bad = run
        elif run.value(figure) is not None:
            return Span(run, first_bad)
    return Span(None, first_bad)


def _good_values(figure: str, runs: Sequence[NightlyRun]) -> list[float]:
    """Oldest first, since the last accepted change. A bad value never becomes the norm by lasting."""
    values: list[float] = []
    for run in runs:
        if figure in run.accepted:
            values.clear()
        if figure not in run.regressions and (value := run.value(figure)) is not None:
            values.append(value)
    return values
