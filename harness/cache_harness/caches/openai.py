"""OpenAI's cache from GPT-5.6 on: entries end at markers and at the last eligible message."""

from collections.abc import Iterator
from itertools import islice

from msgspec import Struct

from cache_harness.caches.lookup import Lookup, Outcome, keyed_sequence, markers_of
from cache_harness.caches.placement import MAX_CACHE_BREAKPOINTS
from cache_harness.caches.tree import PrefixTree
from cache_harness.core.prompt import Marker, Prompt
from cache_harness.core.usage import Usage

SHORT_TTL_SECONDS = 1800
_FIRST_MARKERS_READ = 2


class _Entry(Struct, gc=False):
    expires: float
    long_expires: float = float("-inf")  # until when it counts as 12-hour content


class OpenAICache:
    def __init__(self) -> None:
        self._tree: PrefixTree[_Entry] = PrefixTree()

    def serve(self, lookup: Lookup) -> Outcome:
        prompt, offsets, now = lookup.prompt, lookup.offsets, lookup.time
        marks = markers_of(prompt)
        if refusal := prompt.refusal or next((marker for _, marker in marks if marker.refusal), None):
            return Outcome(Usage(lookup.input_tokens), refusal=refusal)
        writes, read_points = _write_and_read_points(prompt, marks)
        marked_tokens = max((offsets[end] for end, _ in writes), default=0)
        writes = [(end, marker) for end, marker in writes if offsets[end] >= prompt.model.minimum_tokens]
        if not writes:
            return Outcome(Usage(lookup.input_tokens), marked_tokens=marked_tokens)

        sequence = keyed_sequence(prompt)
        stored = {node.end: node.entry for node in self._tree.path(sequence) if node.entry}
        reached = {end: entry for end, entry in stored.items() if end in read_points}
        hit = max((end for end, entry in reached.items() if entry.expires >= now), default=0)
        long_read = max((offsets[end] for end, entry in reached.items() if entry.long_expires >= now), default=0)
        expired = max((offsets[end] for end in reached if end > hit), default=0)
        last, last_marker = max(writes, key=lambda write: write[0])
        unreached = [offsets[end] for end, entry in stored.items() if hit < end <= last and entry.expires >= now]

        if hit:
            reached[hit].expires = max(reached[hit].expires, now + SHORT_TTL_SECONDS)
        long_end = 0
        for end, marker in writes:
            ttl_seconds = marker.ttl_seconds or prompt.ttl_seconds or SHORT_TTL_SECONDS
            self._write(sequence, end, ttl_seconds, now)
            if ttl_seconds > SHORT_TTL_SECONDS:
                long_end = max(long_end, offsets[end])

        # Each token is billed once, at the longest lifetime asked for it: 30-minute content is written again.
        long_write = max(long_end - long_read, 0)
        read = max(offsets[hit] if hit else 0, long_end) - long_write
        return Outcome(
            Usage(lookup.input_tokens, read, offsets[last] - read, long_write),
            stored_tokens=offsets[last],
            marked_tokens=marked_tokens,
            expired_tokens=expired,
            unreached_tokens=max(unreached, default=0),
            unreached_marker=last_marker if unreached else None,
        )

    def _write(self, sequence: bytes, end: int, ttl_seconds: int, now: float) -> None:
        node = self._tree.node_at(sequence, end)
        entry = node.entry = node.entry or _Entry(now)
        if ttl_seconds > SHORT_TTL_SECONDS and entry.long_expires < now:
            entry.long_expires = now + ttl_seconds
        entry.expires = max(entry.expires, entry.long_expires, now + SHORT_TTL_SECONDS)


def _write_and_read_points(
    prompt: Prompt, marks: list[tuple[int, Marker]]
) -> tuple[list[tuple[int, Marker]], set[int]]:
    read_points = {end for end, _ in marks[:_FIRST_MARKERS_READ] + marks[-prompt.model.marker_lookup :]}
    if prompt.automatic_marker is None:
        return marks[-MAX_CACHE_BREAKPOINTS:], read_points
    ends = list(islice(_eligible_ends(prompt), 1 + prompt.model.lookback))
    writes = marks[1 - MAX_CACHE_BREAKPOINTS :]
    if ends and all(end != ends[0] for end, _ in writes):
        writes.append((ends[0], Marker(prompt.blocks[ends[0] - 1].path)))
    return writes, {*read_points, *ends, prompt.system_end}


def _eligible_ends(prompt: Prompt) -> Iterator[int]:
    """Where user messages, runs of tool results and the opening developer messages end, last first."""
    blocks, following = prompt.blocks, None
    for end in range(len(blocks), prompt.system_end, -1):
        block = blocks[end - 1]
        if block.role == "user" and (following is None or following.message != block.message):
            yield end
        if block.role == "tool" and (following is None or following.role != "tool"):
            yield end
        following = block
    if prompt.system_end > prompt.tools_end:
        yield prompt.system_end
