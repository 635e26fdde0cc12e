"""A Messages body as the cache sees it."""

import re
from typing import Any

from cache_harness.core.call import Body, Call, field
from cache_harness.core.messages import Json
from cache_harness.core.models import Model
from cache_harness.core.prompt import Block, Marker, Prompt, Role, Setting, dotted
from cache_harness.providers.assembly import reveal_deferred, settings
from cache_harness.providers.blocks import BlockMaker

_TTL_SECONDS = {"5m": 300, "1h": 3600}
_ROLES: dict[str, Role] = {"user": "user", "assistant": "assistant", "system": "system"}
_DEFAULTS = {
    "speed": "standard",
    "tool_choice.type": "auto",
    "tool_choice.disable_parallel_tool_use": False,
    "thinking.type": "disabled",
    "output_config.effort": "high",
}
_EMPTY_TEXT = "cache_control cannot be set for empty text blocks"
_OWN_BLOCKS = re.compile(rb'"(?:tool_use|tool_result|input_schema|cache_control)"')


def recognises(body: Body) -> bool:
    if "messages" not in body:
        return False
    return "system" in body or any(_OWN_BLOCKS.search(body.get(name, b"")) for name in ("tools", "messages"))


def parse(body: Body, call: Call, model: Model, maker: BlockMaker) -> Prompt:
    tools, deferred, refusal = maker.field("tools", body.get("tools"), _tools)
    system = maker.field("system", body.get("system"), _system)
    history = maker.messages("messages", body["messages"], _message)
    choice = field(body, "tool_choice", {})
    forced = choice.get("type") in ("any", "tool")
    tool_prompt_tokens = model.forced_tool_prompt_tokens if forced else model.tool_prompt_tokens
    system_end = len(tools) + len(system)
    return Prompt(
        api="anthropic",
        model=model,
        blocks=(*tools, *system, *(reveal_deferred(history, deferred) if deferred else history)),
        tools_end=len(tools),
        system_end=system_end,
        settings=_settings(body, choice, len(tools), system_end),
        hidden_tokens=tool_prompt_tokens if tools else 0,
        closing_tokens=round(maker.tokenizer.per_call),
        automatic_marker=next(iter(cache_control("", {"cache_control": field(body, "cache_control")})), None),
        refusal=refusal,
    )


def cache_control(path: str, element: Json, refusal: str = "") -> tuple[Marker, ...]:
    """The marker on `element`, if it has one."""
    control = element.get("cache_control")
    if not control:
        return ()
    path, ttl = f"{path}.cache_control".lstrip("."), control.get("ttl") or "5m"
    if ttl not in _TTL_SECONDS:
        refusal = f"{path}.ttl: Input should be '5m' or '1h'"
    return (Marker(path, _TTL_SECONDS.get(ttl), refusal),)


def _settings(body: Body, choice: Json, tools_end: int, system_end: int) -> tuple[Setting, ...]:
    output, thinking = field(body, "output_config", {}), field(body, "thinking", {})
    before_system = {"speed": field(body, "speed"), "output_config.format": output.get("format")}
    before_messages = {
        **{f"tool_choice.{key}": choice.get(key) for key in ("type", "name", "disable_parallel_tool_use")},
        **{f"thinking.{key}": thinking.get(key) for key in ("type", "budget_tokens")},
        "output_config.effort": output.get("effort"),
    }
    return (*settings(tools_end, before_system, _DEFAULTS), *settings(system_end, before_messages, _DEFAULTS))


def _tools(maker: BlockMaker, tools: list[Json] | None) -> tuple[list[Block], dict[str, Block], Marker | None]:
    loaded, deferred, refusal = [], {}, None
    for index, tool in enumerate(tools or []):
        path = f"tools[{index}]"
        definition = _content(tool, "defer_loading")
        if definition.get("type") == "custom":  # the default
            del definition["type"]
        block = maker.tool(path, definition, "input_schema", markers=cache_control(path, tool))
        if not tool.get("defer_loading"):
            loaded.append(block)
            continue
        deferred[block.name] = block
        if block.markers and refusal is None:
            text = (
                f"Tool '{block.name}' cannot have both defer_loading=true and cache_control set. "
                "Tools with defer_loading cannot use prompt caching."
            )
            refusal = Marker(block.markers[0].path, refusal=text)
    if deferred and not loaded:
        text = "At least one tool must have defer_loading=false. All tools cannot be deferred."
        refusal = Marker("tools", refusal=text)
    return loaded, deferred, refusal


def _system(maker: BlockMaker, system: str | list[Json] | None) -> tuple[Block, ...]:
    return maker.as_message("system", _blocks(maker, "system", "system", system or []))


def _message(maker: BlockMaker, path: str, message: Json) -> list[Block]:
    return _blocks(maker, f"{path}.content", _ROLES[message["role"]], message["content"])


def _blocks(maker: BlockMaker, path: str, role: Role, content: str | list[Json]) -> list[Block]:
    if isinstance(content, str):
        return [maker.text(path, role, content)]
    return [_block(maker, f"{path}[{index}]", role, element) for index, element in enumerate(content)]


def _block(maker: BlockMaker, path: str, role: Role, element: Json) -> Block:
    kind, markers = element.get("type"), cache_control(path, element)
    if kind == "text":
        if not element["text"]:
            markers = cache_control(path, element, f"{dotted(path)}.text: {_EMPTY_TEXT}")
        return maker.text(path, role, element["text"], ".text", markers)
    if kind == "tool_use":
        return maker.tool_call(path, element["id"], element["name"], element.get("input", {}), ".input", markers)
    if kind == "tool_result":
        parts = _blocks(maker, f"{path}.content", "tool", element.get("content") or [])
        is_error = bool(element.get("is_error"))
        return maker.tool_result(path, element["tool_use_id"], parts, ".content", is_error=is_error, markers=markers)
    if kind in ("thinking", "redacted_thinking"):
        refusal = f"{dotted(path)}.{kind}.cache_control: Extra inputs are not permitted"
        fields = [(f".{key}", element.get(key)) for key in ("thinking", "signature", "data")]
        text = element.get("thinking", "")
        return maker.block(path, role, "thinking", fields, text, markers=cache_control(path, element, refusal))
    if kind == "tool_reference":
        name = element["tool_name"]
        return maker.block(path, role, "other", [("", name)], "", markers=markers, reveals=[name])
    return maker.other(path, role, _content(element), markers)


def _content(element: Json, *envelope: str) -> dict[str, Any]:
    return {key: value for key, value in element.items() if key != "cache_control" and key not in envelope}
