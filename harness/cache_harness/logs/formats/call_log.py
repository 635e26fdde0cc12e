"""The call log: one request a record, with its time, URL and usage where they are known."""

from typing import Any

import msgspec
from msgspec import Struct

from cache_harness.core.call import Body, Call
from cache_harness.core.errors import UserError
from cache_harness.core.messages import Json
from cache_harness.logs.formats.format import LogFormat
from cache_harness.logs.times import read_time

_BODY_FIELDS = frozenset({"messages", "input", "contents"})


class _Line(Struct):
    request: Body | str | None = None  # some loggers keep the body as the text that was sent
    url: str | None = None
    model: Any = None
    ts: Any = None
    ts_first_byte: Any = None
    session: Any = None
    status: Any = None
    headers: Any = None
    usage: Json | None = None
    response: Any = None
    response_id: str | None = None


_decode_line = msgspec.json.Decoder(_Line).decode
_decode_body = msgspec.json.Decoder(Body).decode


def _read(data: bytes, _line: int) -> list[Call]:
    line = _decode_line(data)
    body = _decode_body(line.request) if isinstance(line.request, str) else line.request
    if body is None and _BODY_FIELDS & (fields := _decode_body(data)).keys():  # a bare request body
        body = fields
    response = _response(line.response)
    if body is None and not (line.usage or response or line.status or line.url):
        raise UserError("the record has no request and no usage", fix="Log each request's body under `request`.")
    headers = line.headers if isinstance(line.headers, dict) else {}
    call = Call(
        body=body,
        url=line.url or "",
        model=str(line.model or ""),
        time=read_time(line.ts),
        first_byte_time=read_time(line.ts_first_byte),
        session=None if line.session in (None, "") else str(line.session),
        status=_status(line.status),
        headers={name.lower(): str(value) for name, value in headers.items()},
        usage=line.usage,
        response=response,
        response_id=line.response_id,
    )
    return [call]


def _status(value: Any) -> int | None:
    try:
        return None if value in (None, "") else int(str(value).partition(" ")[0].removesuffix(".0"))
    except ValueError:
        raise UserError(f"the status {str(value)[:40]!r} is not a number", fix="Log the HTTP status.") from None


def _response(value: Any) -> Json | None:
    """An object, or the text that was received, which may be a stream."""
    if isinstance(value, str):
        from cache_harness.providers.streams import read_response  # slow to import, and rarely needed

        return read_response(None, "", value.encode())
    return value if isinstance(value, dict) else None


FORMAT = LogFormat(
    name="call-log",
    recognises=lambda source: any(
        record.keys() & {"request", "usage", *_BODY_FIELDS} for record in source.first_records
    ),
    read=lambda source: source.each(_read),
    is_splittable=True,
)
