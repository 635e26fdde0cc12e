"""What OpenAI's Responses and Chat Completions have in common."""

import msgspec

from cache_harness.core.call import Body, field
from cache_harness.core.messages import Json
from cache_harness.core.prompt import Marker, Role
from cache_harness.core.usage import Usage

ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "assistant": "assistant",
    "tool": "tool",
    "function": "tool",
}
_TTL_SECONDS = {"30m": 1800, "12h": 43200}


def breakpoint_on(path: str, part: Json) -> tuple[Marker, ...]:
    point = part.get("prompt_cache_breakpoint")
    return (_marker(f"{path}.prompt_cache_breakpoint", point),) if point else ()


def cache_options(body: Body) -> tuple[Marker | None, int | None, Marker | None]:
    """The implicit marker, the request's default lifetime, and the options themselves if they are refused."""
    options = field(body, "prompt_cache_options", {})
    marker = _marker("prompt_cache_options", options)
    implicit = None if options.get("mode") == "explicit" else marker
    return implicit, marker.ttl_seconds, marker if marker.refusal else None


def read_usage(input_tokens: int | None, details: Json | None, output_tokens: int | None) -> Usage | None:
    if input_tokens is None:
        return None
    details = details or {}
    return Usage(
        input_tokens=input_tokens,
        cache_read_tokens=details.get("cached_tokens") or 0,
        cache_write_tokens=details.get("cache_write_tokens") or 0,
        long_write_tokens=(details.get("cache_write_tokens_details") or {}).get("ttl_12h_tokens") or 0,
        output_tokens=output_tokens or 0,
    )


def arguments_text(arguments: Json) -> str:
    return msgspec.json.encode(arguments).decode()


def read_arguments(text: str) -> Json:
    """A model can write arguments that are not JSON. They then fail the tool's schema, and it is told so."""
    try:
        return msgspec.json.decode(text or "{}", type=Json)
    except msgspec.DecodeError:
        return {"malformed_json": text}


def _marker(path: str, options: Json) -> Marker:
    ttl = options.get("ttl")
    if ttl is not None and ttl not in _TTL_SECONDS:
        return Marker(path, refusal=f"Invalid value for '{path}.ttl'. Supported values are: '30m' and '12h'.")
    return Marker(path, _TTL_SECONDS[ttl] if ttl else None)
