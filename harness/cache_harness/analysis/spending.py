"""Where the input of many calls went: bytes, tokens and dollars by section.

A long log repeats the same spans millions of times, so they are counted in C and not visited one by one.
Calls at the same price and scale share a pool, whose bill is divided once, at the end.
"""

import math
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from msgspec import Struct, structs

from cache_harness.analysis.losses import known_usd
from cache_harness.analysis.replay import Replay
from cache_harness.caches.lookup import token_offsets
from cache_harness.core.prompt import Block, Prompt
from cache_harness.core.sections import SECTIONS, Span
from cache_harness.core.usage import Prices, Usage

UNKNOWN_SECTION = "unknown"  # the input of calls whose request is not in the log


class Spend(Struct, frozen=True):
    bytes: int = 0
    tokens: int = 0
    cost_usd: float | None = None  # of the calls that have a price


@dataclass
class _Pool:
    spans: Counter[Any] = field(default_factory=Counter)  # spans of whole blocks, and how often each was sent
    parts: list[tuple[Span, float]] = field(default_factory=list)  # and the shares of those that were split
    tokens: int = 0
    cost_usd: float | None = None

    def add(self, blocks: Sequence[Block]) -> None:
        self.spans.update([span for block in blocks for span in block.spans])

    def shares(self) -> Iterator[tuple[str, float, float, float | None]]:
        """Each section's bytes, and its part of the tokens and dollars billed."""
        sizes: defaultdict[str, list[float]] = defaultdict(lambda: [0, 0])
        for span, times in chain(self.spans.items(), self.parts):
            size = sizes[span.section]
            size[0] += span.bytes * times
            size[1] += span.tokens * times
        estimated = sum(tokens for _, tokens in sizes.values()) or 1
        for section, (size_bytes, tokens) in sizes.items():
            share = tokens / estimated
            yield section, size_bytes, self.tokens * share, None if self.cost_usd is None else self.cost_usd * share


def spending(replay: Replay, calls: Iterable[int]) -> dict[str, Spend]:
    """The sections in use, in the usual order. They add up to the calls' input, reported or else predicted.

    What was read from the cache is the front of the prompt, so those sections get the price of a read.
    """
    pools: defaultdict[tuple[object, ...], _Pool] = defaultdict(_Pool)
    for call in calls:
        record, event = replay.records[call], replay.events[call]
        usage = event.usage
        if not usage.input_tokens:
            continue
        prompt = record.prompt if event.predicted else None
        offsets = token_offsets(prompt) if prompt else []
        estimated = offsets[-1] + prompt.closing_tokens if prompt else 0
        scale = round(math.log(usage.input_tokens / estimated), 2) if estimated else None
        read, fresh = (_billed(pools, scale, *part) for part in _bill(usage, record.model.prices))
        if prompt and estimated:
            _divide(prompt, offsets, estimated * usage.cache_read_tokens / usage.input_tokens, read, fresh)
        else:
            read.spans[Span(UNKNOWN_SECTION, 0, 1)] += 1
            fresh.spans[Span(UNKNOWN_SECTION, 0, 1)] += 1
    return _by_section(pools.values())


def total_spend(spends: Iterable[Spend]) -> Spend:
    parts = list(spends)
    return Spend(sum(p.bytes for p in parts), sum(p.tokens for p in parts), known_usd(p.cost_usd for p in parts))


def _bill(usage: Usage, prices: Prices | None) -> list[tuple[int, float | None]]:
    """The tokens and dollars of the input that was read, and of the rest."""
    read_tokens, fresh_tokens = usage.cache_read_tokens, usage.input_tokens - usage.cache_read_tokens
    if prices is None:
        return [(read_tokens, None), (fresh_tokens, None)]
    read_usd = read_tokens * prices.for_prompt(usage.input_tokens).read / 1e6
    input_usd = prices.cost_usd(structs.replace(usage, output_tokens=0))
    return [(read_tokens, read_usd), (fresh_tokens, input_usd - read_usd)]


def _billed(
    pools: defaultdict[tuple[object, ...], _Pool], scale: float | None, tokens: int, cost_usd: float | None
) -> _Pool:
    price = None if cost_usd is None or not tokens else round(1e6 * cost_usd / tokens, 2)
    pool = pools[scale, price, tokens == 0]
    pool.tokens += tokens
    if cost_usd is not None:
        pool.cost_usd = (pool.cost_usd or 0) + cost_usd
    return pool


def _divide(prompt: Prompt, offsets: Sequence[int], cut: float, read: _Pool, fresh: _Pool) -> None:
    """Give the first `cut` estimated tokens to `read` and the rest to `fresh`."""
    whole = max(bisect_right(offsets, cut) - 1, 0)
    read.add(prompt.blocks[:whole])
    fresh.add(prompt.blocks[whole + 1 :])
    hidden = Span("tools" if prompt.tools_end else "system", 0, prompt.hidden_tokens)
    closing = Span("conversation", 0, prompt.closing_tokens)
    at_cut = prompt.blocks[whole].spans if whole < len(prompt.blocks) else ()
    for start, spans in ((0, (hidden,)), (offsets[whole], at_cut), (offsets[-1], (closing,))):
        share = min(max((cut - start) / (sum(span.tokens for span in spans) or 1), 0), 1)
        if share in (0, 1):
            (read if share else fresh).spans.update(spans)
        else:
            read.parts += [(span, share) for span in spans]
            fresh.parts += [(span, 1 - share) for span in spans]


def _by_section(pools: Iterable[_Pool]) -> dict[str, Spend]:
    shares: dict[str, list[tuple[float, float, float | None]]] = {section: [] for section in SECTIONS}
    for pool in pools:
        for section, size_bytes, tokens, cost_usd in pool.shares():
            shares.setdefault(section, []).append((size_bytes, tokens, cost_usd))
    spends, tokens_so_far = {}, 0.0
    for section, parts in shares.items():
        # Rounding the running total keeps the sum exact.
        before, tokens_so_far = tokens_so_far, tokens_so_far + sum(part[1] for part in parts)
        size_bytes, tokens = round(sum(part[0] for part in parts)), round(tokens_so_far) - round(before)
        if size_bytes or tokens:
            spends[section] = Spend(size_bytes, tokens, known_usd(part[2] for part in parts))
    return spends
