"""HTTP archives, as browsers, proxies and Polly write them."""

import re
from base64 import b64decode
from collections.abc import Iterator
from functools import partial
from typing import Any

import msgspec
from msgspec import Raw, Struct

from cache_harness.core.call import Call
from cache_harness.core.errors import UserError
from cache_harness.core.messages import Json
from cache_harness.logs.formats.format import LogFormat
from cache_harness.logs.formats.recorded_http import Payload, call_or_damage, may_be_call, read_exchange
from cache_harness.logs.source import Source, lines_in, mending
from cache_harness.logs.times import read_time

_START = re.compile(rb'\s*\{\s*"log"\s*:\s*\{')
_BEFORE_FIRST_BYTE = ("blocked", "dns", "connect", "send", "wait")  # `ssl` is part of `connect`
_HEX = re.compile(r"(?:[0-9a-f]{2})*")


class _Log(Struct):
    entries: list[Raw]


class _Archive(Struct):
    log: _Log


def _recognises(source: Source) -> bool:
    if not source.first_records:  # a damaged archive is still an archive
        return _START.match(source.head) is not None
    log = source.first_records[0].get("log", b"")
    return re.match(rb'(?s)\{.*?"entries"\s*:\s*\[', log) is not None


def _read(source: Source) -> Iterator[Call | UserError]:
    def read_archive(data: bytes, first_line: int) -> Iterator[Call | UserError]:
        entries = msgspec.json.decode(data, type=_Archive).log.entries
        for entry, line in zip(entries, lines_in(data, entries, first_line), strict=True):
            yield from call_or_damage(partial(_call, bytes(entry)), source.name, line)

    return source.each(read_archive)


def _call(data: bytes) -> Call | None:
    entry = mending(msgspec.json.decode, data)
    request, response = entry["request"], entry.get("response") or {}
    if not may_be_call(request["method"], request["url"]):
        return None
    # A request that got no answer has the status 0, or -1.
    status = None if response.get("status") is None else max(int(response["status"]), 0)
    call = read_exchange(request["url"], _payload(request, "postData"), status, _payload(response, "content"))
    if call:
        call.time = read_time(entry.get("startedDateTime"))
        timings = entry.get("timings") or {}
        if call.time is not None and _milliseconds(timings.get("wait")):
            call.first_byte_time = call.time + sum(_milliseconds(timings.get(n)) for n in _BEFORE_FIRST_BYTE) / 1000
    return call


def _milliseconds(timing: Any) -> float:
    """A phase that did not happen is -1."""
    return max(timing, 0) if isinstance(timing, int | float) else 0


def _payload(message: Json, key: str) -> Payload:
    content = message.get(key) or {}
    headers = {header["name"].lower(): str(header.get("value") or "") for header in message.get("headers") or []}
    headers.setdefault("content-type", content.get("mimeType") or "")
    return Payload(headers, partial(_bytes, content, "content-encoding" in headers))


def _bytes(content: Json, is_compressed: bool) -> bytes:
    text: str = content.get("text") or ""
    is_base64 = "base64" in (content.get("encoding"), content.get("_encoding"))
    if text.startswith('["') and (is_base64 or is_compressed or content.get("_isBinary")):
        # Polly keeps the chunks as they arrived: in base64, or in hexadecimal before its version 6.
        chunks = msgspec.json.decode(text, type=list[str])
        is_hex = not is_base64 and all(map(_HEX.fullmatch, chunks))
        return b"".join(bytes.fromhex(chunk) if is_hex else b64decode(chunk) for chunk in chunks)
    is_plain = not is_base64 or text.startswith(("{", "event:", "data:"))  # a scrubber may leave the label behind
    return text.encode() if is_plain else b64decode(text)


FORMAT = LogFormat(name="har", recognises=_recognises, read=_read)
