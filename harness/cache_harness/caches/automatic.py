"""A cache that needs no markers: the longest stored prefix is read. Providers do this well at best."""

from bisect import bisect_right
from itertools import accumulate
from math import inf

from msgspec import Struct

from cache_harness.caches.lookup import Lookup, Outcome, Stored, keyed_parts, markers_of
from cache_harness.caches.tree import PrefixTree, Run
from cache_harness.core.prompt import DIGEST_BYTES, Marker, Prompt
from cache_harness.core.usage import Usage


class _Lifetime(Struct, frozen=True, gc=False):
    ready: float
    expires: float


class Match(Struct, frozen=True, gc=False):
    """How far a prompt repeats earlier ones, in pieces."""

    sequence: bytes
    block_starts: list[int]  # in bytes of `sequence`, with its length last
    live: int  # readable now
    kept: int  # readable now, or once a response that is under way starts
    seen: int  # stored at any time

    def tokens(self, pieces: int, lookup: Lookup) -> int:
        """The tokens in the first `pieces`. Offsets may have been rescaled, so part of a block is a share of it."""
        if not pieces:
            return 0
        index = bisect_right(self.block_starts, pieces * DIGEST_BYTES) - 1
        start, inside = lookup.offsets[index], pieces - self.block_starts[index] // DIGEST_BYTES
        if not inside:
            return start
        piece_tokens = lookup.prompt.blocks[index].piece_tokens
        return start + (lookup.offsets[index + 1] - start) * sum(piece_tokens[:inside]) // (sum(piece_tokens) or 1)


class AutomaticCache:
    def __init__(self) -> None:
        self._tree: PrefixTree[_Lifetime] = PrefixTree(spanning=True)

    def serve(self, lookup: Lookup) -> Outcome:
        if refusal := _refusal(lookup.prompt):
            return Outcome(Usage(lookup.input_tokens), refusal=refusal)
        if not lookup.prompt.blocks:
            return Outcome(Usage(lookup.input_tokens))
        live_tokens, seen_tokens = self._reach(self._match(lookup), lookup)
        read, expired = _billed(live_tokens, lookup), _billed(seen_tokens, lookup)
        return Outcome(
            Usage(lookup.input_tokens, read),
            stored_tokens=_rounded(lookup.offsets[-1], lookup),
            expired_tokens=expired if expired > read else 0,
        )

    def stored(self, lookup: Lookup) -> list[Stored]:
        parts = keyed_parts(lookup.prompt, "pieces")
        run = self._tree.claim(b"".join(parts))
        match = Match(run.digests, list(accumulate(map(len, parts), initial=0)), live=0, kept=0, seen=0)
        entries = zip(run.ends, run.entries, strict=True)
        return [Stored(_rounded(match.tokens(end, lookup), lookup), lifetime.expires) for end, lifetime in entries]

    def _reach(self, match: Match, lookup: Lookup) -> tuple[int, int]:
        """The tokens that can be read, and those that could be had nothing expired (0 if nothing did)."""
        return match.tokens(match.live, lookup), match.tokens(match.seen, lookup) if match.seen > match.kept else 0

    def _match(self, lookup: Lookup) -> Match:
        parts = keyed_parts(lookup.prompt, "pieces")
        run = self._tree.claim(b"".join(parts))
        live = kept = 0
        for end, lifetime in zip(run.ends, run.entries, strict=True):
            if lifetime.expires < lookup.time:
                break
            if live == kept and lifetime.ready <= lookup.time:
                live = end
            kept = end
        seen = run.ends[-1] if run.ends else 0
        _renew(run, live, kept, lookup)
        return Match(run.digests, list(accumulate(map(len, parts), initial=0)), live, kept, seen)


def _renew(run: Run[_Lifetime], live: int, kept: int, lookup: Lookup) -> None:
    """Give the whole prompt a new lifetime. Each part is readable once the first response that stores it starts."""
    prompt = lookup.prompt
    expires = lookup.time + (prompt.ttl_seconds or prompt.model.ttl_seconds or inf)
    readiness = {live: -inf} if live else {}
    if kept > live:
        pending = zip(run.ends, run.entries, strict=True)
        readiness |= {end: min(lifetime.ready, lookup.ready_time) for end, lifetime in pending if live < end <= kept}
    readiness.setdefault(len(run.digests) // DIGEST_BYTES, lookup.ready_time)
    run.ends = list(readiness)
    run.entries = [_Lifetime(ready, expires) for ready in readiness.values()]


def _rounded(tokens: int, lookup: Lookup) -> int:
    model = lookup.prompt.model
    return tokens - tokens % model.step_tokens if tokens >= model.minimum_tokens else 0


def _billed(matched_tokens: int, lookup: Lookup) -> int:
    """The tokens billed as reads. After a short turn, Gemini 4 bills the end of the match as fresh input."""
    read, fresh_tokens = _rounded(matched_tokens, lookup), lookup.prompt.model.fresh_tail_tokens
    return max(read - fresh_tokens, 0) if lookup.input_tokens - matched_tokens < fresh_tokens else read


def _refusal(prompt: Prompt) -> Marker | None:
    if not (prompt.model.refuses_breakpoints and prompt.model.known):
        return None
    for _, marker in markers_of(prompt):
        if marker.path.endswith("prompt_cache_breakpoint"):  # gateways drop other providers' markers
            return Marker(marker.path, refusal="prompt_cache_breakpoint is not supported on this model")
    return prompt.refusal
