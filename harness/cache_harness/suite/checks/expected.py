"""Breaks that a scenario declares, each with its reason. The other checks then overlook them."""

from collections.abc import Sequence
from dataclasses import replace

from msgspec.structs import replace as changed

from cache_harness.analysis.causes import UNAVOIDABLE
from cache_harness.suite.gate import Allowance, Allowances
from cache_harness.suite.results import CheckResult, Failure
from cache_harness.suite.scenario import ExpectedBreak
from cache_harness.suite.trace import Trace


def excuse(traces: Sequence[Trace], expected: Sequence[ExpectedBreak]) -> tuple[list[Trace], list[CheckResult]]:
    """`traces` without the expected findings, and a check that each of those did happen."""
    allowances = Allowances([Allowance(each.reason, each.cause, each.path, each.count) for each in expected])
    excused = [without_allowed(trace, allowances) for trace in traces]
    if not (expected and traces):
        return excused, []
    fix = "If the agent has mended it, remove it from `expected_breaks`."
    failures = tuple(
        Failure(
            cause="break_not_seen", detail=f"{each.cause} did not happen: {each.text}", path=each.path or None, fix=fix
        )
        for each in allowances.unused
    )
    seen = [f"{each.cause} at {each.path or 'any path'} ({count})" for each, count in allowances.used.items()]
    return excused, [CheckResult("expected_breaks", "fail" if failures else "pass", ", ".join(seen), failures)]


def without_allowed(trace: Trace, allowances: Allowances) -> Trace:
    events, moments = [], []
    for event, moment in zip(trace.events, trace.moments, strict=True):
        left = tuple(finding for finding in event.findings if not allowances.spend(finding))
        is_declared = len(left) < len(event.findings) and all(finding.cause in UNAVOIDABLE for finding in left)
        events.append(changed(event, findings=left))
        moments.append(replace(moment, may_break=moment.may_break or is_declared))
    return replace(trace, events=events, moments=moments)
