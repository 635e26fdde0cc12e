"""From a record to its stored form, which is safe to keep: digests are keyed, and words are redacted."""

import functools
import hashlib
import re
from collections.abc import Sequence
from typing import get_args

from cache_harness.analysis.records import Record
from cache_harness.core.counting import Memo
from cache_harness.core.home import derive
from cache_harness.core.models import Model
from cache_harness.core.prompt import DIGEST_BYTES, Block, Marker, Prompt, Setting
from cache_harness.core.redaction import Redactor
from cache_harness.core.usage import Usage
from cache_harness.core.volatile import Sketch
from cache_harness.logs import probe_format as stored
from cache_harness.logs.probe_decoding import model_of

Definitions = dict[str, bytes]

_REMEMBERED = 50_000
# The secret scanner takes seconds to start in a new home, and the first call would wait for it. Most names need
# no scan: they are a few short words and numbers, or a tool call's id as providers make them.
_WORD = r"(?:[A-Z]?[a-z]{2,14}(?:[A-Z][a-z]{2,14}){0,3}|[a-z]?[0-9]{1,4}[a-z]?|[a-z]|20[0-9]{6})"
PLAIN_NAME = re.compile(
    rf"(?:\.?{_WORD}(?:[-_./\[\]]{{1,2}}{_WORD}){{0,9}}\]?)?|(?:call|toolu|srvtoolu|tooluse)_[A-Za-z0-9]{{1,32}}"
)


class Encoder:
    def __init__(self, key: bytes, keep_text: bool) -> None:
        self._keyed_hash = hashlib.blake2s(key=bytes.fromhex(derive(key, "probe log")), digest_size=DIGEST_BYTES)
        self._keep_text = keep_text
        self._redact = Redactor(key).redact
        self._word = functools.lru_cache(_REMEMBERED)(self._redacted_name)
        self._blocks: Memo[Block, tuple[str, str, Definitions]] = Memo(_REMEMBERED)

    def call(self, record: Record) -> tuple[stored.StoredCall, Definitions]:
        """The call, and everything that it refers to."""
        definitions: Definitions = {}
        return stored.StoredCall(
            model=stored.StoredModel(self._word(record.model.name), record.model.family, _host(record.model)),
            time=record.time,
            first_byte_time=record.first_byte_time,
            session=record.session and self._alias(record.session),
            failed=record.failed,
            usage=_usage(record.reported) if record.reported else None,
            has_rounds=record.has_rounds,
            side_rounds_usd=record.side_rounds_usd,
            output_tokens=record.output_tokens,
            response_id=record.response_id and self._alias(record.response_id),
            request=self._request(record.prompt, definitions) if record.prompt else None,
            reply=self._content(record.reply, definitions) if record.reply else None,
        ), definitions

    def _request(self, prompt: Prompt, definitions: Definitions) -> stored.StoredRequest:
        held = prompt.handle
        return stored.StoredRequest(
            api=prompt.api,
            content=self._content(prompt.blocks, definitions),
            tools_end=prompt.tools_end,
            system_end=prompt.system_end,
            settings=tuple(map(self._setting, prompt.settings)),
            hidden_tokens=prompt.hidden_tokens,
            closing_tokens=prompt.closing_tokens,
            automatic_marker=self._marker(prompt.automatic_marker) if prompt.automatic_marker else None,
            ttl_seconds=prompt.ttl_seconds,
            refusal=self._marker(prompt.refusal) if prompt.refusal else None,
            previous_response_id=prompt.previous_response_id and self._alias(prompt.previous_response_id),
            handle=stored.StoredHandle(held.action, self._alias(held.name), held.ttl_seconds) if held else None,
        )

    def _content(self, blocks: Sequence[Block], definitions: Definitions) -> stored.StoredBlocks:
        block_ids, place_ids = [], []
        for block in blocks:
            block_id, place_id, both = self._blocks.get(block) or self._blocks.remember(block, self._define(block))
            block_ids.append(block_id)
            place_ids.append(place_id)
            definitions |= both
        return stored.StoredBlocks(stored.nested(block_ids, definitions), stored.nested(place_ids, definitions))

    def _define(self, block: Block) -> tuple[str, str, Definitions]:
        both: Definitions = {}
        markers = tuple(map(self._marker, block.markers))
        place = stored.StoredPlace(self._word(block.path), block.message, markers)
        return stored.define(self._block(block), both), stored.define(place, both), both

    def _block(self, block: Block) -> stored.StoredBlock:
        pieces = [block.pieces[at : at + DIGEST_BYTES] for at in range(0, len(block.pieces), DIGEST_BYTES)]
        return stored.StoredBlock(
            role=block.role,
            kind=block.kind,
            name=self._word(block.name),
            call_id=self._word(block.call_id),
            tokens=block.tokens,
            spans=tuple((span.section, span.bytes, span.tokens) for span in block.spans),
            digest=self._keyed(block.digest),
            unordered_digest=None if block.unordered_digest == block.digest else self._keyed(block.unordered_digest),
            fields=tuple((self._word(leaf), self._keyed(digest)) for leaf, digest in block.fields),
            sketch=self._sketch(block.sketch),
            pieces=b"".join(map(self._keyed, pieces)),
            piece_tokens=block.piece_tokens,
            reveals=tuple(map(self._word, block.reveals)),
            text=self._redact(block.text) if self._keep_text and block.text is not None else None,
        )

    def _setting(self, setting: Setting) -> stored.StoredSetting:
        path, digest = self._word(setting.path), self._keyed(setting.digest)
        return stored.StoredSetting(path, digest, setting.start, setting.is_scope, self._sketch(setting.sketch))

    def _marker(self, marker: Marker) -> stored.StoredMarker:
        return stored.StoredMarker(self._word(marker.path), marker.ttl_seconds, self._word(marker.refusal))

    def _sketch(self, sketch: Sketch | None) -> stored.StoredSketch | None:
        if sketch is None:
            return None
        return (
            sketch.words,
            self._checksum(sketch.timestamps),
            self._checksum(sketch.ids),
            self._checksum(sketch.numbers),
        )

    def _checksum(self, checksum: int) -> int:
        return checksum and int.from_bytes(self._keyed(checksum.to_bytes(4))[:4])

    def _redacted_name(self, name: str) -> str:
        return name if PLAIN_NAME.fullmatch(name) else self._redact(name)

    def _alias(self, name: str) -> str:
        """For a name that is only ever compared with others."""
        return self._keyed(ascii(name).encode()).hex()

    def _keyed(self, data: bytes) -> bytes:
        keyed = self._keyed_hash.copy()
        keyed.update(data)
        return keyed.digest()


@functools.lru_cache(maxsize=256)
def _host(model: Model) -> stored.Host:
    """The host under which the model's name leads back to these rules."""
    hosts: tuple[stored.Host, ...] = get_args(stored.Host)
    return next((host for host in hosts if model_of(stored.StoredModel(model.name, model.family, host)) == model), "")


def _usage(usage: Usage) -> stored.StoredUsage:
    return stored.StoredUsage(
        input=usage.input_tokens,
        read=usage.cache_read_tokens,
        write=usage.cache_write_tokens,
        long_write=usage.long_write_tokens,
        output=usage.output_tokens,
    )
