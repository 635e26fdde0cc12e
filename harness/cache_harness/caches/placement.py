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
    ends = [len(messages) - 1] if messages else []
    if model.cache != "anthropic":
        return ends
    positions, has_passed_reply = 0, False
    # Any user message back to the one before the last reply may have ended a request.
    for index in range(len(messages) - 1, 0, -1):
        positions += _most_blocks(messages[index])
        has_passed_reply |= messages[index].role == "assistant"
        if messages[index - 1].role == "user":
            if positions >= model.lookback:
                ends.insert(0, index - 1)
                positions = 0
            if has_passed_reply:
                break
    return ends


def _most_blocks(message: Message) -> int:
    """A Chat reply is one native element, however many calls it holds, and may hold thinking too."""
    return max(len(message.native), len(message.parts) + bool(message.native), 1)
