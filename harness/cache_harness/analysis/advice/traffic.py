"""Traffic that can be rewritten, and what it costs."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import filterfalse

from msgspec import Struct
from msgspec.structs import replace
from xxhash import xxh3_64_digest

from cache_harness.analysis.replay import Replay, times_of
from cache_harness.caches.lookup import Lookup, markers_of, token_offsets
from cache_harness.caches.shared import SharedCache
from cache_harness.core.prompt import Block, Kind, Marker, Prompt, Role, Setting, digests_of
from cache_harness.core.sections import Span
from cache_harness.core.usage import Finding, Usage


class Trip(Struct, frozen=True, kw_only=True, eq=False):
    """A call that was answered."""

    prompt: Prompt
    time: float
    ready_time: float
    output_tokens: int
    thread: str
    simulation: str | None
    parent: "Trip | None"
    findings: tuple[Finding, ...]

    def has(self, *causes: str) -> bool:
        return any(finding.cause in causes for finding in self.findings)

    def added(self) -> tuple[Block, ...] | None:
        """What it appends to its parent's history, or None if it does more than append."""
        history, earlier = self.prompt.history, self.parent.prompt.history if self.parent else ()
        return history[len(earlier) :] if digests_of(history).startswith(digests_of(earlier)) else None


Traffic = Sequence[Trip]  # in time order


class Cost(Struct, frozen=True):
    usd: float = 0  # of the calls that have a price
    fresh_tokens: int = 0  # not read from the cache


def traffic_of(replay: Replay) -> Traffic:
    times, trips = times_of(replay.records), dict[int | None, Trip]()
    for index in sorted(range(len(times)), key=times.__getitem__):
        record, event = replay.records[index], replay.events[index]
        if record.prompt and not event.failed:
            trips[index] = Trip(
                prompt=replace(record.prompt, refusal=None) if record.prompt.refusal else record.prompt,
                time=times[index],
                ready_time=record.first_byte_time or times[index],
                output_tokens=event.usage.output_tokens,
                thread=event.thread,
                simulation=record.simulation,
                parent=trips.get(event.parent),
                findings=event.findings,
            )
    return list(trips.values())


def cost_of(traffic: Traffic) -> Cost:
    caches, usd, fresh_tokens = defaultdict[str | None, SharedCache](SharedCache), 0.0, 0
    for trip in traffic:
        prompt = trip.prompt
        outcome = caches[trip.simulation].serve(Lookup(prompt, token_offsets(prompt), trip.time, trip.ready_time))
        fresh_tokens += outcome.usage.input_tokens - outcome.usage.cache_read_tokens
        usd += usd_of(trip, outcome.usage) + (outcome.storage_usd or 0)
    return Cost(usd, fresh_tokens)


def usd_of(trip: Trip, usage: Usage) -> float:
    prices = trip.prompt.model.prices
    return prices.cost_usd(replace(usage, output_tokens=trip.output_tokens)) if prices else 0


def rewritten(traffic: Traffic, rewrite: Callable[[Trip, Prompt | None], Prompt]) -> Traffic:
    """`rewrite` gets each call and its parent's new prompt. Calls on a cache object are left as they are."""
    new: dict[Trip | None, Trip] = {}
    for trip in traffic:
        parent = new.get(trip.parent)
        prompt = trip.prompt if trip.prompt.handle else rewrite(trip, parent.prompt if parent else None)
        new[trip] = replace(trip, prompt=prompt, parent=parent)
    return list(new.values())


def parts_of(prompt: Prompt) -> tuple[Sequence[Block], Sequence[Block], Sequence[Block]]:
    return prompt.blocks[: prompt.tools_end], prompt.blocks[prompt.tools_end : prompt.system_end], prompt.history


def rebuilt(
    prompt: Prompt,
    *,
    tools: Sequence[Block] | None = None,
    system: Sequence[Block] | None = None,
    history: Sequence[Block] | None = None,
) -> Prompt:
    """`prompt` with other parts. Each marker keeps its distance from the end of its part."""
    old = parts_of(prompt)
    new = [before if after is None else after for before, after in zip(old, (tools, system, history), strict=True)]
    tools_end, system_end = len(new[0]), len(new[0]) + len(new[1])
    blocks = (*new[0], *new[1], *new[2])
    moved_ends = {0: 0, prompt.tools_end: tools_end, prompt.system_end: system_end, len(prompt.blocks): len(blocks)}

    def moved(position: int) -> int:
        end = min(end for end in moved_ends if end >= position)
        return max(moved_ends[end] - (end - position), min(position, 1))

    settings = tuple(replace(setting, start=moved(setting.start)) for setting in prompt.settings)
    changed = replace(prompt, blocks=blocks, tools_end=tools_end, system_end=system_end, settings=settings)
    return with_markers(changed, [(moved(end), marker) for end, marker in markers_of(prompt)])


def with_markers(prompt: Prompt, marks: Iterable[tuple[int, Marker]]) -> Prompt:
    """`prompt` with `marks` in place of its blocks' markers. Each is given with the blocks that it covers."""
    wanted: dict[int, tuple[Marker, ...]] = {end: () for end, _ in markers_of(prompt)}
    wanted |= {end: (marker,) for end, marker in marks if 0 < end <= len(prompt.blocks)}
    blocks = list(prompt.blocks)
    for end, markers in wanted.items():
        blocks[end - 1] = replace(blocks[end - 1], markers=markers)
    return replace(prompt, blocks=tuple(blocks))


def without_settings(prompt: Prompt, is_dropped: Callable[[Setting], bool]) -> Prompt:
    return replace(prompt, settings=tuple(filterfalse(is_dropped, prompt.settings)))


def made_up(identity: bytes, tokens: int, role: Role, kind: Kind = "text") -> Block:
    """A block that a change would add."""
    digest = xxh3_64_digest(b"made up " + identity)
    spans = (Span("conversation", tokens, tokens),)
    return Block(
        digest=digest, tokens=tokens, path="", role=role, kind=kind, spans=spans, pieces=digest, piece_tokens=(tokens,)
    )
