"""A request body as the provider's cache sees it: settings and an ordered run of blocks.

Nothing here needs the prompt's text, so a record of a call stays small and can stay private.
"""

import hashlib
from collections.abc import Iterable, Iterator
from typing import Literal

from msgspec import Struct

from cache_harness.core.models import Model
from cache_harness.core.sections import Span
from cache_harness.core.volatile import Sketch

DIGEST_BYTES = 8
# The paths of two settings that are no field of a body: who serves the model, and whether the history has an image.
CLOUD, IMAGES = "url", "images"

Role = Literal["tools", "system", "user", "assistant", "tool"]
Kind = Literal["tool", "text", "tool_call", "tool_result", "thinking", "media", "other"]


class Marker(Struct, frozen=True, gc=False):
    """A request for a cache entry. It is not content: it may move without changing a digest."""

    path: str
    ttl_seconds: int | None = None  # None for the request's default
    refusal: str = ""  # the provider's error, if a marker may not stand here


class Block(Struct, frozen=True, gc=False):  # not kw_only, which would pickle a dictionary with each block
    digest: bytes
    tokens: int
    path: str
    role: Role
    kind: Kind
    message: str = ""  # the path of the message that holds it
    name: str = ""
    call_id: str = ""
    markers: tuple[Marker, ...] = ()
    spans: tuple[Span, ...] = ()
    fields: tuple[tuple[str, bytes], ...] = ()  # a digest for each path beneath `path`
    unordered_digest: bytes = b""  # ignores the order of JSON keys
    sketch: Sketch | None = None
    # Automatic caches match inside a block, so its text also has a digest for each piece.
    pieces: bytes = b""
    piece_tokens: tuple[int, ...] = ()
    reveals: tuple[str, ...] = ()  # deferred tools that enter the prompt here
    text: str | None = None  # kept only on request


class Setting(Struct, frozen=True, gc=False):
    """A request field that is part of the cache key, from block `start` on."""

    path: str
    digest: bytes
    start: int = 0
    is_scope: bool = False  # a key or salt, as opposed to a model parameter
    sketch: Sketch | None = None

    @property
    def is_key_order(self) -> bool:
        """It is a schema as it was written, and follows the setting of its whole field, which ignores that order."""
        return self.path.endswith(".schema")


class Handle(Struct, frozen=True, gc=False):
    """A named cache object that the client manages itself, as with Gemini's `cachedContents`."""

    action: Literal["create", "use", "renew"]
    name: str
    ttl_seconds: float | None = None  # from now, for "create" and "renew"
    blocks: int = 0  # for "use": how many leading blocks it holds, once replay has put them in


class Prompt(Struct, frozen=True, kw_only=True):
    api: str
    model: Model
    blocks: tuple[Block, ...]
    tools_end: int  # blocks[:tools_end] are the tools
    system_end: int  # blocks[:system_end] are Tier 1: the tools and the leading system text
    settings: tuple[Setting, ...] = ()
    hidden_tokens: int = 0  # what the provider puts in front, such as its tool-use prompt
    closing_tokens: int = 0  # what it adds to open the reply
    automatic_marker: Marker | None = None  # the provider is asked to mark the end itself
    ttl_seconds: int | None = None  # the request's own default lifetime
    refusal: Marker | None = None  # a marker outside the blocks that the provider refuses
    # With either of these the provider holds the start of the prompt, and replay puts it back.
    previous_response_id: str | None = None
    handle: Handle | None = None

    @property
    def tokens(self) -> int:
        return self.hidden_tokens + sum([block.tokens for block in self.blocks]) + self.closing_tokens

    @property
    def history(self) -> tuple[Block, ...]:
        return self.blocks[self.system_end :]

    def part_digests(self) -> tuple[bytes, bytes, bytes]:
        """Of the tools, the leading system text and the history."""
        digests = digests_of(self.blocks)
        tools_end, system_end = self.tools_end * DIGEST_BYTES, self.system_end * DIGEST_BYTES
        return digests[:tools_end], digests[tools_end:system_end], digests[system_end:]

    @property
    def prefix_hash(self) -> str:
        return short_hash(digests_of(self.blocks[: self.system_end]))

    @property
    def suffix_hash(self) -> str:
        return short_hash(digests_of(self.history))


def digests_of(blocks: Iterable[Block]) -> bytes:
    return b"".join([block.digest for block in blocks])


def pieces_of(block: Block) -> Iterator[tuple[bytes, int]]:
    """Each piece's digest and tokens."""
    for at, tokens in enumerate(block.piece_tokens):
        yield block.pieces[at * DIGEST_BYTES : (at + 1) * DIGEST_BYTES], tokens


def shared_digests(first: bytes, second: bytes) -> int:
    """How many leading digests two runs of digests have in common."""
    low, high = 0, min(len(first), len(second)) // DIGEST_BYTES
    if first.startswith(second) or second.startswith(first):
        return high
    while low < high:
        middle = (low + high + 1) // 2
        if first.startswith(second[low * DIGEST_BYTES : middle * DIGEST_BYTES], low * DIGEST_BYTES):
            low = middle
        else:
            high = middle - 1
    return low


def dotted(path: str) -> str:
    """A path as providers spell it in their errors: `messages.0.content.1`."""
    return path.replace("[", ".").replace("]", "")


def short_hash(digests: bytes) -> str:
    return hashlib.sha256(digests).hexdigest()[:16]
