"""Responses streams, read and written."""

from collections.abc import Iterator, Sequence

from cache_harness.core.messages import Json
from cache_harness.providers.merging import append_text, merged
from cache_harness.providers.serving import named_events

# For each type of call: the field that arrives in pieces, and the stem of its events' names.
_CALL_TEXT = {
    "function_call": ("arguments", "response.function_call_arguments"),
    "custom_tool_call": ("input", "response.custom_tool_call_input"),
}
_FIELD_OF_DELTA = {f"{stem}.delta": key for key, stem in _CALL_TEXT.values()}


def merge_stream(events: Sequence[Json]) -> Json:
    return merged(events, _merge)


def _merge(response: Json, event: Json) -> None:
    kind = event["type"]
    if "response" in event:  # some servers leave the items out of the last event
        response |= {**event["response"], "output": list(event["response"].get("output") or response.get("output", []))}
    elif kind in ("response.output_item.added", "response.output_item.done"):
        output = response.setdefault("output", [])
        index = event.get("output_index", len(output) - (kind.endswith("done") and _is_last(output, event["item"])))
        output[index : index + 1] = [event["item"]]
    elif kind == "response.content_part.added":
        item = response["output"][event["output_index"]]
        item["content"] = [*(item.get("content") or []), event["part"]]
    elif kind == "response.output_text.delta":
        part = response["output"][event["output_index"]]["content"][event["content_index"]]
        append_text(part, "text", event["delta"])
    elif kind in _FIELD_OF_DELTA:
        append_text(response["output"][event["output_index"]], _FIELD_OF_DELTA[kind], event["delta"])


def _is_last(output: list[Json], item: Json) -> bool:
    return bool(output) and output[-1].get("id") == item.get("id")


def render_stream(response: Json, asks_for_usage: bool) -> list[bytes]:
    return named_events({**event, "sequence_number": number} for number, event in enumerate(_events(response)))


def _events(response: Json) -> Iterator[Json]:
    opening: Json = {**response, "status": "in_progress", "output": [], "usage": None}
    yield {"type": "response.created", "response": opening}
    yield {"type": "response.in_progress", "response": opening}
    for index, item in enumerate(response["output"]):
        empty, pieces = _in_pieces(item)
        yield {"type": "response.output_item.added", "output_index": index, "item": {**empty, "status": "in_progress"}}
        yield from ({**piece, "item_id": item["id"], "output_index": index} for piece in pieces)
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    yield {"type": "response.completed", "response": response}


def _in_pieces(item: Json) -> tuple[Json, list[Json]]:
    """The item as it opens, and the events that fill it."""
    if item["type"] == "message":
        (part,) = item["content"]
        pieces: list[Json] = [
            {"type": "response.content_part.added", "part": {**part, "text": ""}},
            {"type": "response.output_text.delta", "delta": part["text"], "logprobs": []},
            {"type": "response.output_text.done", "text": part["text"], "logprobs": []},
            {"type": "response.content_part.done", "part": part},
        ]
        return {**item, "content": []}, [{**piece, "content_index": 0} for piece in pieces]
    if item["type"] not in _CALL_TEXT:
        return item, []
    key, stem = _CALL_TEXT[item["type"]]
    done = {"type": f"{stem}.done", "name": item["name"], key: item[key]}
    return {**item, key: ""}, [{"type": f"{stem}.delta", "delta": item[key]}, done]
