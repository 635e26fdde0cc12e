"""Blocks as text for a terminal."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from rich import box
from rich.console import Console, Group, RenderableType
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
            # The terminal wraps a paragraph itself, so that a path or command in it can be copied whole.
            console.print(_renderable(block), soft_wrap=isinstance(block, Paragraph))
            if not isinstance(block, Heading):
                console.line()
    return "\n".join(line.rstrip() for line in capture.get().rstrip().split("\n")) + "\n"


@contextmanager
def progress_line() -> Iterator[Callable[[str], None]]:
    """Show what is running on one line of stderr, if that is a terminal, and clear it afterwards."""
    if not sys.stderr.isatty():
        yield lambda _message: None
        return
    with Console(stderr=True).status("Starting") as status:
        yield lambda message: status.update(_text(message))


def _renderable(block: Block) -> RenderableType:
    match block:
        case Heading():
            return Text(printable(block.text), "bold")
        case Paragraph():
            return _text(block.text)
        case Items():
            return Group(*_item_lines(block))
        case Table():
            return _table(block)


def _item_lines(block: Items) -> Iterator[RenderableType]:
    for item in block.items:
        yield Padding.indent(_text(item.text), 2)
        for detail in item.details:
            yield Padding.indent(_text(detail), 4)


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
