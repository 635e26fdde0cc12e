"""What each thread still has in the cache, and for how long."""

from math import inf, isfinite

from msgspec import Struct

from cache_harness.analysis.replay import Replay
from cache_harness.core.usage import CacheUsage

STATUS_FORMAT = 1


class Warm(Struct, frozen=True):
    tokens: int  # from the start of the prompt
    seconds_left: int | None  # None where entries stay until others need the room


class ThreadWarmth(Struct, frozen=True, kw_only=True):
    thread: str
    model: str
    run: str | None
    simulated: bool
    is_upper_bound: bool
    from_transcript: bool  # known from the last bill alone
    last_call: int
    idle_seconds: int
    prompt_tokens: int
    warm: list[Warm]  # the longest prefix, then each shorter one that outlives it; empty if cold
    cold_seconds: int | None  # since the last entry expired; None if it is warm, or nothing was stored


class Status(Struct, frozen=True, kw_only=True):
    format: int = STATUS_FORMAT
    threads: list[ThreadWarmth]  # the most recent first
    older_threads: int
    untimed_calls: int  # left out: they have no time, or no request that can be rebuilt


def cache_status(replay: Replay, now: float, most_threads: int) -> Status:
    served = [(e, record) for e, record in zip(replay.events, replay.records, strict=True) if not e.failed]
    timed = [
        (e.time, e, record.prompt) for e, record in served if (record.prompt or record.clues) and e.time is not None
    ]
    last_calls, clocks = {}, {}
    for time, event, prompt in sorted(timed, key=lambda call: call[0]):
        clocks[replay.records[event.index].simulation] = max(now, time)  # simulated waits run ahead of the clock
        if not (prompt and prompt.handle) or prompt.handle.action != "renew":
            last_calls[event.thread] = time, event
    recent = sorted(last_calls.values(), key=lambda call: (call[0], call[1].index), reverse=True)[:most_threads]
    return Status(
        threads=[
            _warmth(replay, event, time, clocks[replay.records[event.index].simulation]) for time, event in recent
        ],
        older_threads=len(last_calls) - len(recent),
        untimed_calls=len(served) - len(timed),
    )


def _warmth(replay: Replay, event: CacheUsage, time: float, now: float) -> ThreadWarmth:
    record = replay.records[event.index]
    warm, last_expiry = [], -inf
    for tokens, expires in sorted(replay.replayers[record.simulation].stored(record), reverse=True):
        if tokens and expires > last_expiry:
            last_expiry = expires
            if expires >= now:
                warm.append(Warm(tokens, round(expires - now) if isfinite(expires) else None))
    return ThreadWarmth(
        thread=event.thread,
        model=event.model,
        run=record.run,
        simulated=record.simulated,
        is_upper_bound=record.model.is_best_effort and not (record.prompt and record.prompt.handle),
        from_transcript=record.clues is not None,
        last_call=event.index,
        idle_seconds=round(now - time),
        prompt_tokens=event.usage.input_tokens,
        warm=warm,
        cold_seconds=round(now - last_expiry) if -inf < last_expiry < now else None,
    )
