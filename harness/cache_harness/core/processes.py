"""Calls a function of this package in a new process.

Unlike `multiprocessing`, this neither forks a process that has threads nor runs the user's script again.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from cache_harness.core.errors import UserError

T = TypeVar("T")


@contextmanager
def in_new_process(
    function: Callable[..., T], *arguments: Any, environment: Mapping[str, str] | None = None
) -> Iterator[Callable[[], T]]:
    """Start the call, and give a function that waits for its result. Leaving the block ends the process."""
    search_path = [str(Path(__file__).parents[2]), *filter(None, [os.environ.get("PYTHONPATH")])]
    with subprocess.Popen(
        # -P: the current folder may be the user's workspace, and nothing in that is ever run.
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={**os.environ, **(environment or {}), "PYTHONPATH": os.pathsep.join(search_path)},
    ) as child:
        assert child.stdin is not None

        def result() -> T:
            assert child.stdout is not None
            try:
                outcome: T | UserError = pickle.load(child.stdout)
            except (EOFError, pickle.UnpicklingError):
                cause = f"a worker process ended with status {child.wait()}"
                raise UserError(cause, fix="If the system ran out of memory, try a smaller input.") from None
            if isinstance(outcome, UserError):
                raise outcome
            return outcome

        try:
            with child.stdin:
                pickle.dump((function, arguments), child.stdin)
            yield result
        finally:
            child.kill()


def _serve() -> None:
    function, arguments = pickle.load(sys.stdin.buffer)
    try:
        outcome = function(*arguments)
    except UserError as error:
        outcome = error
    sys.stdout.buffer.write(pickle.dumps(outcome, pickle.HIGHEST_PROTOCOL))
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    with suppress(KeyboardInterrupt, BrokenPipeError):  # the parent reports these
        _serve()
