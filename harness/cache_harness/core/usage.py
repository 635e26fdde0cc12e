"""What a call used, what that costs, and the event that records both."""

from typing import Literal

from msgspec import Struct


class Usage(Struct, frozen=True, gc=False):
    input_tokens: int = 0  # the whole prompt, reads and writes included
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    long_write_tokens: int = 0  # the part of the writes that asked for the longer lifetime
    output_tokens: int = 0

    @property
    def uncached_tokens(self) -> int:
        # Some gateways report the same tokens as both read and written.
        return max(self.input_tokens - self.cache_read_tokens - self.cache_write_tokens, 0)

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input_tokens + other.input_tokens,
            self.cache_read_tokens + other.cache_read_tokens,
            self.cache_write_tokens + other.cache_write_tokens,
            self.long_write_tokens + other.long_write_tokens,
            self.output_tokens + other.output_tokens,
        )


class Prices(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """US dollars per million tokens."""

    input: float
    output: float
    read: float
    write: float
    long_write: float
    tier_tokens: int | None = None  # a prompt longer than this pays the prices in `tier`
    tier: "Prices | None" = None

    def for_prompt(self, input_tokens: int) -> "Prices":
        if self.tier and self.tier_tokens is not None and input_tokens > self.tier_tokens:
            return self.tier
        return self

    def cost_usd(self, usage: Usage) -> float:
        prices = self.for_prompt(usage.input_tokens)
        return (
            usage.uncached_tokens * prices.input
            + usage.cache_read_tokens * prices.read
            + (usage.cache_write_tokens - usage.long_write_tokens) * prices.write
            + usage.long_write_tokens * prices.long_write
            + usage.output_tokens * prices.output
        ) / 1e6


Volatile = Literal["timestamp", "id", "counter"]


class Finding(Struct, frozen=True, kw_only=True):
    """One reason why a call read less than it could have."""

    cause: str
    path: str | None = None
    name: str | None = None  # the tool or section that changed
    volatile: Volatile | None = None
    lost_tokens: int = 0
    lost_usd: float | None = None  # None where the model has no known price
    fix: str = ""


class CacheUsage(Struct, frozen=True, kw_only=True, tag="cache-usage"):
    """The one record per call that every check and report reads."""

    index: int
    thread: str
    parent: int | None = None
    time: float | None = None
    model: str
    prefix_hash: str | None = None
    suffix_hash: str | None = None
    predicted: Usage | None
    reported: Usage | None
    cost_usd: float | None = None  # of `usage`
    # Where the predicted reads, and the writes after them, end: in blocks, of which a read may cover a part.
    read_blocks: float = 0
    cached_blocks: float = 0
    failed: bool = False
    findings: tuple[Finding, ...] = ()

    @property
    def usage(self) -> Usage:
        """What was billed, where the log says so, and otherwise the prediction."""
        return self.reported or (None if self.failed else self.predicted) or Usage()
