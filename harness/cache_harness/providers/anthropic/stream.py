"""Messages streams, read and written."""

from collections.abc import Iterator, Sequence

from cache_harness.core.messages import Json
from cache_harness.providers.assembly import without
from cache_harness.providers.merging import append_text, merged, stated
from cache_harness.providers.openai_shared import arguments_text, read_arguments
from cache_harness.providers.serving import named_events


def merge_stream(events: Sequence[Json]) -> Json:
    return merged(events, _merge)


def _merge(message: Json, event: Json) -> None:
    match event["type"]:
        case "message_start":
            message |= {**event["message"], "content": list(event["message"].get("content") or [])}
        case "content_block_start":
            message["content"].append(dict(event["content_block"]))
        case "content_block_delta":
            _merge_delta(message["content"][event["index"]], event["delta"])
        case "content_block_stop":
            block = message["content"][event["index"]]
            if text := block.pop("partial_json", ""):
                block["input"] = read_arguments(text)
        case "message_delta":  # its counts are totals so far
            message |= stated(event.get("delta")) | stated(without(event, "type", "delta", "usage"))
            if usage := stated(event.get("usage")):
                message["usage"] = stated(message.get("usage")) | usage


def _merge_delta(block: Json, delta: Json) -> None:
    if delta["type"] == "citations_delta":
        block["citations"] = [*(block.get("citations") or []), delta["citation"]]
        return
    for key, text in stated(without(delta, "type")).items():
        if isinstance(text, str):
            append_text(block, key, text)


def render_stream(message: Json, asks_for_usage: bool) -> list[bytes]:
    return named_events(_events(message))


def _events(message: Json) -> Iterator[Json]:
    usage = message["usage"]
    opening: Json = {**message, "content": [], "stop_reason": None, "usage": {**usage, "output_tokens": 0}}
    yield {"type": "message_start", "message": opening}
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            empty, delta = {**block, "text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            empty = {**block, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": arguments_text(block["input"])}
        yield {"type": "content_block_start", "index": index, "content_block": empty}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    stop = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": stop, "usage": without(usage, "cache_creation")}
    yield {"type": "message_stop"}
