"""A Responses body as the cache sees it."""

from cache_harness.core.call import Body, Call, field
from cache_harness.core.messages import Json
from cache_harness.core.models import Model
from cache_harness.core.prompt import Block, Prompt, Role, Setting
from cache_harness.providers.assembly import leading, scopes, settings
from cache_harness.providers.blocks import BlockMaker
from cache_harness.providers.openai_shared import ROLES, breakpoint_on, cache_options

_DEFAULTS = {
    "parallel_tool_calls": True,
    "text.format": {"type": "text"},
    "text.verbosity": "medium",
    "service_tier": "auto",
}
# Bookkeeping that the model never sees.
_ENVELOPE = ("id", "status", "prompt_cache_breakpoint", "internal_chat_message_metadata_passthrough")


def recognises(body: Body) -> bool:
    return "input" in body or "instructions" in body


def parse(body: Body, call: Call, model: Model, maker: BlockMaker) -> Prompt:
    tools = maker.field("tools", body.get("tools"), lambda maker, tools: _tools(maker, "tools", tools or []))
    instructions = maker.field("instructions", body.get("instructions"), _instructions)
    if "input" in body and bytes(memoryview(body["input"])[:1]) == b"[":
        items = maker.messages("input", body["input"], _item)
    else:
        items = maker.field("input", body.get("input"), _plain_input)
    inline_tools = leading(items, "tools")
    blocks = (*tools, *items[:inline_tools], *instructions, *items[inline_tools:])
    implicit_marker, ttl_seconds, refusal = cache_options(body)
    return Prompt(
        api="responses",
        model=model,
        blocks=blocks,
        tools_end=len(tools) + inline_tools,
        system_end=len(tools) + len(instructions) + leading(items, "tools", "system"),
        settings=_settings(body),
        hidden_tokens=model.tool_prompt_tokens if tools or inline_tools else 0,
        closing_tokens=round(maker.tokenizer.per_call),
        automatic_marker=implicit_marker,
        ttl_seconds=ttl_seconds,
        refusal=refusal,
    )


def _settings(body: Body) -> tuple[Setting, ...]:
    text = field(body, "text", {})
    values = {
        "parallel_tool_calls": field(body, "parallel_tool_calls"),
        "text.format": text.get("format"),
        "text.verbosity": text.get("verbosity"),
        "reasoning.effort": field(body, "reasoning", {}).get("effort"),
        "service_tier": field(body, "service_tier"),
    }
    return (*scopes({"prompt_cache_key": field(body, "prompt_cache_key")}), *settings(0, values, _DEFAULTS))


def _tools(maker: BlockMaker, path: str, tools: list[Json], in_prefix: bool = True) -> list[Block]:
    blocks = []
    for index, tool in enumerate(tools):
        if in_prefix and tool.get("defer_loading"):
            continue
        if tool.get("type") == "namespace":
            header = {key: value for key, value in tool.items() if key != "tools"}
            blocks.append(maker.tool(f"{path}[{index}]", header, "parameters"))
            blocks += _tools(maker, f"{path}[{index}].tools", tool["tools"], in_prefix)
        else:
            blocks.append(maker.tool(f"{path}[{index}]", tool, "parameters"))
    return blocks


def _instructions(maker: BlockMaker, text: str | None) -> tuple[Block, ...]:
    return maker.as_message("instructions", [maker.text("instructions", "system", text)] if text else [])


def _plain_input(maker: BlockMaker, text: str | None) -> list[Block]:
    return list(maker.as_message("input", [maker.text("input", "user", text)] if text else []))


def _item(maker: BlockMaker, path: str, item: Json) -> list[Block]:
    kind = item.get("type") or "message"
    if kind == "message":
        return _parts(maker, f"{path}.content", ROLES[item["role"]], item["content"])
    if kind in ("function_call", "custom_tool_call"):
        key = "arguments" if kind == "function_call" else "input"
        return [maker.tool_call(path, item["call_id"], item["name"], item[key], f".{key}")]
    if kind in ("function_call_output", "custom_tool_call_output"):
        parts = _parts(maker, f"{path}.output", "tool", item["output"])
        return [maker.tool_result(path, item.get("call_id") or "", parts, ".output")]
    if kind in ("additional_tools", "tool_search_output"):
        return _tools(maker, f"{path}.tools", item["tools"], in_prefix=False)
    content = {key: value for key, value in item.items() if key not in _ENVELOPE}
    if kind == "reasoning":
        return [maker.block(path, "assistant", "thinking", [("", item.get("id") or content)], "")]
    return [maker.other(path, "tool" if kind.endswith("_output") else "assistant", content)]


def _parts(maker: BlockMaker, path: str, role: Role, content: str | list[Json]) -> list[Block]:
    if isinstance(content, str):
        return [maker.text(path, role, content)]
    return [_part(maker, f"{path}[{index}]", role, part) for index, part in enumerate(content)]


def _part(maker: BlockMaker, path: str, role: Role, part: Json) -> Block:
    markers = breakpoint_on(path, part)
    if "text" in part:
        return maker.text(path, role, part["text"], ".text", markers)
    return maker.other(path, role, {key: value for key, value in part.items() if key not in _ENVELOPE}, markers)
