"""The probe log as it is stored. Logs must open for ever, so a change of meaning here needs a new format number.

Each line is one call. It also defines, by id, whatever the call needs that no earlier line has defined.
"""

import codecs
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Raw, Struct
from xxhash import xxh3_64_hexdigest

from cache_harness.core.errors import UserError
from cache_harness.core.home import home

FORMAT = 1
MAX_BLOCKS = 1_000_000

_OPENING, _CLOSING = b'{"probe_log"', b'"end":true}'
_LONGEST_LIST = 32

Mode = Literal["simulate", "observe"]
Host = Literal["", "bedrock", "vertex", "vllm"]
Count = Annotated[int, Meta(ge=0, le=2**53)]
Tokens = Annotated[int, Meta(ge=-(2**53), le=2**53)]  # a correction may be negative
Seconds = Annotated[float, Meta(ge=-1e11, le=1e11)]
Digest = Annotated[bytes, Meta(min_length=8, max_length=8)]
StoredSketch = tuple[int, int, int, int]  # words, then checksums of the timestamps, the ids and all numbers


class _Stored(Struct, frozen=True, omit_defaults=True, gc=False):
    pass


class StoredMarker(_Stored, frozen=True):
    path: str
    ttl_seconds: Count | None = None
    refusal: str = ""


class StoredPlace(_Stored, frozen=True):
    """Where a block stands in one request. It is kept apart, since blocks and markers move."""

    path: str
    message: str = ""
    markers: tuple[StoredMarker, ...] = ()


class StoredBlock(_Stored, frozen=True, kw_only=True):
    role: Literal["tools", "system", "user", "assistant", "tool"]
    kind: Literal["tool", "text", "tool_call", "tool_result", "thinking", "media", "other"]
    name: str = ""
    call_id: str = ""
    tokens: Count
    spans: Annotated[tuple[tuple[str, Count, Tokens], ...], Meta(min_length=1)]  # section, bytes, tokens
    digest: Digest
    unordered_digest: Digest | None = None  # if it is not `digest`
    fields: tuple[tuple[str, Digest], ...] = ()
    sketch: StoredSketch | None = None
    pieces: bytes = b""
    piece_tokens: tuple[Count, ...] = ()
    reveals: tuple[str, ...] = ()
    text: str | None = None


class StoredList(_Stored, frozen=True, array_like=True):
    """Ids of lists, nested `depth` deep, whose leaves are the ids of blocks or of places."""

    depth: Annotated[int, Meta(ge=0, le=32)]
    ids: Sequence[str]


class StoredBlocks(_Stored, frozen=True):
    blocks: StoredList
    places: StoredList


class StoredSetting(_Stored, frozen=True):
    path: str
    digest: Digest
    start: Count = 0
    is_scope: bool = False
    sketch: StoredSketch | None = None


class StoredHandle(_Stored, frozen=True):
    action: Literal["create", "use", "renew"]
    name: str
    ttl_seconds: float | None = None


class StoredRequest(_Stored, frozen=True, kw_only=True):
    api: str
    content: StoredBlocks
    tools_end: Count = 0
    system_end: Count = 0
    settings: tuple[StoredSetting, ...] = ()
    hidden_tokens: Count = 0
    closing_tokens: Count = 0
    automatic_marker: StoredMarker | None = None
    ttl_seconds: Count | None = None
    refusal: StoredMarker | None = None
    previous_response_id: str | None = None
    handle: StoredHandle | None = None


class StoredModel(_Stored, frozen=True):
    name: str
    family: str  # for a name that suggests none
    host: Host = ""


class StoredUsage(_Stored, frozen=True):
    input: Count = 0
    read: Count = 0
    write: Count = 0
    long_write: Count = 0
    output: Count = 0


class StoredCall(_Stored, frozen=True, kw_only=True):
    model: StoredModel
    time: Seconds | None = None
    first_byte_time: Seconds | None = None
    session: str | None = None
    failed: bool = False
    usage: StoredUsage | None = None
    has_rounds: bool = False
    side_rounds_usd: Annotated[float, Meta(ge=0, le=1e12)] | None = 0
    output_tokens: Count = 0
    response_id: str | None = None
    request: StoredRequest | None = None
    reply: StoredBlocks | None = None


class Line(_Stored, frozen=True, kw_only=True):
    probe_log: int
    run: str
    mode: Mode
    call: Raw
    define: dict[str, Raw] = {}
    end: bool  # comes last, so a line without it was cut short


class _Version(Struct):
    probe_log: int


_decode_line = msgspec.json.Decoder(Line).decode
_decode_version = msgspec.json.Decoder(_Version).decode


def default_log() -> Path:
    return home() / "probe.jsonl"


def is_probe_log(head: bytes) -> bool:
    """`head` has a log's first lines. The very first may be torn."""
    return head.startswith(_OPENING) or b"\n" + _OPENING in head


def is_torn(data: bytes) -> bool:
    """Whether a line that cannot be read is the start of one of ours."""
    data = _bare(data)
    return (data.startswith(_OPENING) or _OPENING.startswith(data)) and _CLOSING not in data


def read_line(data: bytes) -> Line:
    data = _bare(data)
    if (version := _decode_version(data).probe_log) != FORMAT:
        raise UserError(
            f"the line is in format {version}, and this version reads {FORMAT}", fix="Upgrade cache-harness."
        )
    return _decode_line(data)


def define(value: object, definitions: dict[str, bytes]) -> str:
    """Add `value` to `definitions`, under an id that depends on nothing else."""
    data = msgspec.json.encode(value)
    definitions[name := xxh3_64_hexdigest(data)] = data
    return name


def nested(ids: Sequence[str], definitions: dict[str, bytes]) -> StoredList:
    """`ids` as a tree of short lists. A call that grew, shifted or changed in one place has few new ones."""
    depth = 0
    while len(ids) > _LONGEST_LIST // 4:
        ids, depth = [define(part, definitions) for part in _parts(ids)], depth + 1
    return StoredList(depth, ids)


def flattened(stored: StoredList, lists: Mapping[str, Sequence[str]]) -> Sequence[str]:
    ids = stored.ids
    for _ in range(stored.depth):
        ids = list(islice(chain.from_iterable(map(lists.__getitem__, ids)), MAX_BLOCKS + 1))
        if len(ids) > MAX_BLOCKS:
            raise ValueError(f"the call has more than {MAX_BLOCKS:,} blocks")
    return ids


def _parts(ids: Sequence[str]) -> Iterator[Sequence[str]]:
    """The ids themselves say where to cut, so the cuts stay put when something before them comes or goes."""
    start = 0
    for end, name in enumerate(ids, start=1):
        if (name < "2" and end - start > 1) or end - start == _LONGEST_LIST:
            yield ids[start:end]
            start = end
    if start < len(ids):
        yield ids[start:]


def _bare(line: bytes) -> bytes:
    return line.removeprefix(codecs.BOM_UTF8).strip()
