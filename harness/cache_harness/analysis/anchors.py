"""Lets the usage billed for earlier calls correct the estimates for later ones."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate

from cache_harness.caches.lookup import token_offsets
from cache_harness.core.prompt import Block, Prompt
from cache_harness.core.usage import Usage


class Anchors:
    """The difference between a bill and its estimate goes to the blocks that were new in that call."""

    def __init__(self) -> None:
        self._tokens: defaultdict[str, dict[bytes, float]] = defaultdict(dict)  # by model, then by block

    def offsets(self, prompt: Prompt) -> list[int]:
        known = self._tokens.get(prompt.model.name)
        if not known:
            return token_offsets(prompt)
        return list(map(round, accumulate(_sizes(prompt.blocks, known), initial=prompt.hidden_tokens)))

    def learn(self, prompt: Prompt, reported: Usage, marked_blocks: int) -> None:
        """`marked_blocks` is how many blocks the bill's reads and writes cover, where that is known."""
        known, start, tokens = self._tokens[prompt.model.name], 0, prompt.hidden_tokens
        cached = reported.cache_read_tokens + reported.cache_write_tokens
        if cached and 0 < marked_blocks < len(prompt.blocks):
            _fit(prompt.blocks[:marked_blocks], cached - tokens, known)
            start, tokens = marked_blocks, cached
        _fit(prompt.blocks[start:], reported.input_tokens - prompt.closing_tokens - tokens, known)


def _sizes(blocks: Sequence[Block], known: dict[bytes, float]) -> list[float]:
    return [known.get(block.digest, block.tokens) for block in blocks]


def _fit(blocks: Sequence[Block], tokens: int, known: dict[bytes, float]) -> None:
    """Resize the new blocks so that all add up to `tokens` or, if they cannot, resize them all."""
    excess: float = tokens - sum(_sizes(blocks, known))
    resized: Sequence[Block] = [block for block in blocks if block.digest not in known]
    sizes = _sizes(resized, known)
    if sum(sizes) == 0 or sum(sizes) + excess <= 0:
        resized, sizes = blocks, _sizes(blocks, known)
    if tokens > 0 and sum(sizes) > 0:
        scale = 1 + excess / sum(sizes)
        known.update((block.digest, size * scale) for block, size in zip(resized, sizes, strict=True))
