"""From the bytes of a response, streamed or not, to the object that an unstreamed call would have returned."""

import base64
import json
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import httpx2
import msgspec

from cache_harness.core.messages import Json
from cache_harness.providers.api import WireApi
from cache_harness.providers.blocks import SHAPE_ERRORS
from cache_harness.providers.registry import APIS

_BETWEEN_ELEMENTS = re.compile(r"[\s,]*")
_FRAME_PRELUDE = struct.Struct(">III")  # the frame's size, its headers' size and a checksum
_FRAME_CHECKSUM_BYTES = 4
_EVENT_TYPE = re.compile(rb":event-type\x07\x00(.)", re.DOTALL)  # a string header, and its length


def read_response(api: WireApi | None, content_type: str, data: bytes) -> Json | None:
    """A stream cut short gives what arrived, and an error inside one is put under `error`. None if nothing reads."""
    if "amazon.eventstream" in content_type.lower():
        return _merge(api, list(_frame_events(data)))
    # Gateways mislabel streams, so the first character decides.
    text = data.decode("utf-8-sig", "replace").lstrip()
    if text.startswith("{"):
        return _object(text)
    return _merge(api, list(_array_events(text) if text.startswith("[") else _sse_events(text)))


def _merge(api: WireApi | None, events: list[Json]) -> Json | None:
    """Each API passes over the events of the others, so a stream needs no known URL."""
    responses = (each.merge_stream(events) for each in sorted(APIS, key=lambda each: each is not api))
    response = next(filter(None, responses), {})
    for event in events:
        if event.get("error") or event.get("type") == "error":
            response["error"] = event.get("error") or event
    return response or None


def _object(text: str | bytes) -> Json | None:
    try:
        return msgspec.json.decode(text, type=Json)
    except SHAPE_ERRORS:
        return None


def _sse_events(text: str) -> Iterator[Json]:
    response = httpx2.Response(
        200,
        headers={"content-type": "text/event-stream"},
        content=f"{text}\n\n".encode(),  # the last event may lack its blank line
        request=httpx2.Request("POST", "/"),
    )
    return filter(None, (_object(event.data) for event in httpx2.EventSource(response, max_event_size=None)))


def _array_events(text: str) -> Iterator[Json]:
    """Element by element, since the array may never have been closed."""
    decoder, end = json.JSONDecoder(), 1
    with suppress(*SHAPE_ERRORS):
        while gap := _BETWEEN_ELEMENTS.match(text, end):
            _, end = decoder.raw_decode(text, gap.end())
            if event := _object(text[gap.end() : end]):
                yield event


def _frame_events(data: bytes) -> Iterator[Json]:
    """Bedrock's binary framing."""
    start = 0
    while start + _FRAME_PRELUDE.size <= len(data):
        frame_bytes, header_bytes, _ = _FRAME_PRELUDE.unpack_from(data, start)
        headers_start, end = start + _FRAME_PRELUDE.size, start + frame_bytes
        payload_start = headers_start + header_bytes
        if not payload_start < end <= len(data):
            return
        payload = _object(data[payload_start : end - _FRAME_CHECKSUM_BYTES])
        with suppress(*SHAPE_ERRORS):
            yield _frame_event(data[headers_start:payload_start], payload)
        start = end


def _frame_event(headers: bytes, payload: Any) -> Json:
    """Invoke wraps the model's own event in a `chunk`. Converse names its event in a header."""
    found = _EVENT_TYPE.search(headers)
    if found is None:
        return {"error": payload}
    name = headers[found.end() : found.end() + ord(found[1])].decode()
    return (_object(base64.b64decode(payload["bytes"])) or {}) if name == "chunk" else {name: payload}
