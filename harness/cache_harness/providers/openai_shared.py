"""What OpenAI's Responses and Chat Completions have in common."""

import msgspec

from cache_harness.core.call import Body, field
from cache_harness.core.messages import MALFORMED, Json
from cache_harness.core.models import Model
from cache_harness.core.prompt import Block, Marker, Prompt, Role
from cache_harness.providers.assembly import scopes, settings, without
from cache_harness.providers.blocks import BlockMaker
from cache_harness.providers.claude import cache_control
from cache_harness.providers.counts import count
from cache_harness.providers.media import media_block

ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "assistant": "assistant",
    "tool": "tool",
    "function": "tool",
}
_TTL_SECONDS = {"30m": 1800, "12h": 43200}
_IN_MEMORY_SECONDS = 600
_SCOPES = ("prompt_cache_key", "cache_salt", "user_id")  # OpenAI's, vLLM's and DeepSeek's
_DEFAULTS = {
    "parallel_tool_calls": True,
    "service_tier": "default",
    "text.format": {"type": "text"},
    "text.verbosity": "medium",
    "response_format": {"type": "text"},
    "verbosity": "medium",
}


def openai_prompt(
    api: str,
    body: Body,
    model: Model,
    maker: BlockMaker,
    blocks: tuple[Block, ...],
    tools_end: int,
    system_end: int,
    own_settings: Json,
) -> Prompt:
    """`own_settings` are those that the two APIs spell differently. Any change of a setting is a full miss."""
    options = field(body, "prompt_cache_options", {})
    implicit = _marker("prompt_cache_options", options)
    in_memory = field(body, "prompt_cache_retention") in ("in_memory", "in-memory")
    values = {
        "parallel_tool_calls": field(body, "parallel_tool_calls"),
        **own_settings,
        "reasoning.effort": field(body, "reasoning", {}).get("effort"),
        "service_tier": tier if (tier := field(body, "service_tier")) != "auto" else None,  # usually the default
    }
    keys = {name: field(body, name) for name in _SCOPES}
    if model.cache == "paged":  # a self-hosted server matches what its chat template writes, and the salt
        values = {name: value for name, value in values.items() if name.endswith("effort")}
        keys = {"cache_salt": keys["cache_salt"]}
    return Prompt(
        api=api,
        model=model,
        blocks=blocks,
        tools_end=tools_end,
        system_end=system_end,
        settings=(*scopes(keys), *settings(0, values, _DEFAULTS)),
        hidden_tokens=model.tool_prompt_tokens if tools_end else 0,
        closing_tokens=maker.tokenizer.per_call,
        automatic_marker=None if options.get("mode") == "explicit" else implicit,
        ttl_seconds=implicit.ttl_seconds or (_IN_MEMORY_SECONDS if in_memory else None),
        refusal=implicit if implicit.refusal else None,
        # No response has a conversation's id, so replay knows that it lacks the start of that prompt.
        previous_response_id=str(field(body, "previous_response_id") or field(body, "conversation", "")) or None,
    )


def content_blocks(maker: BlockMaker, path: str, role: Role, content: str | list[Json]) -> list[Block]:
    if isinstance(content, str):
        return [maker.text(path, role, content)]
    return [content_block(maker, f"{path}[{index}]", role, part) for index, part in enumerate(content)]


def content_block(maker: BlockMaker, path: str, role: Role, part: Json) -> Block:
    point = part.get("prompt_cache_breakpoint")
    markers = (_marker(f"{path}.prompt_cache_breakpoint", point),) if point else gateway_marker(maker, path, part)
    if "text" in part:
        return maker.text(path, role, part["text"], ".text", markers)
    kind, content = part.get("type"), without(part, "prompt_cache_breakpoint", "cache_control")
    # Chat nests a medium's fields under its type, and Responses does not.
    media = content[kind] if kind and isinstance(content.get(kind), dict) else content
    if kind in ("image_url", "input_image", "computer_screenshot"):
        url = media.get("url") or media.get("image_url")
        return media_block(maker, path, role, "image", content, url, markers, media.get("detail") == "low")
    if kind in ("file", "input_file"):
        return media_block(maker, path, role, "document", content, media.get("file_data"), markers)
    if kind == "input_audio":
        return media_block(maker, path, role, "audio", content, media.get("data"), markers)
    return maker.other(path, role, content, markers)


def gateway_marker(maker: BlockMaker, path: str, element: Json) -> tuple[Marker, ...]:
    """A gateway may turn Claude's marker into OpenAI's, whose lifetimes are others."""
    markers = cache_control(path, element)
    return (Marker(markers[0].path),) if markers and maker.tokenizer.name.startswith("o200k") else markers


def output_tokens(usage: Json, input_tokens: int, name: str) -> int:
    """Some servers leave reasoning out of the count called `name`, and have it only in the total."""
    cached = count(usage, "cache_read_input_tokens") + count(usage, "cache_creation_input_tokens")
    return max(count(usage, name), count(usage, "total_tokens") - input_tokens - cached)


def arguments_text(arguments: Json) -> str:
    return msgspec.json.encode(arguments).decode()


def read_arguments(text: str) -> Json:
    """A model can write arguments that are not JSON. The tool then does not run, and the model is told so."""
    try:
        return msgspec.json.decode(text or "{}", type=Json)
    except msgspec.DecodeError:
        return {MALFORMED: text}


def _marker(path: str, options: Json) -> Marker:
    ttl = options.get("ttl")
    if ttl is not None and ttl not in _TTL_SECONDS:
        return Marker(path, refusal=f"Invalid value for '{path}.ttl'. Supported values are: '30m' and '12h'.")
    return Marker(path, _TTL_SECONDS[ttl] if ttl else None)
