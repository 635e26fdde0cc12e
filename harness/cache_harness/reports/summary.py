"""Blocks as Markdown for a job summary or a pull request comment: short, folded, and notifying nobody."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate

from cache_harness.reports.blocks import Block, Cell, Heading, Item, Items, Paragraph, Table, Toned, toned
from cache_harness.reports.markdown import render_markdown
from cache_harness.reports.wording import shortened

MAX_BYTES = 60_000  # GitHub takes 65,536 characters in a comment; the rest is room for the user's own lines
MAX_CELL_CHARACTERS = 600
ENTRIES_UNFOLDED = 12

_ENTRIES_KEPT = (200, 50, ENTRIES_UNFOLDED, 3)  # of each list: the first of these that fits
_CUT = "The rest is left out to fit. The JUnit report and the JSON have more.\n"
# GitHub finds mentions, references and addresses after it has undone Markdown's escapes.
_LIVE = re.compile(r"@(?=\S)|#(?=\d)|\bGH-(?=\d)|:(?=//)", re.IGNORECASE)


def render_summary(blocks: Sequence[Block], appendix: Sequence[Block] = ()) -> str:
    for kept in _ENTRIES_KEPT:
        parts = [_part(block, kept) for block in blocks]
        if appendix:
            parts.append(_fold("Every check", "\n".join(_part(block, kept, kept) for block in appendix)))
        ends = accumulate(len(part.encode()) + 1 for part in parts)
        fitting = sum(end <= MAX_BYTES - len(_CUT) for end in ends)
        if fitting == len(parts):
            return "\n".join(parts)
    return "\n".join([*parts[:fitting], _CUT])


def _part(block: Block, kept: int, unfolded: int = ENTRIES_UNFOLDED) -> str:
    if isinstance(block, Heading):
        return _inert(Heading(shortened(block.text, MAX_CELL_CHARACTERS), block.level + 1))
    if isinstance(block, Paragraph):
        return _inert(Paragraph(_short(block.text)))
    return "\n".join(_list_parts(block, kept, min(kept, unfolded)))


def _list_parts(block: Items | Table, kept: int, unfolded: int) -> Iterator[str]:
    entries = len(block.items if isinstance(block, Items) else block.rows)
    yield _inert(_entries(block, slice(unfolded)))
    if (folded := min(entries, kept) - unfolded) > 0:
        yield _fold(f"{folded:,} more", _inert(_entries(block, slice(unfolded, kept))))
    if entries > kept:
        yield f"{entries - kept:,} more are left out to fit.\n"


def _entries(block: Items | Table, which: slice) -> Block:
    if isinstance(block, Items):
        return Items([Item(_short(item.text), tuple(map(_short, item.details))) for item in block.items[which]])
    return Table(block.header, [tuple(map(_short, row)) for row in block.rows[which]], block.numeric)


def _short(cell: Cell) -> Toned:
    return Toned(shortened(toned(cell).text, MAX_CELL_CHARACTERS), toned(cell).tone)


def _inert(block: Block) -> str:
    return _LIVE.sub("\\g<0>\N{ZERO WIDTH SPACE}", render_markdown([block]))


def _fold(label: str, markdown: str) -> str:
    return f"<details><summary>{label}</summary>\n\n{markdown}\n</details>\n"
