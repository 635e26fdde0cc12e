"""Anthropic's cache, which Bedrock shares: entries end at markers and are found within a lookback."""

from bisect import bisect_right
from itertools import pairwise

from msgspec import Struct

from cache_harness.caches.lookup import Lookup, Outcome, Stored, keyed_sequence, markers_of
from cache_harness.caches.placement import MAX_CACHE_BREAKPOINTS
from cache_harness.caches.tree import PrefixTree, Run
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
        marks = _honoured(_all_marks(prompt), prompt)
        if refusal := prompt.refusal or _refusal(marks):
            return Outcome(Usage(lookup.input_tokens), refusal=refusal)
        marked_tokens = offsets[marks[-1][0]] if marks else 0
        marks = [(end, marker) for end, marker in marks if offsets[end] >= prompt.model.minimum_tokens]
        if not marks:
            return Outcome(Usage(lookup.input_tokens), marked_tokens=marked_tokens)

        last = marks[-1][0]
        run = self._tree.claim(keyed_sequence(prompt, last))
        hit, expired, unreached = _find(run, marks, lookup)
        for entry in run.entries[: bisect_right(run.ends, hit)]:  # a read renews every entry inside it
            if entry.ready <= now <= entry.expires:
                entry.expires = now + entry.ttl_seconds
        for end, marker in marks:
            _write(run, end, _ttl(marker), lookup)

        def cached_tokens(end: int) -> int:
            return min(offsets[end], prompt.model.maximum_tokens or offsets[end]) if end else 0

        read, stored = cached_tokens(hit), cached_tokens(last)
        long_end = max([end for end, marker in marks if _ttl(marker) > SHORT_TTL_SECONDS], default=0)
        return Outcome(
            Usage(lookup.input_tokens, read, stored - read, max(cached_tokens(long_end) - read, 0)),
            stored_tokens=stored,
            marked_tokens=marked_tokens,
            expired_tokens=cached_tokens(expired),
            unreached_tokens=cached_tokens(unreached),
            unreached_marker=_next_mark(marks, unreached)[1] if unreached else None,
        )

    def stored(self, lookup: Lookup) -> list[Stored]:
        run = self._tree.claim(keyed_sequence(lookup.prompt, len(lookup.prompt.blocks)))
        most_tokens = lookup.prompt.model.maximum_tokens or lookup.offsets[-1]
        entries = zip(run.ends, run.entries, strict=True)
        return [Stored(min(lookup.offsets[end], most_tokens), entry.expires) for end, entry in entries]


def _find(run: Run[_Entry], marks: Marks, lookup: Lookup) -> tuple[int, int, int]:
    """Where the hit ends and, beyond it, the longest entry that has expired and the longest that is out of reach."""
    expired = unreached = 0
    for end, entry in zip(reversed(run.ends), reversed(run.entries), strict=True):
        if entry.expires < lookup.time:
            expired = expired or end
        elif entry.ready <= lookup.time:
            if _is_in_reach(lookup.prompt, end, _next_mark(marks, end)[0]):
                return end, expired, unreached
            unreached = unreached or end
    return 0, expired, unreached


def _write(run: Run[_Entry], end: int, ttl_seconds: int, lookup: Lookup) -> None:
    expires = lookup.time + ttl_seconds
    entry = run.setdefault(end, _Entry(ttl_seconds, expires, lookup.ready_time))
    if entry.expires < lookup.time:
        entry.ttl_seconds, entry.expires, entry.ready = ttl_seconds, expires, lookup.ready_time
    else:
        entry.ready = min(entry.ready, lookup.ready_time)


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


def _honoured(marks: Marks, prompt: Prompt) -> Marks:
    """The marks as a model with fewer features takes them."""
    if not prompt.model.tool_markers:
        marks = [(end, marker) for end, marker in marks if end > prompt.tools_end]
    if not prompt.model.long_ttl:
        marks = [(end, Marker(marker.path, refusal=marker.refusal)) for end, marker in marks]
    return marks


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


def _is_in_reach(prompt: Prompt, end: int, marker_end: int) -> bool:
    """Whether the lookback from a marker gets to the entry that ends after `end` blocks."""
    blocks, lookback = prompt.blocks, prompt.model.lookback
    if marker_end - end < lookback or not prompt.model.merges_tool_blocks:
        return marker_end - end < lookback
    positions, previous = 0, ""
    for index in range(end, marker_end):
        kind = blocks[index].kind
        positions += kind != previous or kind not in ("tool_call", "tool_result")
        if positions >= lookback:
            return False
        previous = kind
    return True
