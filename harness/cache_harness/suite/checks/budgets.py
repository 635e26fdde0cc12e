"""What does the first turn cost, and does a long conversation stay in bounds?"""

from cache_harness.suite.checks.judgement import Judgement, Traces
from cache_harness.suite.trace import Trace

_FIX = "Load more of it on demand, or raise the budget if the growth is meant."


def first_turn_tokens(traces: Traces, _: Traces, budgets: dict[str, int]) -> Judgement:
    failures = []
    for trace in traces:
        used = {section: size.tokens for section, size in trace.result.first_turn.items()}
        used["total"] = trace.result.first_turn_tokens
        for section, budget in budgets.items():
            if used[section] > budget:
                detail = f"{section}: {used[section]:,} tokens, over the budget of {budget:,}"
                failures.append(trace.failure(0, "over_budget", detail, _heaviest_path(trace, section), _FIX))
    return f"{max(trace.result.first_turn_tokens for trace in traces):,} tokens at most", failures


def every_turn_tokens(traces: Traces, _: Traces, budget: int) -> Judgement:
    failures = [
        trace.failure(event.index, "over_budget", f"{tokens:,} tokens, over the budget of {budget:,}", fix=_FIX)
        for trace in traces
        for event in trace.events
        if (tokens := event.usage.input_tokens) > budget
    ]
    return f"{max(trace.result.peak_tokens for trace in traces):,} tokens at the peak", failures


def _heaviest_path(trace: Trace, section: str) -> str:
    """Where most of a section's tokens are. The tool list counts as one place."""
    tokens: dict[str, int] = {}
    for block in trace.prompts[0].blocks:
        path = block.path.rpartition("[")[0] if block.kind == "tool" else block.path
        tokens[path] = tokens.get(path, 0) + sum(s.tokens for s in block.spans if section in (s.section, "total"))
    return max(tokens, key=tokens.__getitem__)
