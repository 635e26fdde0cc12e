"""The nightly history as one picture: tokens, timings and verdicts, run by run."""

import io
from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from cache_harness.reports.charts import canvas
from cache_harness.reports.charts.canvas import BLUE, FAINT, GREEN, GREY, INK, ORANGE, PINK, RED
from cache_harness.reports.wording import counted, printable
from cache_harness.suite.nightly.history import FigureKind, NightlyRun

RUNS_SHOWN = 60
_TITLES: dict[FigureKind, str] = {
    "tokens": "Fresh input tokens (modelled), change since first shown",
    "timing": "Time against the reference workload, change since first shown",
}
_NAMED_COLOURS = (BLUE, ORANGE, PINK, INK)
_UNNAMED = "#b6bcc4"
_NAME_CHARACTERS = 38
_LINES_INCHES, _STRIP_INCHES, _HEADER_INCHES = 2.2, 1.8, 0.85

Changes = dict[int, float]  # by run, as a share of the first value


def trends_png(runs: Sequence[NightlyRun], parts: Mapping[FigureKind, str]) -> bytes:
    runs = runs[-RUNS_SHOWN:]
    panels = {kind: series for kind in _TITLES if (series := _series(runs, kind))}
    heights = [_LINES_INCHES] * len(panels) + [_STRIP_INCHES]
    with canvas.house_style():
        figure = _titled_figure(runs, sum(heights) + _HEADER_INCHES)
        *plots, strip = figure.subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
        for axes, (kind, series) in zip(plots, panels.items(), strict=True):
            axes.set_title(_TITLES[kind], loc="left", size=11)
            _draw_changes(axes, series, runs)
        _draw_verdicts(strip, runs, parts)
        buffer = io.BytesIO()
        figure.savefig(buffer, format="png", dpi=120, facecolor="white")
    return buffer.getvalue()


def _titled_figure(runs: Sequence[NightlyRun], height_inches: float) -> Figure:
    figure = Figure((canvas.WIDTH_INCHES, height_inches))
    figure.set_layout_engine("constrained", rect=(0.015, 0.01, 0.97, 0.99 - _HEADER_INCHES / height_inches), h_pad=0.09)
    dates = " to ".join(dict.fromkeys(f"{run.time:%Y-%m-%d}" for run in (runs[0], runs[-1])))
    figure.text(0.025, 1 - 0.38 / height_inches, "Nightly trends", size=14, weight="bold")
    subtitle = f"{counted(len(runs), 'run')}, {dates}. A cross marks a regression."
    figure.text(0.025, 1 - 0.64 / height_inches, subtitle, color=GREY)
    return figure


def _series(runs: Sequence[NightlyRun], kind: FigureKind) -> dict[str, Changes]:
    first: dict[str, float] = {}
    series: dict[str, Changes] = {}
    for run in runs:
        for name, value in run.figures.get(kind, {}).items():
            if value or name in first:  # there is no share of nothing
                series.setdefault(name, {})[run.run] = value / first.setdefault(name, value) - 1
    return series


def _draw_changes(axes: Axes, series: dict[str, Changes], runs: Sequence[NightlyRun]) -> None:
    """There are dozens of lines, so only those that regressed or moved most get a colour and a name."""
    bad = {name: [run.run for run in runs if name in run.regressions and run.run in series[name]] for name in series}
    reach = {name: max(map(abs, changes.values())) for name, changes in series.items()}
    ranked = sorted(series, key=lambda name: (not bad[name], -reach[name]))
    colours = dict(zip((name for name in ranked if reach[name]), _NAMED_COLOURS, strict=False))
    legend = {}
    for name in ranked:
        changes, is_named = series[name], name in colours
        (line,) = axes.plot(list(changes), list(changes.values()), color=colours.get(name, _UNNAMED))
        line.set(linewidth=1.8 if is_named else 1, zorder=3 if is_named else 2, marker=".", markersize=3)
        axes.plot(bad[name], [changes[run] for run in bad[name]], "x", color=RED, markeredgewidth=1.6, zorder=4)
        legend[name if is_named else ""] = line
    others = counted(len(series) - len(colours), "other" if colours else "unchanged figure")
    labels = [_short(name) or others for name in legend]
    axes.legend(legend.values(), labels, loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False, fontsize=9)
    axes.margins(y=0.12)
    if not colours:
        axes.set_ylim(-0.05, 0.05)
    axes.yaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:+g}%" if abs(share) > 1e-12 else "0%")
    axes.grid(axis="y")


def _draw_verdicts(axes: Axes, runs: Sequence[NightlyRun], parts: Mapping[FigureKind, str]) -> None:
    cells: dict[str, list[tuple[int, int]]] = {"passed": [], "regressed": [], "not run": []}
    for run in runs:
        for row, kind in enumerate(parts):
            names = run.figures.get(kind, {}).keys()
            verdict = "regressed" if names & run.regressions.keys() else "passed" if names else "not run"
            cells[verdict].append((run.run, row))
    for (verdict, points), marker, colour in zip(cells.items(), "oXo", (GREEN, RED, FAINT), strict=True):
        size = 8 if len(runs) <= 35 else 5
        axes.plot([x for x, _ in points], [y for _, y in points], marker, color=colour, markersize=size, label=verdict)
    axes.legend(loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False, fontsize=9)
    axes.set_title("Verdicts", loc="left", size=11)
    axes.set_yticks(range(len(parts)), list(parts.values()), color=INK, size=9)
    axes.set(ylim=(len(parts) - 0.4, -0.6), xlim=(runs[0].run - 0.6, runs[-1].run + 0.6))
    canvas.count_along(axes.xaxis, "Run", ticks=10)


def _short(name: str) -> str:
    """Figures differ at both ends of their names, so the middle goes."""
    name, half = printable(name), _NAME_CHARACTERS // 2
    return name if len(name) <= _NAME_CHARACTERS else f"{name[: half - 1]}…{name[-half:]}"
