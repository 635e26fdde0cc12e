"""generateContent responses and their usage."""

from cache_harness.core.messages import Json, Message, Part, Text, ToolCall
from cache_harness.core.usage import Usage
from cache_harness.providers.counts import count
from cache_harness.providers.gemini.render import render_content
from cache_harness.providers.gemini.spelling import get, spelled
from cache_harness.providers.rendering import NOTHING_SAID, copied


def read_usage(usage: Json) -> Usage | None:
    def total(*names: str) -> int:
        return sum(count(usage, spelled(name, usage)) for name in names)

    if get(usage, "promptTokenCount") is None:
        return None
    return Usage(
        input_tokens=total("promptTokenCount", "toolUsePromptTokenCount"),
        cache_read_tokens=total("cachedContentTokenCount"),
        output_tokens=total("candidatesTokenCount", "thoughtsTokenCount"),
    )


def read_reply(response: Json) -> Message:
    candidate = (response.get("candidates") or [{}])[0]  # a blocked prompt has none
    native = (candidate.get("content") or {}).get("parts") or []
    parts: list[Part] = []
    for part in native:
        if call := get(part, "functionCall"):
            parts.append(ToolCall(call.get("id") or call["name"], call["name"], copied(call.get("args") or {})))
        elif part.get("text") and not part.get("thought"):
            parts.append(Text(part["text"]))
    native = [part for part in native if any(part.values())]  # empty text is refused, unless it bears a signature
    if native and not parts:
        native.append({"text": NOTHING_SAID})
    return Message("assistant", tuple(parts), tuple(native))


def render_reply(reply: Message, model: str, reply_id: str) -> Json:
    candidate = {"content": render_content(reply), "finishReason": "STOP", "index": 0}
    return {"candidates": [candidate], "modelVersion": model, "responseId": reply_id}
