"""Writes calls as a call log."""

import hashlib
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from msgspec.structs import replace

from cache_harness.core.call import Body, Call, split_body
from cache_harness.core.errors import UserError


def encode_call(call: Call) -> bytes:
    line = {
        "ts": None if call.time is None else datetime.fromtimestamp(call.time, UTC),
        "url": call.url,
        "session": call.session,
        "status": call.status,
        "request": call.body and without_salt(call.body),
        "response": call.response,
        "usage": call.usage,
    }
    return msgspec.json.encode({key: value for key, value in line.items() if value is not None}) + b"\n"


def without_salt(body: Body) -> Body:
    """A salt is a secret. Its hash tells calls apart just as well."""
    if "cache_salt" not in body:
        return body
    return {**body, **split_body({"cache_salt": f"sha256:{hashlib.sha256(body['cache_salt']).hexdigest()[:32]}"})}


def logged(calls: Iterable[Call], file: Path) -> Iterator[Call]:
    """Pass `calls` on, writing each to `file` on the way. The file's name keeps its conversation apart from others."""
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("wb") as log:
            for call in calls:
                log.write(encode_call(replace(call, session=call.session or file.stem)))
                yield call
    except OSError as error:
        fix = "Choose a folder that you can write to."
        raise UserError(f"cannot write it: {error.strerror}", file=file, fix=fix) from None
