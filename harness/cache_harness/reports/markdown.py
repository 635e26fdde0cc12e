"""Blocks as GitHub-flavoured Markdown."""

import re
from collections.abc import Iterable, Iterator

from cache_harness.reports.blocks import Block, Cell, Heading, Image, Items, Paragraph, Table, toned
from cache_harness.reports.wording import printable

_SYNTAX = re.compile(
    r"""[\\`*\[\]<>|&#~$]
    | (?<![^\W_])_ | _(?![^\W_])   # an underscore inside a word is plain already
    | ^[-+](?![\d.])               # a list or a rule, but not a signed number
    | :(?=//) | (?<=www)\.         # a bare link
    """,
    re.VERBOSE,
)
_LIST_NUMBER = re.compile(r"^(\d+)(?=[.)](?: |$))")


def render_markdown(blocks: Iterable[Block | Image]) -> str:
    return "\n\n".join("\n".join(_lines(block)) for block in blocks) + "\n"


def _lines(block: Block | Image) -> Iterator[str]:
    match block:
        case Heading():
            yield f"{'#' * block.level} {_inline(block.text)}"
        case Paragraph():
            yield _inline(block.text)
        case Items():
            for item in block.items:
                yield f"- {_inline(item.text)}"
                yield from (f"  - {_inline(detail)}" for detail in item.details)
        case Table():
            yield _row(map(_inline, block.header))
            yield _row("---:" if column in block.numeric else "---" for column in range(len(block.header)))
            yield from (_row(map(_inline, row)) for row in block.rows)
        case Image():
            yield f"![{_inline(block.caption)}]({block.file_name})"


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _inline(cell: Cell) -> str:
    cell = toned(cell)
    text = _SYNTAX.sub(r"\\\g<0>", printable(cell.text).strip())
    text = _LIST_NUMBER.sub(r"\1\\", text)
    return f"**{text}**" if text and cell.tone in ("strong", "bad") else text
