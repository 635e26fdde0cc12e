"""Codex's rollouts: the usage of each call, from events that repeat, and that a fork copies from its parent."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Raw, Struct

from cache_harness.core.call import Body, Call, Clues
from cache_harness.core.errors import UserError
from cache_harness.core.messages import Json
from cache_harness.logs.formats.format import LogFormat
from cache_harness.logs.source import Source
from cache_harness.logs.times import read_time

_URL = "/v1/responses"
_TYPES = [
    Raw(f'"{name}"')
    for name in ("session_meta", "turn_context", "event_msg", "response_item", "compacted", "token_usage_record")
]

_Tokens = Annotated[int, Meta(ge=0)] | None


class _Counts(Struct):
    input_tokens: _Tokens = 0  # reads and writes included
    cached_input_tokens: _Tokens = 0
    cache_write_input_tokens: _Tokens = 0
    output_tokens: _Tokens = 0  # reasoning included

    @property
    def numbers(self) -> tuple[int, ...]:
        return tuple(number or 0 for number in msgspec.structs.astuple(self))


class _Line(Struct):
    type: Any = None
    timestamp: Any = None
    payload: Raw = Raw(b"{}")


class _Event(Struct):
    type: Any = None
    info: Raw = Raw(b"null")
    thread_settings: Any = None


class _Info(Struct):
    last_token_usage: _Counts | None = None
    total_token_usage: _Counts | None = None


class _UsageRecord(Struct):
    response_id: str | None = None
    usage: _Counts | None = None


class _SessionMeta(Struct):
    id: str | None = None
    forked_from_id: str | None = None
    parent_thread_id: str | None = None


class _TurnContext(Struct):
    model: str | None = None
    effort: Any = None


_decode_line = msgspec.json.Decoder(_Line).decode
_decode_event = msgspec.json.Decoder(_Event).decode
_decode_info = msgspec.json.Decoder(_Info | None).decode


@dataclass
class _Session:
    name: str
    ancestors: set[str] = field(default_factory=set)
    model: str = ""
    settings: dict[str, str] = field(default_factory=dict)
    is_compacted: bool = False
    last_call: Call | None = None
    total: tuple[int, ...] = _Counts().numbers
    totals_seen: set[tuple[int, ...]] = field(default_factory=set)
    # The last call's counts, while only one of the two kinds of line has told of it.
    unpaired: tuple[str, tuple[int, ...]] | None = None


class _Rollout:
    def __init__(self, name: str) -> None:
        self._session = _Session(name)
        self._last_type = None

    def read_one(self, data: bytes, _line: int) -> Iterator[Call]:
        line = _decode_line(data)
        if line.type == "event_msg":
            yield from self._event(line)
        elif line.type == "token_usage_record":
            record = msgspec.json.decode(line.payload, type=_UsageRecord)
            if record.usage:
                yield from self._call(line, record.usage.numbers, record.response_id)
        elif line.type == "turn_context":
            context = msgspec.json.decode(line.payload, type=_TurnContext)
            self._session.model = context.model or self._session.model
            self._set("reasoning.effort", context.effort)
        elif line.type == "session_meta":
            self._open(msgspec.json.decode(line.payload, type=_SessionMeta))
        elif line.type == "compacted":
            self._session.is_compacted = True
        self._last_type = line.type

    def _open(self, meta: _SessionMeta) -> None:
        """A fork's copy of the history holds its ancestors' headers too. Any other header starts a joined file."""
        if meta.id and meta.id != self._session.name:
            if meta.id in self._session.ancestors or self._last_type == "session_meta":
                self._session.ancestors.add(meta.id)
            else:
                self._session = _Session(meta.id)
        self._session.ancestors.update(filter(None, (meta.forked_from_id, meta.parent_thread_id)))

    def _set(self, path: str, value: Any) -> None:
        if value:
            self._session.settings = {**self._session.settings, path: str(value)}

    def _event(self, line: _Line) -> Iterator[Call]:
        event = _decode_event(line.payload)
        if event.type == "token_count" and (info := _decode_info(event.info)):
            yield from self._token_count(line, info)
        elif event.type == "thread_settings_applied":
            self._set("service_tier", (event.thread_settings or {}).get("service_tier"))
        elif event.type == "context_compacted":
            self._session.is_compacted = True

    def _token_count(self, line: _Line, info: _Info) -> Iterator[Call]:
        """The running total tells a new call from a repeat, and is the one thing that a fork's copy keeps."""
        session, last = self._session, info.last_token_usage
        if not info.total_token_usage:
            yield from self._call(line, last.numbers, None) if last else ()
        elif (total := info.total_token_usage.numbers) not in session.totals_seen:
            growth = tuple(now - before for now, before in zip(total, session.total, strict=True))
            counts = last.numbers if last else growth if min(growth) >= 0 else total
            session.total = total
            session.totals_seen.add(total)
            yield from self._call(line, counts, f"{total}{counts}")

    def _call(self, line: _Line, counts: tuple[int, ...], key: str | None) -> Iterator[Call]:
        """Newer versions tell of a call in both kinds of line, but of a compaction's only in a usage record."""
        session, identity = self._session, key and f"codex:{key}"
        earlier = session.last_call
        if not any(counts) or (earlier and identity and identity == earlier.identity):
            return
        if earlier and session.unpaired and session.unpaired[0] != line.type and session.unpaired[1] == counts:
            session.unpaired = None
            if line.type == "event_msg" and identity:
                earlier.identity = identity
            return
        clues = Clues(
            settings=session.settings,
            is_compacted=session.is_compacted,
            follows=earlier.identity if earlier else None,
            origin=None if session.ancestors else session.name,
        )
        session.last_call = Call(
            body=None,
            url=_URL,
            model=session.model,
            time=read_time(line.timestamp),
            session=session.name,
            usage=_as_billed(*counts),
            identity=identity,
            clues=clues,
        )
        session.is_compacted, session.unpaired = False, (line.type, counts)
        yield session.last_call


def _as_billed(input_tokens: int, read_tokens: int, write_tokens: int, output_tokens: int) -> Json:
    details = {"cached_tokens": read_tokens, "cache_write_tokens": write_tokens}
    return {"input_tokens": input_tokens, "input_tokens_details": details, "output_tokens": output_tokens}


def _is_ours(record: Body) -> bool:
    """The first versions wrote a `record_type` and no usage. Their files still lie in the folder."""
    is_typed = "payload" in record and record.get("type") in _TYPES
    return is_typed or record.get("record_type") == Raw(b'"state"')


def _read(source: Source) -> Iterator[Call | UserError]:
    # A later line may still give a call its identity.
    return iter(list(source.each(_Rollout(source.name).read_one)))


FORMAT = LogFormat(name="codex", recognises=lambda source: any(map(_is_ours, source.first_records)), read=_read)
