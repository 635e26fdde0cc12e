"""What every cache model is asked, and what it answers."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import Literal, NamedTuple, Protocol

from msgspec import Struct
from xxhash import xxh3_64_digest

from cache_harness.core.prompt import DIGEST_BYTES, Marker, Prompt
from cache_harness.core.usage import Usage


class Lookup(Struct, frozen=True):
    prompt: Prompt
    offsets: Sequence[int]  # offsets[n] is the number of tokens up to the end of the first n blocks
    time: float = 0
    ready_time: float = 0  # when the response starts, and what this call writes can be read

    @property
    def input_tokens(self) -> int:
        return self.offsets[-1] + self.prompt.closing_tokens

    def blocks_in(self, tokens: int) -> float:
        """How many blocks the first `tokens` tokens cover."""
        whole = bisect_right(self.offsets, tokens) - 1
        if whole < 0 or not tokens or whole == len(self.offsets) - 1:
            return max(whole, 0) if tokens else 0
        start, end = self.offsets[whole : whole + 2]
        return whole + round((tokens - start) / (end - start), 3)


class Outcome(Struct, frozen=True):
    usage: Usage
    stored_tokens: int = 0  # how much of this prompt a following call could read
    marked_tokens: int | None = None  # up to the last marker; None where the cache needs no markers
    expired_tokens: int = 0  # a longer prefix that was stored, but too long ago
    unreached_tokens: int = 0  # a longer prefix that is alive, but out of reach of `unreached_marker`
    unreached_marker: Marker | None = None
    storage_usd: float | None = 0  # rent for a handle, charged when it is created or renewed; None if unknown
    refusal: Marker | None = None  # the provider would answer 400 because of this marker


class Stored(NamedTuple):
    """A prefix that the cache holds, or held."""

    tokens: int
    expires: float


class Cache(Protocol):
    def serve(self, lookup: Lookup) -> Outcome:
        """Read what the provider would read, and store what it would store."""

    def stored(self, lookup: Lookup) -> list[Stored]:
        """The entries along a prompt that was served before. None of them is renewed."""


def token_offsets(prompt: Prompt) -> list[int]:
    return list(accumulate([block.tokens for block in prompt.blocks], initial=prompt.hidden_tokens))


def markers_of(prompt: Prompt) -> list[tuple[int, Marker]]:
    """Each marker in the blocks, with the number of blocks that it covers."""
    return [(end, marker) for end, block in enumerate(prompt.blocks, 1) if block.markers for marker in block.markers]


def keyed_parts(prompt: Prompt, unit: Literal["digest", "pieces"]) -> list[bytes]:
    """Each block's digest or pieces, with the model and each setting mixed in where it starts to count."""
    blocks = prompt.blocks
    parts = [block.digest for block in blocks] if unit == "digest" else [block.pieces for block in blocks]
    mixed = [(0, prompt.model.cache_name.encode())]
    mixed += [(setting.start, setting.path.encode() + setting.digest) for setting in prompt.settings]
    for start, value in mixed:
        if start < len(parts):
            parts[start] = xxh3_64_digest(value + parts[start][:DIGEST_BYTES]) + parts[start][DIGEST_BYTES:]
    return parts


def keyed_sequence(prompt: Prompt, end: int) -> bytes:
    """The cache key of the first `end` blocks."""
    return b"".join(keyed_parts(prompt, "digest")[:end])
