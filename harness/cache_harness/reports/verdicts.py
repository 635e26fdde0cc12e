"""What passed, what failed and why, and which figures left their baseline."""

import math
import re
from collections.abc import Iterable, Iterator

from cache_harness.reports.blocks import Block, Cell, Heading, Item, Items, Paragraph, Table, Tone, Toned
from cache_harness.reports.runs import Measure, by_provider, judged_runs, title
from cache_harness.reports.wording import change, counted, shortened
from cache_harness.suite.results import BaselineResult, BenchResult, CheckResult, Failure, Moved, ScenarioResult

_TONES: dict[str, Tone] = {
    "n/a": "quiet",
    "pass": "good",
    "same": "good",
    "better": "good",
    "fail": "bad",
    "moved": "bad",
    "worse": "bad",
    "off": "quiet",
}


def verdict_line(result: BenchResult) -> Paragraph:
    scenarios = result.scenarios
    statuses = [check.status for scenario in scenarios for check in scenario.checks]
    parts = [f"{counted(statuses.count('pass'), 'check')} passed in {counted(len(scenarios), 'scenario')}"]
    tallies = (
        (statuses.count("fail"), "check", "failed"),
        (statuses.count("reported"), "check", "only reported"),
        (sum(len(s.baseline.moved) for s in scenarios if s.baseline.status == "moved"), "figure", "moved"),
        (sum(len(scenario.not_covered) for scenario in scenarios), "step", "not covered"),
        (len(result.problems), "problem", "to mend"),
    )
    parts += [f"{counted(number, noun)} {outcome}" for number, noun, outcome in tallies if number]
    fault = f" with the fault {result.fault}" if result.fault else ""
    return Paragraph(Toned(f"{result.verdict.upper()}{fault}: {', '.join(parts)}", _tone(result.verdict)))


def verdict_tables(result: BenchResult) -> Iterator[Block]:
    for provider, scenarios in by_provider(result).items():
        models = ", ".join(dict.fromkeys(scenario.model for scenario in scenarios))
        yield Heading(f"Checks on {provider} ({models})")
        rows = [row for scenario in scenarios for row in _scenario_rows(scenario)]
        yield Table(("Scenario and check", "Verdict", "Key figure"), rows)


def scenario_table(result: BenchResult) -> Table:
    """One row a scenario, those that did not pass first."""
    rows: list[tuple[Cell, ...]] = [
        (title(s), _status(_verdict(s)), _status(s.baseline.status), _totals(s).text)
        for s in sorted(result.scenarios, key=lambda scenario: _verdict(scenario) == "pass")
    ]
    return Table(("Scenario", "Verdict", "Baseline", "Totals"), rows)


def failure_lists(result: BenchResult, limit: int | None = None) -> Iterator[Block]:
    for scenario in result.scenarios:
        if items := [item for check in scenario.checks for item in failure_items(check, limit)]:
            yield Heading(f"Failures in {title(scenario)}")
            yield Items(items)


def failure_items(check: CheckResult, limit: int | None) -> list[Item]:
    """Each kind of failure once, at most `limit` kinds."""
    kinds = _fold(check.failures) if check.status == "fail" else []
    items = [_failure_item(check.name, alike) for alike in kinds[:limit]]
    if rest := kinds[limit:] if limit else []:
        items.append(Item(Toned(f"{check.name}: {len(rest)} more in report.md", "quiet")))
    return items


def moved_tables(result: BenchResult, limit: int | None = None) -> Iterator[Block]:
    for scenario in result.scenarios:
        yield from moved_blocks(f"Moved in {title(scenario)}", scenario.baseline.moved, limit)


def moved_blocks(heading: str, figures: Iterable[Moved], limit: int | None = None) -> Iterator[Block]:
    """The figures that left a baseline, the biggest relative move first."""
    moved = sorted(figures, key=_relative_move, reverse=True)
    if not moved:
        return
    shown = moved[:limit]
    rest = f" (the biggest {len(shown)} of {len(moved)}; all are in report.md)" if shown != moved else ""
    yield Heading(heading + rest)
    if rows := [_moved_row(figure, *numbers) for figure in shown if (numbers := _numbers(figure))]:
        yield Table(("Figure", "Was", "Now", "Difference", ""), rows, range(1, 4))
    # Hashes are too wide for the table, and have no difference to show.
    if items := [_changed_item(figure) for figure in shown if not _numbers(figure)]:
        yield Items(items)


def baseline_text(baseline: BaselineResult) -> str:
    moved = f"{counted(len(baseline.moved), 'figure')} moved. " if baseline.moved else ""
    return (moved + baseline.message).strip()


