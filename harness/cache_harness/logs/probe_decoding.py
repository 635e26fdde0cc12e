"""From a stored call back to a record."""

from collections.abc import Callable, Mapping
from typing import TypeVar

import msgspec
from msgspec import Raw

from cache_harness.analysis.records import Record
from cache_harness.core.models import Model, find_model
from cache_harness.core.prompt import DIGEST_BYTES, Block, Handle, Marker, Prompt, Setting
from cache_harness.core.sections import Span
from cache_harness.core.usage import Usage
from cache_harness.core.volatile import Sketch
from cache_harness.logs import probe_format as stored
from cache_harness.providers.hosts import as_hosted, on_vllm

K = TypeVar("K")
V = TypeVar("V")


class _OnDemand(dict[K, V]):
    def __init__(self, make: Callable[[K], V]) -> None:
        self._make = make

    def __missing__(self, key: K) -> V:
        return self.setdefault(key, self._make(key))


class Decoder:
    """Decodes only the definitions that are asked for, each once. One that is missing raises `KeyError`."""

    def __init__(self, definitions: Mapping[str, Raw]) -> None:
        self._definitions = definitions
        self._lists = _OnDemand[str, list[str]](lambda name: msgspec.json.decode(definitions[name], type=list[str]))
        self._blocks = _OnDemand(self._block)

    def record(self, call: stored.StoredCall, run: str, mode: stored.Mode) -> Record:
        model, usage, is_simulated = model_of(call.model), call.usage, mode == "simulate"
        billed = Usage(usage.input, usage.read, usage.write, usage.long_write, usage.output) if usage else None
        return Record(
            model=model,
            prompt=self._prompt(call.request, model) if call.request else None,
            time=call.time,
            first_byte_time=call.first_byte_time,
            session=call.session,
            failed=call.failed,
            reported=None if is_simulated else billed,  # no provider reported it, and replay models it again
            has_rounds=call.has_rounds,
            side_rounds_usd=call.side_rounds_usd,
            output_tokens=call.output_tokens or (usage.output if usage and is_simulated else 0),
            response_id=call.response_id,
            reply=self._content(call.reply) if call.reply else (),
            run=run,
            simulated=is_simulated,
        )

    def _prompt(self, request: stored.StoredRequest, model: Model) -> Prompt:
        blocks, held = self._content(request.content), request.handle
        if max(request.tools_end, request.system_end) > len(blocks):
            raise ValueError("the request has fewer blocks than it says")
        return Prompt(
            api=request.api,
            model=model,
            blocks=blocks,
            tools_end=request.tools_end,
            system_end=request.system_end,
            settings=tuple(Setting(s.path, s.digest, s.start, s.is_scope, _sketch(s.sketch)) for s in request.settings),
            hidden_tokens=request.hidden_tokens,
            closing_tokens=request.closing_tokens,
            automatic_marker=_marker(request.automatic_marker) if request.automatic_marker else None,
            ttl_seconds=request.ttl_seconds,
            refusal=_marker(request.refusal) if request.refusal else None,
            previous_response_id=request.previous_response_id,
            handle=Handle(held.action, held.name, held.ttl_seconds) if held else None,
        )

    def _content(self, content: stored.StoredBlocks) -> tuple[Block, ...]:
        blocks, places = (stored.flattened(ids, self._lists) for ids in (content.blocks, content.places))
        return tuple(map(self._blocks.__getitem__, zip(blocks, places, strict=True)))

    def _block(self, ids: tuple[str, str]) -> Block:
        block = msgspec.json.decode(self._definitions[ids[0]], type=stored.StoredBlock)
        place = msgspec.json.decode(self._definitions[ids[1]], type=stored.StoredPlace)
        if len(block.pieces) != DIGEST_BYTES * len(block.piece_tokens):
            raise ValueError("a block's pieces do not match their counts")
        return Block(
            digest=block.digest,
            tokens=block.tokens,
            path=place.path,
            message=place.message,
            role=block.role,
            kind=block.kind,
            name=block.name,
            call_id=block.call_id,
            markers=tuple(map(_marker, place.markers)),
            spans=tuple(Span(*span) for span in block.spans),
            fields=block.fields,
            unordered_digest=block.unordered_digest or block.digest,
            sketch=_sketch(block.sketch),
            pieces=block.pieces,
            piece_tokens=block.piece_tokens,
            reveals=block.reveals,
            text=block.text,
        )


def model_of(model: stored.StoredModel) -> Model:
    """Today's rules and prices for the model, as its host serves it."""
    rules = find_model(model.name, model.family)
    return on_vllm(rules) if model.host == "vllm" else as_hosted(rules, "", model.host, "")


def _marker(marker: stored.StoredMarker) -> Marker:
    return Marker(marker.path, marker.ttl_seconds, marker.refusal)


def _sketch(sketch: stored.StoredSketch | None) -> Sketch | None:
    return Sketch(*sketch) if sketch else None
