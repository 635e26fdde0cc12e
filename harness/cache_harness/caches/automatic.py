"""A cache that needs no markers: the longest stored prefix is read. Providers do this well at best."""

from itertools import accumulate, chain
from operator import attrgetter

from msgspec import Struct

from cache_harness.caches.lookup import Lookup, Outcome, keyed_sequence
from cache_harness.caches.tree import PrefixTree
from cache_harness.core.models import Model
from cache_harness.core.prompt import DIGEST_BYTES
from cache_harness.core.usage import Usage


class _Entry(Struct, frozen=True, gc=False):
    """The lifetime of all the pieces on the edge that leads to a node."""

    ready: float
    expires: float


class AutomaticCache:
    def __init__(self) -> None:
        self._tree: PrefixTree[_Entry] = PrefixTree()

    def serve(self, lookup: Lookup) -> Outcome:
        prompt, model, now = lookup.prompt, lookup.prompt.model, lookup.time
        piece_tokens = chain.from_iterable(map(attrgetter("piece_tokens"), prompt.blocks))
        offsets = list(accumulate(piece_tokens, initial=prompt.hidden_tokens))
        if not _readable(offsets[-1], model):
            return Outcome(Usage(lookup.input_tokens))

        sequence = keyed_sequence(prompt, "pieces")
        stored = self._stored(sequence)
        hit = max((end for end, entry in stored.items() if entry.ready <= now <= entry.expires), default=0)
        expired = max((end for end, entry in stored.items() if end > hit and entry.expires < now), default=0)
        self._write(sequence, stored, lookup)
        return Outcome(
            Usage(lookup.input_tokens, _readable(offsets[hit], model) if hit else 0),
            stored_tokens=_readable(offsets[-1], model),
            expired_tokens=_readable(offsets[expired], model) if expired else 0,
        )

    def _stored(self, sequence: bytes) -> dict[int, _Entry]:
        """The stored prefixes of `sequence` by length. The longest may end inside an edge."""
        nodes = self._tree.path(sequence)
        stored = {node.end: node.entry for node in nodes if node.entry}
        child, end = self._tree.partial_match(sequence, nodes[-1])
        if child and child.entry:
            stored[end] = child.entry
        return stored

    def _write(self, sequence: bytes, stored: dict[int, _Entry], lookup: Lookup) -> None:
        expires = lookup.time + (lookup.prompt.model.ttl_seconds or float("inf"))
        self._tree.node_at(sequence, len(sequence) // DIGEST_BYTES)
        for node in self._tree.path(sequence)[1:]:
            earlier, ready = stored.get(node.end), lookup.ready_time
            if earlier and earlier.expires >= lookup.time:
                ready = min(ready, earlier.ready)
            node.entry = _Entry(ready, expires)


def _readable(tokens: int, model: Model) -> int:
    return tokens - tokens % model.step_tokens if tokens >= model.minimum_tokens else 0
