"""DeepSeek's cache: a hit is a whole stored unit, so a shared prefix is read from its third use on."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass

from cache_harness.caches.automatic import AutomaticCache, Match
from cache_harness.caches.lookup import Lookup
from cache_harness.caches.tree import PrefixTree, Run
from cache_harness.core.prompt import DIGEST_BYTES


@dataclass(slots=True)
class _Unit:
    has_reply: bool = False  # a prompt ended here, and the reply to it was stored too


class DeepSeekCache(AutomaticCache):
    """Units end where a prompt or its reply ended, where two prompts parted, and at fixed intervals."""

    def __init__(self) -> None:
        super().__init__()
        self._units: PrefixTree[_Unit] = PrefixTree()

    def _reach(self, match: Match, lookup: Lookup) -> tuple[int, int]:
        units = self._units.claim(match.sequence)
        live = _longest_unit(units, match.live, match, lookup)
        seen = _longest_unit(units, match.seen, match, lookup) if match.seen > match.kept else 0
        unexpired = bisect_right(units.ends, match.kept)
        del units.ends[unexpired:], units.entries[unexpired:]
        if match.kept:
            units.setdefault(match.kept, _Unit())
        units.setdefault(len(match.sequence) // DIGEST_BYTES, _Unit()).has_reply = True
        return live, seen


def _longest_unit(units: Run[_Unit], pieces: int, match: Match, lookup: Lookup) -> int:
    """The tokens in the longest unit that the first `pieces` lead to."""
    interval = lookup.prompt.model.interval_tokens
    at_interval = match.tokens(pieces, lookup) // interval * interval if interval else 0
    index = bisect_right(units.ends, pieces) - 1
    if index < 0:
        return at_interval
    if not units.entries[index].has_reply:
        return max(at_interval, match.tokens(units.ends[index], lookup))
    # A log need not hold replies, so the assistant's turn that follows is taken to be the reply, sent back unchanged.
    blocks, end = lookup.prompt.blocks, bisect_left(match.block_starts, units.ends[index] * DIGEST_BYTES)
    while end < len(blocks) and blocks[end].role == "assistant":
        end += 1
    return max(at_interval, lookup.offsets[end])
