"""Chat Completions streams, read and written."""

from collections.abc import Sequence
from typing import Any

from cache_harness.core.messages import Json
from cache_harness.providers.assembly import without
from cache_harness.providers.merging import append_text, merged, stated
from cache_harness.providers.serving import data_events

_SENT_WHOLE = ("role", "id", "type", "name", "format")  # some servers repeat these in every chunk


def merge_stream(events: Sequence[Json]) -> Json:
    completion = merged(events, _merge)
    for choice in completion.get("choices", []):
        calls = choice["message"].get("tool_calls")
        if isinstance(calls, list):  # only a stream numbers them
            calls[:] = [without(call, "index") if isinstance(call, dict) else call for call in calls]
    return completion


def _merge(completion: Json, chunk: Json) -> None:
    if "choices" not in chunk and "prompt_tokens" not in chunk["usage"]:
        return
    fields = stated(without(chunk, "choices", "obfuscation"))
    completion |= {key: value for key, value in fields.items() if value or key not in completion}
    completion["object"] = "chat.completion"
    if usage := (chunk.get("x_groq") or {}).get("usage"):
        completion["usage"] = usage
    choices = completion.setdefault("choices", [])
    for piece in chunk.get("choices") or []:
        index = piece.get("index") or 0
        choice = next((choice for choice in choices if choice["index"] == index), None)
        if choice is None:
            choice = {"index": index, "message": {"role": "assistant", "content": None}, "finish_reason": None}
            choices.append(choice)
        choice |= stated(without(piece, "delta", "message", "logprobs"))
        _merge_delta(choice["message"], piece.get("delta"))


def _merge_delta(target: Json, delta: Json | None) -> None:
    for key, value in stated(delta).items():
        if key in _SENT_WHOLE:
            target[key] = value or target.get(key)
        elif isinstance(value, dict):
            _merge_delta(target.setdefault(key, {}), value)
        elif isinstance(value, list) or isinstance(target.get(key), list):
            target[key] = _as_list(target.get(key))
            for element in _as_list(value):
                _merge_element(target[key], element)
        elif isinstance(value, str):
            append_text(target, key, value)
        else:
            target[key] = value


def _as_list(value: Any) -> list[Any]:
    """Content may change from text to a list of parts and back within one stream."""
    return value if isinstance(value, list) else [{"type": "text", "text": value}] if value else []


def _merge_element(elements: list[Any], piece: Any) -> None:
    earlier = next((element for element in reversed(elements) if _continues(element, piece)), None)
    if earlier is None:
        elements.append(piece)
    else:
        _merge_delta(earlier, piece)


def _continues(element: Any, piece: Any) -> bool:
    """Some servers give every tool call the same index, and tell them apart by id alone."""
    if not isinstance(piece, dict) or "index" not in piece or element.get("index") != piece["index"]:
        return False
    return all(not piece.get(key) or element.get(key) in (None, piece[key]) for key in ("id", "type"))


def render_stream(completion: Json, asks_for_usage: bool) -> list[bytes]:
    head = {**without(completion, "choices", "usage"), "object": "chat.completion.chunk"}
    (choice,) = completion["choices"]
    calls = enumerate(choice["message"].get("tool_calls", []))
    deltas = [without(choice["message"], "tool_calls"), *({"tool_calls": [{"index": i, **call}]} for i, call in calls)]
    chunks = [{**head, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas]
    chunks.append({**head, "choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]})
    if asks_for_usage:
        chunks.append({**head, "choices": [], "usage": completion["usage"]})
    return [*data_events(chunks), b"data: [DONE]\n\n"]
