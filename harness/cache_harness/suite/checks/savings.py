"""What does the layout save?"""

from collections.abc import Iterator

from cache_harness.suite.checks.judgement import Judgement, Traces
from cache_harness.suite.results import Failure, RunResult


def first_turn_saving(traces: Traces, rivals: Traces, least: float) -> Judgement:
    failures, summaries = [], {}
    for ours, eager in _pairs(traces, rivals, ["eager"]):
        saving = 1 - ours.first_turn_tokens / eager.first_turn_tokens
        tokens = f"{ours.first_turn_tokens:,} against {eager.first_turn_tokens:,} tokens"
        summaries[saving] = f"{_less(saving, 'smaller', 'larger')} than eager: {tokens}"
        if saving < least:
            detail = f"the first turn is {summaries[saving]}; it should be {least:.0%} smaller"
            failures.append(Failure(cause="saving_too_small", detail=detail, run=ours.name, turn=1, call=0))
    return summaries[min(summaries)], failures


def cheaper_than(traces: Traces, rivals: Traces, layouts: list[str]) -> Judgement:
    failures, worst = [], dict[str, float]()
    for ours, theirs in _pairs(traces, rivals, layouts):
        saving = 1 - _cost(ours) / _cost(theirs)
        worst[theirs.layout] = min(saving, worst.get(theirs.layout, 1))
        if saving <= 0:
            detail = f"it costs {-saving:.1%} more than {theirs.layout}"
            failures.append(Failure(cause="costs_more", detail=detail, run=ours.name))
    summary = ", ".join(f"{_less(saving, 'less', 'more')} than {layout}" for layout, saving in worst.items())
    return summary, failures


def _pairs(traces: Traces, rivals: Traces, layouts: list[str]) -> Iterator[tuple[RunResult, RunResult]]:
    for trace in traces:
        for rival in rivals:
            if rival.result.layout in layouts and rival.result.variant == trace.result.variant:
                yield trace.result, rival.result


def _cost(run: RunResult) -> float:
    """Dollars or, on a model with no price, the tokens that it had to work through."""
    return run.cost_usd or run.fresh_tokens + run.output_tokens


def _less(saving: float, better: str, worse: str) -> str:
    return f"{abs(saving):.1%} {better if saving >= 0 else worse}"
