"""Blocks as text for a terminal."""

from collections.abc import Iterable, Iterator

from rich import box
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table as RichTable
from rich.text import Text

from cache_harness.reports.blocks import Block, Cell, Heading, Items, Paragraph, Table, Tone, toned
from cache_harness.reports.wording import printable

MAX_COLUMNS = 100

_STYLES: dict[Tone, str] = {
    "plain": "",
    "strong": "bold",
    "quiet": "dim",
    "good": "green",
    "bad": "bold red",
    "warning": "yellow",
}


def render_terminal(blocks: Iterable[Block]) -> str:
    """The text for stdout, in colour only where stdout takes it."""
    console = Console()
    console.width = min(console.width, MAX_COLUMNS) if console.is_terminal else MAX_COLUMNS
    with console.capture() as capture:
        for block in blocks:
            # The terminal wraps a paragraph or a lone word itself, so that a path or command can be copied whole.
            for part in _renderables(block):
                console.print(part, soft_wrap=isinstance(part, Text))
            if not isinstance(block, Heading):
                console.line()
    return "\n".join(line.rstrip() for line in capture.get().rstrip().split("\n")) + "\n"


def _renderables(block: Block) -> Iterator[RenderableType]:
    match block:
        case Heading():
            yield Text(printable(block.text), "bold")
        case Paragraph():
            yield _text(block.text)
        case Items():
            yield from _item_lines(block)
        case Table():
            yield _table(block)


def _item_lines(block: Items) -> Iterator[RenderableType]:
    for item in block.items:
        yield _indented(item.text, 2)
        for detail in item.details:
            yield _indented(detail, 4)


def _indented(cell: Cell, columns: int) -> RenderableType:
    text = _text(cell)
    return Padding.indent(text, columns) if " " in text.plain else Text(" " * columns) + text


def _table(block: Table) -> RichTable:
    table = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1), header_style="dim")
    for column, title in enumerate(block.header):
        table.add_column(_text(title), justify="right" if column in block.numeric else "left", overflow="fold")
    for row in block.rows:
        table.add_row(*map(_text, row))
    return table


def _text(cell: Cell) -> Text:
    # A `Text` is never read as markup, as a `str` would be.
    cell = toned(cell)
    return Text(printable(cell.text), _STYLES[cell.tone], overflow="fold")
