"""One line that stands for a longer text."""

import textwrap


def one_line(text: str, width: int) -> str:
    """Cut between words, unless that loses most of the line, as it does in a script without spaces."""
    line = " ".join(text[: 5 * width].split())
    shortened = textwrap.shorten(line, width, placeholder="…")
    return f"{line[: width - 1]}…" if len(line) > width and len(shortened) < width // 2 else shortened
