"""Why a call read less than its parent left for it, and what each cause cost."""

from msgspec import Struct

from cache_harness.analysis.causes import fix_for
from cache_harness.analysis.changes import Change, find_changes
from cache_harness.analysis.threads import Turn
from cache_harness.caches.lookup import Lookup, Outcome
from cache_harness.core.prompt import Prompt, digests_of, shared_digests
from cache_harness.core.usage import Finding, Usage

# Fewer repeated tokens than this are not worth a marker.
NOTABLE_TOKENS = 1024


class _Loss(Struct, frozen=True):
    change: Change
    tokens: int


def attribute(turn: Turn, lookup: Lookup, outcome: Outcome, parent_stored_tokens: int) -> tuple[Finding, ...]:
    """The findings in prompt order. No token is charged to two of them."""
    if outcome.refusal:
        fix = f"{fix_for('invalid_markers')} The provider answers: {outcome.refusal.refusal}"
        return (Finding(cause="invalid_markers", path=outcome.refusal.path, fix=fix),)
    if turn.parent is None:
        return ()
    parent, prompt, offsets = turn.parent.prompt, turn.prompt, lookup.offsets
    changes = find_changes(parent, prompt, compare_history=not turn.is_sibling)
    intact = changes[0].position if changes else shared_digests(digests_of(parent.blocks), digests_of(prompt.blocks))
    losses = _cache_losses(prompt, outcome, offsets[intact] if intact else 0, is_broken=bool(changes))
    if changes:
        # Each change is charged from where the one before stopped: what mending them in order would win back.
        reachable = min(parent_stored_tokens, offsets[_repeated_blocks(parent, prompt)])
        paid_to = outcome.usage.cache_read_tokens + sum(loss.tokens for loss in losses)
        for change, following in zip(changes, [*changes[1:], None], strict=True):
            is_last = following is None or following.position == change.position
            until = reachable if following is None or is_last else min(reachable, offsets[following.position])
            losses.append(_Loss(change, max(until - paid_to, 0)))
            paid_to = max(paid_to, until)
    return tuple(finding(loss.change, loss.tokens, prompt, outcome.usage) for loss in losses)


def finding(change: Change, lost_tokens: int, prompt: Prompt, usage: Usage) -> Finding:
    lost_usd = None
    if prompt.model.prices:
        prices = prompt.model.prices.for_prompt(usage.input_tokens)
        paid = prices.input
        if usage.cache_write_tokens and change.cause != "no_breakpoint":
            long_share = usage.long_write_tokens / usage.cache_write_tokens
            paid = prices.write + (prices.long_write - prices.write) * long_share
        lost_usd = round(lost_tokens * (paid - prices.read) / 1e6, 8)
    return Finding(
        cause=change.cause,
        path=change.path or None,
        name=change.name,
        volatile=change.volatile,
        lost_tokens=lost_tokens,
        lost_usd=lost_usd,
        fix=fix_for(change.cause, change.volatile),
    )


def _cache_losses(prompt: Prompt, outcome: Outcome, repeated_tokens: int, is_broken: bool) -> list[_Loss]:
    """Why the part of the prompt that did repeat was not all read."""
    losses, paid_to = [], outcome.usage.cache_read_tokens
    unreached_path = outcome.unreached_marker.path if outcome.unreached_marker else ""
    stored = [(outcome.expired_tokens, "expired", ""), (outcome.unreached_tokens, "lookback_exceeded", unreached_path)]
    for tokens, cause, path in sorted(stored):
        # Behind a break, an older entry out of reach is the break's doing.
        if min(tokens, repeated_tokens) > paid_to and not (is_broken and cause == "lookback_exceeded"):
            losses.append(_Loss(Change(cause, 0, path), min(tokens, repeated_tokens) - paid_to))
            paid_to = min(tokens, repeated_tokens)
    if is_broken or repeated_tokens <= paid_to:
        return losses
    minimum, marked_tokens = prompt.model.minimum_tokens, outcome.marked_tokens
    if marked_tokens is not None and marked_tokens < minimum:
        marked_tokens = 0  # a marker that early stores nothing
    if repeated_tokens < minimum:
        losses.append(_Loss(Change("below_minimum", 0, ""), repeated_tokens))
    elif marked_tokens is not None and repeated_tokens - marked_tokens >= NOTABLE_TOKENS:
        losses.append(_Loss(Change("no_breakpoint", 0, ""), repeated_tokens - max(paid_to, marked_tokens)))
    return losses


def _repeated_blocks(parent: Prompt, prompt: Prompt) -> int:
    """How many blocks of `prompt` come up to the last that its parent had too."""
    earlier = {block.digest for block in parent.history}
    history = prompt.history
    last = next((end for end in range(len(history), 0, -1) if history[end - 1].digest in earlier), 0)
    return prompt.system_end + last