def remarks(result: BenchResult) -> Iterator[Block]:
    skipped = [f"{scenario.name}: {step}" for scenario in result.scenarios for step in scenario.not_covered]
    lists: tuple[tuple[str, Iterable[str], Tone], ...] = (
        ("Not covered by this workspace", skipped, "plain"),
        ("Notes", result.notes, "plain"),
        ("Problems", result.problems, "warning"),
    )
    for heading, texts, tone in lists:
        if items := [_remark_item(text, tone) for text in dict.fromkeys(texts)]:
            yield Heading(heading)
            yield Items(items)


def _remark_item(text: str, tone: Tone) -> Item:
    first, *rest = text.split("\n")
    return Item(Toned(first, tone), tuple(rest))


def _tone(status: str) -> Tone:
    return _TONES.get(status, "warning")


def _status(status: str) -> Toned:
    return Toned(status, _tone(status))


def _verdict(scenario: ScenarioResult) -> str:
    return "fail" if not scenario.passed else "unchecked" if scenario.baseline.status == "unusable" else "pass"


def _scenario_rows(scenario: ScenarioResult) -> Iterator[tuple[Cell, ...]]:
    baseline, verdict = scenario.baseline, _verdict(scenario)
    yield Toned(scenario.name, "strong"), Toned(verdict.upper(), _tone(verdict)), _totals(scenario)
    for check in scenario.checks:
        yield f"  {check.name}", _status(check.status), check.summary
    if scenario.not_covered:
        yield "  coverage", _status("partial"), f"{counted(len(scenario.not_covered), 'step')} not covered"
    if baseline.status != "off":
        yield "  baseline", _status(baseline.status), baseline_text(baseline)


def _totals(scenario: ScenarioResult) -> Toned:
    runs = judged_runs(scenario)
    measure = Measure.for_runs(runs)
    input_tokens = sum(run.input_tokens for run in runs)
    hit_rate = sum(run.cache_read_tokens for run in runs) / input_tokens if input_tokens else 0.0
    spent = measure.show(sum(map(measure.of_run, runs))) + ("" if measure.priced else " fresh tokens")
    calls = counted(sum(run.calls for run in runs), "call")
    return Toned(f"{calls}, {hit_rate:.1%} of input from cache, {spent}", "strong")


def _fold(failures: Iterable[Failure]) -> list[list[Failure]]:
    """Group the failures that differ only in where they happened, their numbers and their asides."""
    kinds: dict[tuple[str, ...], list[Failure]] = {}
    for failure in failures:
        shape = re.sub(r"\d[\d,]*| \([^()]*\)", "", f"{failure.path} {failure.detail}")
        kinds.setdefault((failure.cause, failure.fix, shape), []).append(failure)
    return list(kinds.values())


def _failure_item(check: str, alike: list[Failure]) -> Item:
    first, last = alike[0], alike[-1]
    details: list[Cell] = [_place(first), first.detail]
    if len(alike) > 1:
        where = f", the last at {_place(last)}" if _place(last) else ""
        details.append(Toned(f"{len(alike) - 1:,} more like it{where}", "quiet"))
    if first.fix:
        details.append(f"Fix: {first.fix}")
    return Item(Toned(f"{check}: {first.cause}", "bad"), tuple(filter(None, details)))


def _place(failure: Failure) -> str:
    parts = {"run": failure.run, "turn": failure.turn, "call": failure.call, "path": failure.path}
    return ", ".join(f"{name} {value}" for name, value in parts.items() if value not in (None, ""))


def _numbers(moved: Moved) -> tuple[float, float] | None:
    if isinstance(moved.was, int | float) and isinstance(moved.now, int | float):
        return moved.was, moved.now
    return None


def _relative_move(moved: Moved) -> float:
    if not (numbers := _numbers(moved)):
        return 0.0
    was, now = numbers
    return abs((now - was) / was) if was else math.inf


def _moved_row(moved: Moved, was: float, now: float) -> tuple[Cell, ...]:
    difference = f"{'+' if now > was else ''}{_value(now - was)} ({change(was, now)})"
    return moved.figure, _value(was), _value(now), difference, _status(moved.verdict)


def _changed_item(moved: Moved) -> Item:
    text = Toned(f"{moved.figure} {moved.verdict}", _tone(moved.verdict))
    return Item(text, (f"was {_value(moved.was)}", f"now {_value(moved.now)}"))


def _value(value: float | str | None) -> str:
    if value is None:
        return "none"
    return shortened(value, 68) if isinstance(value, str) else f"{value:,.6f}".rstrip("0").rstrip(".")
