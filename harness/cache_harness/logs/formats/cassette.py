"""vcrpy's cassettes, in YAML or JSON."""

import json
import re
from base64 import b64decode
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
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

_YAML_START = re.compile(rb"^(?:interactions:|requests:\s+- body:)", re.MULTILINE)
_JSON_START = re.compile(rb'\s*\{\s*(?:"version"\s*:\s*1\s*,\s*)?"interactions"\s*:\s*\[')


class _Cassette(Struct):
    interactions: list[Raw]


def _recognises(source: Source) -> bool:
    return bool(_YAML_START.search(source.head) or _JSON_START.match(source.head))


def _read(source: Source) -> Iterator[Call | UserError]:
    return _read_json(source) if source.head.lstrip().startswith(b"{") else _read_yaml(source)


def _read_json(source: Source) -> Iterator[Call | UserError]:
    def read_interaction(data: Raw) -> Call | None:
        return _call(mending(msgspec.json.decode, bytes(data)))

    def read_cassette(data: bytes, first_line: int) -> Iterator[Call | UserError]:
        interactions = msgspec.json.decode(data, type=_Cassette).interactions
        for interaction, line in zip(interactions, lines_in(data, interactions, first_line), strict=True):
            yield from call_or_damage(partial(read_interaction, interaction), source.name, line)

    return source.each(read_cassette)


def _read_yaml(source: Source) -> Iterator[Call | UserError]:
    from cache_harness.logs.formats.cassette_yaml import listed_items

    waiting: deque[tuple[int, Any]] = deque()  # LangChain's serialiser lists all requests, then all responses
    for item in listed_items(source.whole(), source.name):
        if isinstance(item, UserError):
            yield item
            continue
        key, line, value = item
        if key == "interactions":
            yield from call_or_damage(partial(_call, value), source.name, line)
        elif key == "requests":
            waiting.append((line, value))
        elif key == "responses" and waiting:
            line, request = waiting.popleft()
            yield from call_or_damage(partial(_call, {"request": request, "response": value}), source.name, line)
    for line, request in waiting:
        yield from call_or_damage(partial(_call, {"request": request}), source.name, line)


def _call(interaction: Json) -> Call | None:
    request, response = interaction["request"], interaction.get("response") or {}
    url = _text(request["uri"])
    if not may_be_call(_text(request["method"]), url):
        return None
    status = response.get("status") or response.get("status_code")  # the second is from older httpx recordings
    status = status.get("code") if isinstance(status, dict) else status
    answer = _payload(response)
    call = read_exchange(url, _payload(request), None if status is None else int(status), answer)
    if call and not response:  # vcrpy writes only whole interactions
        raise UserError("a model call has no response, as if the file were cut short", fix="Record it again.")
    if call:
        with suppress(UserError):  # scrubbers replace the date with a word
            call.time = read_time(answer.headers.get("date"))
    return call


def _payload(message: Json) -> Payload:
    headers = {_text(name).lower(): _text(value) for name, value in dict(message.get("headers") or {}).items()}
    return Payload(headers, partial(_body, message))


def _text(value: Any) -> str:
    """Headers come alone or in lists, and botocore's are bytes."""
    if isinstance(value, list):
        return _text(value[0]) if value else ""
    return value.decode("latin-1") if isinstance(value, bytes) else str(value)


def _body(message: Json) -> bytes:
    if message.get("parsed_body") is not None:
        return json.dumps(message["parsed_body"]).encode()
    body = message.get("body", message.get("content"))
    if isinstance(body, dict) and body.get("base64_string"):
        return b64decode(body["base64_string"])
    return _bytes(body["string"] if isinstance(body, dict) and "string" in body else body)


def _bytes(body: Any) -> bytes:
    if isinstance(body, str):
        return body.encode()
    if isinstance(body, list):  # the chunks of an iterator
        return b"".join(map(_bytes, body))
    if isinstance(body, dict):  # aiohttp's `json=` is kept as it was passed
        return json.dumps(body).encode()
    return b"" if body is None else bytes(memoryview(body))


FORMAT = LogFormat(name="cassette", recognises=_recognises, read=_read)
