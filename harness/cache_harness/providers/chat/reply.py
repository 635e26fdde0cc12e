"""Chat completions and their usage."""

from cache_harness.core.messages import Json, Message, Part, Text, ToolCall
from cache_harness.core.usage import Usage
from cache_harness.providers.assembly import without
from cache_harness.providers.chat.parse import REASONING_FIELDS
from cache_harness.providers.chat.render import assistant_message
from cache_harness.providers.counts import count
from cache_harness.providers.openai_shared import output_tokens, read_arguments
from cache_harness.providers.rendering import NOTHING_SAID

# OpenAI's own name first, then those of DeepSeek, vLLM and the gateways.
_READ = ("prompt_tokens_details.cached_tokens", "prompt_cache_hit_tokens", "cache_read_input_tokens", "cached_tokens")
_WRITTEN = (
    "prompt_tokens_details.cache_write_tokens",
    "prompt_tokens_details.cache_creation_tokens",
    "prompt_tokens_details.created_cache_tokens",
    "cache_creation_input_tokens",
)
_WRITTEN_FOR_LONG = (
    "prompt_tokens_details.cache_creation_token_details.ephemeral_1h_input_tokens",
    "cache_creation.ephemeral_1h_input_tokens",
)


def read_usage(usage: Json) -> Usage | None:
    if usage.get("prompt_tokens") is None:
        return None
    prompt, read, written = count(usage, "prompt_tokens"), count(usage, *_READ), count(usage, *_WRITTEN)
    output = output_tokens(usage, prompt, "completion_tokens")
    if prompt < read + written and count(usage, "cache_read_input_tokens", "cache_creation_input_tokens"):
        # A gateway passed on Claude's own count, which lacks the writes or the whole cache.
        prompt += written if prompt >= read else read + written
    return Usage(prompt, read, written, count(usage, *_WRITTEN_FOR_LONG), output)


def read_reply(response: Json) -> Message:
    message = response["choices"][0]["message"]
    content = message.get("content") or []
    texts = [content] if isinstance(content, str) else [part["text"] for part in content if "text" in part]
    parts: list[Part] = [Text(text) for text in texts]
    for call in message.get("tool_calls") or []:
        if function := call.get("function"):
            parts.append(ToolCall(call["id"], function["name"], read_arguments(function["arguments"])))
    # A request's message has no annotations, and an empty list of calls is refused.
    native = {key: value for key, value in without(message, "annotations").items() if value not in (None, [])}
    if not content and "tool_calls" not in native:
        native["content"] = NOTHING_SAID
    is_cut = response["choices"][0].get("finish_reason") in ("length", "content_filter")
    return Message("assistant", tuple(parts), (native,), is_cut)


def after_edit(message: Message) -> Message:
    """Claude's thinking, as gateways pass it on, is bound to the history before it. Other models need theirs."""
    return Message(message.role, message.parts, tuple(map(_without_claudes_thinking, message.native)))


def _without_claudes_thinking(message: Json) -> Json:
    formats = [str(detail.get("format")) for detail in message.get("reasoning_details", ())]
    is_claudes = "thinking_blocks" in message or any(name.startswith("anthropic") for name in formats)
    return without(message, *REASONING_FIELDS) if is_claudes else message


def render_reply(reply: Message, model: str, reply_id: str) -> Json:
    finish_reason = "tool_calls" if reply.tool_calls else "stop"
    return {
        "id": f"chatcmpl-{reply_id}",
        "object": "chat.completion",
        "created": 0,
        "model": model,
        "choices": [{"index": 0, "message": assistant_message(reply), "finish_reason": finish_reason}],
    }
