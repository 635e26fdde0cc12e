"""Replay's second stage: records are folded, in time order, through the caches."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, count

from msgspec.structs import replace

from cache_harness.analysis.anchors import Anchors
from cache_harness.analysis.attribution import attribute, refusal_finding
from cache_harness.analysis.held import HeldState
from cache_harness.analysis.records import Record, read_records
from cache_harness.analysis.threads import Threads, Turn
from cache_harness.analysis.unseen import UnseenCalls
from cache_harness.caches.lookup import Lookup, Outcome, Stored
from cache_harness.caches.shared import SharedCache
from cache_harness.core.call import Call
from cache_harness.core.errors import UserError
from cache_harness.core.prompt import short_hash
from cache_harness.core.usage import CacheUsage, Finding, Usage
from cache_harness.providers.parser import Parser


@dataclass(frozen=True)
class Replay:
    """One record and one event a call, in input order. The records' prompts are whole, or None."""

    records: Sequence[Record]
    events: Sequence[CacheUsage]
    warnings: tuple[str, ...] = ()
    damage: tuple[UserError, ...] = ()  # lines that could not be read
    copied_files: frozenset[str] = frozenset()  # every call in them is counted under another file
    # The state after the last call, by `Record.simulation`.
    replayers: Mapping[str | None, "Replayer"] = field(default_factory=dict, compare=False, repr=False)


def replay(calls: Iterable[Call], parser: Parser | None = None) -> Replay:
    return fold(list(read_records(calls, parser or Parser())))


def fold(records: Sequence[Record], background: Sequence[Record] = ()) -> Replay:
    """The `background` calls meet the same caches, but get no events."""
    shown, records = len(records), [*records, *background]
    times = times_of(records)
    thread_numbers = count(1)
    replayers = defaultdict[str | None, Replayer](lambda: Replayer(thread_numbers))
    order = sorted(range(len(records)), key=times.__getitem__)
    steps = {index: replayers[records[index].simulation].step(index, records[index], times[index]) for index in order}
    in_input_order = [steps[index] for index in range(shown)]
    events = [replace(event, parent=None) if (event.parent or 0) >= shown else event for _, event in in_input_order]
    return Replay([record for record, _ in in_input_order], events, replayers=dict(replayers))


def times_of(records: Sequence[Record]) -> list[float]:
    """A call with no time stays right after the one before it, so nothing expires in between."""
    first_time = next((record.time for record in records if record.time is not None), 0.0)
    _, *times = accumulate(records, lambda last, r: last if r.time is None else r.time, initial=first_time)
    return times


class Replayer:
    """The caches and threads as they stand after the calls so far."""

    def __init__(self, thread_numbers: Iterator[int] | None = None) -> None:
        self._cache = SharedCache()
        self._threads = Threads(thread_numbers or count(1))
        self._held = HeldState()
        self._anchors = Anchors()
        self._unseen = UnseenCalls(self._threads)

    def step(self, index: int, record: Record, time: float) -> tuple[Record, CacheUsage]:
        """The record with its prompt made whole, and its event."""
        prompt, parent = self._held.rebuild(record.prompt) if record.prompt else (None, None)
        if prompt is not record.prompt:
            record = replace(record, prompt=prompt, model=prompt.model if prompt else record.model)
        if prompt is None:
            return record, self._unseen_event(index, record)
        turn = self._threads.place(index, prompt, record.session, parent)
        lookup = Lookup(prompt, self._anchors.offsets(prompt), time, record.first_byte_time or time)
        # A failed call writes no entry, so it meets a cache of its own.
        outcome = (SharedCache() if record.failed else self._cache).serve(lookup)
        predicted = replace(outcome.usage, output_tokens=record.output_tokens)
        # A request that was billed was not refused, whatever its markers.
        refusal = None if record.reported else outcome.refusal
        failed = record.failed or refusal is not None
        billed = record.reported or (Usage() if failed else predicted)
        findings: tuple[Finding, ...] = (refusal_finding(refusal),) if refusal else ()
        if not failed:  # a failed call lost nothing: its retry has the findings
            findings = attribute(turn, lookup, outcome, billed)
            self._remember(turn, record, lookup, outcome)
        return record, CacheUsage(
            index=index,
            thread=turn.thread,
            parent=turn.parent.index if turn.parent else None,
            time=record.time,
            model=record.model.name,
            prefix_hash=short_hash(turn.tools + turn.system),
            suffix_hash=short_hash(turn.history),
            predicted=predicted,
            reported=record.reported,
            cost_usd=_cost_usd(record, billed, outcome.storage_usd),
            read_blocks=lookup.blocks_in(predicted.cache_read_tokens),
            cached_blocks=lookup.blocks_in(predicted.cache_read_tokens + predicted.cache_write_tokens),
            failed=failed,
            findings=findings,
        )

    def stored(self, record: Record) -> list[Stored]:
        """The cache's entries along an earlier call's whole prompt, or else as its thread's bills show them."""
        if (prompt := record.prompt) is None:
            return self._unseen.stored(record)
        return self._cache.stored(Lookup(prompt, self._anchors.offsets(prompt)))

    def _remember(self, turn: Turn, record: Record, lookup: Lookup, outcome: Outcome) -> None:
        prompt, turn.stored_tokens, turn.time = turn.prompt, outcome.stored_tokens, lookup.time
        self._held.remember(turn, record)
        if prompt.handle is None or prompt.handle.action == "use":
            self._threads.remember(turn)
        if record.reported and not record.has_rounds:
            marked_blocks = int(lookup.blocks_in(outcome.stored_tokens)) if prompt.model.cache == "anthropic" else 0
            self._anchors.learn(prompt, record.reported, marked_blocks)

    def _unseen_event(self, index: int, record: Record) -> CacheUsage:
        thread, parent, findings = self._unseen.place(index, record)
        is_known = record.reported or record.failed
        return CacheUsage(
            index=index,
            thread=thread,
            parent=parent,
            time=record.time,
            model=record.model.name,
            predicted=None,
            reported=record.reported,
            cost_usd=_cost_usd(record, record.reported or Usage(), 0) if is_known else None,
            failed=record.failed,
            findings=findings,
        )


def _cost_usd(record: Record, billed: Usage, storage_usd: float | None) -> float | None:
    if record.model.prices is None or storage_usd is None or record.side_rounds_usd is None:
        return None
    return round(record.model.prices.cost_usd(billed) + storage_usd + record.side_rounds_usd, 8)
