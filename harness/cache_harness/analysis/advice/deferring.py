"""Deferring the tools that are rarely called, and paying a round trip whenever one is wanted."""

from collections import Counter, defaultdict

from msgspec.structs import replace

from cache_harness.analysis.advice.traffic import Traffic, Trip, made_up, parts_of, rebuilt
from cache_harness.core.prompt import Block, digests_of

_RARE_SHARE = 0.1  # of the threads that offer it
_LEAST_CALLS = 20  # with fewer tool calls than this, a tool's absence says little
_SEARCH_TOOL_TOKENS = 90
_INDEX_LINE_TOKENS = 16
_ROUND_TRIP_TOKENS = 50  # the search call and the frame of its result


def rare_tools(traffic: Traffic) -> frozenset[str]:
    offered, called = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)
    calls = set()
    for trip in traffic:
        if trip.parent is None or trip.has("tools_changed"):
            offered[trip.thread].update(block.name for block in parts_of(trip.prompt)[0])
        added = trip.added()
        for block in trip.prompt.history if added is None else added:
            if block.kind == "tool_call":
                called[trip.thread].add(block.name)
                calls.add(block.digest)
    if len(calls) < _LEAST_CALLS:
        return frozenset()
    offers, uses = (Counter(name for names in by_thread.values() for name in names) for by_thread in (offered, called))
    return frozenset(name for name, count in offers.items() if uses[name] <= _RARE_SHARE * count)


def defer_tools(traffic: Traffic) -> Traffic | None:
    rare = rare_tools(traffic)
    if not rare:
        return None
    new: dict[Trip | None, Trip] = {}
    loaded: dict[Trip | None, frozenset[str]] = {None: frozenset()}
    trips = []
    for trip in traffic:
        tools, parent = parts_of(trip.prompt)[0], new.get(trip.parent)
        deferred = {tool.name: tool for tool in tools if tool.name in rare and not trip.prompt.handle}
        kept = [tool for tool in tools if tool.name not in deferred]
        if deferred:
            index_tokens = _SEARCH_TOOL_TOKENS + _INDEX_LINE_TOKENS * len(deferred)
            kept.append(made_up(digests_of(deferred.values()), index_tokens, "tools", "tool"))
        added = trip.added() if parent else None
        history = parent.prompt.history if parent and added is not None else ()
        known = loaded[trip.parent] if history else frozenset()
        added = trip.prompt.history if added is None else added
        wanted = sorted({block.name for block in added if block.kind == "tool_call"} & (deferred.keys() - known))
        if wanted:
            history += _load([deferred[name] for name in wanted])
        if wanted and parent and len(history) > 2:
            search = rebuilt(trip.prompt, tools=kept, history=history)
            parent = replace(
                trip, prompt=search, parent=parent, output_tokens=_ROUND_TRIP_TOKENS * bool(trip.output_tokens)
            )
            trips.append(parent)
        prompt = rebuilt(trip.prompt, tools=kept, history=history + added) if deferred else trip.prompt
        new[trip], loaded[trip] = replace(trip, prompt=prompt, parent=parent), known.union(wanted)
        trips.append(new[trip])
    return trips


def _load(tools: list[Block]) -> tuple[Block, Block]:
    identity = digests_of(tools)
    return (
        made_up(b"search " + identity, _ROUND_TRIP_TOKENS, "assistant", "tool_call"),
        made_up(b"schemas " + identity, sum(tool.tokens for tool in tools), "tool", "tool_result"),
    )
