"""Prompts spelled as words: a word is a block, a letter is a piece of it, and the first letter gives its role."""

import msgspec
from xxhash import xxh3_64_digest

from cache_harness.caches.lookup import Lookup, token_offsets
from cache_harness.caches.shared import SharedCache
from cache_harness.core.models import find_model
from cache_harness.core.prompt import Block, Marker, Prompt

SHAPES = {
    "d": ("tools", "tool"),
    "s": ("system", "text"),
    "u": ("user", "text"),
    "a": ("assistant", "text"),
    "c": ("assistant", "tool_call"),
    "r": ("tool", "tool_result"),
}


def model(name, **rules):
    return msgspec.structs.replace(find_model(name, "gpt"), **rules)


def pieces(word):
    """As in a real block, a last piece without tokens closes it."""
    return [*word, f"end of {word}"]


def lookup(model, words, time=0, *, size=10, marks=None, delay=0, scale=1, **fields):
    """`size` is the tokens in a letter, and `marks` gives a lifetime by the number of blocks that a marker covers."""
    words = words.split() if isinstance(words, str) else words
    blocks = tuple(
        Block(
            digest=xxh3_64_digest(word.encode()),
            tokens=size * len(word),
            path=f"[{end}]",
            message=f"[{end}]",
            role=SHAPES[word[0]][0],
            kind=SHAPES[word[0]][1],
            markers=(Marker(f"[{end}]", marks[end]),) if end in (marks or {}) else (),
            pieces=b"".join(xxh3_64_digest(piece.encode()) for piece in pieces(word)),
            piece_tokens=(*[size] * len(word), 0),
        )
        for end, word in enumerate(words, 1)
    )
    tools, system = (sum(word[0] in letters for word in words) for letters in ("d", "ds"))
    prompt = Prompt(api="test", model=model, blocks=blocks, tools_end=tools, system_end=system, **fields)
    return Lookup(prompt, [round(offset * scale) for offset in token_offsets(prompt)], time, time + delay)


def serve(*lookups):
    return list(map(SharedCache().serve, lookups))


def reads(*lookups):
    return [outcome.usage.cache_read_tokens for outcome in serve(*lookups)]
