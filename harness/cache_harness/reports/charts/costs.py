"""What the layouts cost: turn by turn, and in all for each variant."""

from itertools import accumulate

from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from cache_harness.reports.charts.canvas import INK, Canvas, count_along, margin_inches, series_colour
from cache_harness.reports.runs import Measure, contests, layouts
from cache_harness.reports.wording import shortened
from cache_harness.suite.results import RunResult, ScenarioResult

_LINES_INCHES = 3.4
_ROW_INCHES = 0.26
_MAX_ROWS = 60
_MARKERS = "sD^vP"
_DASHES = ("--", "-.", ":")


def cost_by_layout(scenarios: list[ScenarioResult]) -> Canvas | None:
    """The longest conversation that several layouts played."""
    candidates = [
        (scenario, runs) for scenario in scenarios for runs in contests(scenario) if all(run.events for run in runs)
    ]
    if not candidates:
        return None
    scenario, runs = max(candidates, key=lambda pair: pair[1][0].calls)
    measure = Measure.for_runs(runs)
    subject = ", ".join(filter(None, (scenario.name, runs[0].variant)))
    canvas = Canvas(f"Cumulative {measure.name} by layout", subject, scenario, _LINES_INCHES)
    axes = canvas.axes(_LINES_INCHES, left=1.15)
    legend = []
    for index, run in enumerate(runs):
        totals = _running_totals(run, measure)
        # Thin dashes over a thick line, so that a rival which costs about the same still shows.
        width, dashes = (3.5, "-") if index == 0 else (1.9, _DASHES[(index - 1) % len(_DASHES)])
        (line,) = axes.plot(
            list(totals), list(totals.values()), color=series_colour(index), linewidth=width, linestyle=dashes
        )
        legend.append((line, f"{run.layout} {measure.show(measure.of_run(run))}"))
    canvas.legend(legend)
    axes.margins(x=0)
    axes.set_ylim(bottom=0)
    axes.grid(axis="y")
    count_along(axes.xaxis, "Turn", ticks=10)
    if measure.priced:
        axes.yaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_formatter(StrMethodFormatter("${x:,.2f}" if axes.get_ylim()[1] > 0.05 else "${x:g}"))
        axes.set_ylabel("US dollars, output included")
    else:
        count_along(axes.yaxis, "Input tokens not read from cache")
    return canvas


def cost_by_variant(scenarios: list[ScenarioResult]) -> Canvas | None:
    """The scenario with the most variants, each rival as a multiple of the judged layout."""
    scenario = max(scenarios, key=lambda scenario: len(contests(scenario)))
    measure = Measure.for_runs(scenario.runs)
    variants = [runs for runs in contests(scenario) if measure.of_run(runs[0])]
    if not 1 < len(variants) <= _MAX_ROWS:
        return None
    ours, *rivals = layouts(scenario)
    plot_inches = _ROW_INCHES * (len(variants) + 1)
    canvas = Canvas(f"{measure.name.capitalize()} as a multiple of {ours}'s", scenario.name, scenario, plot_inches)
    names = [shortened(runs[0].variant, 36) for runs in variants]
    axes = canvas.axes(plot_inches, left=margin_inches(names))
    legend = [(axes.axvline(1, color=series_colour(0), linewidth=2), ours)]
    for index, layout in enumerate(rivals):
        ratios = {
            row: measure.of_run(run) / measure.of_run(runs[0])
            for row, runs in enumerate(variants)
            for run in runs
            if run.layout == layout
        }
        marker = _MARKERS[index % len(_MARKERS)]
        (dots,) = axes.plot(list(ratios.values()), list(ratios), marker, color=series_colour(index + 1))
        legend.append((dots, layout))
    canvas.legend(legend)
    axes.set_ylim(len(variants) - 0.3, -0.7)
    axes.set_yticks(range(len(variants)), names, color=INK, size=9)
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}x"))
    axes.set_xlabel(f"Left of the line, {shortened(ours)} loses")
    axes.grid()
    return canvas


def _running_totals(run: RunResult, measure: Measure) -> dict[int, float]:
    """The total at the end of each turn: a later call of a turn replaces the earlier ones."""
    return {0: 0.0} | dict(zip(run.turns, accumulate(map(measure.of_call, run.events)), strict=True))
