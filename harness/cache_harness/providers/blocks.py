"""Makes blocks for the parsers, and remembers them: a log repeats its history on every line."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain, compress, count
from operator import not_
from sys import intern
from typing import Any, TypeVar

import msgspec
from msgspec import Raw
from xxhash import xxh3_64_digest, xxh3_64_intdigest, xxh3_128_intdigest

from cache_harness.core.counting import Memo, TextCounter
from cache_harness.core.errors import UserError
from cache_harness.core.messages import Json
from cache_harness.core.prompt import Block, Kind, Marker, Role
from cache_harness.core.sections import Span
from cache_harness.providers.tool_text import spaced_json, tool_text

T = TypeVar("T")
Fields = Sequence[tuple[str, Any]]  # what a block's digest covers, by path beneath the block
ReadMessage = Callable[["BlockMaker", str, Any], list[Block]]

# What reading JSON of the wrong shape raises.
SHAPE_ERRORS = (LookupError, TypeError, AttributeError, ValueError, RecursionError)

_split_array = msgspec.json.Decoder(list[Raw]).decode
_SECTION_OF_ROLE = {"tools": "tools", "system": "system", "tool": "tool_results"}


class BlockMaker:
    """Serves one wire API and one tokenizer."""

    def __init__(self, counter: TextCounter, keep_text: bool) -> None:
        self.counter = counter
        self.tokenizer = counter.tokenizer
        self._keep_text = keep_text
        self._messages: Memo[int, tuple[Block, ...]] = Memo(100_000)
        # By content alone, for what a sliding window or a shuffle has moved.
        self._anywhere: Memo[int, tuple[Block, ...]] = Memo(50_000)
        self._tools: Memo[int, Block] = Memo(10_000)
        self._fields: Memo[tuple[str, int], Any] = Memo(1_000)

    def messages(self, name: str, array: Raw, read: ReadMessage) -> list[Block]:
        """The blocks of the array `name`. Only elements that are new are `read`."""
        elements = _shaped(name, lambda: _split_array(array))
        seed = xxh3_64_intdigest(name.encode()) >> 1
        keys = list(map(xxh3_128_intdigest, elements, count(seed)))
        groups: list[Any] = list(map(self._messages.get, keys))
        for index in compress(count(), map(not_, groups)):
            blocks = self._message(intern(f"{name}[{index}]"), elements[index], seed, read)
            groups[index] = self._messages.remember(keys[index], blocks)
        return list(chain.from_iterable(groups))

    def field(self, name: str, raw: Raw | None, read: Callable[["BlockMaker", Any], T]) -> T:
        """What `read` makes of a top-level field, or of None if it is absent."""
        key = (name, 0 if raw is None else xxh3_128_intdigest(raw))
        if key not in self._fields:
            made = _shaped(name, lambda: read(self, None if raw is None else msgspec.json.decode(raw)))
            self._fields.remember(key, made)
        return self._fields[key]  # type: ignore[no-any-return]

    def text(self, path: str, role: Role, text: str, leaf: str = "", markers: tuple[Marker, ...] = ()) -> Block:
        return self.block(path, role, "text", [(leaf, text)], text, markers=markers)

    def tool(self, path: str, tool: Json, schema_key: str, leaf: str = "", markers: tuple[Marker, ...] = ()) -> Block:
        """A tool definition, less its markers. The order of its own keys is not rendered; its schema's is."""
        key = xxh3_128_intdigest(msgspec.json.encode((tool, schema_key, leaf)))
        block = self._tools.get(key) or self._tools.remember(key, self._new_tool(tool, schema_key, leaf))
        return msgspec.structs.replace(block, path=intern(path), markers=markers)

    def _new_tool(self, tool: Json, schema_key: str, leaf: str) -> Block:
        name = str(tool.get("name") or tool.get("type") or "")
        usual = {"name": name, "description": tool.get("description") or "", schema_key: tool.get(schema_key)}
        others = sorted((key, value) for key, value in tool.items() if key not in usual and value)
        fields = [(f"{leaf}.{key}", value) for key, value in [*usual.items(), *others]]
        if usual[schema_key] is None and others:  # a built-in tool, or one with a grammar
            text = spaced_json(tool)
        else:
            text = tool_text(self.tokenizer.tool_format, name, str(usual["description"]), usual[schema_key])
        return self.block("", "tools", "tool", fields, text, name=name, frame=self.tokenizer.per_tool)

    def tool_call(
        self, path: str, call_id: str, name: str, arguments: Any, leaf: str, markers: tuple[Marker, ...] = ()
    ) -> Block:
        """`arguments` is an object, or the JSON text of one."""
        text = f"{name} {arguments if isinstance(arguments, str) else spaced_json(arguments)}"
        fields = [("", [call_id, name]), (leaf, arguments)]
        frame = self.tokenizer.per_tool_call
        return self.block(
            path, "assistant", "tool_call", fields, text, name=name, call_id=call_id, markers=markers, frame=frame
        )

    def tool_result(
        self,
        path: str,
        call_id: str,
        parts: Sequence[Block],
        leaf: str,
        *,
        is_error: bool = False,
        markers: tuple[Marker, ...] = (),
    ) -> Block:
        """One block for a result, whose content has been read into `parts`."""
        head = self.block(
            path, "tool", "tool_result", [("", [call_id, is_error])], "", frame=self.tokenizer.per_tool_result
        )
        content = b"".join([part.digest for part in parts])
        digest = xxh3_64_digest(head.digest + content)
        return msgspec.structs.replace(
            head,
            digest=digest,
            unordered_digest=digest,
            tokens=head.tokens + sum([part.tokens for part in parts]),
            call_id=str(call_id),
            markers=(*chain.from_iterable([part.markers for part in parts]), *markers),
            spans=(*head.spans, *chain.from_iterable([part.spans for part in parts])),
            fields=(*head.fields, (leaf, xxh3_64_digest(content))),
            sketch=parts[0].sketch if parts else None,
            pieces=head.pieces + b"".join([part.pieces for part in parts]),
            piece_tokens=(*head.piece_tokens, *chain.from_iterable([part.piece_tokens for part in parts])),
            reveals=tuple(chain.from_iterable([part.reveals for part in parts])),
            text="\n".join([part.text or "" for part in parts]) if self._keep_text else None,
        )

    def sealed_thinking(self, path: str, fields: Fields, sealed_bytes: int) -> Block:
        """Reasoning that is sent back encrypted. Only its size hints at its length."""
        frame = self.tokenizer.per_sealed_kilobyte * max(0, sealed_bytes) // 1000
        return self.block(path, "assistant", "thinking", fields, "", frame=frame)

    def other(self, path: str, role: Role, value: Json, markers: tuple[Marker, ...] = ()) -> Block:
        """A block of a type that we don't know. It is counted as its JSON, never dropped."""
        kind = str(value.get("type") or next(iter(value), ""))
        return self.block(path, role, "other", [("", value)], spaced_json(value), name=kind, markers=markers)

    def block(
        self,
        path: str,
        role: Role,
        kind: Kind,
        fields: Fields,
        text: str,
        *,
        name: str = "",
        call_id: str = "",
        markers: tuple[Marker, ...] = (),
        frame: int = 0,
        reveals: Iterable[str] = (),
    ) -> Block:
        """`fields` decide the digest; `text` and `frame`, the tokens around it, decide the count."""
        measure = self.counter.measure(text)
        head = xxh3_64_digest(f"{role} {kind}".encode())
        field_digests = tuple([(intern(leaf), _digest(value)) for leaf, value in fields])
        digest = unordered = xxh3_64_digest(head + b"".join([digest for _, digest in field_digests]))
        if kind in ("tool", "tool_call"):
            unordered = xxh3_64_digest(msgspec.json.encode([_parsed(v) for _, v in fields], order="sorted"))
        tokens = frame + sum(measure.piece_tokens)
        is_mcp = kind == "tool" and name.startswith("mcp_")
        whole = Span("mcp" if is_mcp else _SECTION_OF_ROLE.get(role, "conversation"), measure.bytes, tokens)
        return Block(
            digest=digest,
            tokens=tokens,
            path=intern(path),
            role=role,
            kind=kind,
            name=intern(str(name)),
            call_id=str(call_id),
            markers=markers,
            spans=self.counter.spans(text, whole) if measure.has_section and kind == "text" else (whole,),
            fields=field_digests,
            unordered_digest=unordered,
            sketch=measure.sketch,
            pieces=head + measure.pieces + digest,
            piece_tokens=(frame, *measure.piece_tokens, 0),
            reveals=tuple(map(str, reveals)),
            text=text if self._keep_text else None,
        )

    def _message(self, path: str, raw: Raw, seed: int, read: ReadMessage) -> tuple[Block, ...]:
        key = xxh3_128_intdigest(raw, seed)
        if elsewhere := self._anywhere.get(key):
            return tuple([_moved(block, path) for block in elsewhere])
        blocks = self.as_message(path, _shaped(path, lambda: read(self, path, msgspec.json.decode(raw))))
        is_marked = any(block.markers for block in blocks)  # a marker's refusal spells out where it stands
        return blocks if is_marked else self._anywhere.remember(key, blocks)

    def as_message(self, path: str, blocks: Sequence[Block]) -> tuple[Block, ...]:
        """Name the message that holds `blocks`, and count its frame with the first of them."""
        placed = [msgspec.structs.replace(block, message=path) for block in blocks]
        if placed and placed[0].kind != "tool":
            tool_turn = self.tokenizer.per_tool_turn if placed[-1].kind == "tool_call" else 0
            placed[0] = with_more_tokens(placed[0], self.tokenizer.per_message + tool_turn)
        return tuple(placed)


