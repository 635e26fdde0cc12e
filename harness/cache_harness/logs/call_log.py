"""The call log: JSON Lines, one request a line."""

from typing import Any

import msgspec
from msgspec import Struct

from cache_harness.core.call import Body, Call
from cache_harness.core.errors import UserError
from cache_harness.core.messages import Json
from cache_harness.logs.times import read_time

_BODY_FIELDS = ("messages", "input", "contents")


class _Line(Struct):
    request: Body | None = None
    url: str | None = None
    model: Any = None
    ts: Any = None
    ts_first_byte: Any = None
    session: str | int | None = None
    status: int | None = None
    headers: dict[str, Any] | None = None
    usage: Json | None = None
    response: Any = None
    response_id: str | None = None


_decode_line = msgspec.json.Decoder(_Line, strict=False).decode
_decode_body = msgspec.json.Decoder(Body).decode


def read_call(data: bytes, file: str, number: int) -> Call:
    line = _decode_line(data)
    body, response = line.request, line.response if isinstance(line.response, dict) else None
    if body is None and any(name in _decode_body(data) for name in _BODY_FIELDS):  # a bare request body
        body = _decode_body(data)
    if body is None and not (line.usage or response or line.status or line.url):
        raise UserError("the line has no request and no usage", fix="Log each request's body under `request`.")
    return Call(
        body=body,
        url=line.url or "",
        model=str(line.model or ""),
        time=read_time(line.ts),
        first_byte_time=read_time(line.ts_first_byte),
        session=None if line.session is None else str(line.session),
        status=line.status,
        headers={name.lower(): str(value) for name, value in (line.headers or {}).items()},
        usage=line.usage,
        response=response,
        response_id=line.response_id,
        file=file,
        line=number,
    )
