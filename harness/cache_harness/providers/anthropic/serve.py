"""Answering as Anthropic does."""

from cache_harness.core.call import Body, field
from cache_harness.core.messages import Json
from cache_harness.core.usage import Usage
from cache_harness.providers.anthropic.stream import render_stream
from cache_harness.providers.serving import Demand, Offer, Offers, RefusedError, Serving


def _read_offers(body: Body) -> Offers:
    return {tool["name"]: Offer(tool.get("input_schema")) for tool in field(body, "tools", []) if "name" in tool}


def _read_demand(body: Body) -> Demand:
    choice = field(body, "tool_choice", {})
    output_format = field(body, "output_config", {}).get("format") or field(body, "output_format", {})
    return Demand(
        tools=(choice["name"],) if choice.get("type") == "tool" else () if choice.get("type") == "any" else None,
        schema=output_format.get("schema"),
        is_prewarm=field(body, "max_tokens") == 0,
    )


def _fit_reply(response: Json, offers: Offers, demand: Demand) -> None:
    if demand.is_prewarm:
        response |= {"content": [], "stop_reason": "max_tokens"}


def _render_usage(usage: Usage) -> Json:
    writes = {
        "ephemeral_5m_input_tokens": usage.cache_write_tokens - usage.long_write_tokens,
        "ephemeral_1h_input_tokens": usage.long_write_tokens,
    }
    counts = {
        "input_tokens": usage.uncached_tokens,
        "cache_read_input_tokens": usage.cache_read_tokens,
        "cache_creation_input_tokens": usage.cache_write_tokens,
        "cache_creation": writes,
        "output_tokens": usage.output_tokens,
    }
    return {"usage": counts}


def _render_error(error: RefusedError) -> Json:
    kind = "not_found_error" if error.status == 404 else "invalid_request_error"
    return {"type": "error", "error": {"type": kind, "message": error.message}, "request_id": None}


SERVING = Serving(
    read_offers=_read_offers,
    read_demand=_read_demand,
    fit_reply=_fit_reply,
    render_usage=_render_usage,
    render_error=_render_error,
    render_stream=render_stream,
)
