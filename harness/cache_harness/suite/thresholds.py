"""Limits on a log's figures."""

from collections.abc import Callable, Mapping
from typing import Literal

from msgspec import Struct

from cache_harness.analysis.losses import Place
from cache_harness.suite.log_figures import LogFigures, Reading

_READINGS: dict[str, Callable[[LogFigures], Reading]] = {
    "min_hit_rate": LogFigures.hit_rate,
    "max_input_tokens": LogFigures.input_tokens,
    "max_first_turn_tokens": LogFigures.first_turn_tokens,
    "max_cost": LogFigures.cost_usd,
}


class ThresholdResult(Struct, frozen=True):
    name: str
    status: Literal["pass", "fail", "unchecked"]
    limit: float
    value: float | None
    place: Place | None
    problem: str


def check_thresholds(figures: LogFigures, limits: Mapping[str, float]) -> list[ThresholdResult]:
    return [_check(name, limits[name], read(figures)) for name, read in _READINGS.items() if name in limits]


def _check(name: str, limit: float, reading: Reading) -> ThresholdResult:
    if reading.value is None:
        return ThresholdResult(name, "unchecked", limit, None, None, reading.problem)
    holds = reading.value >= limit if name.startswith("min_") else reading.value <= limit
    return ThresholdResult(name, "pass" if holds else "fail", limit, reading.value, reading.place, "")
