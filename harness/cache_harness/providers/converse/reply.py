"""Converse responses and their usage."""

from cache_harness.core.messages import Json, Message, Part, Text, ToolCall
from cache_harness.core.usage import Usage
from cache_harness.providers.converse.render import render_content
from cache_harness.providers.counts import count, entries
from cache_harness.providers.rendering import NOTHING_SAID, copied, is_blank

_CUT_SHORT = ("max_tokens", "model_context_window_exceeded", "malformed_tool_use")


def read_usage(usage: Json) -> Usage | None:
    if usage.get("inputTokens") is None:
        return None
    read = count(usage, "cacheReadInputTokens", "cacheReadInputTokenCount")
    written = count(usage, "cacheWriteInputTokens", "cacheWriteInputTokenCount")
    long_writes = [detail for detail in entries(usage, "cacheDetails") if detail.get("ttl") == "1h"]
    return Usage(
        input_tokens=count(usage, "inputTokens") + read + written,
        cache_read_tokens=read,
        cache_write_tokens=written,
        long_write_tokens=sum(count(detail, "inputTokens") for detail in long_writes),
        output_tokens=count(usage, "outputTokens"),
    )


def read_reply(response: Json) -> Message:
    content = response["output"]["message"]["content"]
    parts: list[Part] = []
    for block in content:
        if "text" in block:
            parts.append(Text(block["text"]))
        elif use := block.get("toolUse"):
            parts.append(ToolCall(use["toolUseId"], use["name"], copied(use["input"])))
    native = [block for block in content if "text" not in block or not is_blank(block["text"])]
    if native and "reasoningContent" in native[-1]:  # a turn cannot end with it, nor a cache point follow it
        native.append({"text": NOTHING_SAID})
    return Message("assistant", tuple(parts), tuple(native), response.get("stopReason") in _CUT_SHORT)


def after_edit(message: Message) -> Message:
    """Claude's thinking is bound to the history before it, here as on Messages."""
    return Message(message.role, message.parts, tuple(b for b in message.native if "reasoningContent" not in b))


def render_reply(reply: Message, model: str, reply_id: str) -> Json:
    return {
        "output": {"message": {"role": "assistant", "content": render_content(reply)}},
        "stopReason": "tool_use" if reply.tool_calls else "end_turn",
        "metrics": {"latencyMs": 0},
    }
