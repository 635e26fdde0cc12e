"""One line that says what a long run is doing."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from cache_harness.reports.wording import printable


@contextmanager
def progress_line() -> Iterator[Callable[[str], None]]:
    """Show what is running on one line of stderr, if that is a terminal, and clear it afterwards."""
    if not sys.stderr.isatty():
        yield lambda _message: None
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status("Starting") as status:
        yield lambda message: status.update(Text(printable(message)))
