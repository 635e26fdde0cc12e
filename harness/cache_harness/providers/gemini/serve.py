"""Answering as the Gemini API does."""

from cache_harness.core.call import Body, field
from cache_harness.core.messages import Json
from cache_harness.core.usage import Usage
from cache_harness.providers.gemini.parse import listed
from cache_harness.providers.gemini.spelling import get, spelled
from cache_harness.providers.gemini.stream import render_stream
from cache_harness.providers.serving import Demand, Offer, Offers, RefusedError, Serving

_STATUS_NAMES = {400: "INVALID_ARGUMENT", 403: "PERMISSION_DENIED", 404: "NOT_FOUND"}


def _read_offers(body: Body) -> Offers:
    return {
        declaration["name"]: Offer(get(declaration, "parametersJsonSchema") or declaration.get("parameters"))
        for _, tool in listed("", field(body, "tools"))
        for _, declaration in listed("", get(tool, "functionDeclarations"))
    }


def _read_demand(body: Body) -> Demand:
    calling = get(field(body, spelled("toolConfig", body), {}), "functionCallingConfig") or {}
    is_forced = str(calling.get("mode")).upper() == "ANY"
    config = field(body, spelled("generationConfig", body), {})
    any_json: Json | None = {} if get(config, "responseMimeType") == "application/json" else None
    return Demand(
        tools=tuple(get(calling, "allowedFunctionNames") or ()) if is_forced else None,
        schema=get(config, "responseJsonSchema") or get(config, "responseSchema") or any_json,
    )


def _render_usage(usage: Usage) -> Json:
    counts = {
        "promptTokenCount": usage.input_tokens,
        "candidatesTokenCount": usage.output_tokens,
        "totalTokenCount": usage.input_tokens + usage.output_tokens,
    }
    cached = {"cachedContentTokenCount": usage.cache_read_tokens} if usage.cache_read_tokens else {}
    return {"usageMetadata": counts | cached}


def _render_error(error: RefusedError) -> Json:
    return {"error": {"code": error.status, "message": error.message, "status": _STATUS_NAMES[error.status]}}


SERVING = Serving(
    read_offers=_read_offers,
    read_demand=_read_demand,
    render_usage=_render_usage,
    render_error=_render_error,
    render_stream=render_stream,
)
