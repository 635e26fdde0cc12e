"""A Converse body as the cache sees it."""

import re
from collections.abc import Callable
from functools import partial

import msgspec

from cache_harness.core.call import Body, Call, field
from cache_harness.core.messages import Json
from cache_harness.core.models import Model
from cache_harness.core.prompt import Block, Prompt, Role
from cache_harness.providers.assembly import mark_last, without
from cache_harness.providers.blocks import BlockMaker
from cache_harness.providers.claude import ROLES, Options, claude_prompt, marker, read_options
from cache_harness.providers.media import Medium, media_block
from cache_harness.providers.tool_text import spaced_json

_MODEL_FIELDS = "additionalModelRequestFields"
_OWN_FIELDS = frozenset({"modelId", "toolConfig", "inferenceConfig", _MODEL_FIELDS})
# A first content block that has one key, where the other APIs add a `type`.
_UNTYPED_BLOCK = re.compile(
    rb'\[\s*\{(?:\s*"role"\s*:\s*"\w+"\s*,)?\s*"content"\s*:\s*\[\s*\{\s*'
    rb'(?:"text"\s*:\s*"(?:[^"\\]++|\\.)*+"\s*\}|"(?:image|document|video|guardContent)"\s*:\s*\{)'
)
_MEDIA: dict[str, Medium] = {"image": "image", "document": "document", "audio": "audio", "video": "audio"}
_REMOVE = "Please remove the invalid cache point and try again."
_NOTHING_TO_CACHE = f"There is nothing available to cache. {_REMOVE}"
_AFTER_REASONING = f"Cache point cannot be inserted after reasoning block. {_REMOVE}"


def recognises(body: Body) -> bool:
    return "messages" in body and bool(not _OWN_FIELDS.isdisjoint(body) or _UNTYPED_BLOCK.match(body["messages"]))


def parse(body: Body, call: Call, model: Model, maker: BlockMaker) -> Prompt:
    tools, choice = maker.field("toolConfig", body.get("toolConfig"), _tool_config)
    system = maker.field("system", body.get("system"), _system)
    history = maker.messages("messages", body["messages"], _message)
    return claude_prompt("converse", model, maker, tools, system, history, _options(body, choice))


def _options(body: Body, choice: Json) -> Options:
    model_fields = msgspec.json.decode(body.get(_MODEL_FIELDS, b"null"), type=Body | None)
    options, output = read_options(model_fields or {}, f"{_MODEL_FIELDS}."), field(body, "outputConfig", {})
    options.forces_tool = bool(choice) and "auto" not in choice
    options.before_system["outputConfig.textFormat"] = output.get("textFormat")
    options.before_messages |= {
        "toolConfig.toolChoice": choice if options.forces_tool else None,
        "outputConfig.effort": None if output.get("effort") == "high" else output.get("effort"),
    }
    return options


def _tool_config(maker: BlockMaker, config: Json | None) -> tuple[list[Block], Json]:
    config = config or {}
    tools = _marked(maker, "toolConfig.tools", "tools", config.get("tools") or [], _tool)
    return tools, config.get("toolChoice") or {}


def _system(maker: BlockMaker, system: list[Json] | None) -> tuple[Block, ...]:
    return maker.as_message("system", _marked(maker, "system", "system", system or [], _block))


def _message(maker: BlockMaker, path: str, message: Json) -> list[Block]:
    return _marked(maker, f"{path}.content", ROLES[message["role"]], message["content"], _block)


def _marked(
    maker: BlockMaker, path: str, role: Role, elements: list[Json], read: Callable[[BlockMaker, str, Role, Json], Block]
) -> list[Block]:
    """A cache point is an element of its own, and marks the block before it."""
    blocks: list[Block] = []
    for index, element in enumerate(elements):
        place = f"{path}[{index}]"
        if content := without(element, "cachePoint"):
            blocks.append(read(maker, place, role, content))
        if (point := element.get("cachePoint")) is not None:
            marking = partial(marker, place, point)
            if blocks:
                mark_last(blocks, (marking(_AFTER_REASONING if blocks[-1].kind == "thinking" else ""),))
            else:
                blocks.append(maker.block(place, role, "other", [], "", markers=(marking(_NOTHING_TO_CACHE),)))
    return blocks


def _tool(maker: BlockMaker, path: str, role: Role, element: Json) -> Block:
    kind, tool = next(iter(element.items()))
    if "inputSchema" in tool:
        tool = {**without(tool, "inputSchema"), "inputSchema.json": tool["inputSchema"]["json"]}
    return maker.tool(path, tool, "inputSchema.json", f".{kind}")


def _block(maker: BlockMaker, path: str, role: Role, element: Json) -> Block:
    kind, value = next(iter(element.items()))
    if kind in ("text", "json"):
        return maker.text(path, role, value if kind == "text" else spaced_json(value), f".{kind}")
    if kind == "toolUse":
        return maker.tool_call(path, value["toolUseId"], value["name"], value.get("input", {}), ".toolUse.input")
    if kind == "toolResult":
        parts = _marked(maker, f"{path}.toolResult.content", "tool", value.get("content") or [], _block)
        is_error = value.get("status") == "error"
        return maker.tool_result(path, value["toolUseId"], parts, ".toolResult.content", is_error=is_error)
    if kind == "reasoningContent":
        text = (value.get("reasoningText") or {}).get("text", "")
        return maker.block(path, role, "thinking", [(".reasoningContent", value)], text)
    if kind == "guardContent":
        guarded = {"text": value["text"]["text"]} if "text" in value else value
        return _block(maker, path, role, guarded)
    if kind in _MEDIA and not {"text", "content"} & value["source"].keys():
        return media_block(maker, path, role, _MEDIA[kind], value, value["source"].get("bytes"))
    return maker.other(path, role, element)
