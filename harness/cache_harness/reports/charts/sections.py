"""The first request's tokens by section, against budget and baseline."""

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from cache_harness.reports.charts.canvas import BLUE, FAINT, INK, RED, Canvas, count_along, margin_inches
from cache_harness.reports.runs import judged_runs
from cache_harness.reports.savings import section_sizes, section_title
from cache_harness.reports.wording import shortened
from cache_harness.suite.results import RunResult, ScenarioResult

_ROW_INCHES = 0.36
_BUDGET_COLOUR = "#d3d9df"


def tokens_by_section(scenarios: list[ScenarioResult]) -> Canvas | None:
    """The largest first request, and one that has budgets before any other."""
    candidates = [(scenario, run) for scenario in scenarios for run in judged_runs(scenario)]
    if not candidates:
        return None
    scenario, run = max(candidates, key=lambda pair: (bool(pair[0].budgets), pair[1].first_turn_tokens))
    budgets, baseline = scenario.budgets, _stored_tokens(scenario, run)
    tokens = {
        section: size.tokens
        for section, size in section_sizes(run).items()
        if size.tokens or section in budgets or baseline.get(section) or section == "total"
    }
    over = {section for section, count in tokens.items() if count > budgets.get(section, count)}

    standing = "" if not budgets else ", over budget" if over else ", within budget"
    title = f"The first request takes {run.first_turn_tokens:,} tokens{standing}"
    plot_inches = _ROW_INCHES * len(tokens)
    canvas = Canvas(title, f"{scenario.name}, {run.name}", scenario, plot_inches)
    names = [shortened(section_title(section)) for section in tokens]
    axes = canvas.axes(plot_inches, left=margin_inches(names), right=1.65)
    axes.set_xlim(0, 1.02 * max(1, *tokens.values(), *budgets.values(), *baseline.values()))
    axes.set_ylim(len(tokens) - 0.5, -0.5)
    axes.set_yticks(range(len(tokens)), names, color=INK)
    count_along(axes.xaxis, "Tokens")
    axes.grid(axis="x", color=FAINT)

    _draw_bars(axes, tokens, budgets, over)
    legend: list[tuple[Artist, str]] = [(Patch(color=BLUE), "This run")]
    if over:
        legend.append((Patch(color=RED), "Over budget"))
    if budgets:
        legend.append((Patch(color=_BUDGET_COLOUR), "Budget"))
    if baseline:
        stored = [baseline.get(section, 0) for section in tokens]
        (marks,) = axes.plot(stored, range(len(tokens)), "|", color=INK, markersize=17, markeredgewidth=1.6)
        legend.append((marks, "Baseline"))
    canvas.legend(legend)
    return canvas


def _stored_tokens(scenario: ScenarioResult, run: RunResult) -> dict[str, int]:
    stored = scenario.baseline.first_turn_tokens.get(run.name)
    return {"total": sum(stored.values()), **stored} if stored else {}


def _draw_bars(axes: Axes, tokens: dict[str, int], budgets: dict[str, int], over: set[str]) -> None:
    rows = range(len(tokens))
    colours = [RED if section in over else BLUE for section in tokens]
    axes.hlines(rows, 0, [budgets.get(section, 0) for section in tokens], color=_BUDGET_COLOUR, linewidth=19)
    axes.hlines(rows, 0, list(tokens.values()), colors=colours, linewidth=10)
    beside = axes.get_yaxis_transform()
    for row, (section, count) in enumerate(tokens.items()):
        figure = f"{count:,} of {budgets[section]:,}" if section in budgets else f"{count:,}"
        axes.text(1.015, row, figure, transform=beside, va="center", color=RED if section in over else INK)
