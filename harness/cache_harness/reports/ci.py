"""What `bench` and `check` tell a CI system: test cases, and a summary for people."""

from collections.abc import Iterator

from msgspec import Struct

from cache_harness.reports import gate, verdicts
from cache_harness.reports.blocks import Block, Heading, Item, Items, Paragraph, Toned, toned
from cache_harness.reports.junit import Case, Outcome, Suites
from cache_harness.reports.losses import finding_title, loss_items
from cache_harness.reports.runs import title
from cache_harness.reports.wording import counted
from cache_harness.suite.gate import GateResult
from cache_harness.suite.results import BaselineResult, BenchResult, CheckResult, ScenarioResult

FAILURES_PER_CASE = 100

_OUTCOMES: dict[str, Outcome] = {
    "pass": "pass",
    "fail": "failure",
    "unchecked": "error",
    "reported": "skipped",
    "n/a": "skipped",
}


class CiReport(Struct, frozen=True):
    suites: Suites
    summary: list[Block]  # the verdict comes first
    appendix: list[Block] = []  # shown folded


def bench_report(result: BenchResult) -> CiReport:
    suites = {title(scenario): list(_scenario_cases(scenario)) for scenario in result.scenarios}
    of_baselines = {scenario.baseline.message for scenario in result.scenarios}
    if problems := [problem for problem in result.problems if problem not in of_baselines]:
        suites["bench"] = [Case("input", "error", "\n".join(problems))]
    summary = [
        _headline("bench", toned(verdicts.verdict_line(result).text).text),
        verdicts.scenario_table(result),
        *verdicts.moved_tables(result),
        *verdicts.failure_lists(result),
        *verdicts.remarks(result),
        Paragraph("Figures are modelled and tokens estimated."),
    ]
    return CiReport(suites, summary, list(verdicts.verdict_tables(result)))


def gate_report(result: GateResult) -> CiReport:
    summary = [_headline("check", gate.verdict_text(result)), *gate.detail_blocks(result, len(result.failures))]
    return CiReport({"check": list(_gate_cases(result))}, summary)


def unchecked_report(command: str, problem: str) -> CiReport:
    """For a command that reached no verdict."""
    cause, *rest = problem.split("\n")
    summary = [_headline(command, "UNCHECKED: nothing was checked"), Items([Item(Toned(cause, "bad"), tuple(rest))])]
    return CiReport({command: [Case("input", "error", problem)]}, summary)


def _headline(command: str, verdict: str) -> Block:
    return Heading(f"{verdict} (cache-harness {command})", level=1)


def _scenario_cases(scenario: ScenarioResult) -> Iterator[Case]:
    yield from map(_check_case, scenario.checks)
    if scenario.not_covered:
        yield Case("coverage", "skipped", f"Not covered by this workspace: {', '.join(scenario.not_covered)}")
    yield from _baseline_cases(scenario.baseline, failed=scenario.baseline.status == "moved")


def _check_case(check: CheckResult) -> Case:
    details = Items(verdicts.failure_items(check, FAILURES_PER_CASE))
    causes = ", ".join(dict.fromkeys(failure.cause for failure in check.failures))
    message = ": ".join(filter(None, [causes, check.summary])) or check.status
    return Case(check.name, _OUTCOMES[check.status], message, [details])


def _baseline_cases(baseline: BaselineResult, failed: bool) -> Iterator[Case]:
    if baseline.status == "unusable":
        yield Case("baseline", "error", baseline.message)
    elif baseline.status == "updated":
        yield Case("baseline", "skipped", baseline.message)
    elif baseline.status != "off":
        details = list(verdicts.moved_blocks("Against the baseline", baseline.moved))
        yield Case("baseline", "failure" if failed else "pass", verdicts.baseline_text(baseline), details)


def _gate_cases(result: GateResult) -> Iterator[Case]:
    if gaps := list(gate.input_problems(result)):
        yield Case("input", "error", toned(gaps[0].text).text, [Items(gaps)])
    if result.failures:
        rest = f", and {len(result.failures) - 1:,} more" if len(result.failures) > 1 else ""
        details = [loss_items(result.failures, FAILURES_PER_CASE)]
        yield Case("misses", "failure", finding_title(result.failures[0]) + rest, details)
    elif gaps:
        yield Case("misses", "error", "Not all of the input could be checked.")
    else:
        yield Case("misses", "pass", f"Nothing to fix in {counted(result.checked_calls, 'call')}.")
    for threshold in result.thresholds:
        item = gate.threshold_item(threshold)
        lines = (toned(cell).text for cell in (item.text, *item.details))
        yield Case(threshold.name, _OUTCOMES[threshold.status], "\n".join(lines))
    yield from _baseline_cases(result.baseline, failed=result.worse_figures > 0)
