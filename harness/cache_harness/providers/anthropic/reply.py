"""Messages responses and their usage."""

from cache_harness.core.messages import Json, Message, Part, Text, ToolCall
from cache_harness.core.usage import Usage
from cache_harness.providers.anthropic.render import has_content, render_content
from cache_harness.providers.counts import count
from cache_harness.providers.rendering import NOTHING_SAID, copied

_CUT_SHORT = ("max_tokens", "model_context_window_exceeded", "refusal")
_THINKING = ("thinking", "redacted_thinking")


def read_usage(usage: Json) -> Usage | None:
    if usage.get("input_tokens") is None:
        return None
    read, written = count(usage, "cache_read_input_tokens"), count(usage, "cache_creation_input_tokens")
    return Usage(
        input_tokens=count(usage, "input_tokens") + read + written,
        cache_read_tokens=read,
        cache_write_tokens=written,
        long_write_tokens=count(usage, "cache_creation.ephemeral_1h_input_tokens"),
        output_tokens=count(usage, "output_tokens"),
    )


def read_reply(response: Json) -> Message:
    parts: list[Part] = []
    for block in response["content"]:
        if block["type"] == "text":
            parts.append(Text(block["text"]))
        elif block["type"] == "tool_use":
            parts.append(ToolCall(block["id"], block["name"], copied(block["input"])))
    native = list(filter(has_content, response["content"]))
    if native and native[-1]["type"] in _THINKING:  # a turn cannot end with it, nor a marker stand on it
        native.append({"type": "text", "text": NOTHING_SAID})
    return Message("assistant", tuple(parts), tuple(native), response.get("stop_reason") in _CUT_SHORT)


def after_edit(message: Message) -> Message:
    """Thinking is signed together with all that came before it, and is refused after anything else."""
    return Message(message.role, message.parts, tuple(b for b in message.native if b["type"] not in _THINKING))


def render_reply(reply: Message, model: str, reply_id: str) -> Json:
    return {
        "id": f"msg_{reply_id}",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": render_content(reply),
        "stop_reason": "tool_use" if reply.tool_calls else "end_turn",
        "stop_sequence": None,
    }
