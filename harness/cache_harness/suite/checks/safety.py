"""Is every request valid and complete?"""

from collections.abc import Iterator
from itertools import pairwise

from cache_harness.analysis.causes import fix_for
from cache_harness.compiler import Mode
from cache_harness.core.prompt import Block, Prompt, digests_of, shared_digests
from cache_harness.suite.checks.judgement import Judgement, Traces, call_count, findings_as_failures, nothing_checked

_PAIRING_FIX = "Keep each tool call and its result together."


def calls_paired(traces: Traces, _: Traces, __: bool) -> Judgement:
    failures = [
        trace.failure(call, cause, f"{block.call_id} has no partner", block.path, _PAIRING_FIX)
        for trace in traces
        for call, prompt in enumerate(trace.prompts)
        for cause, block in _unpaired(prompt)
    ]
    calls = sum(len({b.call_id for p in trace.prompts for b in p.history if b.kind == "tool_call"}) for trace in traces)
    if not (calls or failures):
        failures.append(nothing_checked(traces, "no tool is called", "Add a `call` step."))
    return f"{calls} tool calls", failures


def _unpaired(prompt: Prompt) -> Iterator[tuple[str, Block]]:
    """A result must come before the user or the model says anything more."""
    waiting: dict[str, Block] = {}
    previous_role = ""
    for block in prompt.history:
        if block.role == "user" or (block.role == "assistant" and previous_role != "assistant"):
            yield from (("unanswered_tool_call", call) for call in waiting.values())
            waiting = {}
        if block.kind == "tool_call":
            waiting[block.call_id] = block
        elif block.kind == "tool_result" and waiting.pop(block.call_id, None) is None:
            yield "orphan_tool_result", block
        previous_role = block.role
    yield from (("unanswered_tool_call", call) for call in waiting.values())


def history_grows(traces: Traces, _: Traces, __: bool) -> Judgement:
    failures = []
    for trace in traces:
        found = {f.call: f for f in findings_as_failures(trace, ("history_edited", "history_truncated"))}
        for call, (before, after) in enumerate(pairwise(trace.prompts), start=1):
            shared = shared_digests(digests_of(before.history), digests_of(after.history))
            if shared < len(before.history) and not trace.moments[call].may_break:
                path, fix = before.history[shared].path, fix_for("history_edited")
                detail = "the request does not extend the one before"
                failures.append(found.get(call) or trace.failure(call, "history_edited", detail, path, fix))
    declared = sum(moment.may_break for trace in traces for moment in trace.moments)
    extending = call_count(traces) - len(traces) - len(failures) - declared
    if not (extending or failures):
        failures.append(nothing_checked(traces, "no request follows another", "Add a second turn."))
    return f"{extending:,} requests extend the one before; declared breaks: {declared}", failures


def context_present(traces: Traces, _: Traces, __: bool) -> Judgement:
    """The task and each loaded body are there, and the last mode named is the current one."""
    failures = []
    for trace in traces:
        for call, (prompt, moment) in enumerate(zip(trace.prompts, trace.moments, strict=True)):
            text = "\n".join(block.text or "" for block in prompt.blocks)
            missing = [needed.what for needed in moment.needed if not needed.is_in(text)]
            last_told = max(Mode, key=lambda mode: text.rfind(mode.instructions))
            if moment.mode and (last_told is not moment.mode or last_told.instructions not in text):
                missing.append(f"the {moment.mode} mode")
            fix = "Keep it in the history once it is there."
            failures += [trace.failure(call, "context_missing", f"{what} is missing", fix=fix) for what in missing]
    return f"{sum(len(trace.moments[-1].needed) for trace in traces)} items and the mode", failures


def plan_read_only(traces: Traces, _: Traces, __: bool) -> Judgement:
    failures, in_plan = [], 0
    for trace in traces:
        for call, moment in enumerate(trace.moments):
            in_plan += moment.mode is Mode.PLAN
            if moment.mode is Mode.PLAN and moment.writes:
                following = trace.prompts[min(call + 1, len(trace.prompts) - 1)]
                path = next((block.path for block in reversed(following.blocks) if block.kind == "tool_call"), None)
                fix = "Declare a tool read-only only if it changes nothing."
                failures.append(trace.failure(call, "write_in_plan", f"{moment.writes[0]} ran in plan mode", path, fix))
    if not any(moment.mode is Mode.PLAN and moment.asks_to_write for trace in traces for moment in trace.moments):
        fix = "Add `call: edit_file` after a `mode: plan` step."
        failures.append(nothing_checked(traces, "no write is tried in plan mode", fix))
    return f"{in_plan} calls in plan mode", failures
