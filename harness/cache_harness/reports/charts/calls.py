"""Cached against uncached tokens, call by call."""

from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch

from cache_harness.reports.charts.canvas import (
    BLUE,
    FAINT,
    INK,
    ORANGE,
    RED,
    Canvas,
    count_along,
    margin_inches,
)
from cache_harness.reports.runs import judged_runs
from cache_harness.reports.wording import shortened
from cache_harness.suite.results import RunResult, ScenarioResult

_BARS_INCHES = 3.0
_LANE_INCHES = 0.2
_GAP_INCHES = 0.12
_MAX_LANES = 12
_GUIDE = "#afb8c1"
_UNCACHED = "#b6bec7"  # much paler than the blue, for readers who go by lightness
_LAYERS = (
    ("cache_read_tokens", "Read from cache", BLUE),
    ("cache_write_tokens", "Written to cache", ORANGE),
    ("uncached_tokens", "Not cached", _UNCACHED),
)


def cache_by_call(scenarios: list[ScenarioResult]) -> Canvas | None:
    """The run in which most happens, and a failed one before any other."""
    candidates = [(scenario, run) for scenario in scenarios for run in judged_runs(scenario) if run.events]
    if not candidates:
        return None
    scenario, run = max(candidates, key=lambda pair: (_failed(*pair), len(_steps(pair[1])), pair[1].calls))
    misses = _misses(run)
    lanes = dict(list((misses | _steps(run)).items())[:_MAX_LANES])
    lanes_inches = _LANE_INCHES * len(lanes)

    title = f"{run.hit_rate:.0%} of input tokens are read from the cache"
    canvas = Canvas(title, f"{scenario.name}, {run.name}", scenario, _BARS_INCHES + _GAP_INCHES + lanes_inches)
    left = max(margin_inches([shortened(name) for name in lanes]), 1.1)
    bars = canvas.axes(_BARS_INCHES, left=left)
    canvas.legend(_draw_bars(bars, run))
    if lanes:
        marks = canvas.axes(lanes_inches, left=left, lift=_BARS_INCHES + _GAP_INCHES)
        marks.set_xlim(bars.get_xlim())
        _draw_lanes(marks, lanes, len(misses))
        # A guide runs from each call's highest mark down to its bar.
        rows = {call: row for row, calls in reversed(list(enumerate(lanes.values()))) for call in calls}
        below = len(lanes) - 0.5 + _GAP_INCHES / _LANE_INCHES
        marks.vlines(list(rows), list(rows.values()), below, color=_GUIDE, linewidth=0.7, clip_on=False, zorder=1)
        bars.vlines(list(rows), *bars.get_ylim(), color=_GUIDE, linewidth=0.7, zorder=0.8)
    return canvas


def _failed(scenario: ScenarioResult, run: RunResult) -> bool:
    return any(failure.run == run.name for check in scenario.checks for failure in check.failures)


def _steps(run: RunResult) -> dict[str, list[int]]:
    """The calls that follow each kind of load, switch or pause."""
    lanes: dict[str, list[int]] = {}
    for call, labels in enumerate(run.labels):
        for name in filter(None, labels.split(", ")):
            lanes.setdefault(name, []).append(call)
    # By last word, which puts the loads together, and the modes.
    return dict(sorted(lanes.items(), key=lambda lane: lane[0].rpartition(" ")[2]))


def _misses(run: RunResult) -> dict[str, list[int]]:
    lanes: dict[str, list[int]] = {}
    for call, event in enumerate(run.events):
        if event.findings:
            lanes.setdefault(f"miss: {event.findings[0].cause}", []).append(call)
    return lanes


def _draw_bars(axes: Axes, run: RunResult) -> list[tuple[Patch, str]]:
    legend = []
    tops = [0] * len(run.events)
    half = 0.4 if len(tops) <= 120 else 0.5  # narrower gaps would only shimmer
    for field, name, colour in _LAYERS:
        floors = tops
        tops = [floor + getattr(event.usage, field) for floor, event in zip(floors, run.events, strict=True)]
        boxes = [
            ((call - half, floor), (call + half, floor), (call + half, top), (call - half, top))
            for call, (floor, top) in enumerate(zip(floors, tops, strict=True))
            if top > floor
        ]
        if boxes:
            axes.add_collection(PolyCollection(boxes, facecolors=colour, linewidths=0, snap=False), autolim=False)
            legend.append((Patch(color=colour), name))
    axes.set(xlim=(-0.8, len(tops) - 0.2), ylim=(0, max(*tops, 1) * 1.04))
    count_along(axes.xaxis, "Call", ticks=10)
    count_along(axes.yaxis, "Input tokens")
    axes.grid(axis="y")
    return legend


def _draw_lanes(axes: Axes, lanes: dict[str, list[int]], miss_lanes: int) -> None:
    axes.set_axis_off()
    axes.set_ylim(len(lanes) - 0.5, -0.5)
    axes.hlines(range(len(lanes)), *axes.get_xlim(), color=FAINT, linewidth=0.8, zorder=1)
    beside = axes.get_yaxis_transform()
    for row, (name, calls) in enumerate(lanes.items()):
        colour, marker, size = (RED, "v", 9) if row < miss_lanes else (INK, "o", 6)
        axes.plot(calls, [row] * len(calls), marker, color=colour, markersize=size, clip_on=False, markeredgewidth=0)
        axes.text(-0.008, row, shortened(name), transform=beside, ha="right", va="center", size=9, color=colour)
