"""Answering as OpenAI's Chat Completions does."""

from cache_harness.core.call import Body, field
from cache_harness.core.messages import Json
from cache_harness.core.usage import Usage
from cache_harness.providers.chat.stream import render_stream
from cache_harness.providers.openai_serving import (
    custom_input,
    demanded_schema,
    forced_tools,
    own_fields,
    render_error,
    tool_name,
)
from cache_harness.providers.serving import Demand, Offer, Offers, Serving


def _read_offers(body: Body) -> Offers:
    tools = field(body, "tools", [])
    return {tool_name(tool): Offer(own_fields(tool).get("parameters"), tool["type"]) for tool in tools}


def _read_demand(body: Body) -> Demand:
    return Demand(forced_tools(field(body, "tool_choice", "auto")), demanded_schema(field(body, "response_format", {})))


def _fit_reply(response: Json, offers: Offers, demand: Demand) -> None:
    for call in response["choices"][0]["message"].get("tool_calls", []):
        if offers.get(call["function"]["name"], Offer()).kind == "custom":
            function = call.pop("function")
            custom = {"name": function["name"], "input": custom_input(function["arguments"])}
            call |= {"type": "custom", "custom": custom}


def _render_usage(usage: Usage) -> Json:
    details = {"cached_tokens": usage.cache_read_tokens, "cache_write_tokens": usage.cache_write_tokens}
    counts = {
        "prompt_tokens": usage.input_tokens,
        "prompt_tokens_details": details,
        "completion_tokens": usage.output_tokens,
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
