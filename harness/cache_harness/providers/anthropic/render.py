"""A request as a Messages body."""

from cache_harness.core.messages import Json, Message, Part, Request, Text, Tool, ToolCall
from cache_harness.core.models import Model


def render(request: Request, model: Model) -> Json:
    tools = [_tool(tool) for tool in request.tools]
    system = [{"type": "text", "text": text} for text in request.system]
    messages = [{"role": message.role, "content": render_content(message)} for message in request.messages]
    for point in request.breakpoints:
        blocks: list[Json] = tools if point.place == "tools" else system
        index = point.index
        if point.place == "messages":
            blocks, index = messages[point.index]["content"], -1  # type: ignore[assignment]
        blocks[index] = {**blocks[index], "cache_control": ephemeral(point.long_lived)}
    body = {
        "model": request.model,
        "max_tokens": request.max_output_tokens,
        "tools": tools,
        "system": system,
        "messages": messages,
    }
    return {name: value for name, value in body.items() if value != []}


def ephemeral(long_lived: bool) -> Json:
    return {"type": "ephemeral", "ttl": "1h"} if long_lived else {"type": "ephemeral"}


def render_content(message: Message) -> list[Json]:
    return list(message.native) or [_part(part) for part in message.parts]


def _tool(tool: Tool) -> Json:
    body: Json = {"name": tool.name, "description": tool.description, "input_schema": tool.schema}
    return {**body, "defer_loading": True} if tool.deferred else body


def _part(part: Part) -> Json:
    if isinstance(part, Text):
        return {"type": "text", "text": part.text}
    if isinstance(part, ToolCall):
        return {"type": "tool_use", "id": part.id, "name": part.name, "input": part.arguments}
    references = [{"type": "tool_reference", "tool_name": tool.name} for tool in part.reveals]
    result: Json = {"type": "tool_result", "tool_use_id": part.call_id, "content": references or part.text}
    return {**result, "is_error": True} if part.is_error else result
