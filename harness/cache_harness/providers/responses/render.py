"""A request as a Responses body."""

from cache_harness.core.messages import Json, Message, Request, Text, Tool, ToolCall, ToolResult
from cache_harness.core.models import Model
from cache_harness.providers.openai_shared import arguments_text
from cache_harness.providers.rendering import cache_key_field, copied


def render(request: Request, model: Model) -> Json:
    # Developer messages, not `instructions`, which cannot take a marker.
    parts: list[Json] = [{"type": "input_text", "text": text} for text in request.system]
    body: Json = {"model": request.model, "max_output_tokens": request.max_output_tokens, "store": False}
    for point in request.breakpoints if model.cache == "openai" else ():
        ttl = {"ttl": "12h"} if point.long_lived else {}
        if point.place == "system":
            parts[point.index]["prompt_cache_breakpoint"] = {"mode": "explicit", **ttl}
        elif point.place == "messages" and ttl:  # the provider marks the history's end by itself
            body["prompt_cache_options"] = ttl
    body |= cache_key_field(request, model)
    if tools := [_tool(tool) for tool in request.tools if not tool.deferred]:
        body["tools"] = tools
    items: list[Json] = [{"role": "developer", "content": parts}] if parts else []
    for message in request.messages:
        items += copied(message.native) if message.native else _items(message)
    return {**body, "input": items}


def function_call(call: ToolCall) -> Json:
    arguments = arguments_text(call.arguments)
    return {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": arguments}


def _tool(tool: Tool) -> Json:
    return {
        "type": "function",
        "name": tool.name,
        "description": tool.description,
        "parameters": copied(tool.schema),
        "strict": False,
    }


def _items(message: Message) -> list[Json]:
    if message.role == "assistant":
        said = [{"role": "assistant", "content": message.text}] if message.text else []
        return [*said, *map(function_call, message.tool_calls)]
    items: list[Json] = []
    revealed: list[Json] = []
    texts: list[Json] = []
    for part in message.parts:
        if isinstance(part, ToolResult):
            items.append({"type": "function_call_output", "call_id": part.call_id, "output": part.text})
            revealed += map(_tool, part.reveals)
        elif isinstance(part, Text):
            texts.append({"type": "input_text", "text": part.text})
    if revealed:
        items.append({"type": "additional_tools", "role": "developer", "tools": revealed})
    if texts:
        items.append({"role": "user", "content": texts})
    return items
