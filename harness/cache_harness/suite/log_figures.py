"""The figures of a log that thresholds and baselines judge: reported where it has usage, else modelled."""

from msgspec import Struct

from cache_harness.analysis.losses import Place
from cache_harness.analysis.replay import Replay
from cache_harness.analysis.spending import spending
from cache_harness.analysis.totals import summarise
from cache_harness.core.models import Model
from cache_harness.core.usage import CacheUsage

_TYPED_BY_USERS = ("conversation", "tool_results")


class Reading(Struct, frozen=True):
    value: float | None
    place: Place | None = None  # where one call gave the value
    problem: str = ""  # why there is no value, and what to do


class Opening(Struct, frozen=True):
    """What the agent sends at the start of a conversation, whatever its user says."""

    model: Model
    measured: bool
    tokens: dict[str, int]  # by section


class LogFigures:
    def __init__(self, replay: Replay) -> None:
        self._replay = replay
        self._stats = summarise(replay)
        self._totals = [total for total in (self._stats.measured, self._stats.modelled) if total]
        self._read_tokens = sum(total.usage.cache_read_tokens for total in self._totals)
        self._first_calls = [e for e in replay.events if e.parent is None and e.predicted and not e.failed]

    def hit_rate(self) -> Reading:
        input_tokens = sum(total.usage.input_tokens for total in self._totals)
        return self._gap() or Reading(self._read_tokens / input_tokens)

    def input_tokens(self) -> Reading:
        return self._gap() or self._largest(list(self._replay.events))

    def first_turn_tokens(self) -> Reading:
        if not self._first_calls:
            return Reading(None, problem="No conversation has a first request. Log the whole body of each request.")
        return self._largest(self._first_calls)

    def cost_usd(self) -> Reading:
        if unpriced := ", ".join(self._stats.unpriced_models):
            return Reading(None, problem=f"There is no price for {unpriced}. Set a threshold on tokens instead.")
        if calls := self._stats.part_priced_calls:
            problem = f"{calls:,} of the calls have a round or a rent with no price. Set a threshold on tokens instead."
            return Reading(None, problem=problem)
        return self._gap() or Reading(round(sum(total.cost_usd or 0 for total in self._totals), 8))

    def reuse_rate(self) -> float | None:
        """The hit rate as a share of its ceiling. Unlike the hit rate, it does not rise as a conversation goes on."""
        readable_tokens = sum((total.ceiling_hit_rate or 0) * total.usage.input_tokens for total in self._totals)
        return round(self._read_tokens / readable_tokens, 4) if readable_tokens else None

    def opening(self) -> Opening | None:
        """The largest, so that it is the main agent's however many titles and sub-agents the log has."""
        return max(map(self._opening, self._first_calls), key=lambda o: sum(o.tokens.values()), default=None)

    def _opening(self, event: CacheUsage) -> Opening:
        sections = spending(self._replay, [event.index])
        tokens = {name: spend.tokens for name, spend in sections.items() if name not in _TYPED_BY_USERS}
        return Opening(self._replay.records[event.index].model, event.reported is not None, tokens)

    def _largest(self, events: list[CacheUsage]) -> Reading:
        event = max(events, key=lambda event: event.usage.input_tokens)
        return Reading(event.usage.input_tokens, Place.of(self._replay, event.index))

    def _gap(self) -> Reading | None:
        """A figure over all the calls is unknown if any call's size is."""
        if unknown := self._stats.unknown_calls:
            problem = f"The size of {unknown:,} of the calls is unknown. Log each call's usage or its whole request."
            return Reading(None, problem=problem)
        if not any(total.usage.input_tokens for total in self._totals):
            return Reading(None, problem="No call has any input. Give a log of successful calls.")
        return None
