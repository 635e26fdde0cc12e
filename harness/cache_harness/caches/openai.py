"""OpenAI's cache from GPT-5.6 on: entries end at markers and at the last eligible message."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import islice
from operator import itemgetter

from msgspec import Struct

from cache_harness.caches.lookup import Lookup, Outcome, Stored, keyed_sequence, markers_of
from cache_harness.caches.placement import MAX_CACHE_BREAKPOINTS
from cache_harness.caches.tree import PrefixTree, Run
from cache_harness.core.prompt import Marker, Prompt
from cache_harness.core.usage import Usage

SHORT_TTL_SECONDS = 1800
_FIRST_MARKERS_READ = 2

Marks = list[tuple[int, Marker]]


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
        writes = _write_points(prompt, marks)
        marked_tokens = max((offsets[end] for end, _ in writes), default=0)
        writes = [(end, marker) for end, marker in writes if offsets[end] >= prompt.model.minimum_tokens]
        if not writes:
            return Outcome(Usage(lookup.input_tokens), marked_tokens=marked_tokens)

        last, last_marker = max(writes, key=itemgetter(0))
        run = self._tree.claim(keyed_sequence(prompt, last))
        hit, expired = _read(run, marks, lookup)
        beyond = range(bisect_right(run.ends, hit), len(run.ends))
        unreached = [offsets[run.ends[index]] for index in beyond if run.entries[index].expires >= now]

        long_end = max([offsets[end] for end, marker in writes if _ttl(marker, prompt) > SHORT_TTL_SECONDS], default=0)
        long_reads = (offsets[end] for end, entry in _reached(run, marks, prompt) if entry.long_expires >= now)
        long_read = next(long_reads, 0) if long_end else 0
        for end, marker in writes:
            _write(run.setdefault(end, _Entry(now)), _ttl(marker, prompt), now)

        # Each token is billed once, at the longest lifetime asked for it: 30-minute content is written again.
        long_write = max(long_end - long_read, 0)
        read = max(offsets[hit] if hit else 0, long_end) - long_write
        return Outcome(
            Usage(lookup.input_tokens, read, offsets[last] - read, long_write),
            stored_tokens=offsets[last],
            marked_tokens=marked_tokens,
            expired_tokens=offsets[expired] if expired else 0,
            unreached_tokens=max(unreached, default=0),
            unreached_marker=last_marker if unreached else None,
        )

    def stored(self, lookup: Lookup) -> list[Stored]:
        run = self._tree.claim(keyed_sequence(lookup.prompt, len(lookup.prompt.blocks)))
        return [Stored(lookup.offsets[end], entry.expires) for end, entry in zip(run.ends, run.entries, strict=True)]


def _ttl(marker: Marker, prompt: Prompt) -> int:
    return marker.ttl_seconds or prompt.ttl_seconds or SHORT_TTL_SECONDS


def _read(run: Run[_Entry], marks: Marks, lookup: Lookup) -> tuple[int, int]:
    """Renew the hit. Say where it ends, and where the longest expired entry beyond it does."""
    expired = 0
    for end, entry in _reached(run, marks, lookup.prompt):
        if entry.expires >= lookup.time:
            entry.expires = max(entry.expires, lookup.time + SHORT_TTL_SECONDS)
            return end, expired
        expired = expired or end
    return 0, expired


def _write(entry: _Entry, ttl_seconds: int, now: float) -> None:
    if ttl_seconds > SHORT_TTL_SECONDS and entry.long_expires < now:
        entry.long_expires = now + ttl_seconds
    entry.expires = max(entry.expires, entry.long_expires, now + SHORT_TTL_SECONDS)


def _write_points(prompt: Prompt, marks: Marks) -> Marks:
    if prompt.automatic_marker is None:
        return marks[-MAX_CACHE_BREAKPOINTS:]
    writes, last = marks[1 - MAX_CACHE_BREAKPOINTS :], next(_eligible_ends(prompt), 0)
    if last and all(end != last for end, _ in writes):
        writes.append((last, Marker(prompt.blocks[last - 1].path)))
    return writes


def _reached(run: Run[_Entry], marks: Marks, prompt: Prompt) -> Iterator[tuple[int, _Entry]]:
    """The entries that the request looks up, longest first. Message ends are found only as far back as needed."""
    fixed = {end for end, _ in marks[:_FIRST_MARKERS_READ] + marks[-prompt.model.marker_lookup :]}
    if prompt.automatic_marker:
        fixed.add(prompt.system_end)
    message_ends = islice(_eligible_ends(prompt), 1 + prompt.model.lookback if prompt.automatic_marker else 0)
    message_end = next(message_ends, 0)
    for end, entry in zip(reversed(run.ends), reversed(run.entries), strict=True):
        while message_end > end:
            message_end = next(message_ends, 0)
        if end == message_end or end in fixed:
            yield end, entry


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
