"""Where a request's markers go."""

from collections.abc import Sequence

from cache_harness.core.messages import Breakpoint, Message
from cache_harness.core.models import Model

MAX_CACHE_BREAKPOINTS = 4


def place_breakpoints(
    model: Model, stable: Sequence[Breakpoint], messages: Sequence[Message], long_lived: bool = False
) -> tuple[Breakpoint, ...]:
    """Add the history's markers to those wanted on Tier 1, within the ceiling and the TTL ladder.

    When slots run out, the history's markers stay and the earliest other one goes.
    """
    if model.cache not in ("anthropic", "openai"):
        return ()
    if not model.tool_markers:
        stable = [point for point in stable if point.place != "tools"]
    history = [Breakpoint("messages", index, long_lived) for index in _history_ends(model, messages)]
    points = [*stable, *history][-MAX_CACHE_BREAKPOINTS:]
    last_long = max((slot for slot, point in enumerate(points) if point.long_lived and model.long_ttl), default=-1)
    return tuple(Breakpoint(point.place, point.index, slot <= last_long) for slot, point in enumerate(points))


def _history_ends(model: Model, messages: Sequence[Message]) -> list[int]:
    """The last message and, after a turn too wide for the lookback, the end of the previous request."""
    last = len(messages) - 1
    if last < 0:
        return []
    reply = next((index for index in range(last, 0, -1) if messages[index].role == "assistant"), 0)
    blocks_added = sum(len(message.native or message.parts) for message in messages[reply:])
    is_wide = model.cache == "anthropic" and reply > 0 and blocks_added >= model.lookback
    return [reply - 1, last] if is_wide else [last]
