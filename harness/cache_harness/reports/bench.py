"""A bench run's output: what the terminal shows, and the files in the results folder."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from cache_harness.core.files import write_atomically
from cache_harness.reports.blocks import Block, Heading, Image, Item, Items, Paragraph, Toned
from cache_harness.reports.markdown import render_markdown
from cache_harness.reports.savings import breakdown_table, cost_table
from cache_harness.reports.verdicts import failure_lists, moved_tables, remarks, verdict_line, verdict_tables
from cache_harness.suite.results import BenchResult

TERMINAL_FAILURES_PER_CHECK = 4
TERMINAL_MOVES_PER_SCENARIO = 5

_METHOD = (
    "All figures are modelled: the requests are real, but no provider was called. Cache reads and writes "
    "come from each provider's documented rules, and are upper bounds where its cache is best effort. "
    "Token counts are estimates, and costs follow from them at list prices."
)


def terminal_blocks(result: BenchResult, report: Path | None, inspector: Path | None = None) -> Iterator[Block]:
    """The verdict comes last, where the eye lands when the command ends."""
    yield from verdict_tables(result)
    for scenario in result.scenarios:
        yield from cost_table(scenario)
    yield from moved_tables(result, TERMINAL_MOVES_PER_SCENARIO)
    yield from failure_lists(result, TERMINAL_FAILURES_PER_CHECK)
    yield from remarks(result)
    written = f" Report and charts: {report}" if report else ""
    yield Paragraph(Toned(f"Figures are modelled and tokens estimated.{written}", "quiet"))
    if inspector:
        yield Paragraph(Toned(f"Every call, block by block: {inspector}", "quiet"))
    yield verdict_line(result)


def report_blocks(result: BenchResult, charts: list[Image]) -> Iterator[Block | Image]:
    yield Heading("Cache Harness bench", level=1)
    yield verdict_line(result)
    yield Paragraph(_METHOD)
    yield from remarks(result)
    yield from verdict_tables(result)
    yield from failure_lists(result)
    yield from moved_tables(result)
    for scenario in result.scenarios:
        yield from cost_table(scenario)
        yield from breakdown_table(scenario)
    if charts:
        yield Heading("Charts")
        yield from charts
    if described := {s.name: " ".join(s.description.split()) for s in result.scenarios if s.description}:
        yield Heading("Scenarios")
        yield Items([Item(f"{name}: {description}") for name, description in described.items()])


def write_results(result: BenchResult, out: Path) -> Path:
    """Write `summary.json`, the charts and `report.md` into `out`, and return the report's path."""
    from cache_harness.reports.charts import write_charts  # matplotlib is slow to import

    write_atomically(out / "summary.json", msgspec.json.format(msgspec.json.encode(result)) + b"\n")
    charts = write_charts(result, out)
    report = out / "report.md"
    write_atomically(report, render_markdown(report_blocks(result, charts)).encode())
    return report
