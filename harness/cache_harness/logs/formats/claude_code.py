"""Claude Code's transcripts: each response's usage, and what the other records tell of the request behind it."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

import msgspec
from msgspec import Raw, Struct

from cache_harness.core.call import Body, Call, Clues
from cache_harness.core.errors import UserError
from cache_harness.core.messages import Json
from cache_harness.logs.formats.format import LogFormat
from cache_harness.logs.source import Source
from cache_harness.logs.times import read_time
from cache_harness.providers.usage import read_any_usage, side_rounds

_URL = "/v1/messages"
# Summaries, snapshots and a workflow's journal name no session, and a file may open with any number of them.
_OWN_FIELDS = frozenset({"sessionId", "parentUuid", "leafUuid", "isSnapshotUpdate", "snapshot", "agentId"})
_BARE_TYPES = (Raw(b'"summary"'), Raw(b'"assistant"'))
_DIAGNOSES = {
    "model_changed": "model_changed",
    "tools_changed": "tools_changed",
    "system_changed": "system_changed",
    "messages_changed": "history_edited",
}
_NULL = Raw(b"null")


class _Line(Struct, rename="camel"):
    """Loosely typed, since a record of an unknown type may use these names for anything."""

    type: Any = None
    subtype: Any = None
    session_id: Any = None
    agent_id: Any = None
    is_sidechain: Any = None
    uuid: Any = None
    parent_uuid: Any = None
    logical_parent_uuid: Any = None
    request_id: Any = None
    timestamp: Any = None
    effort: Any = None
    is_compact_summary: Any = None
    message: Raw = _NULL
    attachment: Raw = _NULL


class _Message(Struct):
    id: str | None = None
    model: str | None = None
    usage: Json | None = None
    diagnostics: Json | None = None
    context_management: Json | None = None


class _Attachment(Struct, rename="camel"):
    type: Any = None
    system_prompt: Raw = _NULL
    tools: Raw = _NULL


_decode_line = msgspec.json.Decoder(_Line).decode
_decode_message = msgspec.json.Decoder(_Message | None).decode
_decode_attachment = msgspec.json.Decoder(_Attachment | None).decode


@dataclass
class _Agent:
    """What is known of the next request of the main agent, or of one sub-agent."""

    snapshot: dict[str, str] = field(default_factory=dict)
    is_compacted: bool = False
    last_call: str | None = None


class _Transcript:
    def __init__(self, name: str) -> None:
        path = PurePath(name)
        self._name = name
        self._file_agent = path.name.partition(".")[0].removeprefix("agent-") if "subagents" in path.parts[-4:] else ""
        self._agents = defaultdict[str, _Agent](_Agent)
        self._roots: dict[str, str] = {}  # the first record of the sidechain that a record is in
        self._calls: dict[str, Call] = {}

    def read_one(self, data: bytes, _line: int) -> Iterator[Call]:
        line = _decode_line(data)
        name = self._agent_name(line)
        agent = self._agents[name]
        if line.type == "assistant":
            yield from self._response(line, name, agent)
        elif line.type == "attachment":
            agent.snapshot |= _snapshot(line.attachment)
        elif line.subtype in ("compact_boundary", "microcompact_boundary") or line.is_compact_summary:
            agent.is_compacted = True

    def _agent_name(self, line: _Line) -> str:
        """Older versions give a sub-agent no id, and write those that run at once into the same file."""
        name = self._file_agent or (line.agent_id if line.is_sidechain is not False else None)
        if line.is_sidechain and not name:
            parent = line.parent_uuid or line.logical_parent_uuid
            root = str(line.uuid) if line.type == "user" and not parent else self._roots.get(str(parent), "")
            self._roots[str(line.uuid)] = root
            name = f"sidechain-{root}"
        return f"{line.agent_id or name}" if name else ""

    def _response(self, line: _Line, name: str, agent: _Agent) -> Iterator[Call]:
        message = _decode_message(line.message)
        if not (message and message.usage and _has_tokens(message.usage)):  # errors are written up as responses
            return
        identity = message.id or line.request_id or line.uuid
        call = Call(
            body=None,
            url=_URL,
            model=message.model or "",
            time=read_time(line.timestamp),
            session=f"{line.session_id or self._name}/{name}".rstrip("/"),
            usage=message.usage,
            identity=f"claude-code:{identity}" if identity else None,
            clues=_clues(line, message, agent),
        )
        side_calls = list(_side_calls(call, message.usage))
        if call.identity not in self._calls:
            agent.is_compacted = False
        agent.last_call = call.identity
        yield from filter(self._is_new, [call, *side_calls])

    def _is_new(self, call: Call) -> bool:
        """A response has a line for each block. The first has the best time, and the last has all the output."""
        first = self._calls.setdefault(call.identity, call) if call.identity else call
        if _output_tokens(call) >= _output_tokens(first):
            first.usage = call.usage
        if first.clues and call.clues:
            first.clues.diagnosis = first.clues.diagnosis or call.clues.diagnosis
        return first is call


def _clues(line: _Line, message: _Message, agent: _Agent) -> Clues:
    settings = {"output_config.effort": line.effort, "speed": (message.usage or {}).get("speed")}
    reason = (message.diagnostics or {}).get("cache_miss_reason") or {}
    was_cleared = (message.context_management or {}).get("applied_edits")
    return Clues(
        settings=agent.snapshot | {path: str(value) for path, value in settings.items() if value},
        is_compacted=agent.is_compacted,
        diagnosis=_DIAGNOSES.get(reason.get("type", "")) or ("history_edited" if was_cleared else None),
        follows=agent.last_call,
    )


def _side_calls(call: Call, usage: Json) -> Iterator[Call]:
    for index, counts in side_rounds(usage).items():
        if _has_tokens(counts):
            yield msgspec.structs.replace(
                call,
                model=str(counts.get("model") or call.model),
                session=f"{call.session}/{counts['type']}",
                usage=counts,
                identity=call.identity and f"{call.identity}/{index}",
                clues=Clues(),
            )


def _snapshot(raw: Raw) -> dict[str, str]:
    """A digest of the system prompt and of the tools, of those that the attachment holds."""
    attachment = _decode_attachment(raw)
    if not attachment or attachment.type != "prompt_snapshot":
        return {}
    parts = {"tools": msgspec.json.decode(attachment.tools), "system": msgspec.json.decode(attachment.system_prompt)}
    return {path: hashlib.sha256(msgspec.json.encode(part)).hexdigest() for path, part in parts.items() if part}


def _has_tokens(usage: Json) -> bool:
    counts = read_any_usage(usage, None)
    return bool(counts and counts.input_tokens + counts.output_tokens)


def _output_tokens(call: Call) -> int:
    return (call.usage or {}).get("output_tokens") or 0


def _is_ours(record: Body) -> bool:
    if "type" not in record or "request" in record:
        return False
    return not _OWN_FIELDS.isdisjoint(record) or (record["type"] in _BARE_TYPES and "usage" not in record)


def _read(source: Source) -> Iterator[Call | UserError]:
    # A call is complete only when the file has no more lines of its response.
    return iter(list(source.each(_Transcript(source.name).read_one)))


FORMAT = LogFormat(name="claude-code", recognises=lambda source: any(map(_is_ours, source.first_records)), read=_read)
