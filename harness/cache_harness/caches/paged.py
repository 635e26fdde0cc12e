"""A self-hosted server's cache, as in vLLM: full pages of tokens, kept until others need the room."""

from bisect import bisect_left
from collections import OrderedDict
from collections.abc import Sequence
from functools import partial
from itertools import accumulate, chain, takewhile

from cache_harness.caches.automatic import AutomaticCache, Match
from cache_harness.caches.lookup import Lookup


class PageStore:
    """Page ids, least recently used first. An id stands for its page and all the pages before it."""

    def __init__(self, capacity_pages: int) -> None:
        self._capacity_pages = capacity_pages
        self._pages: OrderedDict[int, None] = OrderedDict()

    def use(self, pages: Sequence[int]) -> int:
        """Store a prompt's pages, and say how many at its front were there already."""
        found = len(list(takewhile(self._pages.__contains__, pages)))
        for page in reversed(pages):  # a chain's tail goes first, since it is useless without its head
            self._pages[page] = None
            self._pages.move_to_end(page)
        while len(self._pages) > self._capacity_pages:
            self._pages.popitem(last=False)
        return found


class PagedCache(AutomaticCache):
    """The longest shared prefix, as far as its pages are still held. Evicted pages count as expired."""

    def __init__(self) -> None:
        super().__init__()
        self._stores: dict[str, PageStore] = {}  # each model has a server of its own

    def _reach(self, match: Match, lookup: Lookup) -> tuple[int, int]:
        live, seen = super()._reach(match, lookup)
        held = self._held_tokens(match, lookup, live)
        longest = lookup.input_tokens - 1  # the last token is always run, to get the first of the reply
        return min(held, longest), min(max(live, seen), longest)

    def _held_tokens(self, match: Match, lookup: Lookup, live_tokens: int) -> int:
        prompt, model = lookup.prompt, lookup.prompt.model
        if model.capacity_pages is None:
            return live_tokens
        # Pages are cut by our own counts, which stay put when reported usage rescales the offsets.
        piece_tokens = chain.from_iterable([block.piece_tokens for block in prompt.blocks])
        offsets = list(accumulate(piece_tokens, initial=prompt.hidden_tokens))
        store = self._stores.setdefault(model.cache_name, PageStore(model.capacity_pages))
        found = store.use(_page_ids(match.sequence, offsets, model.step_tokens))
        if found >= offsets[match.live] // model.step_tokens:
            return live_tokens
        return live_tokens * found * model.step_tokens // offsets[match.live]


def _page_ids(sequence: bytes, offsets: list[int], page_tokens: int) -> list[int]:
    """For each full page, a hash of where it ends and of every piece through the one that holds its last token."""
    prefixes = list(accumulate(map(hash, enumerate(memoryview(sequence).cast("Q"))), initial=0))
    page_ends = range(page_tokens, offsets[-1] + 1, page_tokens)
    last_pieces = map(partial(bisect_left, offsets, lo=1), page_ends)
    return list(map(hash, zip(map(prefixes.__getitem__, last_pieces), page_ends, strict=True)))
