"""The shape of a check, and what several of them share."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

from cache_harness.suite.results import Failure
from cache_harness.suite.trace import Trace

Traces = Sequence[Trace]
Judgement = tuple[str, list[Failure]]  # the key figure in words, and what failed
Check = Callable[[Traces, Traces, Any], Judgement]  # the runs to judge, their rivals, and the scenario's setting


def findings_as_failures(trace: Trace, causes: Collection[str]) -> list[Failure]:
    failures = []
    for event in trace.events:
        for finding in event.findings:
            is_declared = trace.moments[event.index].may_break and finding.cause.startswith("history_")
            if finding.cause in causes and not is_declared:
                what = ", ".join(filter(None, [finding.name, finding.volatile]))
                detail = f"{finding.lost_tokens:,} cached tokens lost" + (f" ({what})" if what else "")
                failures.append(trace.failure(event.index, finding.cause, detail, finding.path, finding.fix))
    return failures


def nothing_checked(traces: Traces, why: str, fix: str) -> Failure:
    return traces[0].failure(0, "nothing_checked", f"{why}, so nothing was checked", fix=fix)


def call_count(traces: Traces) -> int:
    return sum(len(trace.events) for trace in traces)
