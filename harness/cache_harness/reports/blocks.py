"""A report's content, built once and then rendered for the terminal or as Markdown.

Every string here is plain text. Each renderer escapes it for its own medium.
"""

from typing import Literal

from msgspec import Struct

Tone = Literal["plain", "strong", "quiet", "good", "bad", "warning"]


class Toned(Struct, frozen=True):
    text: str
    tone: Tone = "plain"


Cell = str | Toned


class Heading(Struct, frozen=True):
    text: str
    level: int = 2


class Paragraph(Struct, frozen=True):
    text: Cell


class Item(Struct, frozen=True):
    """One entry of a list, with the lines that explain it."""

    text: Cell
    details: tuple[Cell, ...] = ()


class Items(Struct, frozen=True):
    items: list[Item]


class Table(Struct, frozen=True):
    header: tuple[str, ...]
    rows: list[tuple[Cell, ...]]
    numeric: range = range(0)  # the columns that align right


class Image(Struct, frozen=True):
    file_name: str
    caption: str


Block = Heading | Paragraph | Items | Table


def toned(cell: Cell) -> Toned:
    return Toned(cell) if isinstance(cell, str) else cell
