"""What a provider's usage object leaves out of its own counts."""

from msgspec.structs import replace

from cache_harness.caches.lookup import markers_of, token_offsets
from cache_harness.core.messages import Json
from cache_harness.core.models import Model, find_model
from cache_harness.core.prompt import Prompt
from cache_harness.core.usage import Usage
from cache_harness.providers.counts import entries
from cache_harness.providers.usage import read_any_usage, side_rounds, splits_writes


def with_long_writes(reported: Usage, usage: Json, prompt: Prompt) -> Usage:
    """Gateways give the tokens written, but not for how long. The markers say."""
    model = prompt.model
    if not (reported.cache_write_tokens and model.long_ttl) or splits_writes(usage):
        return reported
    marks = markers_of(prompt) + ([(len(prompt.blocks), prompt.automatic_marker)] if prompt.automatic_marker else [])
    usual = model.ttl_seconds or 0
    long_ends = [end for end, marker in marks if (marker.ttl_seconds or prompt.ttl_seconds or 0) > usual]
    if not long_ends:
        return reported
    tokens = written = reported.cache_write_tokens
    if long_ends[-1] < marks[-1][0]:
        tokens = token_offsets(prompt)[long_ends[-1]] - reported.cache_read_tokens
    return replace(reported, long_write_tokens=min(max(tokens, 0), written))


def has_rounds(usage: Json) -> bool:
    """The server went round more than once, for its own tools or a compaction, so the counts are not the prompt's."""
    tool_uses = usage.get("server_tool_use")
    return len(entries(usage, "iterations")) > 1 or (isinstance(tool_uses, dict) and any(tool_uses.values()))


def side_rounds_usd(usage: Json, model: Model) -> float | None:
    """None if a round's model has no price."""
    total: float = 0
    for counts in side_rounds(usage).values():
        prices = find_model(str(counts["model"]), model.family).prices if counts.get("model") else model.prices
        if prices is None:
            return None
        total += prices.cost_usd(read_any_usage(counts, None) or Usage())
    return total
