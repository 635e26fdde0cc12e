"""A request as a Converse body. The model is in the URL, and every tool is declared."""

from itertools import chain

from cache_harness.core.messages import Json, Message, Part, Request, Text, Tool, ToolCall
from cache_harness.core.models import Model


def render(request: Request, model: Model) -> Json:
    places: dict[str, list[list[Json]]] = {
        "tools": [[_tool(tool)] for tool in request.tools],
        "system": [[{"text": text}] for text in request.system],
        "messages": [render_content(message) for message in request.messages],
    }
    for point in request.breakpoints:
        ttl = {"ttl": "1h"} if point.long_lived else {}
        places[point.place][point.index].append({"cachePoint": {"type": "default", **ttl}})
    body: Json = {"inferenceConfig": {"maxTokens": request.max_output_tokens}}
    if request.tools:
        body["toolConfig"] = {"tools": list(chain.from_iterable(places["tools"]))}
    if request.system:
        body["system"] = list(chain.from_iterable(places["system"]))
    turns = zip(request.messages, places["messages"], strict=True)
    return {**body, "messages": [{"role": message.role, "content": content} for message, content in turns]}


def render_content(message: Message) -> list[Json]:
    return list(message.native) or [_part(part) for part in message.parts]


def _tool(tool: Tool) -> Json:
    described = {"description": tool.description} if tool.description else {}  # an empty one is refused
    return {"toolSpec": {"name": tool.name, **described, "inputSchema": {"json": tool.schema}}}


def _part(part: Part) -> Json:
    if isinstance(part, Text):
        return {"text": part.text}
    if isinstance(part, ToolCall):
        return {"toolUse": {"toolUseId": part.id, "name": part.name, "input": part.arguments}}
    status = {"status": "error"} if part.is_error else {}
    return {"toolResult": {"toolUseId": part.call_id, "content": [{"text": part.text}], **status}}
