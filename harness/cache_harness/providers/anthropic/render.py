"""A request as a Messages body."""

from cache_harness.core.messages import Json, Message, Part, Request, Text, Tool, ToolCall
from cache_harness.core.models import Model
from cache_harness.providers.rendering import NOTHING_SAID, copied, is_blank


def render(request: Request, model: Model) -> Json:
    tools = [_tool(tool) for tool in request.tools]
    system: list[Json] = [{"type": "text", "text": text} for text in request.system]
    messages: list[Json] = [{"role": message.role, "content": render_content(message)} for message in request.messages]
    for point in request.breakpoints if model.cache == "anthropic" else ():
        if point.place == "messages":
            _mark(messages[point.index]["content"], -1, point.long_lived)
        else:
            _mark(tools if point.place == "tools" else system, point.index, point.long_lived)
    body = {
        "model": request.model,
        "max_tokens": request.max_output_tokens,
        "tools": tools,
        "system": list(filter(has_content, system)),
        "messages": messages,
    }
    return {name: value for name, value in body.items() if value != []}


def ephemeral(long_lived: bool) -> Json:
    return {"type": "ephemeral", "ttl": "1h"} if long_lived else {"type": "ephemeral"}


def render_content(message: Message) -> list[Json]:
    if message.native:
        return copied(list(message.native))
    blocks = [_part(part) for part in message.parts if type(part) is not Text or not is_blank(part.text)]
    return blocks or [{"type": "text", "text": NOTHING_SAID}]


def has_content(block: Json) -> bool:
    return "text" not in block or not is_blank(block["text"])


def _mark(blocks: list[Json], index: int, long_lived: bool) -> None:
    """Mark the block at `index` or, if it is blank or a deferred tool, the nearest one before it."""
    for block in blocks[index::-1]:
        if not block.get("defer_loading") and has_content(block):
            block["cache_control"] = ephemeral(long_lived)
            return


def _tool(tool: Tool) -> Json:
    body: Json = {"name": tool.name, "description": tool.description, "input_schema": copied(tool.schema)}
    return {**body, "defer_loading": True} if tool.deferred else body


def _part(part: Part) -> Json:
    if isinstance(part, Text):
        return {"type": "text", "text": part.text}
    if isinstance(part, ToolCall):
        return {"type": "tool_use", "id": part.id, "name": part.name, "input": copied(part.arguments)}
    references = [{"type": "tool_reference", "tool_name": tool.name} for tool in part.reveals]
    result: Json = {"type": "tool_result", "tool_use_id": part.call_id, "content": references or part.text}
    return {**result, "is_error": True} if part.is_error else result
