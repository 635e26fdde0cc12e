"""Anthropic's cache, which Bedrock shares: entries end at markers and are found within a lookback."""

from itertools import pairwise

from msgspec import Struct

from cache_harness.caches.lookup import Lookup, Outcome, keyed_sequence, markers_of
from cache_harness.caches.placement import MAX_CACHE_BREAKPOINTS
from cache_harness.caches.tree import PrefixTree
from cache_harness.core.prompt import Block, Marker, Prompt, dotted
from cache_harness.core.usage import Usage

SHORT_TTL_SECONDS = 300

Marks = list[tuple[int, Marker]]


class _Entry(Struct, gc=False):
    ttl_seconds: int
    expires: float
    ready: float


class AnthropicCache:
    def __init__(self) -> None:
        self._tree: PrefixTree[_Entry] = PrefixTree()

    def serve(self, lookup: Lookup) -> Outcome:
        prompt, offsets, now = lookup.prompt, lookup.offsets, lookup.time
        marks = _all_marks(prompt)
        if refusal := prompt.refusal or _refusal(marks):
            return Outcome(Usage(lookup.input_tokens), refusal=refusal)
        marked_tokens = offsets[marks[-1][0]] if marks else 0
        marks = [(end, marker) for end, marker in marks if offsets[end] >= prompt.model.minimum_tokens]
        if not marks:
            return Outcome(Usage(lookup.input_tokens), marked_tokens=marked_tokens)

        sequence, last = keyed_sequence(prompt), marks[-1][0]
        stored = [(node.end, node.entry) for node in self._tree.path(sequence) if node.entry and node.end <= last]
        live = [(end, entry) for end, entry in stored if entry.ready <= now <= entry.expires]
        hit = next((end for end, _ in reversed(live) if _is_in_reach(prompt, end, marks)), 0)
        expired = max((end for end, entry in stored if end > hit and entry.expires < now), default=0)
        unreached = live[-1][0] if live and live[-1][0] > hit else 0

        for end, entry in live:
            if end <= hit:  # a read renews every entry inside it
                entry.expires = now + entry.ttl_seconds
        for end, marker in marks:
            self._write(sequence, end, _ttl(marker), lookup)

        read = offsets[hit] if hit else 0
        long_end = max((offsets[end] for end, marker in marks if _ttl(marker) > SHORT_TTL_SECONDS), default=0)
        return Outcome(
            Usage(lookup.input_tokens, read, offsets[last] - read, max(long_end - read, 0)),
            stored_tokens=offsets[last],
            marked_tokens=marked_tokens,
            expired_tokens=offsets[expired] if expired else 0,
            unreached_tokens=offsets[unreached] if unreached else 0,
            unreached_marker=_next_mark(marks, unreached)[1] if unreached else None,
        )

    def _write(self, sequence: bytes, end: int, ttl_seconds: int, lookup: Lookup) -> None:
        node = self._tree.node_at(sequence, end)
        if node.entry is None or node.entry.expires < lookup.time:
            node.entry = _Entry(ttl_seconds, lookup.time + ttl_seconds, lookup.ready_time)
        else:
            node.entry.ready = min(node.entry.ready, lookup.ready_time)


def _ttl(marker: Marker) -> int:
    return marker.ttl_seconds or SHORT_TTL_SECONDS


def _all_marks(prompt: Prompt) -> Marks:
    """The blocks' markers, and the top-level one on the last block that can take it."""
    marks, automatic = markers_of(prompt), prompt.automatic_marker
    if automatic is None:
        return marks
    end = next((end for end in range(len(prompt.blocks), 0, -1) if _takes_marker(prompt.blocks[end - 1])), 0)
    if marks and marks[-1][0] == end:
        if _ttl(marks[-1][1]) == _ttl(automatic):
            return marks
        refusal = "The top-level cache_control must have the same ttl as the cache_control on the last block."
        automatic = Marker(automatic.path, automatic.ttl_seconds, refusal)
    return [*marks, (end, automatic)] if end else marks


def _takes_marker(block: Block) -> bool:
    return block.kind != "thinking" and (block.kind != "text" or any(span.bytes for span in block.spans))


def _refusal(marks: Marks) -> Marker | None:
    markers = [marker for _, marker in marks]
    if refused := next((marker for marker in markers if marker.refusal), None):
        return refused
    if len(markers) > MAX_CACHE_BREAKPOINTS:
        text = f"A maximum of 4 blocks with cache_control may be provided. Found {len(markers)}."
        return Marker(markers[MAX_CACHE_BREAKPOINTS].path, refusal=text)
    for earlier, later in pairwise(markers):
        if _ttl(earlier) < _ttl(later):
            text = (
                f"{dotted(later.path)}.ttl: a ttl='1h' cache_control block must not come after a ttl='5m' "
                "cache_control block. Note that blocks are processed in the following order: "
                "`tools`, `system`, `messages`."
            )
            return Marker(later.path, refusal=text)
    return None


def _next_mark(marks: Marks, end: int) -> tuple[int, Marker]:
    return next(mark for mark in marks if mark[0] >= end)


def _is_in_reach(prompt: Prompt, end: int, marks: Marks) -> bool:
    """Whether the lookback from the next marker gets to the entry that ends after `end` blocks."""
    kinds = [block.kind for block in prompt.blocks[end : _next_mark(marks, end)[0]]]
    positions = len(kinds)
    if prompt.model.merges_tool_blocks:
        positions -= sum(a == b and a in ("tool_call", "tool_result") for a, b in pairwise(kinds))
    return positions < prompt.model.lookback
