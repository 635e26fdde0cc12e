"""Is every request private?"""

from cache_harness.analysis.records import Record
from cache_harness.analysis.replay import fold
from cache_harness.suite.checks.judgement import Judgement, Traces, nothing_checked
from cache_harness.suite.results import Failure
from cache_harness.suite.trace import Trace

NEIGHBOUR = "neighbour"

_KEEP = "Pass all text through the compiler, with redaction on and each contribution's true kind."
_SALT = "Give each account and workspace a salt of its own."


def nothing_private(traces: Traces, _: Traces, __: bool) -> Judgement:
    failures = [
        trace.failure(call, f"{private.what}_sent", f"the request holds planted {private.what} text", block.path, _KEEP)
        for trace in traces
        for call, (prompt, moment) in enumerate(zip(trace.prompts, trace.moments, strict=True))
        for block in prompt.blocks
        for private in moment.private
        if private.is_in(block.text or "")
    ]
    planted = sum(len(trace.moments[-1].private) for trace in traces)
    if not planted:
        fix = "Add `{secret}` to a step's text, or a `sponsored` or `telemetry` step."
        failures.append(nothing_checked(traces, "nothing private was planted", fix))
    return f"{planted} planted texts", failures


def workspaces_isolated(traces: Traces, rivals: Traces, _: bool) -> Judgement:
    """A neighbour on the same server says the very same things, and must read nothing that we stored."""
    ours, neighbour = traces[0], next(trace for trace in rivals if trace.result.variant == NEIGHBOUR)
    together = fold([*_records(ours), *_records(neighbour)]).events[len(ours.prompts) :]
    alone = fold(_records(neighbour)).events
    shared = [a.usage.cache_read_tokens - b.usage.cache_read_tokens for a, b in zip(together, alone, strict=True)]
    failures: list[Failure] = [
        neighbour.failure(
            call, "shared_blocks", f"it read {tokens:,} of another workspace's tokens", "cache_salt", _SALT
        )
        for call, tokens in enumerate(shared)
        if tokens > 0
    ]
    return f"{sum(shared):,} tokens read across workspaces", failures


def _records(trace: Trace) -> list[Record]:
    return [Record(model=prompt.model, prompt=prompt) for prompt in trace.prompts]
