"""The steps that the parsers share: Tier 1's end, markers, deferred tools and settings."""

import functools
from collections.abc import Mapping, Sequence
from itertools import compress, count
from typing import Any

import msgspec
from xxhash import xxh3_64_digest

from cache_harness.core.messages import Json
from cache_harness.core.prompt import Block, Marker, Setting
from cache_harness.core.sections import Span
from cache_harness.core.volatile import numbers_in, sketch


def is_array(raw: msgspec.Raw | None) -> bool:
    return raw is not None and memoryview(raw)[0] == ord("[")


def without(element: Json, *keys: str) -> Json:
    return {key: value for key, value in element.items() if key not in keys}


def mark_last(blocks: list[Block], markers: tuple[Marker, ...]) -> None:
    if markers:
        blocks[-1] = msgspec.structs.replace(blocks[-1], markers=(*blocks[-1].markers, *markers))


def leading(blocks: Sequence[Block], *roles: str) -> int:
    """How many blocks at the front have one of `roles`."""
    return next((index for index, block in enumerate(blocks) if block.role not in roles), len(blocks))


def empty_old_thinking(history: list[Block]) -> list[int]:
    """Take the tokens off the thinking before the last user turn, and say where it stands."""
    kinds = [block.kind for block in history]
    if "thinking" not in kinds:
        return []
    last_turn = next((index for index in reversed(range(len(history))) if history[index].role == "user"), 0)
    emptied = list(compress(count(), map("thinking".__eq__, kinds[:last_turn])))
    for index in emptied:
        history[index] = _emptied(history[index])
    return emptied


@functools.lru_cache(maxsize=4096)  # so that the calls of a conversation share one copy
def _emptied(block: Block) -> Block:
    spans = tuple(Span(span.section, 0, 0) for span in block.spans)
    return msgspec.structs.replace(block, tokens=0, spans=spans, piece_tokens=(0,) * len(block.piece_tokens))


def reveal_deferred(history: list[Block], deferred: Mapping[str, Block]) -> list[Block]:
    """A deferred tool is outside the prefix. Its schema enters the prompt where the history refers to it."""
    for index in [index for index, block in enumerate(history) if block.reveals]:
        block = history[index]
        tools = [deferred[name] for name in block.reveals if name in deferred]
        tokens = sum(tool.tokens for tool in tools)
        digest = xxh3_64_digest(b"".join([block.digest, *(tool.digest for tool in tools)]))
        spans: tuple[Span, ...] = tuple(span for tool in tools for span in tool.spans)
        history[index] = msgspec.structs.replace(
            block,
            digest=digest,
            unordered_digest=digest,
            tokens=block.tokens + tokens,
            spans=block.spans + spans,
            pieces=block.pieces + digest,
            piece_tokens=(*block.piece_tokens, tokens),
        )
    return history


def settings(start: int, values: Mapping[str, Any], defaults: Mapping[str, Any] | None = None) -> list[Setting]:
    """Settings that count from block `start`. Stating a default is the same as leaving it out."""
    return [
        Setting(path, xxh3_64_digest(msgspec.json.encode(value, order="sorted")), start)
        for path, value in values.items()
        if value is not None and value != (defaults or {}).get(path)
    ]


def scopes(values: Mapping[str, Any]) -> list[Setting]:
    """Keys and salts that split the cache. Only their hashes are kept."""
    return [
        Setting(path, xxh3_64_digest(str(value).encode()), 0, True, sketch(0, numbers_in(str(value))))
        for path, value in values.items()
        if value
    ]
