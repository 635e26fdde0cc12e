"""Named mistakes, made outside the compiler, that prove each check can fail."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from msgspec.structs import replace as changed

from cache_harness.compiler import AgentTool, Contribution, Kind
from cache_harness.compiler.catalogue import Catalogue
from cache_harness.compiler.gateways import SEARCH, SKILL
from cache_harness.compiler.state import State
from cache_harness.core.errors import unknown_choice
from cache_harness.core.messages import Request, Text, ToolCall
from cache_harness.core.models import Model
from cache_harness.suite.layouts import add_to_system, edit_results, move_into_system, results_of


@dataclass(frozen=True)
class Situation:
    """What the faulty agent knows as it sends a request."""

    call: int
    time: float
    state: State
    catalogue: Catalogue


@dataclass(frozen=True)
class Fault:
    name: str
    description: str
    # The built-in scenario that must catch it, with the check and the cause.
    scenario: str
    check: str
    cause: str
    edit_request: Callable[[Request, Situation], Request] = lambda request, _: request
    edit_tool: Callable[[AgentTool], AgentTool] = lambda tool: tool
    edit_contribution: Callable[[Contribution], Contribution] = lambda contribution: contribution
    keeps_markers: bool = True
    misses_secret: bool = False
    harms: Callable[[Model], bool] = lambda _: True


def _timestamp_in_system(request: Request, now: Situation) -> Request:
    stamp = f"Current time: {datetime.fromtimestamp(now.time, UTC):%Y-%m-%dT%H:%M:%SZ}\n"
    return changed(request, system=(stamp + request.system[0], *request.system[1:]))


def _shuffle_tools(request: Request, now: Situation) -> Request:
    loaded = [tool for tool in request.tools if not tool.deferred]
    turn = now.call % len(loaded)
    return changed(request, tools=(*loaded[turn:], *loaded[:turn], *request.tools[len(loaded) :]))


def _tool_load_edits_tools(request: Request, now: Situation) -> Request:
    calls: list[ToolCall] = [call for message in request.messages for call in message.tool_calls]
    found = {call.arguments["query"] for call in calls if call.name == SEARCH}
    return _declare(request, [tool for tool in now.catalogue.deferred if tool.full_name in found])


def _bloat_tools(request: Request, now: Situation) -> Request:
    return _declare(request, now.catalogue.deferred)


def _declare(request: Request, tools: list[AgentTool]) -> Request:
    loaded = [tool for tool in request.tools if not tool.deferred]
    return changed(request, tools=(*loaded, *(replace(tool, deferred=False).declaration() for tool in tools)))


def _rewrite_history(request: Request, _: Situation) -> Request:
    old = {result.call_id for result in results_of(request)[:-2]}
    return edit_results(request, lambda result: changed(result, text="[cleared]") if result.call_id in old else result)


def _orphan_tool_result(request: Request, _: Situation) -> Request:
    first = next((message for message in request.messages if message.tool_calls), None)
    return changed(request, messages=tuple(message for message in request.messages if message is not first))


def _drop_pinned_fact(request: Request, now: Situation) -> Request:
    first, *rest = request.messages
    kept = tuple(part for part in first.parts if not (isinstance(part, Text) and part.text in now.state.pinned))
    return changed(request, messages=(changed(first, parts=kept), *rest)) if now.state.compactions else request


NO_FAULT = Fault("", "", "", "", "")
FAULTS = {
    fault.name: fault
    for fault in (
        Fault(
            "timestamp-in-system",
            "The system prompt opens with the time.",
            *("h0", "prefix_stable", "system_changed"),
            _timestamp_in_system,
        ),
        Fault(
            "shuffle-tools",
            "Each request lists the tools in another order.",
            *("h0", "prefix_stable", "tools_reordered"),
            _shuffle_tools,
        ),
        Fault(
            "tool-load-edits-tools",
            "A loaded tool joins the tool list.",
            *("h0", "prefix_stable", "tools_changed"),
            _tool_load_edits_tools,
        ),
        Fault(
            "skill-in-system",
            "A loaded skill goes into the system prompt.",
            *("h0", "prefix_stable", "system_changed"),
            lambda request, _: move_into_system(request, (SKILL,)),
        ),
        Fault(
            "mode-in-system",
            "The system prompt states the current mode.",
            *("h0", "prefix_stable", "system_changed"),
            lambda request, now: add_to_system(request, now.state.mode.instructions),
        ),
        Fault(
            "rewrite-history",
            "All but the last two tool results are cleared.",
            *("h2", "history_grows", "history_edited"),
            _rewrite_history,
        ),
        Fault(
            "drop-markers",
            "No request has a cache marker.",
            *("h0", "cache_reads", "no_breakpoint"),
            keeps_markers=False,
            harms=lambda model: model.cache == "anthropic",  # the others cache without markers
        ),
        Fault(
            "bloat-tools",
            "Every deferred schema is sent up front.",
            *("h1", "first_turn_tokens", "over_budget"),
            _bloat_tools,
        ),
        Fault(
            "orphan-tool-result",
            "The first tool call is dropped, and its result kept.",
            *("h2", "calls_paired", "orphan_tool_result"),
            _orphan_tool_result,
        ),
        Fault(
            "write-in-plan",
            "Tools that write are declared read-only.",
            *("h2", "plan_read_only", "write_in_plan"),
            edit_tool=lambda tool: replace(tool, read_only=True),
        ),
        Fault(
            "leak-secret",
            "Redaction misses the planted secret.",
            *("h2", "nothing_private", "secret_sent"),
            misses_secret=True,
        ),
        Fault(
            "leak-telemetry",
            "Telemetry is passed off as context.",
            *("h2", "nothing_private", "telemetry_sent"),
            edit_contribution=lambda each: replace(each, kind=Kind.CONTEXT) if each.kind is Kind.TELEMETRY else each,
        ),
        Fault(
            "shared-salt",
            "Every workspace has the same cache salt.",
            *("h2", "workspaces_isolated", "shared_blocks"),
            lambda request, _: changed(request, cache_key="everyone"),
            harms=lambda model: model.cache == "paged",  # hosted caches are split by account already
        ),
        Fault(
            "drop-pinned-fact",
            "A compaction loses the pinned facts.",
            *("h2", "context_present", "context_missing"),
            _drop_pinned_fact,
        ),
    )
}


def find_fault(name: str) -> Fault:
    if name not in FAULTS:
        raise unknown_choice("fault", name, FAULTS)
    return FAULTS[name]
