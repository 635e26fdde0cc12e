"""A Messages body as the cache sees it."""

import re

from msgspec.structs import replace

from cache_harness.core.call import Body, Call, field
from cache_harness.core.messages import Json
from cache_harness.core.models import Model
from cache_harness.core.prompt import Block, Marker, Prompt, Role, dotted
from cache_harness.providers.assembly import reveal_deferred, without
from cache_harness.providers.blocks import BlockMaker
from cache_harness.providers.claude import ROLES, Options, cache_control, claude_prompt, read_options
from cache_harness.providers.media import media_block

_EMPTY_TEXT = "cache_control cannot be set for empty text blocks"
# Claude Code's note to the provider, which takes it out of the prompt.
_BILLING_HEADER = re.compile(r"x-anthropic-billing-header:.*\s*")
# These are rendered with the system text, so switching one leaves the other tools cached.
_WEB_TOOLS = ("web_search_", "web_fetch_")
_CITED = "cited_document"


def recognises(body: Body) -> bool:
    """Asked last, when the other APIs that take `messages` have declined."""
    return "messages" in body


def parse(body: Body, call: Call, model: Model, maker: BlockMaker) -> Prompt:
    tools, deferred, refusal = maker.field("tools", body.get("tools"), _tools)
    system = maker.field("system", body.get("system"), _system)
    history = maker.messages("messages", body["messages"], _message)
    if deferred:
        history = reveal_deferred(history, deferred)
    return claude_prompt("anthropic", model, maker, tools, system, history, _options(body, history), refusal)


def _options(body: Body, history: list[Block]) -> Options:
    options = read_options(body)
    if _CITED in [block.name for block in history]:
        options.before_system["citations"] = True
    if choice := field(body, "tool_choice"):
        options.forces_tool = choice.get("type") in ("any", "tool")
        options.before_messages |= {
            f"tool_choice.{key}": choice[key]
            for key, default in (("type", "auto"), ("name", None), ("disable_parallel_tool_use", False))
            if choice.get(key, default) != default
        }
    return options


def _tools(maker: BlockMaker, tools: list[Json] | None) -> tuple[list[Block], dict[str, Block], Marker | None]:
    loaded, deferred, refusal = [], {}, None
    for index, tool in sorted(enumerate(tools or []), key=lambda pair: _is_web_tool(pair[1])):
        path = f"tools[{index}]"
        definition = without(tool, "cache_control", "defer_loading")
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


def _is_web_tool(tool: Json) -> bool:
    return str(tool.get("type")).startswith(_WEB_TOOLS)


def _system(maker: BlockMaker, system: str | list[Json] | None) -> tuple[Block, ...]:
    if isinstance(system, str):
        return maker.as_message("system", _blocks(maker, "system", "system", system or []))
    shown = [(i, part) for i, part in enumerate(system or []) if not _BILLING_HEADER.fullmatch(part.get("text", ""))]
    return maker.as_message("system", [_block(maker, f"system[{i}]", "system", part) for i, part in shown])


def _message(maker: BlockMaker, path: str, message: Json) -> list[Block]:
    role = ROLES[message["role"]]
    blocks = _blocks(maker, f"{path}.content", role, message["content"])
    if config := message.get("output_config"):
        blocks.insert(0, maker.block(f"{path}.output_config", role, "other", [("", config)], "", name="output_config"))
    return blocks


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
    content = without(element, "cache_control")
    if kind in ("tool_reference", "tool_addition"):
        return _tool_load(maker, path, role, content, markers)
    if kind in ("image", "document"):
        return _attachment(maker, path, role, content, markers)
    return maker.other(path, role, content, markers)


def _tool_load(maker: BlockMaker, path: str, role: Role, element: Json, markers: tuple[Marker, ...]) -> Block:
    """It names a deferred tool, or holds a whole definition."""
    tool = element.get("tool") or {"name": element["tool_name"]}
    if definition := tool.get("definition"):
        return maker.tool(path, without(definition, "cache_control"), "input_schema", ".tool.definition", markers)
    names = [tool["name"]] if "name" in tool else []
    return maker.block(path, role, "other", [("", tool)], "", markers=markers, reveals=names)


def _attachment(maker: BlockMaker, path: str, role: Role, element: Json, markers: tuple[Marker, ...]) -> Block:
    source = element["source"]
    if source.get("type") == "text":
        block = maker.block(path, role, "media", [("", element)], source["data"], name="document", markers=markers)
    elif source.get("type") == "content":
        block = maker.other(path, role, element, markers)
    else:
        block = media_block(maker, path, role, element["type"], element, source.get("data"), markers)
    return replace(block, name=_CITED) if (element.get("citations") or {}).get("enabled") else block
