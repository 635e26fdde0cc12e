"""LiteLLM's logs: the standard logging payload that its callbacks get, and the rows of its spend log."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Raw

from cache_harness.core.call import Body, Call, field, split_body
from cache_harness.core.errors import UserError
from cache_harness.core.messages import Json
from cache_harness.core.models import canonical_name, family_of
from cache_harness.logs.formats.format import LogFormat
from cache_harness.logs.source import Source, mending
from cache_harness.logs.times import read_time
from cache_harness.providers.usage import read_any_usage, usage_in

# The path of the API whose shape the caller used, by `call_type`. A call refused early has its route, or nothing.
_PATHS = {
    re.compile(r"a?completion(?:_with_retries)?|.*/chat/completions|"): "chat/completions",
    re.compile(r"a?anthropic_messages|.*/v1/messages"): "messages",
    re.compile(r"a?responses|.*/responses"): "responses",
}
_OTHER_GENERATION = re.compile(r"text_completion|generate_content")
# What LiteLLM writes in place of a text: a whole string, or a note within one.
_PLACEHOLDER = re.compile(
    rb'"(?:redacted-by-litellm|default-message-value|no-message-pass-through-endpoint)"'
    rb"|\(litellm_truncated skipped \d|\.\.\. \((?:litellm_)?truncated \d+ chars\)\""
    rb"|truncated by litellm, this logger|\[base64_data truncated: \d"
)
# The proxy adds these to the caller's body. They hold headers and keys.
_PROXY_FIELDS = frozenset(
    {"metadata", "litellm_metadata", "proxy_server_request", "secret_fields", "api_key", "headers", "extra_headers"}
)
_MAX_FRAMING_TOKENS = 100
_UNKNOWN_FAILURE = 500
_split_object = msgspec.json.Decoder(Body).decode


def _recognises(source: Source) -> bool:
    return any("call_type" in record and "startTime" in record for record in source.first_records)


def _read(source: Source) -> Iterator[Call | UserError]:
    return source.each(lambda data, _: _calls(_split_object(data)))


def _calls(row: Body) -> Iterator[Call]:
    if "call_type" not in row:
        raise UserError("the record has no `call_type`, so it is not LiteLLM's", fix="Move it to another file.")
    if str(field(row, "cache_hit")).lower() in ("true", "1"):  # LiteLLM answered from its own response cache
        return
    kind, response, metadata = _text(row, "call_type"), _object(row, "response"), _object(row, "metadata")
    path = next((path for pattern, path in _PATHS.items() if pattern.fullmatch(kind)), None)
    is_passed_through = "passthrough" in kind.replace("_", "") and field(row, "completion_tokens")
    if not (path or is_passed_through or _OTHER_GENERATION.search(kind)):
        return
    model, usage = _model(row, response), _usage(row, response, metadata)
    body = _body(row, path, model) if path else None
    time, call_id = read_time(_text(row, "startTime")), _text(row, "id") or _text(row, "request_id")
    yield Call(
        # A batch may be written twice. Some servers reuse ids, so the time is part of it.
        identity=f"litellm {call_id} {time:.3f}" if call_id and time else None,
        body=body,
        # `api_base` would name the provider's API, which is not the shape that was logged.
        url=f"litellm://{_text(row, 'custom_llm_provider')}/{path or ''}",
        model=model,
        time=time,
        first_byte_time=read_time(_text(row, "completionStartTime")),
        session=_session(row, body),
        status=_status(row, metadata),
        usage=usage,
        response=response if body and response else None,
    )


def _text(row: Body, name: str) -> str:
    text = str(field(row, name, ""))
    return "" if text == "None" else text


def _json(row: Body, name: str) -> bytes:
    """A field's JSON, which the spend log keeps inside a string."""
    data = bytes(row.get(name, b""))
    return str(field(row, name)).encode() if re.match(rb'"(?:\{|\[\s*[{\]])', data) else data


def _object(row: Body, name: str) -> Json:
    """Empty if it is anything else, such as text that a logger has cut short."""
    try:
        value = mending(msgspec.json.decode, _json(row, name))
    except msgspec.DecodeError:
        return {}
    return value if isinstance(value, dict) else {}


def _model(row: Body, response: Json) -> str:
    """`model` may be a deployment's own name, so the first name that gives the make counts."""
    names = [
        name for name in (_text(row, "model"), str(response.get("model") or ""), _text(row, "model_group")) if name
    ]
    return next((name for name in names if family_of(canonical_name(name))), names[0] if names else "")


def _usage(row: Body, response: Json, metadata: Json) -> Json | None:
    """A failed call has zeros, which are no bill."""
    counts = {name: int(_text(row, name) or 0) for name in ("prompt_tokens", "completion_tokens")}
    details = metadata.get("additional_usage_values") or {}
    for usage in (usage_in(response), metadata.get("usage_object"), {**details, **counts}):
        if usage and (billed := read_any_usage(usage, None)) and billed.input_tokens:
            return usage
    return None


def _status(row: Body, metadata: Json) -> int | None:
    if (_text(row, "status") or metadata.get("status")) != "failure":
        return None
    code = str((_object(row, "error_information") or metadata.get("error_information") or {}).get("error_code"))
    return int(code) if re.fullmatch(r"[45]\d\d", code) else _UNKNOWN_FAILURE


def _session(row: Body, body: Body | None) -> str | None:
    """The spend log makes up a session for each call that names none, which would part a conversation's turns."""
    if body and "request_id" in row:
        return _text(body, "litellm_session_id") or None
    return _text(row, "session_id") or None


def _body(row: Body, path: str, model: str) -> Body | None:
    """None unless the log has the whole prompt."""
    history = "input" if path == "responses" else "messages"
    body = _proxied_body(row)
    if history not in body:
        messages = _json(row, "messages")
        if not re.match(rb'\[\s*\{|"(?!None"|")' if path == "responses" else rb"\[\s*\{", messages):
            return None
        body = {**split_body(_object(row, "model_parameters")), history: Raw(messages)}
    body = {name: value for name, value in body.items() if name not in _PROXY_FIELDS}
    if any(map(_PLACEHOLDER.search, body.values())) or _is_latest_turn_only(row, body, history):
        return None
    if path == "messages":
        body = _with_system_apart(body)
    return body | split_body({"model": model})


def _proxied_body(row: Body) -> Body:
    data = _json(row, "proxy_server_request")
    return mending(_split_object, data) if data.startswith(b"{") else {}


def _is_latest_turn_only(row: Body, body: Body, history: str) -> bool:
    """The spend log can be set to keep just the last user text. It shows in a bill of more tokens than bytes."""
    if "proxy_server_request" not in row or body.keys() != {"model", history}:
        return False
    is_too_short = len(body[history]) + _MAX_FRAMING_TOKENS < int(_text(row, "prompt_tokens") or 0)
    turns = field(body, history) if is_too_short else []
    return len(turns) == 1 and isinstance(turns[0].get("content"), str)


def _with_system_apart(body: Body) -> Body:
    """LiteLLM logs a Messages call's `system` as a first message."""
    messages: list[Any] = field(body, "messages")
    if not messages or messages[0].get("role") != "system":
        return body
    return {**split_body({"system": messages[0]["content"]}), **body, **split_body({"messages": messages[1:]})}


FORMAT = LogFormat(name="litellm", recognises=_recognises, read=_read, is_splittable=True)
