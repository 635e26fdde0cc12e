"""A request as a Converse body. The model is in the URL, and every tool is declared."""

from base64 import b64decode
from itertools import chain

from cache_harness.core.messages import Json, Message, Part, Request, Text, Tool, ToolCall
from cache_harness.core.models import Model
from cache_harness.providers.rendering import NOTHING_SAID, copied, is_blank


def render(request: Request, model: Model) -> Json:
    places: dict[str, list[list[Json]]] = {
        "tools": [[_tool(tool)] for tool in request.tools],
        "system": [[] if is_blank(text) else [{"text": text}] for text in request.system],
        "messages": [render_content(message) for message in request.messages],
    }
    for point in request.breakpoints if model.cache == "anthropic" else ():
        ttl = {"ttl": "1h"} if point.long_lived else {}
        if blocks := places[point.place][point.index]:
            blocks.append({"cachePoint": {"type": "default", **ttl}})
    body: Json = {"inferenceConfig": {"maxTokens": request.max_output_tokens}}
    if request.tools:
        body["toolConfig"] = {"tools": list(chain.from_iterable(places["tools"]))}
    if system := list(chain.from_iterable(places["system"])):
        body["system"] = system
    turns = zip(request.messages, places["messages"], strict=True)
    return {**body, "messages": [{"role": message.role, "content": content} for message, content in turns]}


def render_content(message: Message) -> list[Json]:
    if message.native:
        return copied(list(message.native))
    blocks = [_part(part) for part in message.parts if type(part) is not Text or not is_blank(part.text)]
    return blocks or [{"text": NOTHING_SAID}]


def sdk_arguments(body: Json, model_name: str) -> Json:
    """boto3 takes bytes where the wire has base64, and would encode a string a second time."""
    messages = copied(body["messages"])
    for block in chain.from_iterable(message["content"] for message in messages):
        if "redactedContent" in (reasoning := block.get("reasoningContent", ())):
            reasoning["redactedContent"] = b64decode(reasoning["redactedContent"])
    return {"modelId": model_name, **body, "messages": messages}


def _tool(tool: Tool) -> Json:
    described = {"description": tool.description} if tool.description else {}  # an empty one is refused
    return {"toolSpec": {"name": tool.name, **described, "inputSchema": {"json": copied(tool.schema)}}}


def _part(part: Part) -> Json:
    if isinstance(part, Text):
        return {"text": part.text}
    if isinstance(part, ToolCall):
        return {"toolUse": {"toolUseId": part.id, "name": part.name, "input": copied(part.arguments)}}
    text = NOTHING_SAID if is_blank(part.text) else part.text
    status = {"status": "error"} if part.is_error else {}
    return {"toolResult": {"toolUseId": part.call_id, "content": [{"text": text}], **status}}
