"""Two yardsticks for a bill: the least that any cache could charge, and another model's."""

from msgspec.structs import replace

from cache_harness.analysis.advice.marking import place_markers
from cache_harness.analysis.advice.traffic import (
    Cost,
    Traffic,
    Trip,
    cost_of,
    rewritten,
    usd_of,
    with_markers,
    without_settings,
)
from cache_harness.core.models import Model
from cache_harness.core.prompt import CLOUD, IMAGES, Prompt, pieces_of
from cache_harness.core.tokens import load_tokenizer
from cache_harness.core.usage import Usage


def least_cost(traffic: Traffic) -> Cost:
    """Every piece of text is paid for once, with no fee for writing it, and is read ever after."""
    seen_by_model: dict[tuple[str | None, str], set[bytes]] = {}
    usd, fresh_tokens = 0.0, 0
    for trip in traffic:
        prompt = trip.prompt
        seen = seen_by_model.setdefault((trip.simulation, prompt.model.cache_name), set())
        fresh = prompt.closing_tokens + (0 if seen else prompt.hidden_tokens)
        for block in [block for block in prompt.blocks if block.digest not in seen]:
            # The first piece is the message's frame, which is the same in many blocks but must be paid for in each.
            pieces = list(pieces_of(block))
            fresh += sum(tokens for at, (piece, tokens) in enumerate(pieces) if at == 0 or piece not in seen)
            seen.update([block.digest, *(piece for piece, _ in pieces)])
        tokens = prompt.tokens
        usd += usd_of(trip, Usage(tokens, max(tokens - fresh, 0)))
        fresh_tokens += fresh
    return Cost(usd, fresh_tokens)


def cost_on(model: Model, traffic: Traffic) -> Cost:
    """Where `model` has another kind of cache, the markers are placed for it."""
    tool_prompt_tokens = model.tool_prompt_tokens + load_tokenizer(model.tokenizer).per_tool_list
    keeps_markers = all(trip.prompt.model.cache == model.cache for trip in traffic)

    def moved(trip: Trip, _: Prompt | None) -> Prompt:
        prompt = replace(trip.prompt, model=model, hidden_tokens=tool_prompt_tokens if trip.prompt.tools_end else 0)
        if keeps_markers:
            return prompt
        prompt = without_settings(prompt, lambda setting: setting.path in (CLOUD, IMAGES))  # Claude's own
        return replace(with_markers(prompt, ()), automatic_marker=None, ttl_seconds=None)

    # A cache object is Gemini's alone. Its uses hold the whole prompt by now, and its upkeep falls away.
    asked = [
        replace(trip, prompt=replace(trip.prompt, handle=None)) if trip.prompt.handle else trip
        for trip in traffic
        if trip.prompt.handle is None or trip.prompt.handle.action == "use"
    ]
    there = rewritten(asked, moved)
    return cost_of(there if keeps_markers else place_markers(there) or there)
