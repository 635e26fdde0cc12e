"""A Responses body as the cache sees it."""

import msgspec

from cache_harness.core.call import Body, Call, field
from cache_harness.core.errors import UserError
from cache_harness.core.messages import Json
from cache_harness.core.models import Model
from cache_harness.core.prompt import Block, Prompt
from cache_harness.providers.assembly import empty_old_thinking, is_array, leading, without
from cache_harness.providers.blocks import BlockMaker
from cache_harness.providers.media import media_block
from cache_harness.providers.openai_shared import ROLES, content_block, content_blocks, openai_prompt

_EMPTY_SEAL_BYTES = 900  # about the size of encrypted reasoning that holds nothing
# Bookkeeping that the model never sees.
_ENVELOPE = ("id", "status", "prompt_cache_breakpoint", "internal_chat_message_metadata_passthrough")


def recognises(body: Body) -> bool:
    return "input" in body or "instructions" in body or "previous_response_id" in body


def parse(body: Body, call: Call, model: Model, maker: BlockMaker) -> Prompt:
    if "/interactions" in call.url or "system_instruction" in body:  # it has an `input` too
        raise UserError("Gemini's Interactions API is not read", fix="Leave these calls out of the log.")
    tools = maker.field("tools", body.get("tools"), lambda maker, tools: _tools(maker, "tools", tools or []))
    instructions = maker.field("instructions", body.get("instructions"), _instructions)
    if is_array(body.get("input")):
        items = maker.messages("input", body["input"], _item)
    else:
        items = maker.field("input", body.get("input"), _plain_input)
    empty_old_thinking(items)
    inline_tools = leading(items, "tools")
    blocks = (*tools, *items[:inline_tools], *instructions, *items[inline_tools:])
    tools_end = len(tools) + inline_tools
    system_end = len(tools) + len(instructions) + leading(items, "tools", "system")
    text = field(body, "text", {})
    values = {"text.format": text.get("format"), "text.verbosity": text.get("verbosity")}
    return openai_prompt("responses", body, model, maker, blocks, tools_end, system_end, values)


def reply_blocks(response: Json, maker: BlockMaker) -> list[Block]:
    return maker.messages("output", msgspec.Raw(msgspec.json.encode(response.get("output") or [])), _item)


def _tools(maker: BlockMaker, path: str, tools: list[Json], in_prefix: bool = True) -> list[Block]:
    blocks = []
    for index, tool in enumerate(tools):
        if in_prefix and tool.get("defer_loading"):
            continue
        if tool.get("type") == "namespace":
            header = without(tool, "tools")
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
        return content_blocks(maker, f"{path}.content", ROLES[item["role"]], item["content"])
    if kind in ("function_call", "custom_tool_call"):
        key = "arguments" if kind == "function_call" else "input"
        return [maker.tool_call(path, item["call_id"], item["name"], item[key], f".{key}")]
    if kind in ("function_call_output", "custom_tool_call_output"):
        parts = content_blocks(maker, f"{path}.output", "tool", item["output"])
        return [maker.tool_result(path, item.get("call_id") or "", parts, ".output")]
    if kind == "additional_tools" or (kind == "tool_search_output" and item["tools"]):
        return _answering(item, _tools(maker, f"{path}.tools", item["tools"], in_prefix=False))
    if kind == "computer_call_output":
        screenshot = content_block(maker, f"{path}.output", "tool", item["output"])
        return [maker.tool_result(path, item["call_id"], [screenshot], ".output")]
    content = item if kind == "item_reference" else without(item, *_ENVELOPE)
    if kind == "image_generation_call":
        return [media_block(maker, path, "assistant", "image", content, item.get("result"))]
    if kind == "reasoning":
        sealed_bytes = len(item.get("encrypted_content") or "") - _EMPTY_SEAL_BYTES
        return [maker.sealed_thinking(path, [("", item.get("id") or content)], sealed_bytes)]
    if kind.endswith("_output"):
        return _answering(item, [maker.other(path, "tool", content)])
    return [maker.other(path, "assistant", content)]


def _answering(item: Json, blocks: list[Block]) -> list[Block]:
    """The output of a built-in tool says which call it answers, as a function's result does."""
    return [msgspec.structs.replace(block, call_id=str(item.get("call_id") or "")) for block in blocks]
