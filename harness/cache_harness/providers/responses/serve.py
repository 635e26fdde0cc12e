"""Answering as OpenAI's Responses does."""

from collections.abc import Iterator
from typing import Any

import msgspec

from cache_harness.core.call import Body, field
from cache_harness.core.messages import Json
from cache_harness.core.usage import Usage
from cache_harness.providers.assembly import is_array, without
from cache_harness.providers.openai_serving import custom_input, demanded_schema, forced_tools, render_error, tool_name
from cache_harness.providers.openai_shared import read_arguments
from cache_harness.providers.responses.stream import render_stream
from cache_harness.providers.serving import Demand, Offer, Offers, Serving

# The built-in tools that the client runs, and the field of the call that holds the arguments.
_ARGUMENTS_FIELD = {"tool_search": "arguments", "shell": "action", "local_shell": "action", "apply_patch": "operation"}


class _Item(msgspec.Struct):
    """Only the tools of an input item are decoded."""

    type: Any = None
    tools: Any = None


def _read_offers(body: Body) -> Offers:
    tools = field(body, "tools", [])
    for item in msgspec.json.decode(body["input"], type=list[_Item]) if is_array(body.get("input")) else ():
        if item.type in ("additional_tools", "tool_search_output"):
            tools += item.tools
    return dict(_offers(tools))


def _offers(tools: list[Json], namespace: str = "") -> Iterator[tuple[str, Offer]]:
    for tool in tools:
        if tool["type"] == "namespace":
            yield from _offers(tool["tools"], tool["name"])
        else:
            yield tool_name(tool), Offer(tool.get("parameters"), tool["type"], namespace)


def _read_demand(body: Body) -> Demand:
    return Demand(
        tools=forced_tools(field(body, "tool_choice", "auto")),
        schema=demanded_schema(field(body, "text", {}).get("format") or {}),
        is_prewarm=bool(field(body, "prompt_cache_options", {}).get("prewarm")),
    )


def _fit_reply(response: Json, offers: Offers, demand: Demand) -> None:
    response["output"] = [
        _as_offered(item, offers[item["name"]]) if item.get("name") in offers else item for item in response["output"]
    ]


def _as_offered(call: Json, offer: Offer) -> Json:
    if offer.kind in _ARGUMENTS_FIELD:
        fields = {"type": f"{offer.kind}_call", _ARGUMENTS_FIELD[offer.kind]: read_arguments(call["arguments"])}
        execution = {"execution": "client"} if offer.kind == "tool_search" else {}
        return without(call, "name", "arguments") | fields | execution
    if offer.kind == "custom":
        call = {**without(call, "arguments"), "type": "custom_tool_call", "input": custom_input(call["arguments"])}
    return {**call, "namespace": offer.namespace} if offer.namespace else call


def _render_usage(usage: Usage) -> Json:
    short_writes = usage.cache_write_tokens - usage.long_write_tokens
    details = {
        "cached_tokens": usage.cache_read_tokens,
        "cache_write_tokens": usage.cache_write_tokens,
        "cache_write_tokens_details": {"ttl_30m_tokens": short_writes, "ttl_12h_tokens": usage.long_write_tokens},
    }
    counts = {
        "input_tokens": usage.input_tokens,
        "input_tokens_details": details,
        "output_tokens": usage.output_tokens,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": usage.input_tokens + usage.output_tokens,
    }
    return {"usage": counts}


SERVING = Serving(
    read_offers=_read_offers,
    read_demand=_read_demand,
    fit_reply=_fit_reply,
    render_usage=_render_usage,
    render_error=render_error,
    render_stream=render_stream,
)
