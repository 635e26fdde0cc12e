"""DeepSeek's cache: a hit is a whole stored unit, so a shared prefix is read from its third use on."""

from bisect import bisect_right

from cache_harness.caches.automatic import AutomaticCache, Match
from cache_harness.caches.lookup import Lookup
from cache_harness.caches.tree import PrefixTree
from cache_harness.core.prompt import DIGEST_BYTES


class DeepSeekCache(AutomaticCache):
    """Units end where a prompt ended, where two prompts parted, and at fixed intervals."""

    def __init__(self) -> None:
        super().__init__()
        self._units: PrefixTree[None] = PrefixTree()

    def _reach(self, match: Match, lookup: Lookup) -> tuple[int, int]:
        units, interval_tokens = self._units.claim(match.sequence), lookup.prompt.model.interval_tokens

        def longest_unit(pieces: int) -> int:
            count = bisect_right(units.ends, pieces)
            tokens = match.tokens(units.ends[count - 1], lookup) if count else 0
            if interval_tokens:
                return max(tokens, match.tokens(pieces, lookup) // interval_tokens * interval_tokens)
            return tokens

        reach = longest_unit(match.live), longest_unit(match.seen) if match.seen > match.kept else 0
        unexpired = bisect_right(units.ends, match.kept)
        del units.ends[unexpired:], units.entries[unexpired:]
        if match.kept:
            units.setdefault(match.kept, None)
        units.setdefault(len(match.sequence) // DIGEST_BYTES, None)
        return reach
