"""A nightly run's output, for the terminal and as Markdown for a job summary."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from cache_harness.core.files import write_atomically
from cache_harness.reports.blocks import Block, Cell, Heading, Image, Item, Items, Paragraph, Table, Toned
from cache_harness.reports.markdown import render_markdown
from cache_harness.reports.wording import counted
from cache_harness.suite.nightly.history import FigureKind, NightlyRun
from cache_harness.suite.nightly.judging import Span, span_of

PARTS: dict[FigureKind, str] = {
    "scenario": "Scenarios",
    "tokens": "Token counts",
    "fault": "Faults",
    "timing": "Timings",
    "agent": "Outside agents",
}
_TERMINAL_ITEMS = 8
_HASH_CHARACTERS = 12
_CHART = Image("trends.png", "Tokens, timings and verdicts by run")
_HOW_TO_ACCEPT = (
    "If a change is meant, renew the baselines for tokens, or run once with --accept FIGURE for tokens or a timing."
)


def nightly_blocks(runs: Sequence[NightlyRun], report: Path) -> Iterator[Block]:
    """The verdict comes last, where the eye lands when the command ends."""
    yield from _findings(runs, _TERMINAL_ITEMS)
    yield Paragraph(Toned(f"Report and chart: {report}", "quiet"))
    yield _verdict(runs[-1])


def write_nightly_report(runs: Sequence[NightlyRun], out: Path) -> Path:
    """Write the chart and `report.md` into `out`, and return the report's path."""
    from cache_harness.reports.charts.trends import trends_png  # matplotlib is slow to import

    report = out / "report.md"
    blocks = [Heading("Cache Harness nightly", level=1), _verdict(runs[-1]), *_findings(runs)]
    write_atomically(report, render_markdown([*blocks, _CHART]).encode())
    write_atomically(out / _CHART.file_name, trends_png(runs, PARTS))
    return report


def _verdict(run: NightlyRun) -> Paragraph:
    unchecked = f"{counted(len(run.unchecked), 'part')} could not be checked"
    if run.regressions:
        also = f", and {unchecked}" if run.unchecked else ""
        return Paragraph(Toned(f"FAIL: {_place(run)} has {counted(len(run.regressions), 'regression')}{also}.", "bad"))
    if run.unchecked:
        return Paragraph(Toned(f"NOT CHECKED: {_place(run)} found no regression, but {unchecked}.", "warning"))
    return Paragraph(Toned(f"PASS: {_place(run)} found no regression.", "good"))


def _findings(runs: Sequence[NightlyRun], limit: int | None = None) -> Iterator[Block]:
    run = runs[-1]
    yield _parts_table(runs)
    if run.versions:
        rows = [(name, version, _result(name in run.regressions)) for name, version in run.versions.items()]
        yield Table(("Agent", "Version", "Result"), list(rows))
    yield from _regressions(runs, limit)
    if run.accepted:
        yield Heading("Accepted changes")
        yield _items([Item(name) for name in run.accepted], limit)
    if run.unchecked:
        yield Heading("Not checked")
        yield _items([Item(f"{part}: {reason}") for part, reason in run.unchecked.items()], limit)


def _parts_table(runs: Sequence[NightlyRun]) -> Table:
    *earlier, run = runs
    seen = {name for each in earlier for name, _, _ in each.rows()}
    new = Counter(kind for name, kind, _ in run.rows() if name not in seen)
    regressed = Counter(kind for name, kind, _ in run.rows() if name in run.regressions)
    rows: list[tuple[Cell, ...]] = [
        (title, str(len(run.figures[kind])), str(new[kind]), str(regressed[kind]), _result(regressed[kind] > 0))
        if kind in run.figures
        else (title, "", "", "", Toned("not run", "quiet"))
        for kind, title in PARTS.items()
    ]
    return Table(("Part", "Figures", "New", "Regressed", "Result"), rows, numeric=range(1, 4))


def _regressions(runs: Sequence[NightlyRun], limit: int | None) -> Iterator[Block]:
    """One section for each span, since figures that broke together mostly have one cause."""
    run = runs[-1]
    groups: dict[tuple[int, int], tuple[Span, list[Item]]] = {}
    for figure, reason in run.regressions.items():
        span = span_of(figure, runs)
        key = span.first_bad.run, span.last_good.run if span.last_good else 0
        groups.setdefault(key, (span, []))[1].append(Item(f"{figure}: {reason}", _release(figure, span)))
    for _, (span, items) in sorted(groups.items()):
        yield Heading(f"Regressed in run {span.first_bad.run}")
        yield from map(Paragraph, _where_to_look(span))
        yield _items(items, limit)
    if any(name in run.regressions for name, kind, _ in run.rows() if kind in ("tokens", "timing")):
        yield Paragraph(Toned(_HOW_TO_ACCEPT, "quiet"))


def _where_to_look(span: Span) -> Iterator[str]:
    good, bad = span.last_good, span.first_bad
    yield f"Last good: {_place(good) if good else 'none on record'}. First bad: {_place(bad)}."
    if not (good and good.commit and bad.commit):
        return
    if good.commit == bad.commit:
        yield "Both ran the same commit, so look at releases, uncommitted changes or the machine."
    else:
        yield f"git log --oneline {good.commit[:_HASH_CHARACTERS]}..{bad.commit[:_HASH_CHARACTERS]}"


def _release(figure: str, span: Span) -> tuple[str, ...]:
    good, bad = span.last_good and span.last_good.versions.get(figure), span.first_bad.versions.get(figure)
    if not (good and bad):
        return ()
    return (f"Its version stayed at {bad}." if good == bad else f"Its version went from {good} to {bad}.",)


def _place(run: NightlyRun) -> str:
    commit = f", {run.commit[:_HASH_CHARACTERS]}" if run.commit else ""
    return f"run {run.run} ({run.time:%Y-%m-%d}{commit})"


def _result(regressed: bool) -> Toned:
    return Toned("FAIL", "bad") if regressed else Toned("pass", "good")


def _items(items: list[Item], limit: int | None) -> Items:
    if limit is None or len(items) <= limit:
        return Items(items)
    return Items([*items[:limit], Item(Toned(f"and {len(items) - limit:,} more in the report", "quiet"))])
