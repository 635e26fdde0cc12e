"""A request as a Chat Completions body. It has no deferred loading, so every tool is declared."""

from cache_harness.core.messages import Json, Message, Request, Text, Tool, ToolCall, ToolResult
from cache_harness.core.models import Model
from cache_harness.providers.anthropic.render import ephemeral
from cache_harness.providers.openai_shared import arguments_text
from cache_harness.providers.rendering import NOTHING_SAID, cache_key_field, copied, is_blank


def render(request: Request, model: Model) -> Json:
    tools = [_tool(tool) for tool in request.tools]
    system: list[list[Json]] = [[{"role": "system", "content": text}] for text in request.system]
    history = [copied(list(message.native)) if message.native else _messages(message) for message in request.messages]
    for point in request.breakpoints:
        marker = _marker(model, point.long_lived)
        if point.place == "tools":
            tools[point.index] |= marker if model.cache == "anthropic" else {}
        elif marker and (point.place == "system" or model.cache == "anthropic"):  # OpenAI marks the end by itself
            messages = (system if point.place == "system" else history)[point.index]
            messages[-1] = _marked(messages[-1], marker)
    body: Json = {"model": request.model, "max_completion_tokens": request.max_output_tokens}
    body |= cache_key_field(request, model)
    if tools:
        body["tools"] = tools
    return {**body, "messages": [message for messages in (*system, *history) for message in messages]}


def assistant_message(message: Message) -> Json:
    said = {"role": "assistant", "content": message.text or (None if message.tool_calls else NOTHING_SAID)}
    return {**said, "tool_calls": list(map(_call, message.tool_calls))} if message.tool_calls else said


def _marker(model: Model, long_lived: bool) -> Json:
    if model.cache == "anthropic":
        return {"cache_control": ephemeral(long_lived)}
    return {"prompt_cache_breakpoint": {"mode": "explicit"}} if model.cache == "openai" else {}


def _marked(message: Json, marker: Json) -> Json:
    content = message.get("content")
    if not content or (isinstance(content, str) and is_blank(content)):  # only parts with text take markers
        return message
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return {**message, "content": [*parts[:-1], {**parts[-1], **marker}]}


def _tool(tool: Tool) -> Json:
    function = {"name": tool.name, "description": tool.description, "parameters": copied(tool.schema)}
    return {"type": "function", "function": function}


def _call(call: ToolCall) -> Json:
    function = {"name": call.name, "arguments": arguments_text(call.arguments)}
    return {"id": call.id, "type": "function", "function": function}


def _messages(message: Message) -> list[Json]:
    if message.role == "assistant":
        return [assistant_message(message)]
    messages: list[Json] = []
    texts: list[Json] = []
    for part in message.parts:
        if isinstance(part, ToolResult):
            text = NOTHING_SAID if is_blank(part.text) else part.text
            messages.append({"role": "tool", "tool_call_id": part.call_id, "content": text})
        elif isinstance(part, Text) and not is_blank(part.text):
            texts.append({"type": "text", "text": part.text})
    if texts or not messages:
        messages.append({"role": "user", "content": texts or NOTHING_SAID})
    return messages