def with_more_tokens(block: Block, tokens: int) -> Block:
    first = block.spans[0]
    return msgspec.structs.replace(
        block,
        tokens=block.tokens + tokens,
        spans=(Span(first.section, first.bytes, first.tokens + tokens), *block.spans[1:]),
        piece_tokens=(block.piece_tokens[0] + tokens, *block.piece_tokens[1:]),
    )


def _moved(block: Block, message: str) -> Block:
    return msgspec.structs.replace(block, path=intern(message + block.path[len(block.message) :]), message=message)


def _shaped(path: str, read: Callable[[], T]) -> T:
    try:
        return read()
    except SHAPE_ERRORS as error:
        detail = f"it has no {error}" if isinstance(error, KeyError) else "a value has the wrong type"
        if isinstance(error, UnicodeDecodeError | RecursionError):
            detail = "it is nested too deeply" if isinstance(error, RecursionError) else "its text is not UTF-8"
        fix = "Log each request body as it was sent."
        raise UserError(f"the request's `{path}` is not what its API takes: {detail}", fix=fix) from None


def _digest(value: Any) -> bytes:
    return xxh3_64_digest(value.encode() if isinstance(value, str) else msgspec.json.encode(value))


def _parsed(value: Any) -> Any:
    """Arguments sent as JSON text have an order of keys too."""
    if isinstance(value, str) and value.startswith("{"):
        try:
            return msgspec.json.decode(value)
        except msgspec.DecodeError:
            return value
    return value
