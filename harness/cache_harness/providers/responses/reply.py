"""Responses objects and their usage."""

from cache_harness.core.messages import Json, Message, Part, Text, ToolCall
from cache_harness.core.usage import Usage
from cache_harness.providers import openai_shared
from cache_harness.providers.counts import count
from cache_harness.providers.rendering import NOTHING_SAID
from cache_harness.providers.responses.render import function_call


def read_usage(usage: Json) -> Usage | None:
    if usage.get("input_tokens") is None:
        return None
    input_tokens = count(usage, "input_tokens")
    return Usage(
        input_tokens=input_tokens,
        cache_read_tokens=count(usage, "input_tokens_details.cached_tokens"),
        cache_write_tokens=count(usage, "input_tokens_details.cache_write_tokens", "cache_creation_input_tokens"),
        long_write_tokens=count(usage, "input_tokens_details.cache_write_tokens_details.ttl_12h_tokens"),
        output_tokens=openai_shared.output_tokens(usage, input_tokens, "output_tokens"),
    )


def read_reply(response: Json) -> Message:
    parts: list[Part] = []
    for item in response["output"]:
        if item["type"] == "message":
            parts += [Text(part["text"]) for part in item["content"] if "text" in part]
        elif item["type"] == "function_call":
            parts.append(ToolCall(item["call_id"], item["name"], openai_shared.read_arguments(item["arguments"])))
        elif item["type"] == "custom_tool_call":
            parts.append(ToolCall(item["call_id"], item["name"], {"input": item["input"]}))
    native = list(response["output"])
    if native and native[-1]["type"] == "reasoning":  # it is refused without an item to follow it
        native.append({"role": "assistant", "content": NOTHING_SAID})
    return Message("assistant", tuple(parts), tuple(native), response.get("status") == "incomplete")


def render_reply(reply: Message, model: str, reply_id: str) -> Json:
    output = [{"id": f"fc_{call.id}", **function_call(call), "status": "completed"} for call in reply.tool_calls]
    if reply.text:
        content = [{"type": "output_text", "text": reply.text, "annotations": []}]
        message = {"id": f"msg_{reply_id}", "type": "message", "role": "assistant", "status": "completed"}
        output.insert(0, {**message, "content": content})
    return {
        "id": f"resp_{reply_id}",
        "object": "response",
        "created_at": 0,
        "model": model,
        "status": "completed",
        "output": output,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
    }
