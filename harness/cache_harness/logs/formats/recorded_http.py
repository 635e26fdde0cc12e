"""From a recorded HTTP exchange to the model call in it, if there is one."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import msgspec

from cache_harness.core.call import Body, Call, field
from cache_harness.core.errors import UserError
from cache_harness.core.messages import Json
from cache_harness.logs.formats.encodings import inflate
from cache_harness.logs.source import mending
from cache_harness.providers.blocks import SHAPE_ERRORS
from cache_harness.providers.parser import api_of_url
from cache_harness.providers.registry import APIS, is_model_call
from cache_harness.providers.usage import usage_in

_SESSION_HEADERS = ("thread-id", "session-id", "x-claude-code-session-id", "x-session-id", "x-session-affinity")
# Chat apps, surveys and MCP servers have paths that end like those of Messages and Responses.
_COMMON_PATH = re.compile(r"(?<!/v1)(?<!/openai)(?<!/codex)/(?:messages|responses)/?$")
_ERRORS = (msgspec.DecodeError, OverflowError, *SHAPE_ERRORS)
_decode_object = msgspec.json.Decoder(Json).decode
_split_object = msgspec.json.Decoder(Body).decode


@dataclass(frozen=True)
class Payload:
    """A request's or a response's headers, named in lower case, and its body, which is decoded only if needed."""

    headers: Mapping[str, str]
    load: Callable[[], bytes]

    def data(self) -> bytes:
        return inflate(self.load(), self.headers.get("content-encoding", "").lower())


def session_of(headers: Mapping[str, str]) -> str | None:
    """`headers` has its names in lower case."""
    return next(filter(None, map(headers.get, _SESSION_HEADERS)), None)


def may_be_call(method: str, url: str) -> bool:
    renews_cache = method.upper() == "PATCH" and "/cachedContents/" in url
    return (method.upper() == "POST" or renews_cache) and is_model_call(url)


def read_exchange(url: str, request: Payload, status: int | None, response: Payload) -> Call | None:
    """None if it is not a model call. Of the headers and the URL, nothing that may hold a key is kept."""
    url = re.sub(r"(?<=//)[^/]*@", "", re.split("[?#]", url)[0])
    if status is not None and 300 <= status < 400:  # the call is recorded again at its new address
        return None
    call = Call(body=None, url=url, status=status, session=session_of(request.headers))
    is_known_path = api_of_url(url)[0] is not None and not _COMMON_PATH.search(url)
    try:
        call.body = _body(request)
    except UserError:
        if not is_known_path:
            return None
        if not call.failed:  # else the body may be why it failed
            raise
    if not is_known_path and not _holds_conversation(call.body or {}):
        return _billed_call(call, response)
    if not call.failed:
        call.response = _response(url, response)
    elif not status:  # a client that hangs up after a stream's last event has still been billed
        with suppress(UserError):
            call.response = _response(url, response)
        call.status = None if usage_in(call.response or {}) else status
    if call.body is None and not (call.failed or usage_in(call.response or {})):
        raise UserError("a model call has no request body and no usage", fix="Record it again, with its bodies.")
    return call


def call_or_damage(read: Callable[[], Call | None], file: str, line: int) -> list[Call | UserError]:
    """What `read` finds, with its place. No message quotes the recording, which may hold keys."""
    found: Call | UserError | None
    try:
        found = read()
    except UserError as error:
        found = UserError(error.cause, fix=error.fix)
    except _ERRORS as error:
        detail = error if isinstance(error, msgspec.DecodeError) else type(error).__name__
        found = UserError(f"a recorded call is not what its format takes ({detail})", fix="Mend or remove it.")
    if found is None:
        return []
    found.file, found.line = file, line
    return [found]


def _body(request: Payload) -> Body | None:
    try:
        data = request.data()
        return mending(_split_object, data) if data.strip() else None
    except _ERRORS:
        fix = "Record it again, without cutting or replacing the body."
        raise UserError("the request body of a model call is not a JSON object", fix=fix) from None


def _response(url: str, response: Payload) -> Json | None:
    from cache_harness.providers.streams import read_response  # slow to import

    read = partial(read_response, api_of_url(url)[0], response.headers.get("content-type", ""))
    with suppress(*_ERRORS):
        data = response.data()
        if not data.strip():
            return None
        if (found := read(data)) is not None:
            return found
        return mending(_decode_object, data)
    fix = "Record it again, or empty the response's body to do without its usage."
    raise UserError("the response to a model call is neither JSON nor a stream of events", fix=fix)


def _holds_conversation(body: Body) -> bool:
    def starts_with(name: str, key: str) -> bool:
        items = _field(body, name)
        return isinstance(items, list) and any(isinstance(item, dict) and key in item for item in items[:1])

    names_model = "model" in body or "anthropic_version" in body
    has_roles = names_model and (starts_with("messages", "role") or starts_with("input", "role"))
    return has_roles or starts_with("contents", "parts")


def _field(body: Body, name: str) -> Any:
    with suppress(*_ERRORS):
        return field(body, name)
    return None


def _billed_call(call: Call, response: Payload) -> Call | None:
    """Neither path nor body is familiar, as in text completions, so only a bill for output shows a model call."""
    if call.body is None or not isinstance(model := _field(call.body, "model"), str):
        return None
    with suppress(UserError):
        call.response = _response(call.url, response)
    usage = usage_in(call.response or {}) or {}
    if not (usage.get("completion_tokens") or usage.get("output_tokens")):
        return None
    if not any(api.recognises(call.body) for api in APIS):
        call.body, call.model = None, model
    return call
