"""Prompts as changes to the prompt before, so that a page grows with what is new in a log."""

from itertools import chain, compress, count
from operator import ne

from msgspec import Struct

from cache_harness.core.prompt import Block
from cache_harness.reports.inspection import marker_text
from cache_harness.reports.losses import section_name
from cache_harness.reports.wording import printable, shortened

_HASH_BYTES = 4


class Content(Struct, frozen=True, array_like=True):
    """What a page may know of a block, wherever it stands. It has no text."""

    kind: str
    name: str
    hash: str
    tokens: int
    sections: tuple[tuple[str, int], ...]  # each with its tokens
    markers: str


class Patch(Struct, frozen=True, array_like=True):
    """Cut or extend the previous prompt to `length` blocks, then make the `changes`."""

    length: int
    # Pairs of numbers from the tables: a path and a content. A lone negative number skips that many blocks.
    changes: list[int]


class Patcher:
    def __init__(self) -> None:
        self.paths: dict[str, int] = {}
        self.contents: dict[Content, int] = {}
        self._numbers: dict[tuple[object, ...], int] = {}
        self._previous: tuple[Block, ...] = ()

    def patch(self, blocks: tuple[Block, ...]) -> Patch:
        # A long thread compares millions of blocks, so that loop runs in C.
        differing = compress(count(), map(ne, self._previous, blocks))
        changes, position = [], 0
        for at in chain(differing, range(len(self._previous), len(blocks))):
            if at > position:
                changes.append(position - at)
            changes += (self.paths.setdefault(blocks[at].path, len(self.paths)), self._content_number(blocks[at]))
            position = at + 1
        self._previous = blocks
        return Patch(len(blocks), changes)

    def _content_number(self, block: Block) -> int:
        key = block.digest, block.tokens, block.spans, block.markers
        if (number := self._numbers.get(key)) is None:
            number = self._numbers[key] = self.contents.setdefault(_content(block), len(self.contents))
        return number


def _content(block: Block) -> Content:
    return Content(
        kind=f"{block.role} text" if block.kind == "text" else block.kind.replace("_", " "),
        name=shortened(block.name, 80),
        hash=block.digest[:_HASH_BYTES].hex(),
        tokens=block.tokens,
        sections=tuple((printable(section_name(span.section)), span.tokens) for span in block.spans),
        markers=", ".join(map(marker_text, block.markers)),
    )
