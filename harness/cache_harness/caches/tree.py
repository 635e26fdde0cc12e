"""Every prefix that a cache has stored, kept so that the latest prompt is found in one step.

The tree is cut into runs. A prompt takes over the whole way from the root as one run, and what it does not share is
left hanging from it. So a conversation's next call compares one run, however many turns and forks came before.
"""

from bisect import bisect_left, bisect_right
from typing import Generic, TypeVar

from msgspec import Struct
from xxhash import xxh3_128_intdigest

from cache_harness.core.prompt import DIGEST_BYTES, shared_digests

E = TypeVar("E")


class Run(Struct, Generic[E], gc=False):
    """Consecutive digests and their entries. `entries[i]` ends `ends[i]` digests from the root, in rising order."""

    digests: bytes
    ends: list[int]
    entries: list[E]

    def setdefault(self, end: int, entry: E) -> E:
        """The entry at `end`, which becomes `entry` if there is none."""
        index = bisect_left(self.ends, end)
        if index == len(self.ends) or self.ends[index] != end:
            self.ends.insert(index, end)
            self.entries.insert(index, entry)
        return self.entries[index]


class PrefixTree(Generic[E]):
    """With `spanning`, an entry stands for every digest since the one before it, and both sides of a cut keep it."""

    def __init__(self, spanning: bool = False) -> None:
        self._spanning = spanning
        self._runs: dict[int, Run[E]] = {}  # by the hash of the way from the root through the run's first digest

    def claim(self, sequence: bytes) -> Run[E]:
        """Store `sequence`, and return it with the entries along it for the caller to read and edit."""
        claimed: Run[E] = Run(sequence, [], [])
        at = 0
        while at < len(sequence) and (run := self._runs.pop(xxh3_128_intdigest(sequence[: at + DIGEST_BYTES]), None)):
            shared_bytes = shared_digests(run.digests, sequence[at:]) * DIGEST_BYTES
            at += shared_bytes
            if rest := run.digests[shared_bytes:]:
                key = xxh3_128_intdigest(sequence[:at] + rest[:DIGEST_BYTES])
                self._runs[key] = self._cut(run, at // DIGEST_BYTES, rest)
            claimed.ends += run.ends
            claimed.entries += run.entries
        self._runs[xxh3_128_intdigest(sequence[:DIGEST_BYTES])] = claimed
        return claimed

    def _cut(self, run: Run[E], end: int, rest: bytes) -> Run[E]:
        """Move the entries past `end` out of `run`, into a run of the digests `rest`."""
        kept = bisect_right(run.ends, end)
        tail = Run(rest, run.ends[kept:], run.entries[kept:])
        del run.ends[kept:], run.entries[kept:]
        if self._spanning and tail.entries:
            run.setdefault(end, tail.entries[0])
        return tail
