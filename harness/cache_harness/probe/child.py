"""Runs the user's command as if it had been run directly."""

import os
import signal
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from cache_harness.core.errors import UserError

_PASSED_ON = ("SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2")
_FROM_KEYBOARD = ("SIGINT", "SIGQUIT")


def run_child(command: Sequence[str], environment: Mapping[str, str]) -> int:
    """The exit status, as a shell gives it. Call this from the main thread."""
    child: subprocess.Popen[bytes] | None = None
    early: list[int] = []

    def pass_on(number: int) -> None:
        if child is None:
            early.append(number)
        # The terminal signals the child too, and many agents quit at once on a second Ctrl-C.
        elif not (signal.Signals(number).name in _FROM_KEYBOARD and _is_in_foreground()):
            child.send_signal(number)

    with _handling_signals(pass_on):
        try:
            child = subprocess.Popen(command, env=environment, close_fds=False)  # ours are not inheritable
        except OSError as error:
            fix = "Check its name and PATH. Put `--` before the command, and do not quote it as a whole."
            raise UserError(f"cannot start {command[0].partition(' ')[0]!r}: {error.strerror}", fix=fix) from None
        for number in early:
            child.send_signal(number)
        status = child.wait()
    return 128 - status if status < 0 else status


@contextmanager
def _handling_signals(handle: Callable[[int], None]) -> Iterator[None]:
    """A signal that is being ignored, as under `nohup`, stays so."""
    numbers = [getattr(signal, name) for name in _PASSED_ON if hasattr(signal, name)]
    earlier = {
        number: signal.signal(number, lambda number, _: handle(number))
        for number in numbers
        if signal.getsignal(number) != signal.SIG_IGN
    }
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


def _is_in_foreground() -> bool:
    if os.name == "nt":  # every process of a console gets its Ctrl-C
        return True
    try:
        with Path(os.ctermid()).open("rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False
