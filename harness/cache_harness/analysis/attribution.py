"""Why a call read less than its parent left for it, and what each cause cost."""

from math import inf

from cache_harness.analysis.causes import SELF_HOSTED_MISS_FIX, SETTING_FIXES, fix_for
from cache_harness.analysis.changes import Change, find_changes
from cache_harness.analysis.threads import Turn
from cache_harness.caches.lookup import Lookup, Outcome
from cache_harness.core.models import Model
from cache_harness.core.prompt import IMAGES, Marker, Prompt, shared_digests
from cache_harness.core.usage import Finding, Usage

# Fewer tokens than this are not worth a marker, or a complaint to the provider.
NOTABLE_TOKENS = 1024

_SETTING_CAUSES = ("params_changed", "scope_changed")

Loss = tuple[Change, int]


def attribute(turn: Turn, lookup: Lookup, outcome: Outcome, billed: Usage) -> tuple[Finding, ...]:
    """The findings in prompt order. No token is charged to two of them, and none that was in fact read."""
    parent, offsets = turn.parent, lookup.offsets
    if parent is None:
        return ()
    changes = find_changes(parent, turn)
    if parent.stored_tokens - offsets[turn.prompt.system_end] < NOTABLE_TOKENS:  # an image this early costs little
        changes = [change for change in changes if change.path != IMAGES]
    intact = changes[0].position if changes else turn.prompt.system_end + shared_digests(parent.history, turn.history)
    repeated_tokens, read_tokens = offsets[intact] if intact else 0, billed.cache_read_tokens
    # Behind a break, the older entries that a call falls back on may be long dead. That is the break's doing.
    came_in_time = lookup.time - parent.time <= (turn.prompt.ttl_seconds or turn.prompt.model.ttl_seconds or inf)
    losses = [] if changes and came_in_time else _entries_missed(outcome, repeated_tokens, read_tokens, bool(changes))
    paid_to = read_tokens + sum(tokens for _, tokens in losses)
    if changes:
        reachable = min(parent.stored_tokens, offsets[_repeated_blocks(parent, turn)])
        losses += _charge(changes, lookup, paid_to, reachable)
        if read_tokens - outcome.usage.cache_read_tokens >= NOTABLE_TOKENS:  # the bill may let a setting off
            losses = [(change, tokens) for change, tokens in losses if tokens or change.cause not in _SETTING_CAUSES]
    elif repeated_tokens > paid_to and turn.prompt.model.cache != "none":
        losses += _never_stored(turn.prompt, outcome, repeated_tokens, paid_to)
    expected_tokens = min(outcome.usage.cache_read_tokens, billed.input_tokens)
    if not losses and fell_short(read_tokens, expected_tokens):
        losses = [(Change("provider_miss"), expected_tokens - read_tokens)]
    return tuple(finding(change, tokens, turn.prompt.model, billed) for change, tokens in losses)


def refusal_finding(marker: Marker) -> Finding:
    fix = f"{fix_for('invalid_markers')} The provider answers: {marker.refusal}"
    return Finding(cause="invalid_markers", path=marker.path, lost_usd=0, fix=fix)


def fell_short(read_tokens: int, expected_tokens: int) -> bool:
    return 2 * read_tokens < expected_tokens and expected_tokens - read_tokens >= NOTABLE_TOKENS


def finding(change: Change, lost_tokens: int, model: Model, billed: Usage) -> Finding:
    """The loss in dollars is what the tokens cost, less what reading them would have."""
    lost_usd = None
    if model.prices:
        prices = model.prices.for_prompt(billed.input_tokens)
        paid = prices.input
        if billed.cache_write_tokens and change.cause != "no_breakpoint":
            long_share = billed.long_write_tokens / billed.cache_write_tokens
            paid = prices.write + (prices.long_write - prices.write) * long_share
        lost_usd = round(lost_tokens * max(paid - prices.read, 0) / 1e6, 8)
    return Finding(
        cause=change.cause,
        path=change.path,
        name=change.name,
        volatile=change.volatile,
        lost_tokens=lost_tokens,
        lost_usd=lost_usd,
        fix=_fix(change, model),
    )


def _fix(change: Change, model: Model) -> str:
    if change.cause == "provider_miss" and model.cache == "paged":
        return SELF_HOSTED_MISS_FIX
    return SETTING_FIXES.get(change.path or "") or fix_for(change.cause, change.volatile)


def _entries_missed(outcome: Outcome, repeated_tokens: int, paid_to: int, is_broken: bool) -> list[Loss]:
    """Entries for the part that did repeat, which were too old or out of reach."""
    missed = [(Change("expired"), outcome.expired_tokens)]
    if outcome.unreached_marker and not is_broken:  # behind a break, that is the break's doing
        missed.append((Change("lookback_exceeded", path=outcome.unreached_marker.path), outcome.unreached_tokens))
    losses = []
    for change, tokens in sorted(missed, key=lambda entry: entry[1]):
        until = min(tokens, repeated_tokens)
        # A bill that differs from the estimate by a little is a hit all the same.
        if until > paid_to and (paid_to <= outcome.usage.cache_read_tokens or fell_short(paid_to, until)):
            losses.append((change, until - paid_to))
            paid_to = until
    return losses


def _charge(changes: list[Change], lookup: Lookup, paid_to: int, reachable: int) -> list[Loss]:
    """Each change is charged up to the next: what mending them in order would win back."""
    losses = []
    for change in changes:
        later = (lookup.offsets[other.position] for other in changes if other.position > change.position)
        until = min(reachable, next(later, reachable))
        losses.append((change, max(until - paid_to, 0)))
        paid_to = max(paid_to, until)
    return losses


def _never_stored(prompt: Prompt, outcome: Outcome, repeated_tokens: int, paid_to: int) -> list[Loss]:
    minimum, marked_tokens = prompt.model.minimum_tokens, outcome.marked_tokens
    if repeated_tokens < minimum:
        return [] if paid_to else [(Change("below_minimum"), repeated_tokens)]
    if marked_tokens is None:
        return []
    unmarked_tokens = repeated_tokens - max(paid_to, marked_tokens if marked_tokens >= minimum else 0)
    # A gateway may add markers of its own, and then the bill shows reads that the request did not ask for.
    if paid_to > outcome.usage.cache_read_tokens and not fell_short(paid_to, repeated_tokens):
        return []
    return [(Change("no_breakpoint"), unmarked_tokens)] if unmarked_tokens >= NOTABLE_TOKENS else []


def _repeated_blocks(parent: Turn, turn: Turn) -> int:
    """How many of the call's blocks come up to the last that its parent had too."""
    history, earlier = turn.prompt.history, parent.prompt.history
    if turn.extends(parent):
        return turn.prompt.system_end + len(earlier)
    digests = {block.digest for block in earlier}
    last = next((end for end in range(len(history), 0, -1) if history[end - 1].digest in digests), 0)
    return turn.prompt.system_end + last
