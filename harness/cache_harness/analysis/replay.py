"""Replay's second stage: records are folded, in time order, through the caches."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate

import msgspec

from cache_harness.analysis.attribution import attribute
from cache_harness.analysis.records import Record, read_records
from cache_harness.analysis.threads import Threads
from cache_harness.caches.lookup import Lookup, token_offsets
from cache_harness.caches.shared import SharedCache
from cache_harness.core.call import Call
from cache_harness.core.usage import CacheUsage
from cache_harness.providers.parser import Parser


@dataclass(frozen=True)
class Replay:
    """One record and one event a call, in input order."""

    records: Sequence[Record]
    events: Sequence[CacheUsage]


def replay(calls: Iterable[Call], parser: Parser | None = None) -> Replay:
    return fold(list(read_records(calls, parser or Parser())))


def fold(records: Sequence[Record]) -> Replay:
    # A call with no time stays right after the one before it, so nothing expires in between.
    first_time = next((record.time for record in records if record.time is not None), 0.0)
    _, *times = accumulate(records, lambda last, r: last if r.time is None else r.time, initial=first_time)
    replayer = Replayer()
    order = sorted(range(len(records)), key=times.__getitem__)
    events = {index: replayer.step(index, records[index], times[index]) for index in order}
    return Replay(records, [events[index] for index in range(len(records))])


class Replayer:
    """The caches and threads as they stand after the calls so far."""

    def __init__(self) -> None:
        self._cache = SharedCache()
        self._threads = Threads()
        self._stored_tokens: dict[int, int] = {}

    def step(self, index: int, record: Record, time: float) -> CacheUsage:
        prompt = record.prompt
        turn = self._threads.place(index, prompt, record.session)
        lookup = Lookup(prompt, token_offsets(prompt), time, record.first_byte_time or time)
        # A failed call writes no entry, so it meets a cache of its own.
        outcome = (SharedCache() if record.failed else self._cache).serve(lookup)
        failed = record.failed or outcome.refusal is not None
        if not failed:
            self._threads.remember(turn)
            self._stored_tokens[index] = outcome.stored_tokens
        parent = turn.parent.index if turn.parent else None
        predicted = msgspec.structs.replace(outcome.usage, output_tokens=record.output_tokens)
        # A failed call was not billed, so it lost nothing. Its retry has the findings.
        is_judged = outcome.refusal is not None or not record.failed
        parent_stored_tokens = 0 if parent is None else self._stored_tokens[parent]
        event = CacheUsage(
            index=index,
            thread=turn.thread,
            parent=parent,
            time=record.time,
            model=record.model.name,
            prefix_hash=prompt.prefix_hash,
            suffix_hash=prompt.suffix_hash,
            predicted=predicted,
            reported=record.reported,
            failed=failed,
            findings=attribute(turn, lookup, outcome, parent_stored_tokens) if is_judged else (),
        )
        prices = record.model.prices
        return msgspec.structs.replace(event, cost_usd=round(prices.cost_usd(event.usage), 8) if prices else None)
