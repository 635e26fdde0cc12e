"""Does the cache survive?"""

from collections.abc import Iterator
from itertools import takewhile

from cache_harness.analysis.causes import PREFIX_BREAKS, fix_for
from cache_harness.core.prompt import Prompt
from cache_harness.suite.checks.judgement import Judgement, Traces, call_count, findings_as_failures, nothing_checked
from cache_harness.suite.results import Failure
from cache_harness.suite.trace import Trace

_BREAKS = PREFIX_BREAKS | {"model_changed", "params_changed", "scope_changed", "invalid_markers"}


def prefix_stable(traces: Traces, _: Traces, __: bool) -> Judgement:
    failures = []
    for trace in traces:
        found = findings_as_failures(trace, _BREAKS)
        explained = {failure.call for failure in found} | {
            n for n, moment in enumerate(trace.moments) if moment.may_break
        }
        for earlier, event in zip(trace.events, trace.events[1:], strict=False):
            if event.prefix_hash != earlier.prefix_hash and event.index not in explained:
                detail = "the prefix hash changed, and the call continues no earlier one"
                found.append(trace.failure(event.index, "prefix_changed", detail, fix=fix_for("system_changed")))
        failures += sorted(found, key=lambda failure: failure.call or 0)
    if all(len(trace.events) < 2 for trace in traces):
        failures.append(nothing_checked(traces, "there is only one request", "Add a second turn."))
    hashes = max(len(trace.result.prefix_hashes) for trace in traces)
    return f"{hashes} prefix hash{'' if hashes == 1 else 'es'} over {call_count(traces):,} calls", failures


def cache_reads(traces: Traces, _: Traces, share: float) -> Judgement:
    """From the second call on, each reads at least `share` of the request before it."""
    failures, read, readable = [], 0, 0
    for trace in traces:
        judged = list(_judged_calls(trace))
        if not judged:
            why = "no call follows another within the cache's life"
            failures.append(nothing_checked([trace], why, "Add a second turn."))
        for call in judged:
            ceiling, got = (_readable_tokens(trace.prompts[call - 1]), trace.events[call].usage.cache_read_tokens)
            read, readable = read + min(got, ceiling), readable + ceiling
            if got == 0 or got < share * ceiling:
                failures.append(_short_read(trace, call, got, ceiling))
    return f"{read / (readable or 1):.1%} of each previous request was read from the cache", failures


def _judged_calls(trace: Trace) -> Iterator[int]:
    for call in range(1, len(trace.events)):
        causes = {finding.cause for finding in trace.events[call].findings}
        if not (trace.moments[call].may_break or (trace.moments[call].may_miss and causes == {"expired"})):
            yield call


def _readable_tokens(previous: Prompt) -> int:
    """The whole of a request, less the tokens that open the reply and the provider's rounding."""
    tokens = previous.tokens - previous.closing_tokens
    if previous.model.cache == "openai":  # no entry can end on tools that were appended last
        tokens -= sum(b.tokens for b in takewhile(lambda b: b.kind == "tool", reversed(previous.history)))
    return tokens - tokens % previous.model.step_tokens


def _short_read(trace: Trace, call: int, got: int, ceiling: int) -> Failure:
    detail = f"read {got:,} of the previous request's {ceiling:,} tokens"
    is_declared = trace.moments[call].may_miss
    if findings := [each for each in trace.events[call].findings if not (is_declared and each.cause == "expired")]:
        cause, fix = findings[0].cause, findings[0].fix
        if cause == "expired":
            fix = "If the wait is meant to outlast the cache, declare it with `expires: true`."
        if cause == "below_minimum":
            minimum = trace.prompts[call].model.minimum_tokens
            detail, fix = f"the prefix is too short to cache: {ceiling:,} tokens of {minimum:,}", ""
        return trace.failure(call, cause, detail, findings[0].path, fix)
    return trace.failure(call, "unexplained", detail)
